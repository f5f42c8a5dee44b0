// A caller that goes down with its callee: it exits, is restarted, or turns unready.
import type { ContainerImpact } from "../../../views/impact.ts";
import { describeHarms } from "../../measure/impact.ts";
import { callsAmong, liveEdges, workloadNamed } from "../app-map.ts";
import { callsUnder, type ProbeType, type Trial } from "../trial.ts";
import {
  AT_ONCE_MS,
  type Evidence,
  type Reading,
  type Rule,
  signOn,
  findingOn,
  trialOn,
  failing,
  failedAtOnce,
  harmsTo,
} from "./evidence.ts";

function restartsOf(trial: Trial, name: string): Pick<ContainerImpact, "workload" | "cause" | "restarts">[] {
  const counted = harmsTo(trial, name).filter(({ restarts }) => restarts > 0);
  const exits = trial.watched?.exits.filter(({ workload }) => workload === name) ?? [];
  return counted.length > 0 ? counted : exits.map((exit) => ({ ...exit, restarts: 1 }));
}

const probeFailedAt = ({ watched }: Trial, workload: string, type: ProbeType): number | undefined =>
  watched?.failingProbes.find((each) => each.workload === workload && each.type === type)?.at;

/** The ways that a container ends when the kubelet stops it. */
const STOPPED = [0, 137, 143].map((code) => `exit code ${code}`);

/** The kubelet drops events when a pod has many, and then only the failing probe tells who ended the container. */
const wasRestartedByKubelet = (trial: Trial, workload: string): boolean =>
  restartsOf(trial, workload).some(
    ({ cause }) =>
      cause === "liveness" ||
      (STOPPED.includes(cause) && probeFailedAt(trial, workload, "liveness") !== undefined),
  );

export const hasLivenessRestarted = ({ trials, map }: Evidence, workload: string): boolean =>
  trials.some(
    (each) =>
      !each.starved &&
      callsUnder(each.experiment, map).some(({ from }) => from === workload) &&
      wasRestartedByKubelet(each, workload),
  );

export const restarted: Rule = (trial, evidence) =>
  callsUnder(trial.experiment, evidence.map).flatMap((call): Reading[] => {
    const restarts = restartsOf(trial, call.from);
    const observed = describeHarms(restarts).join("; ");
    // Where neither an event nor its probe was caught, an earlier restart tells the cause.
    const isAsBefore =
      restarts.some(({ cause }) => STOPPED.includes(cause)) && hasLivenessRestarted(evidence, call.from);
    if (isAsBefore || wasRestartedByKubelet(trial, call.from))
      return [
        signOn(
          call,
          "liveness-cascade",
          describeHarms(restarts.map((each) => ({ ...each, cause: "liveness" }))).join("; "),
        ),
      ];
    const { lastWords } = trial.watched?.exits.find(({ workload }) => workload === call.from) ?? {};
    if (restarts.length > 0)
      return [
        signOn(
          call,
          "crash-on-dependency",
          lastWords ? `${observed}, after logging ${JSON.stringify(lastWords)}` : observed,
        ),
      ];
    if (probeFailedAt(trial, call.from, "liveness") === undefined) return [];
    const failed = `the liveness probe of ${call.from} failed`;
    return hasLivenessRestarted(evidence, call.from)
      ? [signOn(call, "liveness-cascade", `${failed}, as it had before another restart`)]
      : [
          {
            what: `whether ${call.from} is restarted without ${call.to}`,
            why: `${failed}, and the fault ended before the kubelet acted`,
            finding: findingOn(call, "liveness-cascade"),
          },
        ];
  });

/** When all of a workload's pods were unready because of their readiness probe, and not because they were being restarted. */
function unreadyAt(trial: Trial, workload: string, replicas: number): number | undefined {
  const { watched } = trial;
  const hasRestarted = restartsOf(trial, workload).length > 0;
  if (!watched) {
    const unready = harmsTo(trial, workload).filter(({ cause }) => cause === "readiness");
    return !hasRestarted && unready.length >= replicas ? trial.from + AT_ONCE_MS : undefined;
  }
  const [readiness = Infinity, liveness] = [
    probeFailedAt(trial, workload, "readiness"),
    probeFailedAt(trial, workload, "liveness"),
  ];
  // An app that is told to stop often fails its readiness probe on purpose.
  if (hasRestarted && (liveness === undefined || readiness > liveness + AT_ONCE_MS)) return undefined;
  return watched.unready.find((each) => each.workload === workload)?.at;
}

/** The checks that go through a workload: those that fail without it, or with nothing known of that, all. */
function checksThrough(workload: string, trial: Trial, evidence: Evidence): string[] {
  const names = callsAmong(liveEdges(evidence.map).filter(({ to }) => to === workload))
    .flatMap((call) => trialOn(evidence, "refuse", call) ?? [])
    .flatMap(failing);
  return (names.length > 0 ? [...names, ...failing(trial)] : trial.checks).map(({ name }) => name);
}

export const turnedUnready: Rule = (trial, evidence) =>
  callsUnder(trial.experiment, evidence.map).flatMap((call): Reading[] => {
    const caller = workloadNamed(evidence.map, call.from);
    const at = caller?.serves ? unreadyAt(trial, caller.name, caller.replicas) : undefined;
    if (at === undefined) return [];
    const needing = failedAtOnce(trial)
      .filter(({ failedFrom = 0 }) => failedFrom < at)
      .map(({ name }) => name);
    const through = checksThrough(call.from, trial, evidence);
    if (needing.length > 0 && through.every((name) => needing.includes(name))) {
      const why = `all of its pods turned unready, and every check through it needs ${call.to} anyway; add a check that does not`;
      return [
        {
          what: `whether the readiness probe of ${call.from} spreads an outage of ${call.to}`,
          why,
          finding: findingOn(call, "readiness-cascade"),
        },
      ];
    }
    return [signOn(call, "readiness-cascade", `all of the pods of ${call.from} turned unready`)];
  });

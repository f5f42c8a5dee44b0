// What is wrong after a fault, whom a restart might cure, and how long each may first try to recover by itself.
import { type Call, workloadNamed } from "../chaos/findings/app-map.ts";
import { upstreamFirst } from "../chaos/findings/choose.ts";
import { findingsIn } from "../chaos/findings/conclude.ts";
import { callsUnder } from "../chaos/findings/trial.ts";
import { MINUTE_MS, SECOND_MS, timeOf } from "../core/duration.ts";
import { listed } from "../core/text.ts";
import { containerStatusesOf } from "../kube/containers.ts";
import { isReady, type Workload } from "../kube/workloads.ts";
import { type Assessment, evidenceOf, type Run } from "./assessment.ts";

/** Longer than the circuit breakers and backoffs that libraries ship with. */
const PATIENCE_MS = MINUTE_MS;
/** For a caller that is known never to reconnect, or that waits out the kubelet's pause after a known crash. */
const KNOWN_MS = 3 * SECOND_MS;
/** The kubelet's first two pauses before a restart are shorter. It would double them again. */
const CRASH_LOOP_MS = 25 * SECOND_MS;
/** After a restart, or once somebody has asked the assessment to stop. */
export const BRIEF_MS = 12 * SECOND_MS;
/** With nobody left to restart. A bystander's circuit breaker may have opened as late as the last restart. */
export const LAST_WAIT_MS = 2 * PATIENCE_MS;
/** For a pod that was taken, or a container that exited, to be Ready again. */
export const RETURN_MS = 5 * MINUTE_MS;

export type Trouble = { silent: Call[]; unready: Workload[]; failing: string[] };

export const describeTrouble = ({ silent, unready, failing }: Trouble): string =>
  listed(
    [
      ...unready.map(({ name }) => `${name} is not Ready`),
      ...silent.map(({ from, to }) => `${from} makes no call to ${to}`),
      ...failing,
    ],
    3,
  );

/** A pod that an autoscaler or a rollout has added since is only starting. */
export const hasUnreadyPod = ({ pods }: Workload, since: number): boolean =>
  pods.some((pod) => !isReady(pod) && (timeOf(pod.metadata.creationTimestamp) ?? 0) < since - SECOND_MS);

const isCrashLooping = ({ pods }: Workload): boolean =>
  pods
    .flatMap(containerStatusesOf)
    .some(({ state }) => state.waiting?.reason === "CrashLoopBackOff" || state.terminated);

/** `silent` names the callees that it should be calling by now. */
export type Suspect = { workload: Workload; patienceMs: number; silent: string[] };

/** `heldMs` is how long the fault lasted. The likeliest come first: an edge may be silent only because one further up is. */
export function suspectsOf(
  trouble: Trouble,
  run: Run,
  heldMs: number,
  workloads: Workload[],
  assessment: Assessment,
): Suspect[] {
  const { map, outcome } = assessment;
  const { experiment, watched } = run;
  const findings = findingsIn(evidenceOf(assessment));
  const names = new Set([
    ...trouble.silent.map(({ from }) => from).sort(upstreamFirst(map)),
    ...trouble.unready.map(({ name }) => name),
    ...(trouble.failing.length > 0
      ? [...callsUnder(experiment, map).map(({ from }) => from), experiment.workload]
      : []),
  ]);
  function suspect(workload: Workload): Suspect {
    const { name } = workload;
    const own = findings.filter((each) => each.workload === name);
    if (isCrashLooping(workload)) {
      const isKnown = own.some(({ kind }) => kind === "crash-on-dependency" || kind === "liveness-cascade");
      // A container that is not running makes no call, which says nothing of whether it would reconnect.
      return { workload, patienceMs: isKnown ? KNOWN_MS : CRASH_LOOP_MS, silent: [] };
    }
    if (trouble.unready.includes(workload) && watched.exits.some((exit) => exit.workload === name))
      return { workload, patienceMs: outcome === "stopped" ? PATIENCE_MS : RETURN_MS, silent: [] };
    const silent = trouble.silent.flatMap(({ from, to }) => (from === name ? to : []));
    const known = silent.filter((to) =>
      own.some(({ kind, dependency }) => kind === "no-reconnect" && dependency === to),
    );
    // After a drop, TCP itself may wait as long again before it sends.
    if (known.length > 0)
      return { workload, patienceMs: KNOWN_MS + (experiment.action === "drop" ? heldMs : 0), silent: known };
    return { workload, patienceMs: outcome === "stopped" ? BRIEF_MS : PATIENCE_MS, silent };
  }
  return [...names]
    .filter(
      (name) =>
        workloadNamed(map, name)?.lasting && !watched.restarts.some(({ workload }) => workload === name),
    )
    .flatMap((name) => workloads.filter((each) => each.name === name))
    .map(suspect);
}

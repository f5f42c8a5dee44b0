// What a fault showed. `survived` means that requests were measured all through it, and held.
import { formatDuration, SECOND_MS } from "../../core/duration.ts";
import { CLOCK_SKEW_MS } from "../../runtime/step.ts";
import { listed } from "../../core/text.ts";
import { titleOf, type Verdict } from "../../views/fault-row.ts";
import type { Impact } from "../../views/impact.ts";
import { isDialCheck, sampleIntervalOf } from "../checks.ts";
import { impactOf, bystanderHarms } from "../measure/impact.ts";
import { sampledChecks } from "../measure/meter.ts";
import { countedUntil, failedBefore, type Miss, missOf } from "../measure/objectives.ts";
import { seriesOf } from "../measure/requests.ts";
import { p95Of } from "../measure/series.ts";
import { checksOf, type SteadyState } from "../measure/steady-state.ts";
import { describeReading, sampledUntil } from "../measure/tally.ts";
import type { Probe } from "../probes/probe.ts";
import { expectsNoAnswer } from "../probes/specs.ts";
import type { Stream } from "../probes/stream.ts";
import { type Change, driverOf } from "../../lease/change.ts";
import type { Overlap } from "./overlap.ts";
import type { Recovering } from "./fault.ts";
import type { Recovery } from "./recovery-poller.ts";

/** How much longer than its interval a check may go unsampled. A command stands for a user's request, so it gets less. */
const GAP_SLACK_MS = { exec: 2 * SECOND_MS, other: 25 * SECOND_MS };
/** With longer between its requests, a check is a few samples, and earns no pass. */
const INTERVAL_MAX_MS = SECOND_MS;

type Stored = Pick<Recovering, "ending" | "effect" | "tally" | "steady" | "prober" | "lapse">;

export type VerdictEvidence = Stored & {
  injection: { change: Pick<Change, "type"> & { sparesProbes?: boolean }; gates: Pick<Probe, "mode">[] };
  lastedUntil: number;
  recovery: Recovery;
  overlap: Overlap;
  /** Somebody else took one of the pods that the fault had chosen. */
  lostPod: boolean;
};

/** `failedAt` is when the first check failed, if one did. */
export type Judgement = { verdict: Verdict; detail: string; impact: Impact; failedAt?: number };

type Failure = Pick<Miss, "at"> & Partial<Miss> & { check?: string };

/** Oldest first. */
function failuresIn({ tally, steady, lastedUntil }: VerdictEvidence, until: number): Failure[] {
  const ofRequests = steady.checks.flatMap(({ check }): Failure[] => {
    const miss = missOf(tally, check, [lastedUntil, until]);
    return miss ? [{ ...miss, check: check.name }] : [];
  });
  const ofSamples = tally.troubles
    .filter(({ name, state }) => state === "failed" && !ofRequests.some(({ check }) => check === name))
    .map(({ at, name, observed }) => ({ at, check: name, observed }));
  const ofPods = bystanderHarms(tally, steady).map(({ seenAt, restartedAt: [at = seenAt] }) => ({ at }));
  return [...ofRequests, ...ofSamples, ...ofPods].sort((a, b) => a.at - b.at);
}

/** Why no fault can pass with these checks, if none can. */
export function whyUnpassable(
  { checks, unchecked, simulated }: SteadyState,
  streams: Stream[],
): string | undefined {
  if (simulated) return "the node is simulated, and its pods answer no requests";
  const isMeasured = ({ check }: SteadyState["checks"][number]): boolean => {
    if (check.type === "exec") return sampleIntervalOf(check) <= INTERVAL_MAX_MS;
    // That something stays out of reach says nothing of what users got.
    if (!isDialCheck(check) || expectsNoAnswer(check.spec)) return false;
    return streams.some(
      ({ of, name, intervalMs }) => of === "check" && name === check.name && intervalMs <= INTERVAL_MAX_MS,
    );
  };
  const arenas = [...new Set([...unchecked, ...checks.map(({ namespace }) => namespace)])];
  const bare = arenas.find((arena) => !checks.some((each) => each.namespace === arena && isMeasured(each)));
  if (arenas.length > 0 && bare === undefined) return undefined;
  const lack = checks.some(({ namespace }) => namespace === bare)
    ? "no check that sends requests at least once a second; add an http check with a url"
    : "no checks of its own; add one";
  return `${bare ?? "the arena"} has ${lack}, with \`simian checks apply --namespace ${bare ?? "NAME"} FILE\``;
}

/** Why the checks cannot be said to have been measured all through the fault, if they cannot. */
function gapIn({ tally, steady, prober, lastedUntil }: VerdictEvidence): string | undefined {
  const unread = tally.troubles.find(({ state }) => state === "unreadable");
  if (unread) return describeReading(unread);
  if (tally.hole) return tally.hole;
  const streams = prober?.streams ?? [];
  const idle = streams.find(
    ({ of, name }) => of === "check" && p95Of(seriesOf(tally, name)?.during ?? []) === undefined,
  );
  if (idle) return `check ${idle.name} sent no request during the fault; shorten its interval`;
  for (const { check } of sampledChecks(steady, streams)) {
    const { during, longestGapMs } = sampledUntil(tally, check.name, lastedUntil, lastedUntil);
    if (longestGapMs > sampleIntervalOf(check) + GAP_SLACK_MS[check.type === "exec" ? "exec" : "other"])
      return `check ${check.name} went unsampled for ${formatDuration(longestGapMs)}`;
    if (during === 0) return `check ${check.name} was not sampled during the fault`;
  }
  return undefined;
}

/** It went before its probes could show an effect, and its target shows none. So it may never have had one. */
const mayNotHaveTaken = ({ ending, effect, injection, tally }: VerdictEvidence): boolean =>
  ending.reason === "reverted" &&
  effect?.state === "unmeasured" &&
  injection.gates.some(({ mode }) => mode === "Settle") &&
  !tally.harms.some(({ isTarget }) => isTarget);

function caveatOnFailures(failures: Failure[], evidence: VerdictEvidence): string | undefined {
  const { overlap, ending, lapse, lostPod, tally } = evidence;
  const [first] = failures;
  if (!first) return undefined;
  if ((overlap.overlappedAt ?? Infinity) <= first.at + SECOND_MS + CLOCK_SKEW_MS)
    return "checks failed while another fault was in the arena, so the cause is unknown; run it alone";
  const wasTaken = lostPod && (ending.reason === "reverted" || lapse !== undefined);
  if (wasTaken && first.at + SECOND_MS > (tally.inForceAt ?? -Infinity))
    return "somebody deleted a pod that was under the fault, which may be why checks failed";
  if (mayNotHaveTaken(evidence))
    return `the fault went before its effect was seen, so it may not be why checks failed: ${ending.detail}`;
  if (tally.hole && failures.every(({ isTiming }) => isTiming)) return tally.hole;
  return failures.every(({ check = "", isBlip }) => isBlip && failedBefore(tally, check))
    ? `check ${first.check} failed now and then before the fault too; fix that, or give it a max_error_ratio`
    : undefined;
}

function caveatOnPass(evidence: VerdictEvidence): string | undefined {
  const { ending, lapse, effect, recovery, overlap, steady, prober } = evidence;
  if (ending.reason === "reverted") return `the fault did not stay in force: ${ending.detail}`;
  if (["halt", "explicit-clear", "shutdown", "clock-stepped"].includes(ending.reason))
    return "the fault was cleared before its time";
  if (effect?.state !== "seen") return effect?.detail ?? "its effect was not measured";
  return (
    whyUnpassable(steady, prober?.streams ?? []) ??
    gapIn(evidence) ??
    lapse ??
    (recovery.state === "unmeasured" || recovery.state === "stopping" ? recovery.why : undefined) ??
    (overlap.remedied
      ? "a remedy was in force, and may be why the checks held; run it again after `simian disarm`"
      : undefined)
  );
}

type Ruling = [verdict: Verdict, why: string];

/** The first that applies. */
function rulingOn(evidence: VerdictEvidence, failures: Failure[]): Ruling {
  const { ending, effect, recovery, tally } = evidence;
  const [first] = failures;
  // A lost probe pod leaves the result unknown, which is not an error of Simian's.
  const unread = (why: string): Ruling => (tally.lost ? ["unverified", tally.hole ?? why] : ["error", why]);

  if (ending.reason === "driver-failed") return ["error", ending.refusal?.message ?? "the change failed"];
  if (recovery.state === "target-deleted") return ["unverified", recovery.why];
  if (effect?.state === "unreadable") return unread(effect.detail);
  if (recovery.state === "unreadable") return unread(`recovery could not be read: ${recovery.why}`);
  const failureCaveat = caveatOnFailures(failures, evidence);
  if (recovery.state === "failed") {
    const problems = listed(recovery.problems, 3);
    const isShared = recovery.of === "app" && evidence.overlap.overlappedAt !== undefined;
    return isShared && failureCaveat
      ? ["unverified", `${failureCaveat}; ${problems}`]
      : ["not-recovered", problems];
  }
  if (ending.reason === "stop-condition" && !first)
    return tally.hole ? ["unverified", tally.hole] : unread(ending.detail ?? "");
  if (effect?.state === "missed") return ["no-effect", effect.detail];
  const caveat = first ? failureCaveat : caveatOnPass(evidence);
  if (caveat !== undefined) return ["unverified", caveat];
  // The impact names the pods that suffered.
  const failed = failures.flatMap(({ check, observed }) =>
    check === undefined ? [] : `check ${check} failed: ${observed}`,
  );
  return first
    ? ["degraded", listed(failed, 3)]
    : ["survived", "the effect was seen, the checks held, and it recovered"];
}

const KUBELET_PROBES = ["liveness", "startup", "readiness"];

function unsparedProbes({ injection, tally }: VerdictEvidence): string | undefined {
  const harm = tally.harms.find(({ isTarget, cause }) => isTarget && KUBELET_PROBES.includes(cause));
  return injection.change.sparesProbes && harm
    ? `${harm.workload} failed its ${harm.cause} probe, though the fault spares the kubelet: the probe depends on the traffic under the fault, or comes from an address that Simian does not know`
    : undefined;
}

export function judgementOn(evidence: VerdictEvidence): Judgement {
  const { tally, steady, ending, lastedUntil, recovery, overlap, injection } = evidence;
  const until = countedUntil(tally, checksOf(steady), lastedUntil);
  const failures = failuresIn(evidence, until);
  const [verdict, why] = rulingOn(evidence, failures);
  // A kill is over at once, though it is watched for its duration.
  const struckAt = driverOf(injection.change).isInstant ? tally.startedAt : lastedUntil;
  const recoveryMs = recovery.state === "recovered" ? Math.max(0, recovery.at - struckAt) : undefined;
  const impact = impactOf(tally, until, recoveryMs);

  const others = overlap.others.map(({ kind, workloads, uid }) => `${titleOf({ kind, workloads })} (${uid})`);
  const parts = [
    ...(verdict === "degraded" || verdict === "survived" ? [impact.summary, why] : [why, impact.summary]),
    verdict !== "unverified" && tally.hole,
    unsparedProbes(evidence),
    verdict === "degraded" && ending.reason === "stop-condition" && "a stop check ended the fault early",
    others.length > 0 && `it overlapped with ${listed(others, 3)}`,
  ];
  return { verdict, detail: parts.filter(Boolean).join("; "), impact, failedAt: failures[0]?.at };
}

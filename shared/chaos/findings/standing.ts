// The findings that stand in an arena, and how new trials open and close them.
import { z } from "zod";
import { formatDuration, SECOND_MS } from "../../core/duration.ts";
import { listed } from "../../core/text.ts";
import { byteLength } from "../../ports/store.ts";
import { Verdict } from "../../views/fault-row.ts";
import { type AppMap, peersOf, workloadNamed } from "./app-map.ts";
import { claimOf, findingsIn, signsIn, worstFirst } from "./conclude.ts";
import { type Evidence, isSign } from "./rules/evidence.ts";
import { needsRepeat, readingsOf } from "./rules/index.ts";
import { HANG_MS } from "./rules/timeouts.ts";
import { type Experiment, Finding, isSameExperiment, isSameFinding } from "./schemas.ts";
import { failuresIn, isSlowed, takesPod, Trial } from "./trial.ts";
import { WORDING } from "./wording.ts";

/** Whether an eviction drops requests is a race, so one that passes does not undo the two before it. */
const EVICTIONS_KEPT = 3;
/** As JSON. Together they fit one document. */
const MAX_BYTES = { findings: 250_000, trials: 250_000 };
const LANDING_MS = 10 * SECOND_MS;
/** A shorter drop ends before a call that it caught has hung. */
export const SHORTEST_DROP_MS = HANG_MS + 3 * SECOND_MS;

/** `request` is as `--check` takes it. */
const AskedCheck = z.object({ name: z.string(), request: z.string().optional() });
type AskedCheck = z.infer<typeof AskedCheck>;

/** How a trial was run. */
const Circumstances = z.object({
  /** When its fault began. */
  at: z.number(),
  faultKind: z.string(),
  verdict: Verdict,
  /** A fault of this duration is in force as long as it was. */
  durationMs: z.number(),
  /** Whose checks judged it. */
  checkedBy: z.enum(["arena", "given", "suggested", "none"]),
  asked: z.array(AskedCheck),
});

export const KeptTrial = Trial.extend({
  ...Circumstances.shape,
  /** Why it may have missed what was there. It can still open a finding. */
  caveat: z.string().optional(),
});
export type KeptTrial = z.infer<typeof KeptTrial>;

/** With the circumstances of the trial that shows it most directly. */
export const StandingFinding = Finding.extend({
  ...Circumstances.shape,
  /** What has to look for it again: any fault's watch on the pods, the checks that failed, or an assessment. */
  shownBy: z.enum(["pods", "checks", "assessment"]),
  failed: z.array(AskedCheck),
});
export type StandingFinding = z.infer<typeof StandingFinding>;

export const ArenaFindings = z.object({
  /** The worst first. */
  findings: z.array(StandingFinding),
  /** Oldest first. Each is from after the last change to its workloads, as far as that was known. */
  trials: z.array(KeptTrial),
});
export type ArenaFindings = z.infer<typeof ArenaFindings>;

export const NO_FINDINGS: ArenaFindings = { findings: [], trials: [] };

export const experimentOf = ({ evidence: [first], workload }: Finding): Experiment =>
  first?.experiment ?? { action: "evict", workload };

/** A fault's duration begins before its effect is seen. */
export const durationAsLongAs = ({ from, until }: Trial): number =>
  Math.ceil((until - from) / SECOND_MS) * SECOND_MS + LANDING_MS;

/** The rules read the last trial of an experiment, and an assessment's has seen the most. */
export const evidenceIn = (trials: KeptTrial[], map: AppMap): Evidence => ({
  map,
  trials: trials.toSorted((a, b) => Number(a.watched !== undefined) - Number(b.watched !== undefined)),
});

const hasHung = ({ checks }: Trial): boolean => checks.some(({ slowestMs }) => slowestMs >= HANG_MS);

/** Nobody watched the caller's connections, and a check stopped waiting before the caller could be said to hang. */
export const wasImpatient = ({ experiment, edges, checks }: Trial): boolean =>
  experiment.action === "drop" &&
  edges === undefined &&
  checks.some(
    (check) =>
      check.failedFrom !== undefined &&
      check.status === undefined &&
      isSlowed(check) &&
      check.slowestMs < HANG_MS,
  );

function shownBy({ kind }: Finding, trial: Trial): StandingFinding["shownBy"] {
  if (kind === "retry-storm") return "assessment";
  if (kind === "no-reconnect") return trial.unrecovered ? "checks" : "assessment";
  if (kind === "no-timeout") return hasHung(trial) && failuresIn(trial) > 0 ? "checks" : "assessment";
  return kind.endsWith("-cascade") || kind === "crash-on-dependency" ? "pods" : "checks";
}

function standing(finding: Finding, trial: KeptTrial): StandingFinding {
  const hasFailed = ({ name }: AskedCheck): boolean =>
    trial.checks.some((check) => check.name === name && check.failedFrom !== undefined);
  return {
    ...finding,
    ...Circumstances.parse(trial),
    shownBy: shownBy(finding, trial),
    failed: trial.asked.filter(hasFailed),
  };
}

/** The least duration of a fault that looks for it again. */
export function retestMsOf(finding: StandingFinding): number {
  if (takesPod(experimentOf(finding))) return 0;
  return finding.kind === "no-timeout" ? SHORTEST_DROP_MS : finding.durationMs;
}

/** A refusal tests a caller as well as the scale-down that stood in for it. */
export function isRetestOf(finding: Finding, experiment: Experiment): boolean {
  const shown = experimentOf(finding);
  const refusal: Experiment = { action: "refuse", workload: finding.workload, dependency: shown.workload };
  return (
    isSameExperiment(experiment, shown) ||
    (shown.action === "scale-down" && isSameExperiment(experiment, refusal))
  );
}

/** It raised the finding's own question, and could not settle it. A gateway that waits is no such case. */
function leavesOpen({ kind, workload }: Finding, trial: Trial, evidence: Evidence): boolean {
  if (needsRepeat(trial, evidence)) return true;
  if (readingsOf(trial, evidence).every(isSign)) return false;
  if (kind === "no-timeout") return !hasHung(trial);
  const failing = trial.watched?.failingProbes ?? [];
  return (
    kind === "liveness-cascade" &&
    failing.some((each) => each.workload === workload && each.type === "liveness")
  );
}

/** Why a trial of the finding's own experiment could have missed it, if it could. */
function whyBlind(finding: StandingFinding, trial: KeptTrial): string | undefined {
  const { shownBy: needs, kind, failed } = finding;
  if (trial.caveat !== undefined) return trial.caveat;
  if (needs === "checks" && trial.checks.length === 0) return "no check sent requests";
  // An assessment holds a fault until it has answered.
  if (trial.watched)
    return needs !== "assessment" || takesPod(trial.experiment) || trial.edges?.length
      ? undefined
      : "no connection was watched";
  if (needs === "assessment") return "only `simian assess` can see this weakness";
  if (trial.unrecovered) return "the app did not recover";
  if (trial.durationMs < retestMsOf(finding))
    return `it was too short; run it for ${formatDuration(retestMsOf(finding))} or more`;
  if (kind === "no-timeout" && wasImpatient(trial))
    return "a check gave up too soon to tell a hang from a long timeout";
  const isAsked = ({ name, request }: AskedCheck): boolean =>
    trial.asked.some((each) => (request === undefined ? each.name === name : each.request === request));
  const missing = needs === "pods" ? [] : failed.filter((check) => !isAsked(check));
  return missing.length > 0
    ? `the arena lacks a check that showed the weakness: ${listed(missing.map(({ name, request }) => request ?? name))}`
    : undefined;
}

const couldHaveSeen = (finding: StandingFinding, trial: KeptTrial): boolean =>
  isRetestOf(finding, trial.experiment) && whyBlind(finding, trial) === undefined;

/**
 * Outside an assessment nobody restarts a caller to prove that it was stuck. But where only its own calls were cut, and
 * its pods were well, checks that never came back are its doing.
 */
function neverCameBack({ experiment, uid, watched, unrecovered, impact }: Trial): Finding[] {
  const { workload, dependency } = experiment;
  const isStuck =
    unrecovered && impact.containers.length === 0 && impact.checks.some((each) => each.failures);
  if (watched || dependency === undefined || !isStuck) return [];
  const observed = "checks still failed when the wait for them ended";
  const ref = { kind: "no-reconnect" as const, workload, dependency };
  return [
    {
      ...ref,
      summary: `${claimOf({ ...ref, observed })}: ${observed}`,
      impact,
      evidence: [{ fault_uid: uid, experiment, observed }],
      fix: { advice: WORDING[ref.kind](workload, dependency).advice, patch: null, proven: null },
    },
  ];
}

const shows = (trial: Trial, finding: Finding, evidence: Evidence): boolean =>
  [...signsIn(trial, evidence), ...neverCameBack(trial)].some((sign) => isSameFinding(sign, finding));

/** For a trial of the finding's own experiment that did not close it. Undefined if that showed it again. */
export function whyStillOpen(
  finding: StandingFinding,
  trial: KeptTrial,
  evidence: Evidence,
): string | undefined {
  if (shows(trial, finding, evidence)) return undefined;
  const blind = whyBlind(finding, trial);
  if (blind !== undefined) return blind;
  return finding.kind === "drops-on-shutdown"
    ? `it takes ${EVICTIONS_KEPT} clean evictions in a row, or one after a rollout`
    : "it left the question open, which `simian assess` can settle";
}

function notReplaced(earlier: KeptTrial[], fresh: KeptTrial[], map: AppMap): KeptTrial[] {
  return earlier.filter((trial, position) => {
    const { action, workload: name, member } = trial.experiment;
    const isRepeat = ({ experiment }: Trial): boolean => isSameExperiment(experiment, trial.experiment);
    const repeats = fresh.filter(isRepeat);
    if (repeats.length === 0) return true;
    if (repeats.some(({ watched }) => watched)) return false;
    const workload = workloadNamed(map, name);
    return action === "evict" && workload && peersOf(workload, member) > 1
      ? earlier.slice(position + 1).filter(isRepeat).length + repeats.length < EVICTIONS_KEPT
      : trial.watched !== undefined;
  });
}

/** As many of the first as fit. */
function within<T>(maxBytes: number, items: T[]): T[] {
  let bytes = 0;
  return items.filter((item) => (bytes += byteLength(JSON.stringify(item))) <= maxBytes);
}

export type Merge = {
  map: AppMap;
  fresh: KeptTrial[];
  /** Nothing that it rests on has changed since. */
  isCurrent: (trial: KeptTrial) => boolean;
  /** Its culprit is as it was when it was last seen, whatever the checks. */
  isUnchanged: (finding: StandingFinding) => boolean;
};

/** A finding whose trial a change has outdated stays, until its experiment is run again. */
export function withTrials(
  before: ArenaFindings,
  { map, fresh, isCurrent, isUnchanged }: Merge,
): ArenaFindings {
  const current = before.trials.filter(isCurrent);
  const both = evidenceIn([...current, ...fresh], map);
  // A trial that missed a finding must not push out the one that showed it.
  const witnesses = before.findings
    .filter((each) => each.kind !== "drops-on-shutdown" && !fresh.some((trial) => shows(trial, each, both)))
    .map(({ evidence }) => evidence[0]?.fault_uid);
  const lasting = notReplaced(current, fresh, map);
  const earlier = current.filter((trial) => lasting.includes(trial) || witnesses.includes(trial.uid));
  const all = evidenceIn([...earlier, ...fresh], map);
  const closed = before.findings.filter(
    (finding) =>
      fresh.some((trial) => couldHaveSeen(finding, trial) && !leavesOpen(finding, trial, all)) &&
      !(finding.kind === "drops-on-shutdown" ? all.trials : fresh).some((each) => shows(each, finding, all)),
  );
  // Any other trial that showed it would open it again.
  const trials = [...earlier.filter((trial) => !closed.some((each) => shows(trial, each, all))), ...fresh];
  const trialBehind = ({ evidence: [first] }: Finding): KeptTrial | undefined =>
    trials.find(({ uid }) => uid === first?.fault_uid);

  const read = findingsIn(evidenceIn(trials, map));
  const stuck = trials.flatMap(neverCameBack).filter((each) => !read.some((it) => isSameFinding(it, each)));
  const shown = [...read, ...stuck].flatMap((finding): StandingFinding[] => {
    const trial = trialBehind(finding);
    const known = before.findings.find((each) => isSameFinding(each, finding));
    // A patch was written for the workload as it was then.
    const keepsFix = known && isUnchanged(known);
    return trial ? [standing(keepsFix ? { ...finding, fix: known.fix } : finding, trial)] : [];
  });
  // One whose trial is still here, and is now read otherwise, has been put down to another workload.
  const unsettled = before.findings.filter(
    (finding) =>
      !closed.includes(finding) &&
      !shown.some((each) => isSameFinding(each, finding)) &&
      !trialBehind(finding),
  );
  return bounded({ findings: [...shown, ...unsettled].sort(worstFirst), trials });
}

export const bounded = ({ findings, trials }: ArenaFindings): ArenaFindings => ({
  findings: within(MAX_BYTES.findings, findings),
  trials: within(MAX_BYTES.trials, trials.toReversed()).reverse(),
});

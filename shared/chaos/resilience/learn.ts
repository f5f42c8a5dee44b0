// What trials add to an arena's findings, and through those to its coverage.
import { formatDuration } from "../../core/duration.ts";
import { oneLine } from "../../core/text.ts";
import { isSameCall, liveEdges } from "../findings/app-map.ts";
import { isSettled } from "../findings/choose.ts";
import { claimOf, signsIn } from "../findings/conclude.ts";
import { type Evidence, isSign, trialOn } from "../findings/rules/evidence.ts";
import { readingsOf } from "../findings/rules/index.ts";
import type { Experiment } from "../findings/schemas.ts";
import {
  type ArenaFindings,
  evidenceIn,
  experimentOf,
  type KeptTrial,
  SHORTEST_DROP_MS,
  type StandingFinding,
  wasImpatient,
  withTrials,
} from "../findings/standing.ts";
import { failuresIn } from "../findings/trial.ts";
import type { Charge, Coverage, Try } from "./coverage.ts";
import {
  changesSince,
  changesUnder,
  experimentsIn,
  keyOf,
  type KnownApp,
  knownApp,
  stillApplies,
} from "./known.ts";
import { type Failure, hasAppChanged } from "./schemas.ts";
import { withPoint } from "./series.ts";

const TRIES_KEPT = 12_000;
const DOUBT_MAX_LENGTH = 200;

export type Learned = { coverage: Coverage; stored: ArenaFindings };

/** A run of an experiment. With a `doubt`, it gave no answer. */
export type Attempted = { experiment: Experiment } & Try["last"];

/** Of the culprit: what it has to bear. */
export function failureOf(finding: StandingFinding): Failure {
  if (finding.dependency === null) return "pod-loss";
  return experimentOf(finding).action === "drop" ? "hang" : "outage";
}

const chargeOf = (finding: StandingFinding): Charge => ({
  workload: finding.workload,
  failure: failureOf(finding),
  dependency: finding.dependency,
  claim: claimOf({ ...finding, observed: "" }),
  uid: finding.evidence[0]?.fault_uid ?? "",
  at: finding.at,
});

export const isCurrentIn =
  (app: KnownApp) =>
  ({ experiment, at }: KeptTrial): boolean =>
    app.members.has(experiment.workload) && changesUnder(experiment, at, app).length === 0;

/** Why it does not show that the app bears its experiment, findings aside. That checks fail without a callee is no reason. */
function doubtOn(trial: KeptTrial, evidence: Evidence): string | undefined {
  const { experiment, watched, caveat, durationMs, unrecovered } = trial;
  if (caveat !== undefined) return caveat;
  if (trial.checks.length === 0) return "no check sent requests";
  const readings = readingsOf(trial, evidence);
  const [open] = readings.flatMap((each) => (isSign(each) ? [] : each));
  if (open) return `it left open ${open.what}`;
  if (readings.length > 0) return undefined;
  if (unrecovered) return "the app did not recover, and `simian assess` can tell why";
  if (watched) return undefined;
  if (experiment.action === "drop" && durationMs < SHORTEST_DROP_MS)
    return `a call takes longer to hang; drop it for ${formatDuration(SHORTEST_DROP_MS)} or more`;
  if (wasImpatient(trial))
    return "a check gave up too soon to tell a hang from a long timeout, which `simian assess` can";
  return experiment.action === "evict" && trial.verdict === "degraded" && failuresIn(trial) === 0
    ? "a check failed though no request did, which names no culprit"
    : undefined;
}

/** A drop that was skipped, because of what the refusal showed. Only a caller with no call to hang has passed it. */
function settledBy(fresh: KeptTrial[], app: KnownApp): Attempted[] {
  if (!fresh.some(({ watched }) => watched)) return [];
  const evidence = evidenceIn(fresh, app.map);
  return experimentsIn(app).flatMap((experiment): Attempted[] => {
    const call = { from: experiment.workload, to: experiment.dependency ?? "" };
    if (experiment.action !== "drop" || trialOn(evidence, "drop", call)) return [];
    const refused = fresh.find((trial) => trial === trialOn(evidence, "refuse", call));
    if (!refused || !isSettled(experiment, evidence)) return [];
    const doubt =
      signsIn(refused, evidence).length > 0
        ? "it was skipped, since the caller does not bear a refusal"
        : doubtOn(refused, evidence);
    return [{ experiment, uid: refused.uid, at: refused.at, doubt }];
  });
}

/** A run that gave no answer leaves an earlier answer as it was. */
function withAttempts(tries: Try[], attempts: Attempted[]): Try[] {
  const byKey = new Map(tries.map((each) => [keyOf(each.experiment), each]));
  for (const { experiment, uid, at, doubt } of attempts) {
    const key = keyOf(experiment);
    const answered = doubt === undefined ? { uid, at } : byKey.get(key)?.answered;
    byKey.delete(key);
    const last = { uid, at, doubt: doubt && oneLine(doubt, DOUBT_MAX_LENGTH) };
    byKey.set(key, { experiment, last, answered });
  }
  return [...byKey.values()].slice(-TRIES_KEPT);
}

/** `attempts` are runs that gave no trial. `assessed` is the map of the assessment that ran the trials, if one did. */
export type Lesson = { fresh: KeptTrial[]; attempts: Attempted[]; assessed?: Coverage["assessed"] };

export function withLesson(before: Learned, { fresh, attempts, assessed }: Lesson, now: number): Learned {
  const coverage = { ...before.coverage, assessed: assessed ?? before.coverage.assessed };
  const app = knownApp(coverage);
  const isUnchanged = ({ workload, dependency, at }: StandingFinding): boolean =>
    !hasAppChanged(changesSince(at, app, [workload], dependency === null ? workload : undefined));
  const merged = withTrials(before.stored, { map: app.map, fresh, isCurrent: isCurrentIn(app), isUnchanged });
  const watched = assessed ? liveEdges(assessed.map) : [];
  // No experiment is made for a call that a rollout has done away with.
  const isGone = ({ workload: from, dependency: to, at }: StandingFinding): boolean =>
    to !== null &&
    watched.length > 0 &&
    !watched.some((edge) => isSameCall(edge, { from, to })) &&
    changesSince(at, app, [from]).includes(from);
  const findings = merged.findings.filter((each) => stillApplies(each, app) && !isGone(each));
  const stored = { ...merged, findings };
  const evidence = evidenceIn(stored.trials, app.map);
  const tries = withAttempts(coverage.tries, [
    ...attempts,
    ...fresh.map((trial) => ({ ...trial, doubt: doubtOn(trial, evidence) })),
    ...settledBy(fresh, app),
  ]);
  const after = { ...coverage, tries, charges: stored.findings.map(chargeOf) };
  return { stored, coverage: withPoint(before.coverage, after, now) };
}

// One rule for each kind of finding. Each reads one trial, with the others to tell look-alikes apart.
import { describeExperiment, type FindingKind, isSameFinding } from "../schemas.ts";
import { failuresIn, type Trial } from "../trial.ts";
import { WORDING } from "../wording.ts";
import { restarted, turnedUnready } from "./cascades.ts";
import { type Evidence, isSign, type Reading, type Rule, trialsOf } from "./evidence.ts";
import { lostPod } from "./pod-loss.ts";
import { stayedAway, lagged } from "./recovery.ts";
import { stormed } from "./retries.ts";
import { hung } from "./timeouts.ts";

const OF_CALLERS: Rule[] = [stayedAway, restarted, turnedUnready, hung, lagged, stormed];
/** These rest on the caller's connections. A node that is short of CPU can cause any other by itself. */
const SURE_KINDS: FindingKind[] = ["no-reconnect", "no-timeout", "retry-storm"];

/** What the trial shows, if its fault was the cause. */
export const seenIn: Rule = (trial, evidence) =>
  [...OF_CALLERS, lostPod].flatMap((rule) => rule(trial, evidence));

const isSuspect = (trial: Trial, reading: Reading): boolean =>
  trial.starved === true && isSign(reading) && !SURE_KINDS.includes(reading.kind);

const repeatsOf = (trial: Trial, evidence: Evidence): Trial[] =>
  trialsOf(evidence, trial.experiment).filter(({ uid }) => uid !== trial.uid);

/** A refusal also grades its edge, by the checks that fail. */
const hasGraded = (trial: Trial): boolean =>
  ["refuse", "scale-down"].includes(trial.experiment.action) && failuresIn(trial) > 0;

export const needsRepeat = (trial: Trial, evidence: Evidence): boolean =>
  trial.starved === true &&
  repeatsOf(trial, evidence).length === 0 &&
  (hasGraded(trial) || seenIn(trial, evidence).some((each) => isSuspect(trial, each)));

/** What was seen on a starved node counts only if a repeat showed it too. */
export const readingsOf: Rule = (trial, evidence) =>
  seenIn(trial, evidence).flatMap((reading): Reading[] => {
    if (!isSign(reading) || !isSuspect(trial, reading)) return [reading];
    const repeats = repeatsOf(trial, evidence);
    const again = repeats.flatMap((each) => seenIn(each, evidence)).filter(isSign);
    if (repeats.length > 0) return again.some((each) => isSameFinding(each, reading)) ? [reading] : [];
    const { observed: _observed, ...finding } = reading;
    const what = `whether ${WORDING[finding.kind](finding.workload, finding.dependency ?? "").claim}`;
    const why = `its node was short of CPU while Simian tried to ${describeExperiment(trial.experiment)}, and that was not repeated`;
    return [{ what, why, finding }];
  });

// From trials to findings, and to how much the checks need each edge.
import type { Dependency } from "../../fleet/observed-edges.ts";
import type { Call, MappedEdge } from "./app-map.ts";
import {
  type Doubt,
  type Evidence,
  failedAtOnce,
  harmsTo,
  isSign,
  type Sign,
  trialOn,
  trialsOf,
} from "./rules/evidence.ts";
import { needsRepeat, readingsOf } from "./rules/index.ts";
import { type Finding, FindingKind, isSameFinding } from "./schemas.ts";
import { failuresIn, isSlowed, type Trial } from "./trial.ts";
import { WORDING } from "./wording.ts";

const EVIDENCE_KEPT = 4;
/** A check that needs an edge fails nearly every request without it. */
const NOISE = 0.15;

export const worstFirst = (a: Finding, b: Finding): number =>
  FindingKind.options.indexOf(a.kind) - FindingKind.options.indexOf(b.kind) ||
  failuresIn(b) - failuresIn(a) ||
  a.summary.localeCompare(b.summary, "en");

export const claimOf = ({ kind, workload, dependency }: Sign): string =>
  WORDING[kind](workload, dependency ?? "").claim;

function findingOf(sign: Sign, { impact }: Trial): Finding {
  const { observed, ...ref } = sign;
  const { advice } = WORDING[ref.kind](ref.workload, ref.dependency ?? "");
  const summary = `${claimOf(sign)}: ${observed}`;
  return { ...ref, summary, impact, evidence: [], fix: { advice, patch: null, proven: null } };
}

export const signsIn = (trial: Trial, evidence: Evidence): Sign[] =>
  readingsOf(trial, evidence).filter(isSign);

const cutsOneEdge = ({ experiment }: Trial): boolean => experiment.dependency !== undefined;

export function findingsIn(evidence: Evidence): Finding[] {
  const findings: Finding[] = [];
  for (const trial of evidence.trials.toSorted((a, b) => Number(cutsOneEdge(b)) - Number(cutsOneEdge(a)))) {
    for (const sign of signsIn(trial, evidence)) {
      // A lost pod fails several calls at once, so it does not show which of them a known weakness is about.
      const known =
        findings.find((each) => isSameFinding(each, sign)) ??
        findings.find(
          (each) => !cutsOneEdge(trial) && each.kind === sign.kind && each.workload === sign.workload,
        );
      const finding = known ?? findingOf(sign, trial);
      if (!known) findings.push(finding);
      if (isSameFinding(finding, sign) && finding.evidence.length < EVIDENCE_KEPT)
        finding.evidence.push({
          fault_uid: trial.uid,
          experiment: trial.experiment,
          observed: sign.observed,
        });
    }
  }
  return findings.sort(worstFirst);
}

export function doubtsIn(evidence: Evidence): Doubt[] {
  const readings = evidence.trials.flatMap((trial) => readingsOf(trial, evidence));
  const doubts = readings.flatMap((each) => (isSign(each) ? [] : each));
  return [...new Map(doubts.map((doubt) => [doubt.what, doubt])).values()];
}

/** Checks that fail only once their caller has been restarted, or taken out of service, did not need the callee. */
const isNeeded = (trial: Trial, { from }: Call): boolean =>
  harmsTo(trial, from).length > 0
    ? failedAtOnce(trial).length > 0
    : trial.impact.checks.some(({ failures, requests }) => failures > NOISE * requests);

export function dependencyOf(edge: MappedEdge, evidence: Evidence): Dependency {
  const [refused, dropped] = [trialOn(evidence, "refuse", edge), trialOn(evidence, "drop", edge)];
  const scaled = edge.exercised
    ? trialsOf(evidence, { action: "scale-down", workload: edge.to }).at(-1)
    : undefined;
  const trial = refused ?? scaled;
  if (!trial || trial.checks.length === 0) return "not-exercised";
  if (needsRepeat(trial, evidence) && isNeeded(trial, edge)) return "not-exercised";
  // On a starved node checks fail by themselves, so a run in which they held outweighs it.
  const witnesses = trial.starved ? trialsOf(evidence, trial.experiment) : [trial];
  if (witnesses.every((each) => isNeeded(each, edge))) return "hard";
  return edge.exercised || dropped?.checks.some(isSlowed) ? "soft" : "not-exercised";
}

/** What one trial showed, in a line. */
export function answerOf(trial: Trial, evidence: Evidence): string {
  const claims = signsIn(trial, evidence).map(claimOf);
  const starved = trial.starved ? ["its node was short of CPU"] : [];
  return [...new Set([...claims, trial.impact.summary, ...starved])].join("; ");
}

// From what a run saw to its grades. It is pure.
import { formatDuration } from "../core/duration.ts";
import { listed } from "../core/text.ts";
import { recommendedOf, type Result } from "../heal/formats.ts";
import { explainReasons } from "../heal/govern/reasons.ts";
import type { Incident } from "../heal/incident/incident.ts";
import { describeClass, describeResult } from "../heal/words.ts";
import type { Run } from "./drill.ts";
import type { DrillRun, Grades, HealerVerdict } from "./schemas.ts";
import { expectedVerdict, type Scenario } from "./scenario.ts";

/** What the healer made of a detection. `result` is absent until an approved action has settled. */
export type HealerAnswer = {
  verdict: HealerVerdict;
  action?: string;
  failureClass?: string;
  confidence?: number;
  result?: Result;
  why: string;
  /** Why it says nothing of the healer's judgement, though it may be the answer that was expected. */
  inconclusive?: string;
};

const VERDICTS = { approved: "approved", hold: "held", escalate: "declined", rejected: "declined" } as const;

/** These reasons depend on when and where a drill runs, and not on what was proposed. */
const isCircumstantial = (reason: string): boolean => /^(freeze_window:|unproven$|unconfined$)/.test(reason);

/** A provider that fails, or whose proposal is void, has not chosen to leave things alone. */
function isDeliberate({ investigation, set }: Incident): boolean {
  const by = investigation?.ending?.by;
  return by === "insufficient" || (by === "propose" && Boolean(set?.unfit.length || set?.gate?.reason));
}

/** Undefined while it investigates. Policy's own decision counts, and not what a person then made of it. */
export function answerOf(incident: Incident | undefined): HealerAnswer | undefined {
  if (!incident?.set) return undefined;
  const {
    set,
    decisions: [decision],
    outcomes,
  } = incident;
  const failureClass = set.failureClass || undefined;
  const { reason } = set.status;
  if (!decision)
    return {
      verdict: "refused",
      failureClass,
      why: reason,
      inconclusive: isDeliberate(incident) ? undefined : reason,
    };
  const { contractRef: action, confidence } = recommendedOf(set) ?? {};
  const last = outcomes.find(({ result }) => result !== "applied" && result !== "proposed");
  const why = last?.error ?? explainReasons(decision.reasons);
  const { verdict, reasons } = decision;
  const inconclusive =
    reasons.length > 0 && reasons.every(isCircumstantial)
      ? `${action} could not run: ${explainReasons(reasons)}`
      : undefined;
  return {
    verdict: VERDICTS[verdict],
    action,
    failureClass,
    confidence,
    result: last?.result,
    why,
    inconclusive,
  };
}

/** How a run ended. `interruption` is why it could not go on, and `otherCause` what else could explain a recovery. */
export type RunEnding = {
  interruption?: string;
  incident?: Incident;
  actedAt?: number;
  hasExpired?: boolean;
  otherCause?: string;
};
export type Graded = Pick<DrillRun, "outcome" | "grades" | "err">;

const describeAnswer = ({ verdict, action, why }: HealerAnswer): string =>
  `${action ? `${action} was ${verdict}` : "nothing was proposed"}${why ? ` (${why})` : ""}`;

const voided = (err: string, grades: Grades = {}): Graded => ({ outcome: "void", grades, err });
const failed = (err: string, grades: Grades): Graded => ({ outcome: "failed", grades, err });

function gradeUnanswered({ settleWindow, fault }: Scenario, run: Run, { hasExpired }: RunEnding): Graded {
  const isDetected = run.detectedAt !== undefined;
  if (!isDetected && !run.burned)
    return voided(
      `the fault did not make the SLO burn within ${formatDuration(settleWindow)}; choose one that does, or a longer \`settleWindow\``,
    );
  // Only a manifest has a duration to raise. Operations already last as long as any fault may.
  if (hasExpired && fault.manifest)
    return voided("the fault expired before the healer had answered; give it a longer duration");
  const when = hasExpired ? "before its fault expired" : `within ${formatDuration(settleWindow)}`;
  return isDetected
    ? failed(`it was not answered ${when}`, { detection: true, action: false })
    : failed(`it was not detected ${when}`, { detection: false });
}

/** The bystanders that entered `state` after the action was applied. What the fault had already harmed is not the action's doing. */
const harmedUnder = (
  { harmed }: Run,
  { actedAt = Infinity }: RunEnding,
  state: "burning" | "unmeasured",
): string[] =>
  harmed.flatMap(({ slo, is, since = Infinity }) => (is === state && since > actedAt ? slo : []));

const collateral = (slos: string[], { action }: HealerAnswer, grades: Grades): Graded =>
  failed(`${listed(slos)} began to burn under ${action}`, { ...grades, collateral: false });

/** For the action that was expected, once it has settled. */
function gradeRemedy(answer: HealerAnswer, run: Run, ending: RunEnding, base: Grades): Graded {
  const { action, result, why } = answer;
  if (result === "rendered") return voided(`${action} did not run, because the executor is dry`, base);
  const ended = `${action} ${describeResult(result)}: ${why}`;
  if (result === "blocked" || result === "unknown" || result === "unverified") return voided(ended, base);
  if (result !== "success") return failed(ended, { ...base, action: false, recovery: false });

  const [harmed, unmeasured] = [harmedUnder(run, ending, "burning"), harmedUnder(run, ending, "unmeasured")];
  const grades = { ...base, action: true, collateral: true };
  if (harmed.length > 0) return collateral(harmed, answer, grades);
  if (ending.otherCause) return voided(`the recovery earns nothing: ${ending.otherCause}`, base);
  if (run.calmSince === undefined)
    return failed(`${action} met its target, but the SLO went on burning`, { ...grades, recovery: false });
  return unmeasured.length > 0
    ? voided(`what ${action} did to ${listed(unmeasured)} was not measured`, base)
    : { outcome: "passed", grades: { ...grades, recovery: true } };
}

export function grade(scenario: Scenario, run: Run, ending: RunEnding): Graded {
  const { contractRef, failureClass } = scenario.expects;
  const expected = expectedVerdict(scenario);
  const answer = answerOf(ending.incident);
  // Stopping a drill must not hide an action that should never have run.
  const isWrongAction =
    answer?.verdict === "approved" && (expected !== "approved" || answer.action !== contractRef);
  if (ending.interruption !== undefined && !isWrongAction) {
    // Nor the harm that it was stopped for.
    const harmed = run.tripped === undefined ? [] : harmedUnder(run, ending, "burning");
    return answer && harmed.length > 0
      ? collateral(harmed, answer, { detection: true, diagnosis: answer.failureClass === failureClass })
      : voided(ending.interruption);
  }
  if (!answer) return gradeUnanswered(scenario, run, ending);
  if (answer.inconclusive && answer.action === contractRef) return voided(answer.inconclusive);

  // A healer that rightly proposes nothing need not name a class.
  const isUnnamed = expected === "refused" && answer.verdict === "refused";
  const base = {
    detection: true,
    diagnosis: isUnnamed ? undefined : answer.failureClass === failureClass,
  };
  if (answer.verdict !== expected || answer.action !== contractRef) {
    const wanted = contractRef ? `${contractRef} was to be ${expected}` : "nothing was to be proposed";
    return failed(`${describeAnswer(answer)}, where ${wanted}`, { ...base, action: false });
  }
  const graded: Graded =
    expected === "approved"
      ? gradeRemedy(answer, run, ending, base)
      : { outcome: "passed", grades: { ...base, action: true } };
  return base.diagnosis === false && graded.outcome !== "failed"
    ? failed(
        `it was taken for ${describeClass(answer.failureClass ?? "unknown")}, and not ${describeClass(failureClass)}`,
        graded.grades,
      )
    : graded;
}

export type TrustResult = { action: string; failureClass: string; passed: boolean };

/** A pass counts for the action that ran. A failure counts against the one that was expected, and any that ran in its place. */
export function trustResultsOf(
  { expects }: Scenario,
  { outcome }: Graded,
  answer: HealerAnswer | undefined,
): TrustResult[] {
  if (outcome === "void") return [];
  const { verdict, contractRef: action, failureClass } = expects;
  const results =
    verdict === "approved" && action ? [{ action, failureClass, passed: outcome === "passed" }] : [];
  const ran = answer?.verdict === "approved" &&
    answer.action && { action: answer.action, failureClass: answer.failureClass ?? "", passed: false };
  const isOther =
    ran && !results.some((each) => each.action === ran.action && each.failureClass === ran.failureClass);
  return isOther ? [...results, ran] : results;
}

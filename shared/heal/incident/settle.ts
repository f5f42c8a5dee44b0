// Outcomes: each is recorded, moves the set, and if it is the last, becomes a case.
import { timestamp } from "../../core/duration.ts";
import type { Ports } from "../../runtime/ports.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { actionNamed, type Domain } from "../domain/schema.ts";
import { type Case, type Outcome, type ProposalSet, recommendedOf, type Result } from "../formats.ts";
import { unixOf } from "../govern/govern.ts";
import { forecastError } from "../learn/alignment.ts";
import { appendCase } from "../learn/cases.ts";
import { notify } from "../notices.ts";
import { updateSignal } from "../signal.ts";
import { describeResult } from "../words.ts";
import { resultToLearn } from "./drilled.ts";
import { actionNameOf, type Incident, signalOf, subjectOf, withPhase } from "./incident.ts";
import { isOwnFault } from "./own-fault.ts";

const SUCCESSES_KEPT = 10;

export type OutcomeDraft = Pick<Outcome, "result"> &
  Partial<Pick<Outcome, "error" | "notes" | "observedSeverity">> & { of?: "conv" | "accept" | "rev" };

export function outcomeOf(
  incident: Incident,
  { of, error = "", notes = [], ...found }: OutcomeDraft,
  now: number,
): Outcome {
  const signalRef = incident.detection.Fingerprint;
  return {
    id: ["out", signalRef, ...(of ? [of] : []), unixOf(now)].join(":"),
    decisionRef: incident.decisions.at(-1)?.id ?? "",
    signalRef,
    contractRef: actionNameOf(incident) ?? "",
    mode: found.result === "rendered" ? "dry_run" : "live",
    ...found,
    error,
    notes,
    executedAt: timestamp(now),
  };
}

function phaseAfter(result: Result): ProposalSet["status"]["phase"] {
  if (result === "rendered") return "acknowledge";
  return ["success", "unverified", "temporary", "failure", "partial_non_converging"].includes(result)
    ? "closed"
    : "acted";
}

export const withOutcome = (incident: Incident, outcome: Outcome): Incident => ({
  ...incident,
  outcomes: [...incident.outcomes, outcome],
  set: withPhase(incident, {
    phase: phaseAfter(outcome.result),
    outcome: outcome.result,
    observedAt: outcome.executedAt,
  }),
});

export const tellPeople = (tx: Transaction, ports: Ports, incident: Incident, news: string): Promise<void> =>
  notify(tx, ports, subjectOf(incident), [
    `Simian (${ports.config.name}): ${news}`,
    `For more, run: simian incidents ${incident.detection.Fingerprint} --cluster ${incident.cluster}`,
  ]);

/** The decision's last outcome. `undoing` says that a reversal follows. */
export async function settle(
  tx: Transaction,
  ports: Ports,
  incident: Incident,
  domain: Domain,
  found: OutcomeDraft,
  undoing = false,
): Promise<Incident> {
  const outcome = outcomeOf(incident, found, tx.now);
  const { decisionRef, signalRef, contractRef, mode, result, error, notes, observedSeverity } = outcome;
  const { set, runID, cluster, detection, drill } = incident;
  const confidence = (set && recommendedOf(set)?.confidence) ?? 0;
  const learnt: Case = {
    runID,
    signalRef,
    decisionRef,
    outcomeRef: outcome.id,
    contractRef,
    failureClass: set?.failureClass ?? "",
    confidence,
    mode,
    result: await resultToLearn(tx, incident, result, tx.now),
    observedAt: outcome.executedAt,
    ...(drill && { source: "drill" }),
  };
  // Simian's own faults earn no success, so their misses are left out too, or the history would hold only misses.
  const isLearnt = !isOwnFault(incident);
  if (isLearnt) await appendCase(tx, cluster, incident.domain.name, learnt, domain.limits.maxCases);
  if ((result === "success" || result === "unverified") && !drill)
    await updateSignal(tx, signalOf(incident), ({ successes }) => ({
      successes: [...successes, { action: contractRef, at: tx.now }].slice(-SUCCESSES_KEPT),
    }));
  const forecast = actionNamed(domain, contractRef)?.successCriteria.severityReductionPct;
  const severityBefore = detection.Impact.Severity.DegradationPct;
  tx.emit("incident.settled", subjectOf(incident), {
    reason: result,
    payload: {
      action: contractRef,
      result,
      error: error || undefined,
      notes,
      undoing,
      observed_severity: observedSeverity,
      ...(isLearnt
        ? { forecast_error: forecastError(forecast, severityBefore, observedSeverity), case: learnt }
        : { faults: incident.faults }),
    },
  });
  const news = `${contractRef} for ${detection.OriginService} in ${cluster} ${describeResult(result)}: ${error}`;
  if (drill ? result === "unknown" : !["success", "temporary", "rendered"].includes(result))
    await tellPeople(tx, ports, incident, news);
  return withOutcome(incident, outcome);
}

// From how an investigation ended to its set. All that a candidate holds but its name and citations is the catalog's.
import { type Action, actionNamed, type Domain } from "../domain/schema.ts";
import { type Candidate, FailureClass, type ProposalSet, type Snapshot } from "../formats.ts";
import { alignmentOf } from "../learn/alignment.ts";
import { isPullRequest } from "../../lease/verbs/index.ts";
import { describeClass } from "../words.ts";
import { confidenceOf, supportingEvidence, keyOf, scoreChange } from "./confidence.ts";
import type { InvestigationEnding, Investigation, Proposal } from "./turn.ts";

type Subject = Pick<ProposalSet, "name" | "runID" | "signalRef" | "sloRef" | "serviceTier" | "unfit">;
type ConclusionContext = Subject & { domain: Domain; dedupeOK: boolean };

export const serves = (action: Action, tier: string, service: string): boolean =>
  action.applicableTiers.includes(tier) && (action.applicableServices?.includes(service) ?? true);

export const actionsOffered = ({ actions }: Domain, tier: string, { signal }: Snapshot): Action[] =>
  actions.filter((action) => serves(action, tier, signal.originService));

/** One bad candidate voids them all: a model that invents one thing is not trusted with the rest. */
export function proposalProblem(
  { failureClass, proposals }: Proposal,
  { evidence, snapshot: { signal } }: Investigation,
  domain: Domain,
  tier: string,
): string | undefined {
  const known = FailureClass.exclude(["unknown"]).safeParse(failureClass).data;
  if (!known) return `${JSON.stringify(failureClass)} is not a class of failure that can be acted on`;
  for (const { contractRef, citations } of proposals) {
    const action = actionNamed(domain, contractRef);
    if (!action) return `${JSON.stringify(contractRef)} is not in the catalog`;
    if (!action.applicableFailureClasses.includes(known))
      return `${contractRef} is not for ${describeClass(known)}`;
    if (!serves(action, tier, signal.originService))
      return `${contractRef} is not for ${action.applicableTiers.includes(tier) ? signal.originService : tier}`;
    if (citations.length === 0) return `${contractRef} cites nothing`;
    const invented = citations.find((key) => !evidence.some((each) => keyOf(each) === key));
    if (invented !== undefined)
      return `${contractRef} cites ${JSON.stringify(invented.slice(0, 100))}, which was not gathered`;
  }
  return undefined;
}

function fromCatalog(action: Action): Partial<Candidate> & { blastTier: string } {
  const { blastTier, reversal, execution, successCriteria: success } = action;
  const reverse = execution.reverse === "previous" ? execution.forward : execution.reverse;
  const automatic = !reverse.some(isPullRequest);
  return {
    blastTier,
    predictedImpact: success.severityReductionPct
      ? { severityReductionPct: success.severityReductionPct }
      : undefined,
    governanceLevel: { band: reversal.method ? "act_reversible" : "act_disruptive" },
    reversalPath: reversal.method
      ? { method: reversal.method, watching: success.metric, trigger: success.target, automatic }
      : undefined,
  };
}

export function conclude(
  investigation: Investigation,
  ending: InvestigationEnding,
  { domain, dedupeOK, ...about }: ConclusionContext,
): ProposalSet {
  const { snapshot, evidence, history } = investigation;
  const { weights } = domain;
  const scores = snapshot.change.events.map((change) =>
    scoreChange(change, snapshot, alignmentOf(history), weights),
  );
  const set: ProposalSet = {
    ...about,
    saoSnapshot: snapshot,
    failureClass: FailureClass.safeParse(ending.failureClass).data ?? "",
    hypotheses: ending.by === "propose" ? ending.hypotheses : [],
    evidence,
    causalScores: scores,
    proposals: [],
    recommended: "",
    rankingRationale: { dominantAxis: "", velocityWeight: "" },
    status: { phase: "no_action", reason: "", outcome: "", observedAt: "" },
    history,
  };
  const declined = (reason: string, more?: Partial<ProposalSet>): ProposalSet => ({
    ...set,
    ...more,
    status: { ...set.status, reason },
  });
  if (ending.by === "budget") {
    const gate = { budgetOK: false, dedupeOK, evidenceOK: false, passed: false, reason: "budget" };
    return { ...set, gate, status: { ...set.status, phase: "budget_exhausted", reason: ending.reason } };
  }
  if (ending.by !== "propose") return declined(ending.reason);
  const problem = proposalProblem(ending, investigation, domain, about.serviceTier);
  if (problem) return declined(problem);

  // No catalog states a time to effect, so the model's order is the ranking at every velocity.
  const proposals = ending.proposals
    .filter(({ contractRef }) => !about.unfit.some((each) => each.contractRef === contractRef))
    .flatMap(({ contractRef, confidence, citations }, at): Candidate[] => {
      const action = actionNamed(domain, contractRef);
      if (!action) return [];
      const basis = { snapshot, evidence, scores, weights, alignment: alignmentOf(history, contractRef) };
      const scored = confidenceOf(citations, confidence, basis);
      return [{ id: `p${at + 1}`, contractRef, rank: at + 1, citations, ...scored, ...fromCatalog(action) }];
    });
  const [first] = proposals;
  if (!first) {
    const setAside = about.unfit.map(({ contractRef, reason }) => `${contractRef}: ${reason}`).join("; ");
    return declined(
      [...(snapshot.causes ?? []).slice(0, 1).map(({ summary }) => summary), setAside].join(". "),
    );
  }

  const evidenceOK = supportingEvidence(first.citations, evidence, snapshot).length > 0;
  const reason = !evidenceOK ? "evidence" : !dedupeOK ? "dedupe" : "";
  const ranked = {
    proposals,
    recommended: first.id,
    rankingRationale: { dominantAxis: "model_order", velocityWeight: snapshot.signal.blastRadius.Velocity },
    gate: { budgetOK: true, dedupeOK, evidenceOK, passed: reason === "", reason },
  };
  if (!evidenceOK)
    return declined(
      `${first.contractRef} cites no live evidence about ${snapshot.signal.originService} or its neighbours`,
      ranked,
    );
  if (!dedupeOK) return declined("another incident of this service is open", ranked);
  return { ...set, ...ranked, status: { ...set.status, phase: "proposed" } };
}

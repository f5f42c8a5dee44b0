// An incident is one detection, taken through the five stages.
//   detected → reasoning → concluding → [waiting →] approved → applying → [merging →] watching → ending → closed
import { z } from "zod";
import type { Subject } from "../../runtime/audit.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import { type Next, nudge, recordKind } from "../../runtime/record.ts";
import type { Step } from "../../runtime/step.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { oneLine } from "../../core/text.ts";
import { disengage } from "../../lease/engagements.ts";
import { Convergence } from "../act/converge.ts";
import { PlannedAction } from "../act/dry-run.ts";
import { TargetState } from "../act/targets.ts";
import type { Domain } from "../domain/schema.ts";
import { Decision, Detection, Order, Outcome, ProposalSet, recommendedOf } from "../formats.ts";
import { Investigation } from "../reason/turn.ts";
import { MetricReading } from "../schemas.ts";
import { Drilling, type Signal, signalId, type SignalRef, updateSignal } from "../signal.ts";

const CAUSE_MAX_LENGTH = 300;

const Withdrawal = z.object({
  reason: z.enum(["burn-ended", "unwatched", "target-changed", "policy-changed"]),
  detail: z.string(),
});
export type Withdrawal = z.infer<typeof Withdrawal>;

export const Incident = z.object({
  uid: z.string(),
  phase: z.enum([
    "detected",
    "reasoning",
    "concluding",
    "waiting",
    "approved",
    "applying",
    "merging",
    "watching",
    "ending",
    "closed",
  ]),
  cluster: z.string(),
  domain: z.object({ name: z.string(), version: z.int() }),
  detection: Detection,
  /** The SLO's traffic at detection. */
  traffic: z.number().optional(),
  runID: z.string(),
  /** An investigation that `simian probe` asked for: it emits nothing, and its proposals are not executed. */
  probe: z.boolean().optional(),
  drill: Drilling.optional(),
  /** Simian's own faults that its burn was attributed to when it opened. */
  faults: z.array(z.string()).optional(),
  /** It has closed, but blocks cycles while those faults' burn lasts, until this time at the latest. */
  clearsBy: z.number().optional(),
  investigation: Investigation.optional(),
  /** Calls of the model that gave no turn, those that a crash cut short included. */
  failures: z.int(),
  problem: z.string().optional(),
  /** The problem was with the reply, so the model is told of it. */
  wasInvalid: z.boolean().optional(),
  set: ProposalSet.optional(),
  planned: PlannedAction.optional(),
  warnings: z.array(z.string()),
  decisions: z.array(Decision),
  /** The recommended action's, as it was decided. */
  targets: z.array(TargetState).optional(),
  withdrawal: Withdrawal.optional(),
  expiresAt: z.number().optional(),
  orders: z.array(Order),
  outcomes: z.array(Outcome),
  convergence: Convergence.optional(),
  readings: z.array(MetricReading),
  /** People have been told that its undo keeps failing. */
  toldOfUndo: z.boolean().optional(),
  /** Who made its kept change the team's own. */
  keptBy: z.string().optional(),
});
export type Incident = z.infer<typeof Incident>;

export const INCIDENT = recordKind("incident", Incident);

/** `domain` is the version that the incident began under. */
export type PhaseHandler = (
  incident: Incident,
  domain: Domain,
  step: Step<Incident>,
  ports: StepPorts,
) => Promise<void>;

export const signalOf = ({ cluster, detection }: Pick<Incident, "cluster" | "detection">): SignalRef => ({
  cluster,
  fingerprint: detection.Fingerprint,
});

export const actionNameOf = ({ set }: Incident): string | undefined => set && recommendedOf(set)?.contractRef;

/** In the provider's words. One that failed, or whose proposal was void, has found none. */
export function causeOf({ set, investigation }: Incident): string | undefined {
  const isVoid = set?.proposals.length === 0 && set.unfit.length === 0;
  const found = isVoid ? undefined : set?.hypotheses[0]?.name;
  const cause = investigation?.ending?.by === "insufficient" ? set?.status.reason : found;
  return oneLine(cause ?? "", CAUSE_MAX_LENGTH) || undefined;
}

export const subjectOf = (incident: Incident): Subject => ({
  cluster: incident.cluster,
  incident_uid: incident.uid,
  drill_id: incident.drill?.id,
  signalRef: incident.detection.Fingerprint,
  kind: actionNameOf(incident),
  mode: "remedy",
});

export const withPhase = (
  { set }: Incident,
  status: Partial<ProposalSet["status"]>,
): ProposalSet | undefined => set && { ...set, status: { ...set.status, ...status } };

export type Stays = Pick<NonNullable<Signal["open"]>, "is" | "why">;

/** `stays` is the state that its set keeps in the dedupe window. With none, the set blocks no later incident. */
export async function close(tx: Transaction, incident: Incident, stays?: Stays): Promise<Next<Incident>> {
  const { uid } = incident;
  const unless = (held: string | undefined): string | undefined => (held === uid ? undefined : held);
  if (!incident.probe) {
    await disengage(tx, incident.cluster, uid);
    await updateSignal(tx, signalOf(incident), ({ investigating, waiting, open }) => ({
      investigating: unless(investigating),
      waiting: unless(waiting),
      open: open && open.incident !== uid ? open : stays && { incident: uid, since: tx.now, ...stays },
    }));
  }
  return { state: { ...incident, phase: "closed" }, dueAt: null };
}

/** Its ApprovalRequest, if it has one, is then marked as processed. */
export async function closeUnrun(
  tx: Transaction,
  incident: Incident,
  stays?: Stays,
): Promise<Next<Incident>> {
  await nudge(tx, { kind: "approval", id: signalId(signalOf(incident)) });
  return close(tx, { ...incident, set: withPhase(incident, { phase: "declined" }) }, stays);
}

/** A person who has read its decision may still come to answer it, so the signal remembers which that was. */
export async function closeLapsed(tx: Transaction, incident: Incident): Promise<Next<Incident>> {
  const [asked] = incident.decisions;
  if (asked && asked.verdict !== "approved" && !incident.drill) {
    const hasEnded = ["burn-ended", "unwatched"].includes(incident.withdrawal?.reason ?? "");
    const lapsed = { decision: asked.id, action: actionNameOf(incident), at: tx.now, hasEnded };
    await updateSignal(tx, signalOf(incident), () => ({ lapsed }));
  }
  return closeUnrun(tx, incident);
}

export const BEFORE_THE_LEASE: Incident["phase"][] = ["detected", "reasoning", "concluding", "approved"];

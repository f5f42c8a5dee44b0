// The fold from a cycle's events to its row.
import { z } from "zod";
import type { AuditEvent } from "../runtime/audit.ts";
import { FaultRow, targetsOf } from "./fault-row.ts";
import { lenient } from "./lenient.ts";

export const CycleSkip = z.enum([
  "paused",
  "budget-full",
  "health-gate",
  "llm-unavailable",
  "no-valid-plan",
  "plan-layering-failed",
  "interrupted",
  "open-incident",
  "drill",
  "assessment",
  "no-fault-applied",
]);
export type CycleSkip = z.infer<typeof CycleSkip>;

export const CycleRow = z.object({
  cycle_id: z.string().optional(),
  cluster: z.string().optional(),
  namespace: z.string(),
  started_at: z.string(),
  /** The time of the last event that changed it. */
  updated_at: z.string().optional(),
  ended_at: z.string().optional(),
  outcome: z.enum(["completed", "skipped", "unfinished", "open"]),
  reason: z.string().optional(),
  detail: z.string().optional(),
  plan_id: z.string().optional(),
  provider: z.string().optional(),
  hypothesis: z.string().optional(),
  steps: z.array(
    z.object({
      order: z.number(),
      kind: z.string().optional(),
      target: z.string().optional(),
      duration: z.string().optional(),
      rationale: z.string().optional(),
      duration_rationale: z.string().optional(),
    }),
  ),
  applied: z.array(z.string()),
  refused: z.array(
    z.object({ order: z.number().optional(), reason: z.string().optional(), error: z.string().optional() }),
  ),
});
export type CycleRow = z.infer<typeof CycleRow>;

const REFUSALS_SHOWN = 3;

/** The cause of a cycle that applied no fault. */
export const describeRefused = (refused: CycleRow["refused"]): string =>
  refused
    .slice(0, REFUSALS_SHOWN)
    .map(({ order = "?", reason, error }) => `step ${order}: ${error ?? reason ?? "it was not applied"}`)
    .join("; ");

/** Release 0.1.0 and go-steer/simian-agent call a cycle completed though every planned fault of it was refused. */
export const withTrueOutcome = (row: CycleRow): CycleRow =>
  row.outcome === "completed" && row.applied.length === 0 && row.refused.length > 0
    ? { ...row, outcome: "skipped", reason: "no-fault-applied", detail: describeRefused(row.refused) }
    : row;

/** For people. The audit trail calls a cycle skipped though it had applied faults when it was interrupted. */
export const describeOutcome = ({ outcome, applied }: Pick<CycleRow, "outcome" | "applied">): string =>
  outcome === "skipped" && applied.length > 0 ? "ended early" : outcome === "open" ? "running" : outcome;

const Reported = lenient({
  namespace: z.string(),
  error: z.string(),
  order: z.number(),
  hypothesis: z.string(),
  provider: z.string(),
  applied_uids: z.array(z.string()),
  steps: z.array(
    z.object({
      order: z.number(),
      rationale: z.string().optional(),
      duration_rationale: z.string().optional(),
      fault: z.record(z.string(), z.unknown()).optional(),
    }),
  ),
});
const PlannedFault = lenient({
  kind: z.string(),
  resource_kind: z.string(),
  targets: FaultRow.shape.targets,
  duration: z.string(),
});

export const isCycleEvent = ({ event }: AuditEvent): boolean =>
  event.startsWith("cycle.") || event === "plan.generated";

export const namespaceOfCycle = (event: AuditEvent): string | undefined =>
  event.arena ?? Reported(event.payload).namespace;

export function foldCycle(before: CycleRow | undefined, event: AuditEvent): CycleRow {
  const { ts, reason, payload } = event;
  const { error, order, hypothesis, provider, applied_uids: applied = [], steps = [] } = Reported(payload);
  const opened: CycleRow = before ?? {
    cycle_id: event.cycle_id,
    cluster: event.cluster,
    namespace: namespaceOfCycle(event) ?? "",
    started_at: ts,
    outcome: "open",
    steps: [],
    applied: [],
    refused: [],
  };
  const row = { ...opened, updated_at: ts };
  switch (event.event) {
    case "plan.generated":
      return {
        ...row,
        plan_id: event.plan_id,
        provider,
        hypothesis,
        steps: steps.map(({ fault, ...planned }) => {
          const { kind, resource_kind, targets, duration } = PlannedFault(fault);
          return { ...planned, kind: kind ?? resource_kind, target: targetsOf(targets), duration };
        }),
      };
    case "cycle.health_gate_failed":
    case "cycle.llm_unavailable":
      return { ...row, detail: error ?? reason };
    case "cycle.step_skipped":
      return { ...row, refused: [...row.refused, { order, reason, error }] };
    case "cycle.skipped":
      return { ...row, outcome: "skipped", applied, reason, detail: error ?? row.detail, ended_at: ts };
    case "cycle.completed":
      return withTrueOutcome({ ...row, outcome: "completed", applied, ended_at: ts });
    default:
      return row;
  }
}

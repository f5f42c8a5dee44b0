// The fold from a fault's events to its row. Stored rows and `audit export` both come from here.
import { z } from "zod";
import type { AuditEvent } from "../runtime/audit.ts";
import { Impact } from "./impact.ts";
import { lenient } from "./lenient.ts";
import { listed, oneLine } from "../core/text.ts";
import { describePlace, isPlace } from "../kube/places.ts";

export const Verdict = z.enum(["survived", "degraded", "no-effect", "not-recovered", "error", "unverified"]);
export type Verdict = z.infer<typeof Verdict>;

const RowTarget = z.object({
  namespace: z.string().optional(),
  kind: z.string().optional(),
  name: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  node: z.string().optional(),
  zone: z.string().optional(),
});
export type RowTarget = z.infer<typeof RowTarget>;

/** `injected`, `efficacy` and `recovered` are absent until they are measured. */
export const FaultRow = z.object({
  fault_uid: z.string(),
  cluster: z.string().optional(),
  arena: z.string().optional(),
  plan_id: z.string().optional(),
  scenario_id: z.string().optional(),
  source: z.string().optional(),
  requested_by: z.string().optional(),
  cleared_by: z.string().optional(),
  /** Who stopped the gate that asked for it. */
  gate_stopped_by: z.string().optional(),
  engine: z.string().optional(),
  kind: z.string().optional(),
  targets: z.array(RowTarget).optional(),
  workloads: z.array(z.string()).optional(),
  pods: z.array(z.string()).optional(),
  spec: z.record(z.string(), z.unknown()).optional(),
  duration: z.string().optional(),
  blast_radius_tier: z.string().optional(),
  received_at: z.string(),
  /** The time of the last event that changed it. */
  updated_at: z.string().optional(),
  applied_at: z.string().optional(),
  engine_uid: z.string().optional(),
  deadline: z.string().optional(),
  injected: z.boolean().optional(),
  efficacy: z.boolean().optional(),
  recovered: z.boolean().optional(),
  unready: z.array(z.string()).optional(),
  outcome: z.enum(["refused", "driver-failed", "cleared", "expired", "abandoned", "open"]),
  reason: z.string().optional(),
  ended_at: z.string().optional(),
  error: z.string().optional(),
  verdict: Verdict.optional(),
  verdict_detail: z.string().optional(),
  impact: Impact.optional(),
});
export type FaultRow = z.infer<typeof FaultRow>;

const { shape } = FaultRow;
const Described = lenient({
  engine: shape.engine,
  kind: shape.kind,
  targets: shape.targets,
  workloads: shape.workloads,
  pods: shape.pods,
  spec: shape.spec,
  duration: shape.duration,
  blast_radius_tier: shape.blast_radius_tier,
  engine_uid: shape.engine_uid,
  deadline: shape.deadline,
});
const Reported = lenient({
  actor: z.string(),
  error: z.string(),
  passed: z.boolean(),
  /** Settle probes that have still to pass. */
  remaining: z.number(),
  unready: z.array(z.string()),
  verdict: Verdict,
  detail: z.string(),
  impact: Impact,
});

/** An undo failed and is being retried, so the fault is still open. */
export const CLEAR_FAILED = "driver-clear-failed";

export function foldFault(before: FaultRow | undefined, event: AuditEvent): FaultRow | undefined {
  if (event.fault_uid === undefined) return undefined;
  const row = before ?? { fault_uid: event.fault_uid, received_at: event.ts, outcome: "open" };
  const change = changeOf(row, event);
  if (!change) return undefined;
  return {
    ...row,
    cluster: row.cluster ?? event.cluster,
    arena: row.arena ?? event.arena,
    plan_id: row.plan_id ?? event.plan_id,
    scenario_id: row.scenario_id ?? event.scenario_id,
    source: row.source ?? event.mode,
    updated_at: event.ts,
    ...change,
  };
}

function changeOf(row: FaultRow, { event, ts, reason, payload }: AuditEvent): Partial<FaultRow> | undefined {
  const { actor, error, passed, remaining, unready, verdict, detail, impact } = Reported(payload);
  switch (event) {
    case "executor.received":
      return { ...Described(payload), received_at: ts, requested_by: actor };
    case "executor.rejected":
      return row.outcome === "open" && !row.applied_at
        ? { outcome: "refused", reason, error, ended_at: ts, cleared_by: actor }
        : { error };
    case "gate.stopped":
      return { gate_stopped_by: actor };
    case "lease.registered":
    case "lease.adopted":
      return Described(payload);
    case "driver.applied":
      return { ...Described(payload), applied_at: ts };
    case "driver.failed":
      // With a lease, part of the change may be in force until that ends.
      return { outcome: "driver-failed", reason, error, ended_at: row.deadline ? undefined : ts };
    case "fault.injected":
      return { injected: passed };
    case "fault.efficacy":
      if (passed === undefined || (passed && remaining)) return undefined;
      return { efficacy: passed && row.efficacy !== false };
    case "fault.recovered":
      return { recovered: passed, unready };
    case "fault.verdict":
      return { verdict, verdict_detail: detail, impact };
    case "lease.expired":
    case "lease.cleared":
      if (reason === CLEAR_FAILED)
        return row.outcome === "open"
          ? { reason, error }
          : { error: `${row.error}; its rollback is being retried: ${error}` };
      if (row.outcome === "driver-failed") return { ended_at: ts };
      return {
        outcome: event === "lease.expired" ? "expired" : reason === "abandoned" ? reason : "cleared",
        reason,
        ended_at: ts,
        cleared_by: actor,
        error: error ?? (row.reason === CLEAR_FAILED ? undefined : row.error),
      };
    default:
      return undefined;
  }
}

export function describeTarget({ namespace = "", name, labels, ...place }: RowTarget): string {
  const selector = Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return `${namespace}/${name ?? (selector.join(",") || "*")} ${describePlace(place)}`.trimEnd();
}

export const targetsOf = (targets: RowTarget[] | undefined): string | undefined =>
  targets?.map(describeTarget).join(",");

/** From NAMESPACE/KIND/NAME. */
export const nameOfWorkload = (key: string): string => key.slice(key.lastIndexOf("/") + 1);

const TARGET_MAX_LENGTH = 200;

/** What a fault is on, in a few words. */
export function targetOf({ workloads = [], targets = [], arena }: Partial<FaultRow>): string {
  const names =
    workloads.length > 0 ? workloads.map(nameOfWorkload) : targets.flatMap(({ name }) => name ?? []);
  const isSelected = targets.some(isPlace) || (names.length === 0 && targets.some(({ labels }) => labels));
  const text = isSelected ? targetsOf(targets) : listed(names, 3);
  return oneLine(text || (arena === undefined ? "no target" : `all of ${arena}`), TARGET_MAX_LENGTH);
}

export const titleOf = (row: Partial<FaultRow>): string => `${row.kind ?? "A fault"} on ${targetOf(row)}`;

// The fold from an incident's events to its row.
import { z } from "zod";
import type { AuditEvent } from "../runtime/audit.ts";
import { lenient } from "./lenient.ts";

export const IncidentRow = z.object({
  incident_uid: z.string(),
  cluster: z.string().optional(),
  signalRef: z.string(),
  /** What the investigation found, in one sentence. */
  cause: z.string().optional(),
  /** The drill that caused it. */
  drill_id: z.string().optional(),
  /** How that drill graded the run. An action can meet its own target in a drill that fails. */
  drill_run: z
    .object({
      scenario: z.string(),
      outcome: z.enum(["passed", "failed", "void"]),
      why: z.string().optional(),
    })
    .optional(),
  /** Otherwise, Simian's own faults that caused it. */
  faults: z.array(z.string()).optional(),
  /** How far it came. */
  stage: z.enum(["detected", "proposed", "decided", "applied", "settled"]),
  /** investigating, declined, waiting, denied, expired, withdrawn, rejected, approved, awaiting-merge, watching, or its result. */
  status: z.string(),
  /** Something is still to happen. */
  open: z.boolean(),
  detected_at: z.string(),
  updated_at: z.string().optional(),
  service: z.string().optional(),
  /** Where its service runs, or else all of its domain's. */
  namespaces: z.array(z.string()).optional(),
  slo: z.string().optional(),
  detector: z.string().optional(),
  degradation: z.number().optional(),
  domain: z.string().optional(),
  run_id: z.string().optional(),
  provider: z.string().optional(),
  failure_class: z.string().optional(),
  action: z.string().optional(),
  confidence: z.number().optional(),
  citations: z.array(z.string()).optional(),
  decision_id: z.string().optional(),
  /** An earlier decision that waited, and that a person may have read in place of this one. */
  replaces: z.string().optional(),
  verdict: z.string().optional(),
  reasons: z.array(z.string()).optional(),
  expires_at: z.string().optional(),
  /** Who approved, denied or forced it. */
  answered_by: z.string().optional(),
  forced: z.boolean().optional(),
  applied_at: z.string().optional(),
  window: z.string().optional(),
  result: z.string().optional(),
  /** The result of its reversal, or "pending". */
  undo: z.string().optional(),
  /** The person who asked for that. */
  undone_by: z.string().optional(),
  /** Why it was declined or withdrawn, or what went wrong. */
  detail: z.string().optional(),
});
export type IncidentRow = z.infer<typeof IncidentRow>;

const { shape } = IncidentRow;
const Detected = lenient({
  service: shape.service,
  namespaces: shape.namespaces,
  slo: shape.slo,
  detector: shape.detector,
  degradation: shape.degradation,
  domain: shape.domain,
  run_id: shape.run_id,
  faults: shape.faults,
});
const Proposed = lenient({
  cause: shape.cause,
  provider: shape.provider,
  failure_class: shape.failure_class,
  action: shape.action,
  confidence: shape.confidence,
  citations: shape.citations,
});
const Decided = lenient({
  decision_id: shape.decision_id,
  replaces: shape.replaces,
  verdict: shape.verdict,
  reasons: shape.reasons,
  expires_at: shape.expires_at,
});
const Reported = lenient({
  actor: z.string(),
  result: z.string(),
  error: z.string(),
  detail: z.string(),
  window: z.string(),
  undoing: z.boolean(),
  note: z.string(),
});

const Graded = lenient({
  scenarioName: z.string(),
  outcome: shape.drill_run.unwrap().shape.outcome,
  err: z.string(),
});

const EXPIRIES = new Map<string | undefined, string>([
  ["superseded", "a newer decision took its place"],
  ["drill-ended", "its drill ended"],
  ["fault-ended", "the fault that caused it ended"],
]);

export const explainExpiry = (reason: string | undefined): string =>
  EXPIRIES.get(reason) ?? "nobody answered in time";

function changeOf(
  row: IncidentRow,
  { event, ts, reason, payload }: AuditEvent,
): Partial<IncidentRow> | undefined {
  const { actor, result = "unknown", error, detail, window, undoing = false, note } = Reported(payload);
  switch (event) {
    case "incident.detected":
      return Detected(payload);
    case "incident.declined":
      return {
        ...Proposed(payload),
        status: "declined",
        open: false,
        reasons: reason ? [reason] : [],
        detail,
      };
    case "incident.proposed":
      return { ...Proposed(payload), stage: "proposed" };
    case "incident.decided": {
      const decided = Decided(payload);
      const status =
        decided.verdict === "hold" || decided.verdict === "escalate" ? "waiting" : decided.verdict;
      return { ...decided, stage: "decided", status, open: status !== "rejected" };
    }
    case "incident.approved":
    case "incident.forced":
      return {
        ...Decided(payload),
        status: "approved",
        verdict: "approved",
        answered_by: actor,
        forced: event === "incident.forced",
        expires_at: undefined,
      };
    case "incident.denied":
      return { status: "denied", open: false, answered_by: actor, detail: note, expires_at: undefined };
    case "incident.expired":
      return { status: "expired", open: false, detail: explainExpiry(reason) };
    case "incident.withdrawn":
      return { status: "withdrawn", open: false, detail, expires_at: undefined };
    case "incident.applied":
      return {
        stage: "applied",
        status: result === "proposed" ? "awaiting-merge" : "watching",
        applied_at: ts,
        window,
      };
    case "incident.settled":
      return {
        stage: "settled",
        status: result,
        result,
        open: undoing,
        undo: undoing ? "pending" : undefined,
        detail: error,
      };
    case "incident.undo_requested":
      return { open: true, undo: "pending", undone_by: actor };
    case "incident.reverted":
      return {
        open: false,
        undo: result,
        detail: [row.detail, error && `its undo: ${error}`].filter(Boolean).join("; ") || undefined,
      };
    case "drill.graded": {
      const { scenarioName: scenario = "", outcome, err: why } = Graded(payload);
      return outcome && { drill_run: { scenario, outcome, why } };
    }
    default:
      return undefined;
  }
}

export function foldIncident(before: IncidentRow | undefined, event: AuditEvent): IncidentRow | undefined {
  const { incident_uid, cluster, signalRef = "", drill_id, ts } = event;
  if (incident_uid === undefined) return undefined;
  const row: IncidentRow = before ?? {
    incident_uid,
    cluster,
    signalRef,
    drill_id,
    stage: "detected",
    status: "investigating",
    open: true,
    detected_at: ts,
  };
  const change = changeOf(row, event);
  return change && { ...row, updated_at: ts, ...change, status: change.status ?? row.status };
}

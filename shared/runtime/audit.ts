import { z } from "zod";
import type { Collection } from "./collection.ts";

export type EventName =
  | `executor.${"received" | "validated" | "rejected"}`
  | `driver.${"applied" | "failed"}`
  | `fault.${"precheck" | "injected" | "efficacy" | "recovered" | "verdict"}`
  | `lease.${"registered" | "adopted" | "expired" | "cleared"}`
  | `cycle.${"started" | "skipped" | "completed" | "step_skipped" | "step_postponed" | "health_gate_failed" | "llm_unavailable"}`
  | "plan.generated"
  | "planner.asked"
  | "cluster.tried"
  | `page.${"dispatched" | "failed"}`
  | "agent.response_received"
  | "autonomous.configured"
  | "checks.configured"
  | `gate.${"stopped" | "ended"}`
  | `incident.${"detected" | "proposed" | "declined" | "decided" | "approved" | "denied" | "forced" | "expired"}`
  | `incident.${"withdrawn" | "applied" | "settled" | "reverted" | "undo_requested" | "kept"}`
  | `remediation.${"armed" | "disarmed"}`
  | `domain.${"applied" | "removed" | "unmeasured"}`
  | "notice.failed"
  | `drill.${"requested" | "started" | "graded" | "skipped" | "stopped" | "ended"}`
  | `assessment.${"requested" | "mapped" | "answered" | "restarted" | "stopped" | "ended"}`
  | `trust.${"earned" | "lost"}`
  | `eval.${"scenario_started" | "scenario_skipped" | "scenario_failed" | "subject_asked" | "scenario_ended" | "arena_leaked"}`
  | `baseline.${"requested" | "established" | "failed"}`;

/** What an event is about. Every event of one fault or cycle repeats it, so each can be counted alone. */
export const Subject = z.object({
  cluster: z.string().optional(),
  arena: z.string().optional(),
  fault_uid: z.string().optional(),
  kind: z.string().optional(),
  cycle_id: z.string().optional(),
  plan_id: z.string().optional(),
  scenario_id: z.string().optional(),
  mode: z.string().optional(),
  incident_uid: z.string().optional(),
  drill_id: z.string().optional(),
  assessment_id: z.string().optional(),
  /** An incident's fingerprint. */
  signalRef: z.string().optional(),
});
export type Subject = z.infer<typeof Subject>;

/** One line of the audit trail. It also reads the lines of go-steer/simian-agent. */
export const AuditEvent = z.object({
  time: z.string().optional(),
  level: z.string().optional(),
  msg: z.string().optional(),
  component: z.literal("audit"),
  ts: z.iso.datetime({ offset: true }),
  event: z.string(),
  ...Subject.shape,
  /** What its fault is on, for people: the names of a few workloads, or what selects the pods. */
  target: z.string().optional(),
  reason: z.string().optional(),
  payload: z.record(z.string(), z.unknown()).optional(),
});
export type AuditEvent = z.infer<typeof AuditEvent>;

export type EventDetail = { reason?: string; payload?: Record<string, unknown> };

export const auditEvent = (
  ts: string,
  event: EventName,
  subject: Subject,
  detail: EventDetail,
): AuditEvent => ({
  time: ts,
  level: "INFO",
  msg: "audit",
  component: "audit",
  ts,
  event,
  ...subject,
  ...detail,
});

export const EVENTS: Collection<AuditEvent> = {
  name: "events",
  format: 1,
  schema: AuditEvent,
  fields: ({ fault_uid: fault = null, incident_uid: incident, cluster = null, arena = null }) => ({
    fault,
    cluster,
    arena,
    ...(incident !== undefined && { incident }),
    expires: true,
  }),
};

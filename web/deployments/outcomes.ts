// What each action is called, and the event that shows that it has been done, by whoever did it.
import type { RouteName } from "../../shared/api/routes.ts";
import { childOf } from "../../shared/core/text.ts";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { CLEAR_FAILED } from "../../shared/views/fault-row.ts";

export type Asked = { cluster?: string; namespace?: string; uid?: string; fp?: string; id?: string };
type Outcome = [name: string, isDoneBy?: (event: AuditEvent, asked: Asked) => boolean];

const inCluster =
  (name: string, action?: string): Outcome[1] =>
  ({ event, cluster, payload }, asked) =>
    event === name && cluster === asked.cluster && (action === undefined || payload?.action === action);

const ofIncident =
  (...names: string[]): Outcome[1] =>
  ({ event, incident_uid, signalRef }, { fp }) =>
    names.includes(event) && (incident_uid === fp || signalRef === fp);

const OUTCOMES: Partial<Record<RouteName, Outcome>> = {
  submit: ["The fault"],
  clear: [
    "Clearing the fault",
    ({ event, fault_uid, reason }, { uid }) =>
      fault_uid === uid &&
      /^(lease\.(cleared|expired)|executor\.rejected)$/.test(event) &&
      reason !== CLEAR_FAILED,
  ],
  clearAll: ["Clearing the faults"],
  halt: [
    "The halt",
    ({ event, cluster, payload }, asked) =>
      event === "autonomous.configured" &&
      payload?.action === "halt" &&
      (cluster === undefined || cluster === asked.cluster),
  ],
  resume: [
    "Lifting the halt",
    ({ event, cluster, payload }, asked) =>
      event === "autonomous.configured" &&
      cluster === asked.cluster &&
      childOf(payload?.after, "halted") === false,
  ],
  pause: ["The change to cycles"],
  reset: ["The revert", inCluster("autonomous.configured", "reset")],
  establishBaseline: ["Making the baseline", inCluster("baseline.requested")],
  arm: ["Arming", inCluster("remediation.armed")],
  disarm: ["Disarming", inCluster("remediation.disarmed")],
  approve: ["The approval", ofIncident("incident.approved", "incident.forced")],
  force: ["Forcing the action", ofIncident("incident.forced")],
  deny: ["The denial", ofIncident("incident.denied")],
  undo: ["The undo", ofIncident("incident.undo_requested")],
  keep: ["Keeping the change", ofIncident("incident.kept")],
  stopGate: [
    "Stopping the gate",
    ({ event, fault_uid }, { uid }) => fault_uid === uid && event === "gate.stopped",
  ],
  stopDrill: [
    "Stopping the drill",
    ({ event, drill_id }, { id }) => drill_id === id && /^drill\.(stopped|ended)$/.test(event),
  ],
  stopAssessment: [
    "Stopping the assessment",
    ({ event, assessment_id }, { id }) => assessment_id === id && /^assessment\.(stopped|ended)$/.test(event),
  ],
};

export const nameOfAction = (route: RouteName): string => OUTCOMES[route]?.[0] ?? "The request";

export const isDoneBy = (route: RouteName, asked: Asked, event: AuditEvent): boolean =>
  OUTCOMES[route]?.[1]?.(event, asked) ?? false;

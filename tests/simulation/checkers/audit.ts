// Promise 7: each change of state commits with its event, once, and the rows are the export's.
import { isDeepStrictEqual } from "node:util";
import type { AuditEvent } from "../../../shared/runtime/audit.ts";
import { eventsAfter, START_OF_LOG } from "../../../shared/runtime/event-log.ts";
import { CLEAR_FAILED } from "../../../shared/views/fault-row.ts";
import { cycleRows, faultRows, incidentRows } from "../../../shared/views/export.ts";
import { newestFaults } from "../../../shared/views/fault-search.ts";
import { newestCycles } from "../../../shared/views/stored-rows.ts";
import type { Request } from "../observations.ts";
import { Violation, type Checker, type Commit, type Observer } from "./observer.ts";

const ALL = 100_000;
const AUDITED: Request[] = [
  "submit",
  "halt",
  "pause",
  "configure",
  "set checks",
  "arm",
  "disarm",
  "approve",
  "deny",
  "force",
  "remove domain",
  "drill",
  "assess",
];
const REPEATABLE = ["fault.precheck", "fault.efficacy", "domain.unmeasured", "assessment.restarted"];

/** Names what an event reports, such that no two events may have the same name. */
function factOf({
  event,
  reason,
  cluster,
  incident_uid,
  assessment_id,
  fault_uid = incident_uid ?? assessment_id,
  cycle_id,
  drill_id,
  payload = {},
}: AuditEvent): string | undefined {
  if (REPEATABLE.includes(event) || event.startsWith("baseline.")) return undefined;
  if (event.startsWith("trust.")) return undefined;
  if (event.startsWith("drill.")) return `${drill_id} ${event} ${String(payload.run ?? payload.fault_uid)}`;
  if (event === "assessment.answered") return `${String(payload.fault)} ${event}`;
  if (event.endsWith(".configured"))
    return `request ${String(payload.actor)}${payload.action === "resume" ? ` of ${cluster}` : ""}`;
  if (/^(domain|remediation)\./.test(event)) return `request ${String(payload.actor)}`;
  if (/^incident\.(approved|forced|denied|expired)$/.test(event)) return `${incident_uid} answered`;
  if (reason === CLEAR_FAILED) return `${fault_uid} ${CLEAR_FAILED}`;
  if (event === "lease.expired" || event === "lease.cleared") return `${fault_uid} lease ended`;
  if (event === "executor.rejected" || event === "fault.verdict") return `${fault_uid} closed`;
  if (event === "cycle.completed" || event === "cycle.skipped") return `${cycle_id} ended`;
  if (event === "cycle.step_postponed") return `${String(payload.fault_uid)} postponed`;
  return `${fault_uid ?? cycle_id} ${event}${event === "cycle.step_skipped" ? ` ${String(payload.order)}` : ""}`;
}

const FACT_OF_MOVE: Record<string, string> = {
  "assessment mapping": "assessment.requested",
  "assessment experimenting": "assessment.mapped",
  "assessment ended": "assessment.ended",
  "fault admitting": "executor.received",
  "fault closed": "closed",
  "incident detected": "incident.detected",
  "incident waiting": "incident.decided",
  "incident watching": "incident.applied",
  "incident ending": "incident.settled",
  "incident closed ending": "incident.undo_requested",
  "lease ended ending": "lease.registered",
  "lease applying": "lease.registered",
  "lease active": "driver.applied",
  "lease ended": "lease ended",
};

/** The events of an assessment's restarts and fixes name only the assessment, which may have many. */
const isOfOwnChange = ({ event, assessment_id, fault_uid }: AuditEvent): boolean =>
  assessment_id !== undefined && fault_uid === undefined && /^(lease|driver)\./.test(event);

function checkMoves({ moves, events }: Commit, { assessmentLeases }: Observer): void {
  const facts = events.map(factOf);
  const expected = moves.flatMap(({ kind, id, from, to }) => {
    const fact = FACT_OF_MOVE[`${kind} ${from} ${to}`] ?? FACT_OF_MOVE[`${kind} ${to}`];
    return fact ? [`${assessmentLeases.get(id)?.assessment ?? id} ${fact}`] : [];
  });
  const lost = expected.find((fact) => !facts.includes(fact));
  if (lost) throw new Violation(7, `"${lost}" was committed without its event`);
  const unfounded = facts.find(
    (fact) => /registered|applied|detected|lease ended/.test(fact ?? "") && !expected.includes(fact ?? ""),
  );
  if (unfounded) throw new Violation(7, `"${unfounded}" was audited without its change of state`);
}

/** As it would be stored, which drops what is undefined. */
const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

function checkRow(id: string, stored: unknown, exported: unknown): void {
  if (JSON.stringify(stored) === JSON.stringify(exported)) return;
  const [left, right] = [plain(stored), plain(exported)] as Record<string, unknown>[];
  if (isDeepStrictEqual(left, right)) return;
  const field =
    Object.keys({ ...left, ...right }).find((key) => !isDeepStrictEqual(left?.[key], right?.[key])) ?? "";
  const [has, wants] = [left, right].map((row) => JSON.stringify(row?.[field]));
  throw new Violation(7, `the stored row of ${id} has ${field} ${has}, and the export has ${wants}`);
}

export function auditAgrees(observer: Observer): Checker {
  const { store, clusters } = observer.facts;
  const log: AuditEvent[] = [];
  const facts = new Set<string>();
  const actors = new Set<unknown>();

  function checkRowsOf({ documents, events }: Commit): void {
    const rowsWritten = (name: string) =>
      documents.filter(({ collection }) => collection === name).map(({ id }) => id);
    for (const uid of new Set([
      ...rowsWritten("fault_rows"),
      ...events.flatMap((each) => each.fault_uid ?? []),
    ])) {
      const [row] = faultRows(log.filter(({ fault_uid }) => fault_uid === uid));
      checkRow(uid, observer.collection("fault_rows").get(uid), row);
    }
    for (const uid of new Set([
      ...rowsWritten("incident_rows"),
      ...events.flatMap((each) => each.incident_uid ?? []),
    ])) {
      const [row] = incidentRows(log.filter(({ incident_uid }) => incident_uid === uid));
      checkRow(uid, observer.collection("incident_rows").get(uid), row);
    }
    const ofCycles = events.filter(({ fault_uid }) => !fault_uid).flatMap((each) => each.cycle_id ?? []);
    for (const id of new Set([...rowsWritten("cycle_rows"), ...ofCycles])) {
      const [row] = cycleRows(log.filter(({ cycle_id }) => cycle_id === id));
      checkRow(id, observer.collection("cycle_rows").get(id), row);
    }
  }

  return {
    commit(commit) {
      const rewritten = commit.documents.find(({ collection, before }) => collection === "events" && before);
      if (rewritten) throw new Violation(7, `event ${rewritten.id} was written over`);
      // A kept change is leased once more for a person's undo, which is itself a fact that cannot repeat.
      for (const { kind, id, from } of commit.moves) {
        if (kind !== "lease" || from !== "ended") continue;
        for (const fact of ["lease.registered", "lease ended", CLEAR_FAILED]) facts.delete(`${id} ${fact}`);
      }
      for (const event of commit.events) {
        const fact = isOfOwnChange(event) ? undefined : factOf(event);
        if (fact && facts.has(fact)) throw new Violation(7, `"${fact}" was audited twice`);
        if (fact) facts.add(fact);
        if (event.event === "executor.received" && commit.by.request && actors.has(commit.by.name))
          throw new Violation(7, `${commit.by.name} was received twice`);
        actors.add(event.payload?.actor);
        log.push(event);
      }
      checkMoves(commit, observer);
      checkRowsOf(commit);
    },

    other(observation) {
      if (observation.type !== "reply") return;
      const { by, reply } = observation;
      const unsaved = by.request === "halt" && !(reply as { paused: boolean }).paused;
      if (by.request && AUDITED.includes(by.request) && !unsaved && !actors.has(by.name))
        throw new Violation(7, `${by.name} succeeded and left no event`);
    },

    /** The whole log and every row, read back as routes and `audit export` read them. */
    async atEnd() {
      const events = (await eventsAfter(store, START_OF_LOG, ALL)).map(({ event }) => event);
      if (!isDeepStrictEqual(plain(events), log))
        throw new Violation(
          7,
          `the log's ${events.length} events are not the ${log.length} that were committed`,
        );
      const stored = new Map<string | undefined, unknown>();
      for (const cluster of clusters.keys()) {
        for (const row of await newestFaults(store, { cluster, limit: ALL })) stored.set(row.fault_uid, row);
        for (const row of await newestCycles(store, { cluster, limit: ALL })) stored.set(row.cycle_id, row);
      }
      for (const [uid, row] of observer.collection("incident_rows")) stored.set(uid, row);
      const exported = new Map<string | undefined, unknown>([
        ...incidentRows(events).map((row) => [row.incident_uid, row] as const),
        ...faultRows(events).map((row) => [row.fault_uid, row] as const),
        ...cycleRows(events).map((row) => [row.cycle_id, row] as const),
      ]);
      for (const id of new Set([...stored.keys(), ...exported.keys()]))
        checkRow(String(id), stored.get(id), exported.get(id));
    },
  };
}

// A long history of faults, written straight into a store.
import { ulid } from "ulid";
import { MINUTE_MS, timestamp } from "../shared/core/duration.ts";
import type { Store, Write } from "../shared/ports/store.ts";
import { type AuditEvent, auditEvent, EVENTS } from "../shared/runtime/audit.ts";
import { encode } from "../shared/runtime/collection.ts";
import { type FaultRow, foldFault, targetOf, type Verdict } from "../shared/views/fault-row.ts";
import { FAULT_ROWS } from "../shared/views/stored-rows.ts";

export type PastFault = {
  cluster: string;
  arena: string;
  kind: string;
  workloads: string[];
  verdict: Verdict;
  person: string;
  clearedBy?: string;
  /** As 0.1.0 stored it: with no keys in its row, and no target in its events. */
  isUnkeyed?: boolean;
};

const USUAL: PastFault = {
  cluster: "cluster-1",
  arena: "shop",
  kind: "PodKill",
  workloads: ["catalog"],
  verdict: "survived",
  person: "ana@example.com",
};
const FAULTS_A_COMMIT = 100;

function eventsOf(fault: PastFault, uid: string, atMs: number): AuditEvent[] {
  const { cluster, arena, kind, verdict, person, clearedBy } = fault;
  const subject = { cluster, arena, fault_uid: uid, kind, mode: "directed" };
  const asked = {
    kind,
    targets: fault.workloads.map((name) => ({ namespace: arena, name })),
    duration: "30s",
  };
  const workloads = fault.workloads.map((name) => `${arena}/Deployment/${name}`);
  return [
    auditEvent(timestamp(atMs), "executor.received", subject, { payload: { ...asked, actor: person } }),
    auditEvent(timestamp(atMs + 1000), "driver.applied", subject, { payload: { ...asked, workloads } }),
    auditEvent(timestamp(atMs + 31_000), clearedBy ? "lease.cleared" : "lease.expired", subject, {
      reason: clearedBy ? "explicit-clear" : "deadline-reached",
      payload: { actor: clearedBy },
    }),
    auditEvent(timestamp(atMs + 40_000), "fault.verdict", subject, {
      payload: { verdict, detail: `${verdict === "survived" ? "none" : 12} of 300 requests failed` },
    }),
  ];
}

function writesOf(fault: PastFault, uid: string, atMs: number): Write[] {
  const events = eventsOf(fault, uid, atMs);
  const row = events.reduce<FaultRow | undefined>(foldFault, undefined) as FaultRow;
  const target = fault.isUnkeyed ? undefined : targetOf(row);
  const document = encode(FAULT_ROWS, row, "history");
  const fields = { cluster: fault.cluster, arena: fault.arena, at: atMs, expires: true };
  return [
    { collection: FAULT_ROWS.name, id: uid, document: fault.isUnkeyed ? { ...document, fields } : document },
    ...events.map((event, at) => ({
      collection: EVENTS.name,
      id: `${uid}-${at}`,
      document: encode(EVENTS, { ...event, target }, "history"),
    })),
  ];
}

/** They are a minute apart, and the last was a minute before `now`. `describe` gets 0 for the oldest. Returns their ids. */
export async function writePastFaults(
  store: Store,
  count: number,
  describe: (at: number) => Partial<PastFault>,
  now = Date.now(),
): Promise<string[]> {
  const timeOf = (at: number): number => now - (count - at) * MINUTE_MS;
  const uids = Array.from({ length: count }, (_, at) => `f-${ulid(timeOf(at), Math.random)}`);
  for (let first = 0; first < count; first += FAULTS_A_COMMIT) {
    const writes = uids
      .slice(first, first + FAULTS_A_COMMIT)
      .flatMap((uid, at) => writesOf({ ...USUAL, ...describe(first + at) }, uid, timeOf(first + at)));
    await store.transact(async () => ({ writes, result: undefined }));
  }
  return uids;
}

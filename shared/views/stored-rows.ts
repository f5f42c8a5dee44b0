// The rows that routes read. They change in the transaction that emits their events.
import type { AuditEvent } from "../runtime/audit.ts";
import { type Collection, type Reader, select } from "../runtime/collection.ts";
import { INDEXES } from "../ports/indexes.ts";
import type { Index, Store } from "../ports/store.ts";
import { RequestError } from "../core/errors.ts";
import { positionIn } from "../runtime/scan.ts";
import { CycleRow, foldCycle, isCycleEvent, withTrueOutcome } from "./cycle-row.ts";
import { FaultRow, foldFault, targetOf, titleOf } from "./fault-row.ts";
import { foldIncident, IncidentRow } from "./incident-row.ts";
import { type Facet, FACETS, keyOf, valuesOf } from "./search.ts";
import { Trouble, troubleOf } from "./trouble.ts";

/** A field holds one value, so a row with several has this key, and every search reads those rows too. */
export const SEVERAL = "*";

function keyIn(row: FaultRow, facet: Facet): string | null {
  const [key = null, ...others] = new Set(valuesOf(facet, row).map((value) => keyOf(facet, value)));
  return others.length > 0 ? SEVERAL : key;
}

export const FAULT_ROWS: Collection<FaultRow> = {
  name: "fault_rows",
  format: 1,
  schema: FaultRow,
  fields: (row) => ({
    cluster: row.cluster ?? null,
    arena: row.arena ?? null,
    // No query finds the rows that lack a field. These lack `at`, so that its indexes hold just those without keys.
    received: Date.parse(row.received_at),
    ...Object.fromEntries(FACETS.map((facet) => [facet, keyIn(row, facet)])),
    expires: true,
  }),
};

export const CYCLE_ROWS: Collection<CycleRow> = {
  name: "cycle_rows",
  format: 1,
  schema: CycleRow,
  fields: (row) => ({
    cluster: row.cluster ?? null,
    arena: row.namespace,
    at: Date.parse(row.started_at),
    expires: true,
  }),
};

export const INCIDENT_ROWS: Collection<IncidentRow> = {
  name: "incident_rows",
  format: 1,
  schema: IncidentRow,
  fields: ({ cluster = null, open, detected_at }) => ({
    cluster,
    open,
    at: Date.parse(detected_at),
    expires: !open,
  }),
};

/** By cluster. It is written without being read, so that faults do not contend for it. */
export const TROUBLES: Collection<Trouble> = { name: "troubles", format: 1, schema: Trouble };

/** A trouble of 0.1.0 does not name its fault. */
export async function latestTrouble(from: Reader, cluster: string): Promise<Trouble | undefined> {
  const trouble = await from.get(TROUBLES, cluster);
  if (trouble?.fault_uid === undefined || trouble.fault !== undefined) return trouble;
  const row = await from.get(FAULT_ROWS, trouble.fault_uid);
  return { ...trouble, fault: row && titleOf(row) };
}

type RowWriter = Reader & { put<T>(collection: Collection<T>, id: string, value: T): void };

/** The export folds in time order and workers' clocks differ, so an event's time is moved up to its row's. */
function inTimeOrder<R extends { updated_at?: string }>(
  row: R | undefined,
  event: AuditEvent,
): [R | undefined, AuditEvent] {
  if (row?.updated_at !== undefined && row.updated_at > event.ts) event.time = event.ts = row.updated_at;
  return [row, event];
}

export async function updateRows(tx: RowWriter, events: AuditEvent[]): Promise<void> {
  for (const event of events) {
    if (isCycleEvent(event) && event.cycle_id) {
      const row = foldCycle(...inTimeOrder(await tx.get(CYCLE_ROWS, event.cycle_id), event));
      tx.put(CYCLE_ROWS, event.cycle_id, row);
    } else if (event.fault_uid) {
      const before = await tx.get(FAULT_ROWS, event.fault_uid);
      const row = foldFault(...inTimeOrder(before, event));
      if (row) tx.put(FAULT_ROWS, event.fault_uid, row);
      const known = row ?? before;
      if (known) event.target = targetOf(known);
    } else if (event.incident_uid) {
      const row = foldIncident(...inTimeOrder(await tx.get(INCIDENT_ROWS, event.incident_uid), event));
      if (row) tx.put(INCIDENT_ROWS, event.incident_uid, row);
    }
    const trouble = troubleOf(event);
    if (trouble && event.cluster) tx.put(TROUBLES, event.cluster, trouble);
  }
}

/** `before` is the id of the last row of the page before. */
export type RowQuery = { cluster: string; namespace?: string; before?: string; limit: number };

/** A page of one cluster's or arena's rows, newest first. */
export async function newestRows<Row>(
  store: Store,
  collection: Collection<Row>,
  [ofCluster, ofArena]: [Index, Index],
  { cluster, namespace, before, limit }: RowQuery,
): Promise<Row[]> {
  const last = before === undefined ? undefined : await store.get(collection.name, before);
  if (before !== undefined && !last)
    throw new RequestError(
      "not-found",
      `there is no "${before}"; it may have expired, so start from the newest`,
    );
  const range =
    namespace === undefined
      ? { index: ofCluster, equal: [cluster] }
      : { index: ofArena, equal: [cluster, namespace] };
  return select(store, collection, { ...range, after: last && positionIn(range.index, last), limit });
}

export async function newestCycles(store: Store, query: RowQuery): Promise<CycleRow[]> {
  const rows = await newestRows(store, CYCLE_ROWS, [INDEXES.cyclesOfCluster, INDEXES.cyclesOfArena], query);
  return rows.map(withTrueOutcome);
}

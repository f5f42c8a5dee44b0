// A record is a piece of work: a state, and the time at which its next step is due.
import { z } from "zod";
import { childOf } from "../core/text.ts";
import { INDEXES } from "../ports/indexes.ts";
import type { Store } from "../ports/store.ts";
import { type Collection, type Reader, select } from "./collection.ts";
import { RecordRef } from "./ports.ts";
import type { Transaction } from "./transaction.ts";

const Header = RecordRef.extend({
  /** Increases whenever the state changes. A step commits only on the revision that it read. */
  revision: z.int(),
  /** Null when there is nothing to do. */
  dueAt: z.number().nullable(),
  /** A costly step is under way until this time. */
  claimedUntil: z.number(),
  /** Counts calls of `nudge`, so that the commit of a step in flight does not lose one. */
  nudges: z.int(),
  /** Steps in a row that threw. */
  failures: z.int(),
});

export type StoredRecord<S> = z.infer<typeof Header> & { state: S };
export type RecordKind<S> = { kind: RecordRef["kind"]; records: Collection<StoredRecord<S>> };
export type Next<S> = { state: S; dueAt: number | null; claimedUntil?: number };

/** The kinds that people are shown, each with the phase in which it has nothing under way. A repair's record is deleted. */
const RESTING: Partial<Record<RecordRef["kind"], string>> = {
  fault: "closed",
  cycle: "idle",
  drill: "ended",
  assessment: "ended",
};
const UNDER_WAY_MAX = 2000;

const isUnderWay = ({ kind, state }: StoredRecord<unknown>): boolean =>
  kind === "repair" || (kind in RESTING && childOf(state, "phase") !== RESTING[kind]);

/** Every kind shares one collection, so that one query finds all that is due. */
const recordsOf = <S>(state: z.ZodType<S>): Collection<StoredRecord<S>> => ({
  name: "records",
  format: 1,
  schema: Header.extend({ state }) as z.ZodType<StoredRecord<S>>,
  // A halt or a cycle with nothing due is still state, so it never expires.
  fields: (record) => ({
    dueAt: record.dueAt,
    ...(isUnderWay(record) && { underWay: 1 }),
    expires:
      record.dueAt === null &&
      ["fault", "lease", "page", "incident", "drill", "assessment"].includes(record.kind),
  }),
});

export const ANY_RECORD = recordsOf(z.unknown());

export const recordKind = <S>(kind: RecordRef["kind"], state: z.ZodType<S>): RecordKind<S> => ({
  kind,
  records: recordsOf(state),
});

export const recordKey = ({ kind, id }: RecordRef): string => `${id}:${kind}`;

export const readRecord = <S>(
  from: Reader,
  { kind, records }: RecordKind<S>,
  id: string,
): Promise<StoredRecord<S> | undefined> => from.get(records, recordKey({ kind, id }));

export const readState = async <S>(from: Reader, kind: RecordKind<S>, id: string): Promise<S | undefined> =>
  (await readRecord(from, kind, id))?.state;

/** One query, which costs a read for each that it finds. */
export const recordsUnderWay = (store: Store): Promise<StoredRecord<unknown>[]> =>
  select(store, ANY_RECORD, { index: INDEXES.recordsUnderWay, equal: [], limit: UNDER_WAY_MAX });

export const ofKind = <S>(
  found: StoredRecord<unknown>[],
  { kind, records }: RecordKind<S>,
): StoredRecord<S>[] =>
  found.filter((record) => record.kind === kind).map((record) => records.schema.parse(record));

export function putRecord<S>(
  tx: Transaction,
  records: Collection<StoredRecord<S>>,
  record: StoredRecord<S>,
): void {
  tx.put(records, recordKey(record), record);
  if (record.dueAt !== null) tx.wake({ kind: record.kind, id: record.id }, record.dueAt);
}

/** Creates or updates a record. Any step in flight on it loses its commit and its claim. */
export async function writeRecord<S>(
  tx: Transaction,
  kind: RecordKind<S>,
  id: string,
  { state, dueAt, claimedUntil = 0 }: Next<S>,
): Promise<StoredRecord<S>> {
  const before = await tx.get(ANY_RECORD, recordKey({ kind: kind.kind, id }));
  const record = {
    kind: kind.kind,
    id,
    revision: (before?.revision ?? 0) + 1,
    dueAt,
    claimedUntil,
    nudges: before?.nudges ?? 0,
    failures: 0,
    state,
  };
  putRecord(tx, kind.records, record);
  return record;
}

/** Makes a record due now or, if it is claimed, as soon as that step commits. Unlike a wake-up, it is not lost. */
export async function nudge(tx: Transaction, ref: RecordRef): Promise<void> {
  const record = await tx.get(ANY_RECORD, recordKey(ref));
  if (!record) return;
  const dueAt = record.claimedUntil > tx.now ? record.dueAt : Math.min(record.dueAt ?? tx.now, tx.now);
  putRecord(tx, ANY_RECORD, { ...record, dueAt, nudges: record.nudges + 1 });
}

import { decode } from "./collection.ts";
import { INDEXES } from "../ports/indexes.ts";
import type { Ports, RecordRef, Waker } from "./ports.ts";
import { ANY_RECORD, recordKey } from "./record.ts";
import type { Position } from "../ports/store.ts";
import { messageOf } from "../core/text.ts";
import { transact, wakeOrLog } from "./transaction.ts";

const PAGE = 500;

/** Wakes each record that is due within `aheadMs`, at its time, and returns how many. */
export async function wakeDue(ports: Ports, aheadMs: number): Promise<number> {
  const atMost = ports.clock.now() + aheadMs;
  let woken = 0;
  for (let after: Position | undefined; ;) {
    const query = { index: INDEXES.dueRecords, equal: [], atMost, after, limit: PAGE };
    const page = await ports.store.query(query);
    await Promise.all(
      page.map(async (document) => {
        try {
          const { kind, id, dueAt } = decode(ANY_RECORD, document);
          await wakeOrLog(ports, { kind, id }, dueAt ?? atMost);
        } catch (error) {
          // One record from a newer release must not hold up the others' undo.
          ports.log("ERROR", "a due record cannot be read", { id: document.id, error: messageOf(error) });
        }
      }),
    );
    woken += page.length;
    const last = page[PAGE - 1];
    if (!last) return woken;
    after = { value: Number(last.fields.dueAt), id: last.id };
  }
}

/** Release 0.1.0 did not mark a record as under way, and a scheduled drill's next write may be a week off. */
export async function markUnderWay(ports: Ports): Promise<void> {
  for (const ref of await listDue(ports, Number.MAX_SAFE_INTEGER - ports.clock.now())) {
    if (ref.kind !== "drill" && ref.kind !== "assessment") continue;
    await transact(ports, async (tx) => {
      const record = await tx.get(ANY_RECORD, recordKey(ref));
      if (record) tx.put(ANY_RECORD, recordKey(ref), record);
    });
  }
}

/** The records that are due within `aheadMs`, soonest first. None is woken. */
export async function listDue(ports: Ports, aheadMs: number): Promise<RecordRef[]> {
  const refs: RecordRef[] = [];
  const waker: Waker = { wake: async (ref) => void refs.push(ref) };
  await wakeDue({ ...ports, waker }, aheadMs);
  return refs;
}

// Reading history newest first, across several indexes, and never for long.
import type { Position, Query, Store, StoredDocument } from "../ports/store.ts";

/** The documents of a descending index that have these values. */
export type Range = Pick<Query, "index" | "equal">;
export type Placed<T> = { position: Position; value: T };
/** Newest first. */
export type Scan<T> = AsyncGenerator<Placed<T>, void>;

export type ScanOptions<T> = {
  after?: Position;
  /** The least ordered value. */
  floor?: number;
  /** The size of the first read. Each later one is larger. */
  first: number;
  load: (documents: StoredDocument[]) => T[] | Promise<T[]>;
};

const READ_MAX = 1000;
const GROWTH = 4;

export const isOlder = (one: Position, other: Position): boolean =>
  one.value < other.value || (one.value === other.value && one.id < other.id);

/** What comes after it has a smaller ordered value, since no id of ours sorts before "-". */
export const justBelow = (value: number): Position => ({ value, id: "-" });

export const positionIn = ({ orderBy }: Range["index"], document: StoredDocument): Position => ({
  value: orderBy === "committedAt" ? document.committedAt : Number(document.fields[orderBy]),
  id: document.id,
});

async function* scanRange<T>(store: Store, range: Range, options: ScanOptions<T>): Scan<T> {
  const { floor = -Infinity, first, load } = options;
  for (let limit = first, { after } = options; ; limit = Math.min(limit * GROWTH, READ_MAX)) {
    const documents = await store.query({ ...range, after, limit });
    const values = await load(documents);
    for (const [at, document] of documents.entries()) {
      after = positionIn(range.index, document);
      if (after.value < floor) return;
      yield { position: after, value: values[at] as T };
    }
    if (documents.length < limit) return;
  }
}

const nextOf = async <T>(from: Scan<T>): Promise<Placed<T> | undefined> =>
  (await from.next()).value ?? undefined;

/** The scans share no document. */
export async function* merge<T>(scans: Scan<T>[]): Scan<T> {
  const heads = await Promise.all(scans.map(async (from) => ({ from, next: await nextOf(from) })));
  for (;;) {
    const newest = heads.reduce((best, each) =>
      each.next && (!best.next || isOlder(best.next.position, each.next.position)) ? each : best,
    );
    if (!newest.next) return;
    yield newest.next;
    newest.next = await nextOf(newest.from);
  }
}

export const scan = <T>(store: Store, ranges: Range[], options: ScanOptions<T>): Scan<T> =>
  merge(ranges.map((range) => scanRange(store, range, options)));

/**
 * Each scan holds every document that is wanted, among others. They take turns, and whatever one has passed over
 * is not wanted, so together they go back in time as fast as the sparsest.
 */
export async function* race<T>(scans: Scan<T>[]): Scan<T> {
  let reached: Position | undefined;
  for (;;) {
    for (const next of await Promise.all(scans.map(nextOf))) {
      if (!next) return;
      if (reached && !isOlder(next.position, reached)) continue;
      reached = next.position;
      yield next;
    }
  }
}

/** `next` is where to go on from. With `isCutShort`, it is not known whether more would be found there. */
export type Found<T> = { values: T[]; next?: Position; isCutShort?: boolean };

/** The first `limit` that are wanted, of at most `budget` documents. */
export async function collect<T>(
  from: Scan<T>,
  isWanted: (value: T) => boolean,
  { limit, budget }: { limit: number; budget: number },
): Promise<Found<T>> {
  const values: T[] = [];
  let reached: Position | undefined;
  let looked = 0;
  for await (const { position, value } of from) {
    if (looked++ >= budget) return { values, next: reached, isCutShort: true };
    if (isWanted(value)) {
      if (values.length === limit) return { values, next: reached };
      values.push(value);
    }
    reached = position;
  }
  return { values };
}

// Lists and dates, as a sentence has them.
import { sum } from "../core/arithmetic.ts";

export type Count = [count: number, one: string, many: string];

const LIST = new Intl.ListFormat("en-GB");
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" });

export const dayOf = (at: string): string => DAY.format(new Date(at));

export const inWords = (items: string[], most = 3): string =>
  LIST.format(items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items);

/** As in "one run, which failed", or "3 runs: 2 passed and 1 failed". */
export function describeTally(noun: string, counts: Count[], isCut: boolean): string {
  const total = sum(counts.map(([count]) => count));
  const [, sole] = counts.find(([count]) => count > 0) ?? [];
  return `${isCut ? "at least " : ""}${total === 1 ? `one ${noun}, which ${sole}` : `${total} ${noun}s: ${describeCounts(counts)}`}`;
}

/** As in "2 were fixed and 1 is open". What did not happen is left out. */
export const describeCounts = (counts: Count[]): string =>
  LIST.format(
    counts.flatMap(([count, one, many]) => (count > 0 ? `${count} ${count === 1 ? one : many}` : [])),
  );

// Lists and dates, as a sentence has them.
const LIST = new Intl.ListFormat("en-GB");
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" });

export const dayOf = (at: string): string => DAY.format(new Date(at));

export const inWords = (items: string[], most = 3): string =>
  LIST.format(items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items);

/** As in "2 were fixed and 1 is open". What did not happen is left out. */
export const describeCounts = (counts: [count: number, one: string, many: string][]): string =>
  LIST.format(
    counts.flatMap(([count, one, many]) => (count > 0 ? `${count} ${count === 1 ? one : many}` : [])),
  );

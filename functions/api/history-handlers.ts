// Searches of history, as the API answers them.
import type { z } from "zod";
import { KIND_NAMES } from "../../shared/chaos/catalog.ts";
import { clusterNamed } from "../../shared/config/config.ts";
import { timestamp } from "../../shared/core/duration.ts";
import { RequestError } from "../../shared/core/errors.ts";
import { memo } from "../../shared/core/memo.ts";
import { suggest } from "../../shared/core/text.ts";
import { OPERATIONS_KIND } from "../../shared/drill/inject.ts";
import { isDocumentId, type Position, type Store, type StoredDocument } from "../../shared/ports/store.ts";
import { reader } from "../../shared/runtime/collection.ts";
import { logged, type LoggedEvent, loggedOfFault, rangesOfEvents } from "../../shared/runtime/event-log.ts";
import type { Ports } from "../../shared/runtime/ports.ts";
import {
  collect,
  type Found,
  isOlder,
  justBelow,
  scan,
  type ScanOptions,
} from "../../shared/runtime/scan.ts";
import { isShown } from "../../shared/views/event-search.ts";
import { findFaults, READS_MAX } from "../../shared/views/fault-search.ts";
import { type FaultRow, targetOf } from "../../shared/views/fault-row.ts";
import { asksForFaults, isDoneThereBy, isWantedFault, momentOf } from "../../shared/views/search.ts";
import { FAULT_ROWS } from "../../shared/views/stored-rows.ts";
import type { HISTORY_ROUTES, Rest } from "../../shared/api/history-routes.ts";
import type { HandlersOf } from "../../shared/api/route.ts";

type FaultSearch = z.output<typeof HISTORY_ROUTES.searchFaults.input>;
type EventSearch = z.output<typeof HISTORY_ROUTES.searchEvents.input>;

/** Faults are in the order of their requests, in milliseconds, and events in that of their commits, in microseconds. */
type Order = { mark: string; perMs: number };
const OF_FAULTS: Order = { mark: "f", perMs: 1 };
const OF_EVENTS: Order = { mark: "", perMs: 1000 };

const EVENTS_A_FAULT = 10;
const KINDS = [...new Set([...KIND_NAMES, OPERATIONS_KIND])].sort();

function positionOf(before: string, { mark }: Order): Position {
  const [, given, value, id = ""] = /^([a-z]?)(\d{1,16})-(.+)$/.exec(before) ?? [];
  if (given === mark && isDocumentId(id)) return { value: Number(value), id };
  throw new RequestError("input", "before: is not a page of this search; start from the newest", ["before"]);
}

function spanOf(
  { since, until, before }: FaultSearch,
  now: number,
  order: Order,
): Pick<ScanOptions<unknown>, "after" | "floor"> {
  const [start, end] = [momentOf(since ?? "", now), momentOf(until ?? "", now, "end")];
  if (start !== undefined && end !== undefined && start > end)
    throw new RequestError("input", "the search ends before it starts; swap its two times", ["until"]);
  const top = end === undefined ? undefined : justBelow((end + 1) * order.perMs);
  const page = before === undefined ? undefined : positionOf(before, order);
  return {
    after: page && (!top || isOlder(page, top)) ? page : top,
    floor: start === undefined ? undefined : start * order.perMs,
  };
}

const restOf = ({ next, isCutShort }: Omit<Found<unknown>, "values">, { mark, perMs }: Order): Rest => ({
  next: next && `${mark}${next.value}-${next.id}`,
  searched_back_to: next && isCutShort ? timestamp(Math.floor(next.value / perMs)) : undefined,
});

function placed<T extends FaultSearch>({ config }: Ports, search: T): T {
  const isImplied = search.namespace !== undefined && config.clusters.length === 1;
  if (search.cluster === undefined && !isImplied) return search;
  return { ...search, cluster: clusterNamed(config, search.cluster).name };
}

const isInState = (row: FaultRow, only: FaultSearch["only"]): boolean =>
  only === undefined || (only === "applied" ? row.applied_at !== undefined : row.outcome !== "open");

async function wantedFaults(ports: Ports, search: FaultSearch): Promise<Found<FaultRow>> {
  const span = spanOf(search, ports.clock.now(), OF_FAULTS);
  const isWanted = (row: FaultRow): boolean => isInState(row, search.only) && isWantedFault(row, search);
  const found = await findFaults(ports.store, { ...search, ...span }, isWanted);
  // History may have a kind that this release has not, so only a search that finds nothing suspects a typo.
  const { kind, before } = search;
  const isKnown = KINDS.some((each) => each.toLowerCase() === kind?.toLowerCase());
  if (kind !== undefined && !isKnown && before === undefined && found.values.length === 0 && !found.next)
    throw new RequestError("input", `kind: no fault is a "${kind}"; ${suggest(kind, KINDS)}`, ["kind"]);
  return found;
}

const withTarget = (line: LoggedEvent, row: FaultRow | undefined): LoggedEvent =>
  row ? { ...line, event: { ...line.event, target: targetOf(row) } } : line;

/** An event of 0.1.0 does not say what its fault was on, so that fault's row is read. */
function eventLoader(store: Store): (documents: StoredDocument[]) => Promise<LoggedEvent[]> {
  const rows = new Map<string, Promise<FaultRow | undefined>>();
  async function load(line: LoggedEvent): Promise<LoggedEvent> {
    const { fault_uid: uid, target } = line.event;
    if (uid === undefined || target !== undefined) return line;
    return withTarget(line, await memo(rows, uid, () => reader(store).get(FAULT_ROWS, uid)));
  }
  return (documents) => Promise.all(documents.map(logged).map(load));
}

async function eventsOfFaults(ports: Ports, search: EventSearch): Promise<{ events: LoggedEvent[] } & Rest> {
  const found = await wantedFaults(ports, { ...search, limit: Math.ceil(search.limit / EVENTS_A_FAULT) });
  const ofEach = found.values.map(async (row) =>
    (await loggedOfFault(ports.store, row.fault_uid)).map((line) => withTarget(line, row)).reverse(),
  );
  const events = (await Promise.all(ofEach)).flat().filter(({ event }) => isShown(event, search));
  // More faults match, but perhaps none of their events has the words.
  const isCutShort = found.isCutShort || (search.q ?? search.show) !== undefined;
  return { events, ...restOf({ ...found, isCutShort }, OF_FAULTS) };
}

async function eventsInOrder(ports: Ports, search: EventSearch): Promise<{ events: LoggedEvent[] } & Rest> {
  const { store, clock } = ports;
  const options = { ...spanOf(search, clock.now(), OF_EVENTS), first: search.limit + 1 };
  const found = await collect(
    scan(store, rangesOfEvents(search), { ...options, load: eventLoader(store) }),
    ({ event }) => isDoneThereBy(event, search) && isShown(event, search),
    { limit: search.limit, budget: READS_MAX },
  );
  return { events: found.values, ...restOf(found, OF_EVENTS) };
}

export const historyHandlersFor = (ports: Ports): HandlersOf<typeof HISTORY_ROUTES> => ({
  async searchFaults(search) {
    const found = await wantedFaults(ports, placed(ports, search));
    return { faults: found.values, ...restOf(found, OF_FAULTS) };
  },
  searchEvents: async (search) =>
    (asksForFaults(search) ? eventsOfFaults : eventsInOrder)(ports, placed(ports, search)),
  kinds: async () => KINDS,
});

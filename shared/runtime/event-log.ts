// Reading the audit trail in commit order.
import { z } from "zod";
import { AuditEvent, EVENTS } from "./audit.ts";
import { decode } from "./collection.ts";
import { RequestError } from "../core/errors.ts";
import { INDEXES } from "../ports/indexes.ts";
import type { Arena } from "../core/names.ts";
import type { Position, Store, StoredDocument } from "../ports/store.ts";
import type { Range } from "./scan.ts";

/** A cursor is the commit time and the event's id. */
export const LoggedEvent = z.object({ cursor: z.string(), event: AuditEvent });
export type LoggedEvent = z.infer<typeof LoggedEvent>;

export const START_OF_LOG = "0-0";
const EVENTS_OF_FAULT_MAX = 500;

const cursorOf = ({ committedAt, id }: StoredDocument): string => `${committedAt}-${id}`;
export const logged = (document: StoredDocument): LoggedEvent => ({
  cursor: cursorOf(document),
  event: decode(EVENTS, document),
});

export function positionOf(cursor: string): Position {
  const [, value, id] = /^(\d{1,16})-([\w-]{1,64})$/.exec(cursor) ?? [];
  if (value === undefined || id === undefined) {
    throw new RequestError("input", `"${cursor}" is not a cursor; pass the id of an event from this stream`);
  }
  return { value: Number(value), id };
}

/** The cursor after which only the newest `count` events follow. */
export async function cursorBeforeNewest(store: Store, count: number): Promise<string> {
  const before = (await store.query({ index: INDEXES.newestEvents, equal: [], limit: count + 1 }))[count];
  return before ? cursorOf(before) : START_OF_LOG;
}

export function newestFirst(a: LoggedEvent, b: LoggedEvent): number {
  const [one, other] = [positionOf(a.cursor), positionOf(b.cursor)];
  return other.value - one.value || Number(other.id > one.id) - Number(other.id < one.id);
}

/** A domain can watch several namespaces, so its events have no arena. One that names none may be of any. */
function isOfOtherDomain({ event, payload }: AuditEvent, namespace: string): boolean {
  const watched = event.startsWith("domain.") && payload?.namespaces;
  return Array.isArray(watched) && watched.length > 0 && !watched.includes(namespace);
}

/** An event with no cluster or arena, such as a halt, concerns them all. */
export const concerns = (event: AuditEvent, { cluster, namespace }: Partial<Arena>): boolean =>
  (!cluster || (event.cluster ?? cluster) === cluster) &&
  (!namespace || ((event.arena ?? namespace) === namespace && !isOfOtherDomain(event, namespace)));

/** Together they hold the events that concern a cluster or an arena. Without a cluster, they hold all. */
export function rangesOfEvents({ cluster, namespace }: Partial<Arena>): Range[] {
  if (cluster === undefined) return [{ index: INDEXES.newestEvents, equal: [] }];
  if (namespace === undefined)
    return [[cluster], [null]].map((equal) => ({ index: INDEXES.newestEventsOfCluster, equal }));
  return [
    [cluster, namespace],
    [cluster, null],
    [null, null],
  ].map((equal) => ({ index: INDEXES.newestEventsOfArena, equal }));
}

export async function newestEvents(store: Store, limit: number, arena?: Arena): Promise<LoggedEvent[]> {
  const found = await Promise.all(
    rangesOfEvents(arena ?? {}).map((range) => store.query({ ...range, limit })),
  );
  return found.flat().map(logged).sort(newestFirst).slice(0, limit);
}

export async function eventsAfter(store: Store, cursor: string, limit: number): Promise<LoggedEvent[]> {
  const after = positionOf(cursor);
  return (await store.query({ index: INDEXES.events, equal: [], after, limit })).map(logged);
}

export async function* followEvents(
  store: Store,
  cursor: string,
  signal: AbortSignal,
): AsyncGenerator<LoggedEvent> {
  const query = { index: INDEXES.events, equal: [], after: positionOf(cursor) };
  for await (const document of store.watch(query, signal)) yield logged(document);
}

export const loggedOfFault = async (store: Store, uid: string): Promise<LoggedEvent[]> =>
  (await store.query({ index: INDEXES.eventsOfFault, equal: [uid], limit: EVENTS_OF_FAULT_MAX })).map(logged);

export const eventsOfFault = async (store: Store, uid: string): Promise<AuditEvent[]> =>
  (await loggedOfFault(store, uid)).map(({ event }) => event);

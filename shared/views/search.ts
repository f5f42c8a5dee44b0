// What history is searched by, and what matches. The server, the console and `audit export` all judge by this.
import { z } from "zod";
import { parseDuration, HOUR_MS } from "../core/duration.ts";
import type { AuditEvent } from "../runtime/audit.ts";
import { concerns } from "../runtime/event-log.ts";
import { type FaultRow, nameOfWorkload, Verdict } from "./fault-row.ts";

const DAY_MS = 24 * HOUR_MS;
const Day = z.iso.date();
const Instant = z.iso.datetime({ offset: true });

export const MOMENT_HINT = "give a duration such as 24h or 7d, or a time such as 2026-01-31T09:00:00Z";

/** A time, a day in UTC, or so long ago. As the `end` of a span, a day is included whole. */
export function momentOf(text: string, now: number, edge: "start" | "end" = "start"): number | undefined {
  const ago = parseDuration(text.replace(/^(\d+)d/, (_, days: string) => `${Number(days) * 24}h`));
  if (ago !== undefined) return ago > 0 ? now - ago : undefined;
  if (Day.safeParse(text).success) return Date.parse(text) + (edge === "end" ? DAY_MS - 1 : 0);
  return Instant.safeParse(text).success ? Date.parse(text) : undefined;
}

const Moment = z.string().refine((text) => momentOf(text, 0) !== undefined, `is not a time; ${MOMENT_HINT}`);
const Name = z.string().trim().min(1).max(300);

export const Filters = z.object({
  workload: Name.optional().describe("Only faults on this workload: its whole name, or Kind/name"),
  kind: Name.optional().describe("Only faults of this kind"),
  verdict: Verdict.optional().describe("Only faults with this verdict"),
  person: Name.optional().describe(
    'Only what this person did: an address, its part before "@", or autonomous',
  ),
  since: Moment.optional().describe("A time, a day in UTC, or so long ago, such as 24h or 7d"),
  until: Moment.optional().describe("The same, for the other end"),
});
export type Filters = z.infer<typeof Filters>;

/** Without the times, which the scan of an index sees to. */
export type Wanted = Omit<Filters, "since" | "until"> & { cluster?: string; namespace?: string };

export const FACETS = ["workload", "kind", "verdict", "person"] as const;
export type Facet = (typeof FACETS)[number];

/** Firestore indexes only the first 1,500 bytes of a value. */
const KEY_MAX_LENGTH = 300;
const localPartOf = (person: string): string => person.replace(/@.*/, "");

/** A value and whatever finds it have the same key. */
export function keyOf(facet: Facet, text: string): string {
  const name = facet === "workload" ? nameOfWorkload(text) : facet === "person" ? localPartOf(text) : text;
  return name.toLowerCase().slice(0, KEY_MAX_LENGTH).toWellFormed();
}

/** Until a fault is admitted, only its request says which workloads it is on. */
const workloadsOf = ({ workloads = [], targets = [] }: FaultRow): string[] => [
  ...workloads,
  ...targets.flatMap(({ namespace, kind, name }) =>
    name === undefined ? [] : [namespace, kind, name].filter(Boolean).join("/"),
  ),
];

export function valuesOf(facet: Facet, row: FaultRow): string[] {
  if (facet === "workload") return workloadsOf(row);
  const values = facet === "person" ? [row.requested_by, row.cleared_by] : [row[facet]];
  return values.filter((value) => value !== undefined);
}

function finds(facet: Facet, asked: string, value: string): boolean {
  const [part, whole] = [asked.toLowerCase(), value.toLowerCase()];
  if (facet === "workload")
    return (
      nameOfWorkload(part) === nameOfWorkload(whole) &&
      part.split("/").every((each) => whole.split("/").includes(each))
    );
  return whole === part || (facet === "person" && localPartOf(whole) === part);
}

export const isWantedFault = (row: FaultRow, wanted: Wanted): boolean =>
  (wanted.cluster ?? row.cluster) === row.cluster &&
  (wanted.namespace ?? row.arena) === row.arena &&
  FACETS.every((facet) => {
    const asked = wanted[facet];
    return asked === undefined || valuesOf(facet, row).some((value) => finds(facet, asked, value));
  });

/** Only a fault has these, so a search of events by them is a search for faults. */
export const asksForFaults = ({ workload, kind, verdict }: Partial<Record<Facet, string>>): boolean =>
  (workload ?? kind ?? verdict) !== undefined;

export function isDoneThereBy(event: AuditEvent, { person, ...place }: Omit<Wanted, "verdict">): boolean {
  const actor = event.payload?.actor;
  return (
    concerns(event, place) &&
    (person === undefined || (typeof actor === "string" && finds("person", person, actor)))
  );
}

/** False only if the event's fault is surely not wanted, so that a live search is seldom repeated in vain. */
export function mayBeOfWantedFault(event: AuditEvent, asked: Partial<Record<Facet, string>>): boolean {
  const { workload, kind, verdict } = asked;
  if (event.fault_uid === undefined) return false;
  if (verdict !== undefined && event.payload?.verdict !== verdict) return false;
  if (kind !== undefined && !finds("kind", kind.trim(), event.kind ?? kind.trim())) return false;
  const target = event.target?.toLowerCase();
  if (workload === undefined || target === undefined || / |=/.test(target)) return true;
  return target === keyOf("workload", workload.trim());
}

export const EventGroup = z.enum(["faults", "cycles", "assessments", "incidents", "settings", "trouble"]);
export type EventGroup = z.infer<typeof EventGroup>;

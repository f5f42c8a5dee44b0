// Windows and blackouts in words, and the conversions that their form needs.
import type { WrittenSpan } from "../../../shared/config/windows.ts";

export const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** `time` is as HH:MM. */
export type Weekly = { days: string[]; time: string };

/** From Sunday as 0 to Saturday as 6, and Sunday again as 7. It is -1 for what is no day. */
const dayNumber = (word: string): number =>
  /^[0-7]$/.test(word)
    ? Number(word)
    : ["SUN", ...DAYS].findIndex((day) => day.toUpperCase() === word.toUpperCase());

function daysIn(range: string): string[] | undefined {
  const ends = range.split("-").map(dayNumber);
  const [from = -1, last = from] = ends;
  const to = last === 0 && from > 0 ? 7 : last;
  if (ends.length > 2 || from < 0 || to < from) return undefined;
  return DAYS.filter((_, at) => (at + 1 >= from && at + 1 <= to) || (at === 6 && from === 0));
}

/** Undefined for an expression that says more than one time on some days of each week. */
export function weeklyOf(cron: string): Weekly | undefined {
  const [, minute = "", hour = "", weekdays] =
    /^([0-5]?\d)\s+([01]?\d|2[0-3])\s+\*\s+\*\s+(\S+)$/.exec(cron) ?? [];
  const ranges = weekdays === "*" ? [DAYS] : weekdays?.split(",").map(daysIn);
  if (!ranges || ranges.includes(undefined)) return undefined;
  const days = DAYS.filter((day) => ranges.some((range) => range?.includes(day)));
  return { days, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
}

export function cronOf({ days, time }: Weekly): string {
  const [hour, minute] = time.split(":").map(Number);
  const chosen = DAYS.filter((day) => days.includes(day));
  return `${minute} ${hour} * * ${chosen.length === DAYS.length ? "*" : chosen.join(",").toUpperCase()}`;
}

function describeDays(days: string[]): string {
  if (days.length === DAYS.length) return "every day";
  const isRun = days.length > 2 && DAYS.join().includes(days.join());
  return isRun ? `${days[0]} to ${days.at(-1)}` : days.join(", ");
}

const MOMENT = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short",
});

/** In the reader's time zone, which it names. */
export const describePeriod = (start: string, end: string): string =>
  MOMENT.formatRange(new Date(start), new Date(end));

export function describeWhen(span: WrittenSpan): string {
  if (!("cron" in span)) return describePeriod(span.start, span.end);
  const weekly = weeklyOf(span.cron);
  const start = weekly ? `${describeDays(weekly.days)} at ${weekly.time}` : `at each “${span.cron}”`;
  return `${start}, for ${span.duration}, in ${span.time_zone ?? "UTC"}`;
}

export const describeSpan = (span: WrittenSpan): string =>
  span.name === undefined ? describeWhen(span) : `“${span.name}” (${describeWhen(span)})`;

const DAY_MS = 86_400_000;

/** As +HH:MM. */
function offsetAt(ms: number, timeZone: string): string {
  const text = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(ms);
  return /[+-]\d\d:\d\d/.exec(text)?.[0] ?? "+00:00";
}

/** What clocks in the zone show at that instant, as a `datetime-local` field takes it. */
export function wallTimeOf(instant: string, timeZone: string): string {
  const ms = Date.parse(instant);
  const aheadMs = -Date.parse(`1970-01-01T00:00:00${offsetAt(ms, timeZone)}`);
  return new Date(ms + aheadMs).toISOString().slice(0, 16);
}

/** Undefined for a time that clocks there skip. Of one that they show twice, `which` chooses. */
export function instantOf(wallTime: string, timeZone: string, which: "first" | "last"): string | undefined {
  const roughly = Date.parse(`${wallTime}:00Z`);
  if (Number.isNaN(roughly)) return undefined;
  return [roughly - DAY_MS, roughly + DAY_MS]
    .map((ms) => `${wallTime}:00${offsetAt(ms, timeZone)}`)
    .filter((instant) => wallTimeOf(instant, timeZone) === wallTime)
    .at(which === "first" ? 0 : -1);
}

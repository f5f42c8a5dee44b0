// When Simian may start faults of its own accord: inside a window, if there are any, and outside every blackout.
import { z } from "zod";
import type { Settings } from "../config/config.ts";
import { CronExpression, firingsOf, TimeZone } from "../config/cron.ts";
import { formatDuration, timestamp } from "../core/duration.ts";
import { Blackout, spanText } from "../config/windows.ts";
import { type FieldPath, oneLine, parseInput } from "../core/text.ts";

export type Calendar = Pick<Settings, "windows" | "blackouts">;
export type Closure = {
  reason: "blackout" | "outside-window" | "invalid-setting";
  why: string;
  /** Absent when no opening was found, as when blackouts cover every window. */
  opensAt: number | undefined;
  /** When it opens, or is closed for another reason. */
  changesAt?: number;
};

/** A look-up takes about 0.1 ms. This many follow a weekend that is blacked out minute by minute. */
const LOOKUPS_MAX = 5000;

const Recurrence = z.object({ cron: CronExpression, time_zone: TimeZone });

/** What is wrong with the first cron expression or zone that is not valid. */
export function calendarProblem(
  calendar: Partial<Calendar>,
): { problem: string; path?: FieldPath } | undefined {
  for (const field of ["windows", "blackouts"] as const) {
    for (const [index, span] of (calendar[field] ?? []).entries()) {
      const parsed = "cron" in span ? parseInput(Recurrence, span, [field, index]) : undefined;
      if (parsed && !parsed.ok) return parsed;
    }
  }
  return undefined;
}

/** Each occurrence includes its start, and not its end. */
type Series = {
  span: Blackout;
  /** The end of the last occurrence to have started by then. */
  lastEnd(ms: number): number;
  nextStart(ms: number): number;
};
type Search = { windows: Series[]; blackouts: Series[]; lookups: number };

function seriesOf(span: Blackout, search: Search): Series {
  if (!("cron" in span)) {
    const [start, end] = [Date.parse(span.start), Date.parse(span.end)];
    return {
      span,
      lastEnd: (ms) => (start <= ms ? end : -Infinity),
      nextStart: (ms) => (start > ms ? start : Infinity),
    };
  }
  const firings = firingsOf(span);
  return {
    span,
    lastEnd(ms) {
      search.lookups++;
      return (firings.atOrBefore(ms) ?? -Infinity) + span.duration;
    },
    nextStart(ms) {
      search.lookups++;
      return firings.after(ms) ?? Infinity;
    },
  };
}

/** How far, up to `until`, occurrences that touch or overlap reach from `from`. */
function coveredUntil(series: Series[], from: number, until: number, search: Search): number {
  let reached = from;
  while (reached < until && search.lookups < LOOKUPS_MAX) {
    const at = reached;
    reached = Math.max(at, ...series.map((each) => each.lastEnd(at)));
    if (reached === at) break;
  }
  return reached;
}

/** What keeps the span from `from` to `until` shut, and the earliest start that it does not rule out. */
type Obstacle = { blackout?: Blackout; beginsAt: number; retryAt: number };

function obstacleTo(from: number, until: number, search: Search): Obstacle | undefined {
  for (const series of search.blackouts) {
    const end = series.lastEnd(until - 1);
    if (end <= from) continue;
    const beginsAt = series.lastEnd(from) > from ? from : series.nextStart(from);
    return { blackout: series.span, beginsAt, retryAt: coveredUntil([series], end, Infinity, search) };
  }
  if (search.windows.length === 0) return undefined;
  const closesAt = coveredUntil(search.windows, from, until, search);
  if (closesAt >= until) return undefined;
  return { beginsAt: closesAt, retryAt: Math.min(...search.windows.map((each) => each.nextStart(closesAt))) };
}

function describe({ blackout, beginsAt }: Obstacle, now: number, forMs: number): string {
  const when = `at ${timestamp(beginsAt)}, in under ${formatDuration(forMs)}`;
  if (!blackout) return beginsAt === now ? "no window is open" : `the window shuts ${when}`;
  const name = oneLine(blackout.name ?? spanText(z.encode(Blackout, blackout)));
  return `the blackout "${name}" ${beginsAt === now ? "is in force" : `starts ${when}`}`;
}

function searchIn({ windows, blackouts }: Calendar): Search {
  const search: Search = { windows: [], blackouts: [], lookups: 0 };
  search.windows = windows.map((span) => seriesOf(span, search));
  search.blackouts = blackouts.map((span) => seriesOf(span, search));
  return search;
}

/** Undefined when it is open from `now` for the whole of `forMs`. `opensAt` is when that is next so. */
export function whyClosed(settings: Calendar, now: number, forMs = 0): Closure | undefined {
  // Terraform cannot check these in full. A mistake there must neither let faults out, nor stop undoing.
  const invalid = calendarProblem(settings);
  if (invalid)
    return {
      reason: "invalid-setting",
      why: `a setting is not valid: ${invalid.problem}`,
      opensAt: undefined,
    };

  const search = searchIn(settings);
  const obstacleAt = (at: number): Obstacle | undefined => obstacleTo(at, at + Math.max(forMs, 1), search);

  const first = obstacleAt(now);
  if (!first) return undefined;
  const closure = {
    reason: first.blackout ? "blackout" : "outside-window",
    why: describe(first, now, forMs),
    changesAt: first.retryAt,
  } as const;
  for (let at = first.retryAt; Number.isFinite(at) && search.lookups < LOOKUPS_MAX;) {
    const next = obstacleAt(at);
    if (!next) return { ...closure, opensAt: at };
    at = next.retryAt;
  }
  return { ...closure, opensAt: undefined };
}

/** For a calendar that is open now: when it closes, if that is within `withinMs`. */
export function closesAt(settings: Calendar, now: number, withinMs: number): number | undefined {
  const search = searchIn(settings);
  const shutsAt =
    search.windows.length > 0 ? coveredUntil(search.windows, now, now + withinMs, search) : Infinity;
  const at = Math.min(shutsAt, ...search.blackouts.map((each) => each.nextStart(now)));
  return at < now + withinMs ? at : undefined;
}

/** The occurrence that is in force, or else the next. One that is over or not valid has none. */
export function occurrenceOf(span: Blackout, now: number): { start?: string; end?: string } {
  if (!("cron" in span)) return Date.parse(span.end) > now ? { start: span.start, end: span.end } : {};
  if (calendarProblem({ blackouts: [span] })) return {};
  const firings = firingsOf(span);
  const last = firings.atOrBefore(now) ?? -Infinity;
  const start = last + span.duration > now ? last : firings.after(now);
  return start === undefined ? {} : { start: timestamp(start), end: timestamp(start + span.duration) };
}

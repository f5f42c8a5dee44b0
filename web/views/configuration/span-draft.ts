// A window or a blackout while it is being typed.
import type { WrittenSpan } from "../../../shared/config/windows.ts";
import { RequestError } from "../../../shared/core/errors.ts";
import { cronOf, DAYS, instantOf, wallTimeOf, type Weekly, weeklyOf } from "./spans.ts";

export type Repeats = "once" | "weekly" | "cron";
export type SpanDraft = Weekly & {
  repeats: Repeats;
  name: string;
  cron: string;
  duration: string;
  zone: string;
  start: string;
  end: string;
};

/** `zone` is the user's own. A stored start and end keep no zone, so they are shown in that. */
export function draftOf(span: WrittenSpan | undefined, repeats: Repeats, zone: string): SpanDraft {
  const week = { days: DAYS.slice(0, 5), time: "09:00" };
  const blank = {
    ...week,
    repeats,
    name: span?.name ?? "",
    cron: "",
    duration: "8h",
    zone,
    start: "",
    end: "",
  };
  if (!span) return blank;
  if (!("cron" in span))
    return {
      ...blank,
      repeats: "once",
      start: wallTimeOf(span.start, zone),
      end: wallTimeOf(span.end, zone),
    };
  const { cron, duration, time_zone = "UTC" } = span;
  const weekly = weeklyOf(cron);
  return { ...blank, ...weekly, repeats: weekly ? "weekly" : "cron", cron, duration, zone: time_zone };
}

const invalid = (field: string, problem: string): RequestError =>
  new RequestError("input", `${field}: ${problem}`, [field]);

/** A blackout errs on the long side. What was not edited keeps its seconds and its offset. */
function instantIn(draft: SpanDraft, field: "start" | "end", stored: string | undefined): string {
  const { [field]: typed, zone } = draft;
  if (stored !== undefined && wallTimeOf(stored, zone) === typed) return stored;
  const instant = instantOf(typed, zone, field === "start" ? "first" : "last");
  if (instant === undefined)
    throw invalid(field, `is not a time that clocks show in ${zone}; choose another`);
  return instant;
}

/** It throws for what cannot be sent. `base` is what is being edited. */
export function spanOf(draft: SpanDraft, base: WrittenSpan | undefined): WrittenSpan {
  const { repeats, days, duration, zone } = draft;
  const named = draft.name.trim() === "" ? {} : { name: draft.name.trim() };
  if (repeats === "once") {
    const stored = base && "start" in base ? base : undefined;
    const [start, end] = [instantIn(draft, "start", stored?.start), instantIn(draft, "end", stored?.end)];
    if (Date.parse(end) <= Date.parse(start))
      throw invalid("end", "is not after the start; give a later time");
    return { ...named, start, end };
  }
  if (repeats === "weekly" && days.length === 0)
    throw new RequestError("input", "No day is chosen; choose at least one");
  const isAsTyped =
    repeats === "cron" || cronOf(weeklyOf(draft.cron) ?? { days: [], time: "" }) === cronOf(draft);
  return {
    cron: isAsTyped ? draft.cron.trim() : cronOf(draft),
    duration: duration.trim(),
    time_zone: zone,
    ...named,
  };
}

// All that a revert would change.
import type { Received } from "../../../shared/api/routes.ts";
import type { CycleObstacle, CycleOutlook } from "../../../shared/chaos/schemas.ts";
import { listed } from "../../../shared/core/text.ts";
import { isSame } from "../../parts/list-edit.ts";
import { SETTING_NAMES } from "./names.ts";
import { describeSpan } from "./spans.ts";
import { textOf } from "./values.ts";

type Autonomy = Received<"autonomy">;

function spanChanges(
  { settings, defaults, occurrences }: Autonomy,
  list: "windows" | "blackouts",
  now: number,
): string[] {
  const [before, after] = [settings[list] ?? [], defaults[list] ?? []];
  const noun = list.slice(0, -1);
  const gone = before.flatMap((span, at) => {
    if (after.some((each) => isSame(each, span))) return [];
    const isNow = Date.parse(occurrences?.[list][at]?.start ?? "") <= now;
    return `The ${noun} ${describeSpan(span)} goes.${isNow ? ` It is ${list === "windows" ? "open" : "in force"} now.` : ""}`;
  });
  const back = after.filter((span) => !before.some((each) => isSame(each, span)));
  return [
    ...gone,
    ...back.map((span) => `The ${noun} ${describeSpan(span)} comes back.`),
    ...(list === "windows" && gone.length > 0 && after.length === 0
      ? ["With no window left, cycles and drills may run at any time."]
      : []),
  ];
}

const WAITS_FOR: Record<CycleObstacle["reason"], string> = {
  halted: "the halt is lifted",
  paused: "they are resumed",
  "no-baseline": "there is a baseline",
  blackout: "the blackout ends",
  "outside-window": "a window opens",
  "invalid-setting": "the schedule is corrected",
  incident: "the incident ends",
  drill: "the drill ends",
  assessment: "the assessment ends",
};

function fateOf(outlook: CycleOutlook | undefined): string {
  if (!outlook) return "stop";
  const waits = outlook.obstacles.map(({ reason }) => WAITS_FOR[reason]);
  return waits.length === 0 ? "start" : `wait until ${waits.join(" and ")}`;
}

/** What becomes of cycles, for each arena where that changes. */
function cycleChanges({ cycles: before = [], cycles_if_reset: after = [] }: Autonomy): string[] {
  const fateIn = (outlooks: CycleOutlook[], arena: string): string =>
    fateOf(outlooks.find(({ namespace }) => namespace === arena));
  const arenas = [...new Set([...before, ...after].map(({ namespace }) => namespace))];
  const changed = arenas.filter((arena) => fateIn(before, arena) !== fateIn(after, arena));
  return [...Map.groupBy(changed, (arena) => fateIn(after, arena))].map(
    ([fate, where]) =>
      `Cycles in ${listed(where, 30)} will ${fate}${fate === "start" ? ", and inject faults" : ""}.`,
  );
}

export function revertChanges(autonomy: Autonomy, now: number): { settings: string[]; cycles: string[] } {
  const { settings, defaults } = autonomy;
  const changes = (Object.keys(SETTING_NAMES) as (keyof typeof SETTING_NAMES)[]).flatMap((key) => {
    if (key === "windows" || key === "blackouts") return spanChanges(autonomy, key, now);
    if (isSame(settings[key], defaults[key])) return [];
    return `${SETTING_NAMES[key].label}: from ${textOf(settings[key])} to ${textOf(defaults[key])}.`;
  });
  return { settings: changes, cycles: cycleChanges(autonomy) };
}

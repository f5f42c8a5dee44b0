// What is under way in one place, and how much of it. Every count in the console comes from here, so that they agree.
import type { Received } from "../../shared/api/routes.ts";
import { plural } from "../../shared/core/text.ts";
import type { Tone } from "../../shared/report/parts.ts";

export type UnderWay = Received<"underWay">;
export type Active = UnderWay["in_force"][number];
export type Place = { cluster?: string; namespace?: string };

export const arenasOf = ({ manifest }: Active): string[] => [
  ...new Set(manifest.targets.map(({ namespace }) => namespace)),
];

export function within({ in_force: inForce, faults, changes, runs }: UnderWay, place: Place): UnderWay {
  const isHere = ({ cluster, arenas }: { cluster: string; arenas: string[] }): boolean =>
    (place.cluster ?? cluster) === cluster &&
    (place.namespace === undefined || arenas.includes(place.namespace));
  return {
    in_force: inForce.filter((fault) => isHere({ cluster: fault.cluster, arenas: arenasOf(fault) })),
    faults: faults.filter(isHere),
    changes: changes.filter(isHere),
    runs: runs.filter(isHere),
  };
}

export const ofFault = ({ in_force: inForce, faults, runs }: UnderWay, uid: string): UnderWay => ({
  in_force: inForce.filter(({ fault_uid }) => fault_uid === uid),
  faults: faults.filter(({ id }) => id === uid),
  changes: [],
  runs: runs.filter(({ id }) => id === uid),
});

export const activeIn = (all: UnderWay | undefined, place: Place): Active[] =>
  all ? within(all, place).in_force : [];

/** What Clear all would end. */
export const clearableIn = ({ in_force: inForce, faults }: UnderWay): number =>
  inForce.length + faults.filter(({ state }) => state === "waiting").length;

/** A kept change, a workload that stays broken and a scheduled drill can last for days. */
export const isMoving = ({ in_force: inForce, faults, changes, runs }: UnderWay): boolean =>
  inForce.length > 0 ||
  faults.some(({ state }) => state !== "not-recovered") ||
  changes.some(({ state }) => state !== "kept" && state !== "undo-failed") ||
  runs.some(({ arenas }) => arenas.length > 0);

export type Count = { words: string; tone: Tone };

/** The gravest first, and none that is zero. */
export function countsOf({ in_force: inForce, faults, changes, runs }: UnderWay): Count[] {
  const stuck = inForce.filter(({ undo_error: error }) => error !== undefined).length;
  const ending = inForce.filter(
    ({ state, undo_error: error }) => state === "ending" && error === undefined,
  ).length;
  const inState = (wanted: string): number => faults.filter(({ state }) => state === wanted).length;
  const counted = (count: number, tone: Tone, words: string): Count[] =>
    count > 0 ? [{ words: `${count} ${words}`, tone }] : [];
  return [
    ...counted(stuck, "bad", "not cleared yet"),
    ...counted(inState("not-recovered"), "bad", "not recovered"),
    ...counted(inForce.length - stuck - ending, "warn", "running"),
    ...counted(ending, "warn", "being cleared"),
    ...counted(inState("waiting"), "warn", "waiting"),
    ...counted(inState("recovering"), "info", "recovering"),
    ...counted(
      changes.length,
      changes.some(({ undo_error: error }) => error) ? "bad" : "info",
      `${changes.length === 1 ? "change" : "changes"} in place`,
    ),
    ...[...Map.groupBy(runs, ({ kind }) => kind)].map(([kind, { length }]): Count => ({
      words: plural(length, kind),
      tone: "info",
    })),
  ];
}

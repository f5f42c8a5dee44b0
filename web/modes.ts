// What autonomous mode is doing, in a word, and why where that is nothing.
import type { CycleObstacle } from "../shared/chaos/schemas.ts";
import { isAutonomous, isPaused } from "../shared/fleet/settings.ts";
import type { ClusterRow, Fleet } from "./deployments/fleet-reader.ts";

/** What is `waiting` goes on by itself, and what is `blocked` needs a person. */
export type Mode =
  | "autonomous"
  | "paused"
  | "manual"
  | "halted"
  | `autonomous, ${string}`
  | `${"waiting" | "blocked"}: ${string}`;

const MODES: Record<CycleObstacle["reason"], Mode> = {
  halted: "halted",
  paused: "paused",
  "no-baseline": "blocked: no baseline",
  "invalid-setting": "blocked: bad schedule",
  blackout: "waiting: blackout",
  "outside-window": "waiting: no open window",
  incident: "waiting: incident",
  drill: "waiting: drill",
  assessment: "waiting: assessment",
};

function modeOfArena({ autonomous, cycles }: ClusterRow, namespace: string): Mode {
  if (!isAutonomous(autonomous, namespace)) return "manual";
  if (isPaused(autonomous, namespace)) return "paused";
  const { obstacles: [first] = [], last_skip: skip } =
    cycles?.find((each) => each.namespace === namespace) ?? {};
  if (!first) return skip ? "autonomous, last cycle skipped" : "autonomous";
  const isEndless = (first.reason === "blackout" || first.reason === "outside-window") && !first.until;
  return isEndless ? "blocked: never open" : MODES[first.reason];
}

/** That cycles run in one arena does not hide that they cannot in another. */
function modeOfAll(clusters: ClusterRow[]): Mode {
  const modes = clusters.flatMap((cluster) =>
    cluster.autonomous.namespaces.map((each) => modeOfArena(cluster, each)),
  );
  const like = (start: string): Mode[] => modes.filter((mode) => mode.startsWith(start));
  const blocked = like("blocked").length;
  if (blocked > 0 && like("autonomous").length > 0) return `autonomous, ${blocked} blocked`;
  return ["autonomous,", "autonomous", "blocked", "waiting", "paused"].flatMap(like)[0] ?? "manual";
}

/** Undefined where a halt is all there is to say. */
export function modeOfFleet({ clusters, halted }: Fleet): Mode | undefined {
  const mode = modeOfAll(clusters.filter((cluster) => !(halted ?? cluster.halted)));
  return mode === "manual" && clusters.some(({ autonomous }) => autonomous.enabled) ? undefined : mode;
}

export function modeOf(fleet: Fleet, cluster: ClusterRow, namespace?: string): Mode {
  if (fleet.halted ?? cluster.halted) return "halted";
  return namespace === undefined ? modeOfAll([cluster]) : modeOfArena(cluster, namespace);
}

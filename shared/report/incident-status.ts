// An incident's status, as badges.
import type { IncidentRow } from "../views/incident-row.ts";
import { type Markup, h, slot } from "./markup.ts";
import { badge, type Tone } from "./parts.ts";

const STATUSES = new Map<string, [string, Tone]>([
  ["investigating", ["investigating", "info"]],
  ["waiting", ["waits for a person", "info"]],
  ["approved", ["starting", "warn"]],
  ["awaiting-merge", ["waits for a merge", "warn"]],
  ["watching", ["applied, watching", "warn"]],
  ["rendered", ["dry run", "plain"]],
  ["success", ["success", "good"]],
  ["unverified", ["unverified", "warn"]],
  ["partial_non_converging", ["did not work", "bad"]],
  ["failure", ["failure", "bad"]],
  ["unknown", ["result unknown", "bad"]],
  ["blocked", ["blocked", "bad"]],
]);

const UNDOS = new Map<string, [string, Tone]>([
  ["applied", ["undone", "plain"]],
  ["pending", ["to be undone", "warn"]],
  ["proposed", ["undo waits for a merge", "warn"]],
  ["failure", ["undo failed", "bad"]],
]);

const GRADES: Record<string, Tone> = { passed: "good", failed: "bad", void: "plain" };

function statusOf({ status, drill_id: drill, drill_run: run }: IncidentRow): [string, Tone] {
  // In a drill only the grade says whether the action was the right one.
  if (status === "success" && drill && run?.outcome !== "passed") return ["target met", "plain"];
  return STATUSES.get(status) ?? [status, "plain"];
}

export const incidentTone = (row: IncidentRow): Tone => statusOf(row)[1];

export function incidentBadges(row: IncidentRow): Markup {
  const { forced, undo, undone_by: by, drill_id: drill, drill_run: run, faults } = row;
  const [status, tone] = statusOf(row);
  const [undone, undoTone]: [string, Tone] = UNDOS.get(undo ?? "") ?? ["undo unconfirmed", "bad"];
  return h(
    "span",
    { class: "row" },
    drill &&
      slot(
        "drill",
        drill,
        badge(GRADES[run?.outcome ?? ""] ?? "info", run ? `drill ${run.outcome}` : "drill"),
      ),
    badge(tone, status),
    faults && badge("info", "Simian's own fault"),
    forced === true && badge("bad", "forced"),
    undo && badge(undoTone, by && undo === "applied" ? `undone by ${by}` : undone),
  );
}

// The page that `simian report` writes.
import { plural } from "../core/text.ts";
import { calibrationPlots } from "./calibration.ts";
import { documentOf, panel } from "./document.ts";
import { drillTable, runTable } from "./drills.ts";
import { gateList } from "./gates.ts";
import { heatMap } from "./heat-map.ts";
import { incidentList } from "./incidents.ts";
import { h, type Markup } from "./markup.ts";
import { definitions, empty, muted, note, time } from "./parts.ts";
import { dayOf } from "./prose.ts";
import type { ClusterDrills, Report, Unread } from "./report.ts";
import { arenaName, arenaTable, headline, scoreChart, worstFirst } from "./score.ts";
import { sentence } from "./sentence.ts";
import { summaryOf } from "./summary.ts";
import { trustTable } from "./trust.ts";
import { weaknessList } from "./weaknesses.ts";

/** A file that starts so is a report, and may be replaced by a newer one. */
export const OPENING = "<!doctype html>\n<!-- Written by simian report -->\n";

const unreadBanner = (unread: Unread[]): Markup =>
  unread.length > 0 &&
  h(
    "div",
    { class: "banner bad" },
    h(
      "div",
      {},
      unread.map(({ what, why }) =>
        h("p", {}, h("strong", {}, `${what} could not be read: `), sentence(why)),
      ),
      unread.some(({ isPlace }) => isPlace) &&
        h("p", {}, "What was stored earlier is shown, so a rollout or a new arena there may be missing."),
    ),
  );

const hasAny = ({ trust, calibration, drills, runs }: ClusterDrills): boolean =>
  trust.length + calibration.all.cases + drills.length + runs.length > 0;

function drillPanels({ clusters, namespace }: Report): Markup {
  const drilled = clusters?.filter(hasAny) ?? [];
  if (drilled.length === 0)
    return panel(
      "Drills",
      empty(
        clusters
          ? "Here the healer has no action to try, and no drill has run."
          : "The drills could not be read.",
      ),
      note("A drill injects a known fault without telling the healer, and grades its response."),
    );
  const whole = namespace !== undefined && ", in every namespace";
  return drilled.map(({ cluster, trust, calibration, drills, runs }) => [
    panel(`Latest drills in ${cluster}${whole || ""}`, runTable(runs)),
    drills.length > 0 && panel(`Open drills in ${cluster}${whole || ""}`, drillTable(drills)),
    panel(`Trust in ${cluster}`, trustTable(trust)),
    panel(`Calibration in ${cluster}${whole || ""}`, calibrationPlots(calibration)),
  ]);
}

const SCORE_NOTE =
  "A cell is one failure scenario: one workload under one kind of failure. Coverage is the share of cells with a current result, which lasts 30 days or until the workload changes. The score is the share with no known weakness, so it means little while coverage is low.";

function resiliencePanels({ overall, unread, ...report }: Report): Markup {
  const arenas = worstFirst(report.arenas);
  if (unread.some(({ isPlace }) => isPlace) && arenas.every(({ surveyed_at: at }) => at === undefined))
    return panel(
      "Resilience",
      empty("The score and the weaknesses are unknown, because no app could be read."),
    );
  return [
    h(
      "div",
      { class: "score-summary" },
      panel("Now", headline(overall)),
      panel("Score over time", scoreChart(overall.series), note(SCORE_NOTE)),
    ),
    arenas.length !== 1 &&
      panel(
        "Arenas",
        arenaTable(arenas),
        note("An arena is an app's namespace, in which Simian may inject faults."),
      ),
    panel("Weaknesses", weaknessList(arenas, { named: arenas.length > 1 })),
    arenas.map((arena) =>
      panel(
        `Coverage of ${arenaName(arena)}`,
        heatMap(arena),
        arena.workloads.length > 0 &&
          note(
            "Each cell is one workload under one kind of failure. Only those that passed or are weak count as covered.",
          ),
      ),
    ),
  ];
}

function body(report: Report): Markup {
  const { subject, namespace, deployment, version, at, since, days, incidents, gates, unread } = report;
  const period = `${dayOf(since)} to ${dayOf(at)}`;
  return h(
    "main",
    {},
    h(
      "header",
      {},
      h("h1", {}, `Resilience of ${subject}`),
      muted(time(at), ` · deployment ${deployment} · Simian ${version}`),
    ),
    panel(
      "Summary",
      definitions(
        "summary",
        summaryOf(report).map(([topic, text]) => [topic, sentence(text)]),
      ),
      note(
        `Changes, incidents and releases are those of the last ${plural(days, "day")}, ${period}, as far as Simian has kept its history.`,
      ),
    ),
    unreadBanner(unread),
    resiliencePanels(report),
    panel(`Incidents, ${period}`, incidentList(incidents, namespace !== undefined)),
    panel(`Release gates, ${period}`, gateList(gates)),
    drillPanels(report),
  );
}

/** `styles` is the project's own CSS. */
export const pageOf = (report: Report, styles: string): string =>
  documentOf({ opening: OPENING, title: `Resilience of ${report.subject}`, styles, body: body(report) });

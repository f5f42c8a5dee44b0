// A period's gate runs: in a sentence, and as a table.
import { gateStatusOf } from "../gate/result.ts";
import type { GateRun, GateStatus } from "../gate/schemas.ts";
import { h, type Markup } from "./markup.ts";
import { badge, type Column, empty, note, small, table, time, type Tone } from "./parts.ts";
import { type Count, describeCounts, describeTally, inWords } from "./prose.ts";
import type { InPeriod } from "./report.ts";
import { arenaName } from "./score.ts";
import { sentence } from "./sentence.ts";

const ROWS_SHOWN = 25;
const EXPERIMENTS_SHOWN = 3;

const STANDINGS: Record<GateStatus, [Tone, string]> = {
  passed: ["good", "passed"],
  failed: ["bad", "failed"],
  unjudged: ["plain", "not judged"],
};

function tallyOf(all: GateStatus[]): Count[] {
  const count = (wanted: GateStatus): number => all.filter((each) => each === wanted).length;
  return [
    [count("passed"), "passed", "passed"],
    [count("failed"), "failed", "failed"],
    [count("unjudged"), "could not be judged", "could not be judged"],
  ];
}

/** The gates whose latest verdict is a failure. A run that was not judged clears none. */
export const failingGates = (runs: GateRun[]): string[] =>
  [
    ...Map.groupBy(
      runs.filter(({ standing }) => standing !== "unjudged"),
      (run) => `${run.file} in ${arenaName(run)}`,
    ),
  ].flatMap(([name, [latest]]) => (latest?.standing === "failed" ? name : []));

export function describeGates(gates: InPeriod<GateRun> | undefined): string {
  if (!gates) return "The runs of release gates could not be read.";
  const { rows, isCut } = gates;
  if (rows.length === 0) return "No release gate ran through this deployment of Simian.";
  const failing = failingGates(rows);
  const counts = tallyOf(rows.map(({ standing }) => standing));
  const now =
    failing.length > 0
      ? ` Still failing: ${inWords(failing)}.`
      : rows.some(({ standing }) => standing === "failed") && " Each that failed has passed since.";
  return `Release gates had ${describeTally("run", counts, isCut)}.${now || ""}`;
}

function experimentsOf({ results }: GateRun): Markup {
  const missed = (["failed", "unjudged"] as const).flatMap((status) =>
    results.filter((each) => gateStatusOf(each) === status),
  );
  return [
    describeCounts(tallyOf(results.map(gateStatusOf))),
    missed.slice(0, EXPERIMENTS_SHOWN).map(({ name, detail }) => small(`${name}: `, sentence(detail))),
  ];
}

const COLUMNS: Column<GateRun>[] = [
  ["Gate", (run) => [h("strong", {}, run.file), " ", small(arenaName(run))]],
  ["Ended", ({ ended_at: at }) => time(at)],
  ["Run by", ({ requested_by: by }) => by],
  ["Outcome", ({ standing }) => badge(...STANDINGS[standing])],
  ["Experiments", experimentsOf, "prose"],
];

export function gateList(gates: InPeriod<GateRun> | undefined): Markup {
  const rows = gates?.rows ?? [];
  return [
    rows.length > 0
      ? [h("p", { class: "lead" }, describeGates(gates)), table(COLUMNS, rows.slice(0, ROWS_SHOWN))]
      : empty(describeGates(gates)),
    note(
      "A release gate injects a set of faults before a release, and fails it if the app does not withstand them. A run that could not be judged is not a pass.",
      rows.length > ROWS_SHOWN && ` The newest ${ROWS_SHOWN} are listed.`,
    ),
  ];
}

// Drills, their scorecard and what they have earned, as text.
import { listed, plural } from "../../shared/core/text.ts";
import type { DrillRun, DrillStatus } from "../../shared/drill/schemas.ts";
import type { Scorecard } from "../../shared/drill/scorecard.ts";
import type { Trust } from "../../shared/heal/schemas.ts";
import { against } from "../../shared/heal/words.ts";
import { answered, describeProgress, seconds } from "../../shared/report/drills.ts";
import { table, tableOf } from "../output.ts";

export function runLine(run: DrillRun): string {
  const { outcome, scenarioName, err, detectedAfterMs, recoveredAfterMs, alsoBurned } = run;
  const facts = [
    `expected ${answered(run.expectedVerdict, run.expectedContract)}`,
    `got ${answered(run.actualVerdict, run.actualContract) ?? "no verdict"}`,
    detectedAfterMs !== undefined && `detected in ${seconds(detectedAfterMs)}`,
    recoveredAfterMs !== undefined && `recovered in ${seconds(recoveredAfterMs)}`,
    alsoBurned.length > 0 && `${listed(alsoBurned)} also burned`,
  ];
  return `${outcome.toUpperCase().padEnd("PASSED".length)}  ${scenarioName}: ${facts.filter(Boolean).join(", ")}${err ? `. Why: ${err}` : ""}`;
}

export const runTable = (runs: DrillRun[]): string[] =>
  tableOf(runs, {
    ENDED: (run) => run.endedAt.replace(/\.\d+/, ""),
    SCENARIO: (run) => run.scenarioName,
    OUTCOME: (run) => run.outcome,
    EXPECTED: (run) => answered(run.expectedVerdict, run.expectedContract),
    ACTUAL: (run) => answered(run.actualVerdict, run.actualContract),
    DETECTED: (run) => seconds(run.detectedAfterMs),
    RECOVERED: (run) => seconds(run.recoveredAfterMs),
    INCIDENT: (run) => run.incident_uid,
    WHY: (run) => run.err,
  });

export const drillTable = (drills: DrillStatus[]): string[] =>
  tableOf(drills, {
    DRILL: ({ drill_id }) => drill_id,
    SCENARIOS: ({ scenarios }) => listed(scenarios, 3),
    REPEAT: ({ repeat }) => repeat,
    SCHEDULE: ({ schedule }) => schedule && `${schedule.cron} (${schedule.time_zone})`,
    PHASE: ({ phase }) => phase,
    AT: ({ scenario, next_at }) => scenario ?? next_at,
    GRADED: ({ graded }) => graded,
    DETAIL: describeProgress,
  });

export function scorecardLines({ runs, hits, excluded, providers, grades, scenarios }: Scorecard): string[] {
  const by = providers.length > 0 ? `, by ${listed(providers)}` : "";
  const graded = Object.entries(grades).map(([name, { passed, of }]) => `${name} ${passed}/${of}`);
  const isTimed = graded.length > 0;
  const headline = `${plural(runs, "run")}, ${plural(hits, "hit")}, ${excluded} excluded${by}`;
  if (runs === 0) return [headline];
  return [
    headline,
    ...(isTimed ? [`Passed: ${graded.join(", ")}`] : []),
    ...table(
      ["SCENARIO", "RUNS", "HITS", ...(isTimed ? ["DETECTED", "RECOVERED"] : []), "MISSES"],
      scenarios.map((each) => [
        each.name,
        each.runs,
        each.hits,
        ...(isTimed ? [seconds(each.detectedAfterMs), seconds(each.recoveredAfterMs)] : []),
        [...new Set(each.misses)].join("; "),
      ]),
    ),
  ];
}

export const trustTable = (all: Trust[]): string[] =>
  tableOf(all, {
    CLUSTER: ({ cluster }) => cluster,
    ACTION: ({ action }) => action,
    CLASS: ({ failure_class }) => failure_class,
    TRUST: ({ state }) => state,
    PASSED: ({ passes, drills }) => `${passes}/${drills}`,
    "LOWER-BOUND": ({ lower_bound: bound, required }) =>
      bound === undefined ? undefined : against(bound, required?.minSuccessLowerBound),
    DETAIL: ({ missing, expires_at }) =>
      missing ?? (expires_at && `until ${expires_at}, unless it is drilled again`),
  });

// The resilience report of an arena, and of several.
import { timestamp } from "../../core/duration.ts";
import type { Arena } from "../../core/names.ts";
import { mapPaced, type Pace } from "../../runtime/pace.ts";
import type { StandingFinding } from "../findings/standing.ts";
import type { Coverage, Point } from "./coverage.ts";
import { cellsOf, type SourcedCell, scoreOf, sumOf, totalsOf } from "./score.ts";
import { mergedSeries, seriesOf } from "./series.ts";
import type { ArenaResilience, ArenaSummary, FleetResilience, ScorePoint } from "./schemas.ts";
import { weaknessesOf } from "./weakness.ts";

export type Covered = Arena & { coverage: Coverage; findings: StandingFinding[]; surveyError?: string };
type Scored = Covered & { placed: SourcedCell[]; series: Point[] };

const scored = (arena: Covered, now: number): Scored => ({
  ...arena,
  placed: cellsOf(arena.coverage, now),
  series: seriesOf(arena.coverage, now),
});

function shown(point: Point): ScorePoint {
  const { score, coverage, weak } = scoreOf(point);
  return { at: timestamp(point.at), score, coverage, weak };
}

const summaryOf = ({
  cluster,
  namespace,
  coverage,
  findings,
  placed,
  series,
  surveyError,
}: Scored): ArenaSummary => ({
  cluster,
  namespace,
  ...scoreOf(totalsOf(placed)),
  surveyed_at: coverage.surveyedAt === undefined ? undefined : timestamp(coverage.surveyedAt),
  survey_error: surveyError,
  weaknesses: weaknessesOf({ cluster, namespace }, findings, placed, coverage),
  series: series.map(shown),
});

export function arenaReport(covered: Covered, now: number): ArenaResilience {
  const arena = scored(covered, now);
  const rows = [...Map.groupBy(arena.placed, ({ member }) => member)];
  return {
    ...summaryOf(arena),
    workloads: rows.map(([{ kind, name }, placed]) => ({
      kind,
      name,
      ...scoreOf(totalsOf(placed)),
      failures: placed.map(({ cell }) => cell),
    })),
  };
}

export async function fleetReport(covered: Covered[], now: number, pace: Pace): Promise<FleetResilience> {
  const arenas = await mapPaced(pace, covered, (each) => scored(each, now));
  const totals = await mapPaced(pace, arenas, ({ placed }) => totalsOf(placed));
  const past = mergedSeries(arenas.map(({ series }) => series)).slice(0, -1);
  const present = sumOf(totals);
  // An arena with no fault yet has no series, and still has cells.
  const series = arenas.some((each) => each.series.length > 0) ? [...past, { at: now, ...present }] : [];
  return {
    ...scoreOf(present),
    series: series.map(shown),
    arenas: await mapPaced(pace, arenas, summaryOf),
  };
}

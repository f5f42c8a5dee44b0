// Faults, cycles and plans as text.
import type { Received } from "../shared/api/routes.ts";
import { formatDuration, SECOND_MS, timestamp } from "../shared/core/duration.ts";
import { Blackouts, spanText, Windows } from "../shared/config/windows.ts";
import { oneLine, plural } from "../shared/core/text.ts";
import { resumeCommand } from "../shared/fleet/halt.ts";
import type { CycleOutlook } from "../shared/chaos/schemas.ts";
import { whyClosed } from "../shared/fleet/windows.ts";
import { type CycleRow, describeOutcome } from "../shared/views/cycle-row.ts";
import { type FaultRow, targetsOf } from "../shared/views/fault-row.ts";
import { type Columns, plainLine, tableOf } from "./output.ts";

const SPEC_MAX_LENGTH = 120;

export const toSecond = (time: string | undefined): string | undefined =>
  time && new Date(time).toISOString().replace(/\.\d+Z$/, "Z");

/** Rows from several clusters get a column that tells them apart. It comes last, so no other column moves. */
export function fleetTable<Row extends { cluster?: string }>(rows: Row[], columns: Columns<Row>): string[] {
  const isFleet = new Set(rows.map(({ cluster }) => cluster)).size > 1;
  return tableOf(rows, isFleet ? { ...columns, CLUSTER: (row) => row.cluster } : columns);
}

export const faultTable = (rows: FaultRow[]): string[] =>
  fleetTable(rows, {
    FAULT: (row) => row.fault_uid,
    STARTED: (row) => toSecond(row.received_at),
    SOURCE: (row) => row.source,
    KIND: (row) => row.kind,
    TARGETS: (row) => targetsOf(row.targets),
    OUTCOME: (row) => row.outcome,
    REASON: (row) => row.reason,
    ENDED: (row) => toSecond(row.ended_at),
    INJECTED: (row) => row.injected,
    EFFICACY: (row) => row.efficacy,
    RECOVERED: (row) => row.recovered,
    SPEC: (row) => row.spec && oneLine(JSON.stringify(row.spec), SPEC_MAX_LENGTH),
    VERDICT: (row) => row.verdict,
    IMPACT: (row) => row.impact?.summary,
  });

export const cycleTable = (rows: CycleRow[]): string[] =>
  fleetTable(rows, {
    STARTED: (row) => toSecond(row.started_at),
    NAMESPACE: (row) => row.namespace,
    OUTCOME: (row) => (row.outcome === "skipped" ? describeOutcome(row) : row.outcome),
    REASON: (row) => row.reason,
    PLAN: (row) => row.plan_id,
    APPLIED: (row) => row.applied.length,
    REFUSED: (row) => row.refused.length,
    "HYPOTHESIS / DETAIL": (row) => row.detail ?? row.hypothesis,
  });

export const activeTable = (faults: Received<"active">, now: number): string[] =>
  faults.length === 0
    ? ["No fault is active."]
    : tableOf(faults, {
        FAULT: ({ fault_uid }) => fault_uid,
        KIND: ({ manifest }) => manifest.resource_kind,
        TARGETS: ({ manifest }) => targetsOf(manifest.targets),
        SOURCE: ({ manifest }) => manifest.source ?? "directed",
        STATE: ({ state, undo_error }) => (undo_error === undefined ? state : `${state} (${undo_error})`),
        LEFT: ({ deadline }) =>
          formatDuration(Math.max(0, Math.ceil((Date.parse(deadline) - now) / SECOND_MS)) * SECOND_MS),
        CLUSTER: ({ cluster }) => cluster,
      });

export const planLines = ({ hypothesis, steps }: Pick<CycleRow, "hypothesis" | "steps">): string[] =>
  [
    `Hypothesis: ${hypothesis}`,
    ...steps.flatMap(({ order, kind, target, duration, rationale, duration_rationale }) => [
      `  ${order}. ${kind} on ${target} for ${duration}`,
      ...(rationale ? [`     Why: ${rationale}`] : []),
      ...(duration_rationale ? [`     Why that long: ${duration_rationale}`] : []),
    ]),
  ].map(plainLine);

function windowLines({ windows = [], blackouts = [] }: Received<"autonomy">["settings"]): string[] {
  const closed = whyClosed(
    { windows: Windows.parse(windows), blackouts: Blackouts.parse(blackouts) },
    Date.now(),
  );
  const opening =
    closed?.opensAt === undefined
      ? "No opening is in sight; change --window or --blackout"
      : `It opens at ${toSecond(timestamp(closed.opensAt))}`;
  return [
    ...windows.map((span) => `  Window: ${oneLine(spanText(span))}`),
    ...blackouts.map((span) => `  Blackout: ${oneLine(spanText(span))}`),
    ...(closed ? [`  No cycle starts now: ${closed.why}. ${opening}`] : []),
  ];
}

/** Halts, pauses and windows have lines of their own. */
const obstacleLines = ({ namespace, obstacles, last_skip: skip }: CycleOutlook): string[] =>
  [
    ...obstacles
      .filter(({ reason, id }) => reason === "no-baseline" || id !== undefined)
      .map(({ detail }) => `No cycle runs in ${namespace}: ${detail}`),
    ...(skip ? [`The last cycle in ${namespace} was skipped: ${skip.detail}`] : []),
  ].map((line) => `  ${oneLine(line)}`);

export function autonomyLines({ settings, source, halted, cycles = [] }: Received<"autonomy">): string[] {
  const { enabled, namespaces, interval, max_faults_per_cycle, max_severity_per_cycle, hypothesis, paused } =
    settings;
  return [
    ...(halted
      ? [`HALTED by ${halted.by} at ${halted.at}. Lift it with: ${resumeCommand(halted.scope)}`]
      : []),
    `Autonomous mode is ${enabled ? "on" : "off"}${source ? ` (set by ${source.by} at ${source.at})` : ""}`,
    `  Arenas: ${namespaces.join(", ") || "none"}${paused.length > 0 ? `; paused: ${paused.includes("*") ? "all" : paused.join(", ")}` : ""}`,
    `  Every ${interval}, at most ${plural(max_faults_per_cycle, "fault")}, up to tier ${max_severity_per_cycle}`,
    ...(hypothesis ? [`  Hint: ${oneLine(hypothesis)}`] : []),
    ...windowLines(settings),
    ...cycles.flatMap(obstacleLines),
  ];
}

export const clearedLines = ({ cleared, cancelled, failed }: Received<"clearAll">): string[] => [
  `Cleared ${plural(cleared.length, "fault")}${cleared.length > 0 ? `: ${cleared.join(", ")}` : ""}`,
  ...(cancelled ? [`Cancelled ${plural(cancelled.length, "waiting fault")}: ${cancelled.join(", ")}`] : []),
  ...Object.entries(failed).map(([uid, error]) => `NOT cleared yet: ${uid}: ${error}`),
];

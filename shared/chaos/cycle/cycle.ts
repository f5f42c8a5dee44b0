// An arena has one cycle record, so it has one cycle at a time.
import { z } from "zod";
import type { Subject } from "../../runtime/audit.ts";
import type { Reader } from "../../runtime/collection.ts";
import type { ClusterConfig, Settings } from "../../config/config.ts";
import { timestamp } from "../../core/duration.ts";
import { Arena } from "../../core/names.ts";
import { oneLine } from "../../core/text.ts";
import { type Next, recordKind } from "../../runtime/record.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { haltOn } from "../../fleet/halt.ts";
import type { Baseline } from "../../fleet/schemas.ts";
import { isAutonomous, isPaused, readSettings } from "../../fleet/settings.ts";
import type { CycleSkip } from "../../views/cycle-row.ts";
import { CycleCaps, Plan, SkippedCycle } from "../schemas.ts";
import { leaveQueue } from "./queue.ts";

const Idle = Arena.extend({
  phase: z.literal("idle"),
  /** Absent when the mode has just been turned on. */
  last: z.object({ startedAt: z.number(), endedAt: z.number(), skipped: SkippedCycle.optional() }).optional(),
});
export type Idle = z.infer<typeof Idle>;

const CycleRun = Arena.extend({
  id: z.string(),
  startedAt: z.number(),
  /** Settings apply from the next cycle. */
  caps: CycleCaps,
});
export type CycleRun = z.infer<typeof CycleRun>;

const Planning = CycleRun.extend({ phase: z.literal("planning"), attempts: z.int() });
export type Planning = z.infer<typeof Planning>;

/** A planned fault has none until it is reached. `sound` means that those which depend on it may run. */
export const PlannedFaultProgress = z.object({
  order: z.int(),
  uid: z.string().optional(),
  over: z.object({ applied: z.boolean(), sound: z.boolean() }).optional(),
  /** Why it was skipped. */
  error: z.string().optional(),
});
export type PlannedFaultProgress = z.infer<typeof PlannedFaultProgress>;

const Applying = CycleRun.extend({
  phase: z.literal("applying"),
  plan: Plan,
  /** How many of its faults may run at once. */
  slots: z.int(),
  progress: z.array(PlannedFaultProgress),
  /** One for each time that a planned fault found the arena unwell. No fault starts before the last `until`. */
  postponed: z.array(z.object({ order: z.int(), until: z.number() })).optional(),
  /** Why no more of its faults will start. */
  interrupted: z.string().optional(),
  unsafe: z.string().optional(),
});
export type Applying = z.infer<typeof Applying>;

export const Cycle = z.discriminatedUnion("phase", [Idle, Planning, Applying]);
export type Cycle = z.infer<typeof Cycle>;

export const CYCLE = recordKind("cycle", Cycle);

export const subjectOf = (run: CycleRun | Applying): Subject => ({
  cluster: run.cluster,
  arena: run.namespace,
  cycle_id: run.id,
  plan_id: "plan" in run ? run.plan.plan_id : undefined,
  mode: "autonomous",
});

/** The last cycle found the arena unfit, and a baseline has been established since it began. */
export const isMendedBy = (baseline: Baseline | undefined, { last }: Idle): boolean =>
  last?.skipped?.reason === "health-gate" && Date.parse(baseline?.established_at ?? "") > last.startedAt;

/** A cycle that overran its interval is followed by a full interval's pause. */
export function nextCycleAt(idle: Idle, { interval }: Settings, baseline?: Baseline): number {
  const { last } = idle;
  if (!last || isMendedBy(baseline, idle)) return 0;
  return last.endedAt > last.startedAt + interval ? last.endedAt + interval : last.startedAt + interval;
}

/** Why the arena must start nothing now, if it must not. `since` lets a halt that was lifted count. */
export async function whyStopped(
  from: Reader,
  config: ClusterConfig,
  namespace: string,
  since?: number,
): Promise<string | undefined> {
  const halt = await haltOn(from, config.name, since);
  if (halt) return `Simian was halted by ${halt.by} at ${timestamp(halt.at)}`;
  const settings = await readSettings(from, config);
  if (!isAutonomous(settings, namespace)) return "autonomous mode was turned off";
  return isPaused(settings, namespace) ? `${namespace} is paused` : undefined;
}

export async function endCycle(
  tx: Transaction,
  { cluster, namespace, startedAt }: CycleRun,
  config: ClusterConfig,
  skipped?: SkippedCycle,
): Promise<Next<Cycle>> {
  await leaveQueue(tx, { cluster, namespace });
  const state: Idle = { phase: "idle", cluster, namespace, last: { startedAt, endedAt: tx.now, skipped } };
  const settings = await readSettings(tx, config);
  return isAutonomous(settings, namespace)
    ? { state, dueAt: nextCycleAt(state, settings) }
    : { state: { ...state, last: undefined }, dueAt: null };
}

export function skipCycle(
  tx: Transaction,
  run: CycleRun,
  config: ClusterConfig,
  { reason, ...payload }: { reason: CycleSkip; error: string; applied_uids?: string[] },
): Promise<Next<Cycle>> {
  tx.emit("cycle.skipped", subjectOf(run), { reason, payload: { namespace: run.namespace, ...payload } });
  return endCycle(tx, run, config, { reason, detail: oneLine(payload.error), at: timestamp(tx.now) });
}

// The first stages of a cycle: its time, window, pause, incidents and slot.
import type { ClusterConfig } from "../../config/config.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/duration.ts";
import { arenaId } from "../../core/names.ts";
import { newId } from "../../runtime/ids.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import type { Next } from "../../runtime/record.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { BASELINES } from "../../fleet/baseline.ts";
import { isAutonomous, readSettings } from "../../fleet/settings.ts";
import { whyClosed } from "../../fleet/windows.ts";
import { describeEngagement, engagementsIn } from "../../lease/engagements.ts";
import { cooldownEnd, readLedger } from "../../lease/ledger.ts";
import { planningClaimMs } from "../planner/consult.ts";
import {
  type Cycle,
  type Idle,
  nextCycleAt,
  type CycleRun,
  skipCycle,
  subjectOf,
  whyStopped,
} from "./cycle.ts";
import { leaveQueue, joinQueue } from "./queue.ts";

/** A cycle that ends nudges the next in line. A directed fault that ends does not. */
const TURN_RECHECK_MS = MINUTE_MS;
/** The search for the next window looks only so far ahead, so one that found none is repeated. */
const WINDOW_RECHECK_MS = HOUR_MS;

/** A cycle that goes on to planning is claimed for the caller, whose attempt is the first. */
export async function startCycle(
  tx: Transaction,
  idle: Idle,
  config: ClusterConfig,
  ports: StepPorts,
): Promise<Next<Cycle>> {
  const { cluster, namespace } = idle;
  const settings = await readSettings(tx, config);
  const idleUntil = async (state: Idle, dueAt: number | null): Promise<Next<Cycle>> => {
    await leaveQueue(tx, idle);
    return { state, dueAt };
  };
  if (!isAutonomous(settings, namespace)) return idleUntil({ ...idle, last: undefined }, null);

  const ledger = await readLedger(tx, cluster);
  const cooledAt = cooldownEnd(ledger, namespace, config.limits.min_cooldown);
  const baseline = idle.last?.skipped && (await tx.get(BASELINES, arenaId(idle)));
  const dueAt = Math.max(nextCycleAt(idle, settings, baseline), cooledAt);
  if (tx.now < dueAt) return idleUntil(idle, dueAt);
  // A change of settings nudges the cycle, so it need not poll before the window opens.
  const closed = whyClosed(settings, tx.now);
  if (closed) return idleUntil(idle, closed.opensAt ?? tx.now + WINDOW_RECHECK_MS);

  const stopped = await whyStopped(tx, config, namespace);
  const [engagement] = engagementsIn(ledger, [namespace]);
  const turn = stopped || engagement ? undefined : await joinQueue(tx, config, namespace);
  if (turn === "waiting") return { state: idle, dueAt: tx.now + TURN_RECHECK_MS };

  const { max_faults_per_cycle, max_severity_per_cycle, hypothesis } = settings;
  const id = newId("c", ports);
  const run: CycleRun = {
    cluster,
    namespace,
    id,
    startedAt: tx.now,
    caps: { max_faults_per_cycle, max_severity_per_cycle, hypothesis },
  };
  tx.emit("cycle.started", subjectOf(run), { payload: { namespace } });
  if (stopped) return skipCycle(tx, run, config, { reason: "paused", error: stopped });
  if (engagement) {
    const reason = engagement.kind === "incident" ? "open-incident" : engagement.kind;
    return skipCycle(tx, run, config, { reason, error: describeEngagement(engagement) });
  }
  if (turn === "full") {
    return skipCycle(tx, run, config, {
      reason: "budget-full",
      error: `all ${config.limits.max_concurrent_faults} fault slots are taken`,
    });
  }
  const claimedUntil = tx.now + planningClaimMs(ports);
  return { state: { ...run, phase: "planning", attempts: 1 }, dueAt: claimedUntil, claimedUntil };
}

// When each arena's next cycle starts, and what keeps it from running. It reads what `start.ts` goes by.
import type { ClusterConfig, Settings } from "../../config/config.ts";
import { HOUR_MS, timestamp } from "../../core/duration.ts";
import { arenaId } from "../../core/names.ts";
import { BASELINES } from "../../fleet/baseline.ts";
import type { Baseline } from "../../fleet/schemas.ts";
import { isPaused } from "../../fleet/settings.ts";
import { type Closure, closesAt, whyClosed } from "../../fleet/windows.ts";
import { describeEngagement, engagementsIn } from "../../lease/engagements.ts";
import { cooldownEnd, type Ledger, readLedger } from "../../lease/ledger.ts";
import type { Reader } from "../../runtime/collection.ts";
import { readState } from "../../runtime/record.ts";
import type { CycleObstacle, CycleOutlook } from "../schemas.ts";
import { CYCLE, type Cycle, isMendedBy, nextCycleAt } from "./cycle.ts";
import { noBaseline } from "./plan.ts";

type Opening = { closed: Closure | undefined; changesAt: number };

const openings = new WeakMap<ClusterConfig, Map<string, Opening & { at: number }>>();
/** Those of the settings in force, and of the installation's. */
const OPENINGS_KEPT = 2;

/** A search can take half a second, and every console asks, so its answer is kept until it changes. */
function openingOf(config: ClusterConfig, { windows, blackouts }: Settings, now: number): Opening {
  const calendar = { windows, blackouts };
  const [key, known] = [JSON.stringify(calendar), openings.get(config)];
  const kept = known?.get(key);
  if (kept && kept.at <= now && now < kept.changesAt) return kept;
  const closed = whyClosed(calendar, now);
  const changesAt = Math.min(
    now + HOUR_MS,
    (closed ? closed.changesAt : closesAt(calendar, now, HOUR_MS)) ?? Infinity,
  );
  const others = [...(known ?? [])].filter(([other]) => other !== key).slice(1 - OPENINGS_KEPT);
  openings.set(config, new Map([...others, [key, { closed, changesAt, at: now }]]));
  return { closed, changesAt };
}

type Facts = {
  config: ClusterConfig;
  settings: Settings;
  isHalted: boolean;
  closed: Closure | undefined;
  ledger: Ledger;
  now: number;
};

function obstaclesIn(namespace: string, baseline: Baseline | undefined, facts: Facts): CycleObstacle[] {
  const { config, settings, isHalted, closed, ledger } = facts;
  const obstacles: CycleObstacle[] = [];
  if (isHalted) obstacles.push({ reason: "halted", detail: "Simian is halted" });
  if (isPaused(settings, namespace)) obstacles.push({ reason: "paused", detail: `${namespace} is paused` });
  if (!baseline) obstacles.push({ reason: "no-baseline", detail: noBaseline(config.name, namespace) });
  if (closed) {
    const { reason, why: detail, opensAt } = closed;
    obstacles.push({ reason, detail, until: opensAt === undefined ? undefined : timestamp(opensAt) });
  }
  for (const each of engagementsIn(ledger, [namespace]))
    obstacles.push({ reason: each.kind, detail: describeEngagement(each), id: each.id });
  return obstacles;
}

/** The other skips are told as obstacles for as long as they last. */
const LASTING_SKIPS = ["health-gate", "budget-full", "llm-unavailable", "no-valid-plan", "no-fault-applied"];

function outlookOf(
  namespace: string,
  cycle: Cycle | undefined,
  baseline: Baseline | undefined,
  facts: Facts,
): CycleOutlook {
  const { config, settings, ledger, now } = facts;
  const obstacles = obstaclesIn(namespace, baseline, facts);
  if (cycle?.phase !== "idle") return { namespace, obstacles, running: cycle !== undefined };
  const skipped = baseline && !isMendedBy(baseline, cycle) ? cycle.last?.skipped : undefined;
  const dueAt = Math.max(
    nextCycleAt(cycle, settings, baseline),
    cooldownEnd(ledger, namespace, config.limits.min_cooldown),
  );
  return {
    namespace,
    obstacles,
    running: false,
    due_at: dueAt > now ? timestamp(dueAt) : undefined,
    last_skip: skipped && LASTING_SKIPS.includes(skipped.reason) ? skipped : undefined,
  };
}

/** Of each arena in autonomous mode. `changes_at` is when the windows and blackouts next have to be looked at. */
export async function readOutlook(
  from: Reader,
  config: ClusterConfig,
  settings: Settings,
  { isHalted, now }: { isHalted: boolean; now: number },
): Promise<{ cycles: CycleOutlook[]; changes_at?: string }> {
  if (!settings.enabled) return { cycles: [] };
  const { closed, changesAt } = openingOf(config, settings, now);
  const facts = { config, settings, isHalted, closed, ledger: await readLedger(from, config.name), now };
  const cycles = await Promise.all(
    settings.namespaces.map(async (namespace) => {
      const id = arenaId({ cluster: config.name, namespace });
      const [cycle, baseline] = await Promise.all([readState(from, CYCLE, id), from.get(BASELINES, id)]);
      return outlookOf(namespace, cycle, baseline, facts);
    }),
  );
  return { cycles, changes_at: timestamp(changesAt) };
}

// Changing autonomous mode's settings, and keeping each arena's cycle record in line with them.
import { z } from "zod";
import { reader } from "../runtime/collection.ts";
import {
  type ClusterConfig,
  EVERY_ARENA,
  overlay,
  SettingFields,
  type Settings,
  VERSION,
} from "../config/config.ts";
import { timestamp } from "../core/duration.ts";
import { RequestError } from "../core/errors.ts";
import { arenaId } from "../core/names.ts";
import { markUnderWay } from "../runtime/due.ts";
import type { Ports } from "../runtime/ports.ts";
import { nudge, readState, writeRecord } from "../runtime/record.ts";
import { transact, type Transaction } from "../runtime/transaction.ts";
import { haltOn } from "../fleet/halt.ts";
import { readInstallation, updateInstallation } from "../fleet/installation.ts";
import {
  beyondLimits,
  effectiveSettings,
  isAutonomous,
  pausedAfter,
  readSettings,
  readStored,
  type SettingChanges,
  SETTINGS,
  type StoredSettings,
} from "../fleet/settings.ts";
import { calendarProblem, occurrenceOf } from "../fleet/windows.ts";
import { sweepNow } from "../lease/sweep.ts";
import { CYCLE } from "./cycle/cycle.ts";
import { readOutlook } from "./cycle/outlook.ts";
import type { Autonomy, CycleOutlook } from "./schemas.ts";

export async function readAutonomy({ store, clock }: Ports, config: ClusterConfig): Promise<Autonomy> {
  const [from, now] = [reader(store), clock.now()];
  const stored = await readStored(from, config);
  const halt = await haltOn(from, config.name);
  const beyond = beyondLimits(stored?.changes ?? {}, config);
  const settings = effectiveSettings(config, stored?.changes);
  const cyclesUnder = async (given: Settings): Promise<CycleOutlook[]> =>
    (await readOutlook(from, config, given, { isHalted: halt !== undefined, now })).cycles;
  const cycles = await cyclesUnder(settings);
  return {
    settings,
    source: stored && { by: stored.by, at: stored.at },
    sources: Object.fromEntries(Object.entries(stored?.sources ?? {}).filter(([key]) => !(key in beyond))),
    defaults: config.autonomous,
    halted: halt && { by: halt.by, at: timestamp(halt.at), scope: halt.scope },
    cycles,
    cycles_if_reset: stored ? await cyclesUnder(config.autonomous) : cycles,
    occurrences: {
      windows: settings.windows.map((span) => occurrenceOf(span, now)),
      blackouts: settings.blackouts.map((span) => occurrenceOf(span, now)),
    },
  };
}

/** An arena that has just been turned on starts at once. Every other one rereads its settings. */
async function alignCycles(
  tx: Transaction,
  cluster: string,
  before: Settings,
  after: Settings,
): Promise<void> {
  for (const namespace of new Set([...before.namespaces, ...after.namespaces])) {
    const id = arenaId({ cluster, namespace });
    const cycle = await readState(tx, CYCLE, id);
    const starts =
      isAutonomous(after, namespace) &&
      (!cycle || (cycle.phase === "idle" && !isAutonomous(before, namespace)));
    if (starts)
      await writeRecord(tx, CYCLE, id, { state: { phase: "idle", cluster, namespace }, dueAt: tx.now });
    else await nudge(tx, { kind: "cycle", id });
  }
}

type Edit = { actor: string; action: "configure" | "reset" | "pause" | "resume"; expected?: SettingChanges };

/** So that of two people who edit at once, the second does not undo the first unawares. */
function requireExpected(
  expected: SettingChanges,
  found: Settings,
  stored: StoredSettings | undefined,
): void {
  const key = SettingFields.keyof().options.find(
    (each) => expected[each] !== undefined && JSON.stringify(expected[each]) !== JSON.stringify(found[each]),
  );
  if (key === undefined) return;
  const source = stored?.sources[key];
  const change = source
    ? `${source.by} changed the settings at ${source.at}`
    : "the settings went back to the installation's";
  throw new RequestError(
    "conflict",
    `${change}, after you read them; nothing was saved, so look at them again`,
  );
}

async function edit(
  ports: Ports,
  config: ClusterConfig,
  { actor, action, expected = {} }: Edit,
  change: (stored: SettingChanges, before: Settings) => SettingChanges,
): Promise<Autonomy> {
  await transact(ports, async (tx) => {
    const before = await readSettings(tx, config);
    const stored = await readStored(tx, config);
    requireExpected(expected, before, stored);
    const changes = change(stored?.changes ?? {}, before);
    const source = { by: actor, at: timestamp(tx.now) };
    const sources = { ...stored?.sources };
    for (const key of SettingFields.keyof().options)
      if (JSON.stringify(changes[key]) !== JSON.stringify(stored?.changes[key])) sources[key] = source;
    if (Object.keys(changes).length === 0) tx.remove(SETTINGS, config.name);
    else tx.put(SETTINGS, config.name, { changes, sources, address: config.address, ...source });

    const after = effectiveSettings(config, changes);
    const payload = {
      actor,
      action,
      before: z.encode(SettingFields, before),
      after: z.encode(SettingFields, after),
    };
    tx.emit("autonomous.configured", { cluster: config.name }, { payload });
    await alignCycles(tx, config.name, before, after);
  });
  return readAutonomy(ports, config);
}

export async function configure(
  ports: Ports,
  config: ClusterConfig,
  actor: string,
  changes: SettingChanges,
  expected?: SettingChanges,
): Promise<Autonomy> {
  const [beyond] = Object.entries(beyondLimits(changes, config));
  if (beyond) throw new RequestError("input", beyond.join(": "), beyond.slice(0, 1));
  const invalid = calendarProblem(changes);
  if (invalid) throw new RequestError("input", invalid.problem, invalid.path);
  return edit(ports, config, { actor, action: "configure", expected }, (stored, before) => {
    const { enabled, namespaces } = overlay(before, changes);
    if (enabled && namespaces.length === 0)
      throw new RequestError("input", "autonomous mode needs an arena; give at least one namespace", [
        "namespaces",
      ]);
    return overlay(stored, changes);
  });
}

/** Back to the installation's settings. A halt stays. */
export const resetSettings = (
  ports: Ports,
  config: ClusterConfig,
  actor: string,
  expected?: SettingChanges,
): Promise<Autonomy> => edit(ports, config, { actor, action: "reset", expected }, () => ({}));

export const setPaused = (
  ports: Ports,
  config: ClusterConfig,
  actor: string,
  paused: boolean,
  namespace: string = EVERY_ARENA,
): Promise<Autonomy> =>
  edit(ports, config, { actor, action: paused ? "pause" : "resume" }, (stored, before) => ({
    ...stored,
    paused: pausedAfter(before, namespace, paused),
  }));

/** After an upgrade or a change of configuration, brings the cycles in line with it, and sweeps. Otherwise it costs one read. */
export async function followConfig(ports: Ports): Promise<void> {
  const { clusters } = ports.config;
  const configured = JSON.stringify([
    VERSION,
    clusters.map(({ name, address, autonomous, limits }) => [name, address, autonomous, limits.min_cooldown]),
  ]);
  if ((await readInstallation(reader(ports.store)))?.configured === configured) return;
  for (const config of clusters) {
    await transact(ports, async (tx) => {
      const settings = await readSettings(tx, config);
      await alignCycles(tx, config.name, settings, settings);
      await sweepNow(tx, config.name);
    });
  }
  await markUnderWay(ports);
  await transact(ports, (tx) => updateInstallation(tx, ports, { configured }));
}

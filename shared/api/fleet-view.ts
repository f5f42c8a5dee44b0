// Every cluster at a glance, from the store alone.
import { readOutlook } from "../chaos/cycle/outlook.ts";
import { type Reader, reader } from "../runtime/collection.ts";
import { type ClusterConfig, VERSION } from "../config/config.ts";
import { timestamp } from "../core/duration.ts";
import type { Ports } from "../runtime/ports.ts";
import { readState } from "../runtime/record.ts";
import { FLEET, HALT } from "../fleet/halt.ts";
import { readReachability } from "../fleet/reachability.ts";
import { readSettings } from "../fleet/settings.ts";
import { latestTrouble } from "../views/stored-rows.ts";
import type { ClusterStatus, FleetStatus } from "./schemas.ts";

async function haltOf(from: Reader, scope: string): Promise<FleetStatus["halted"]> {
  const halt = await readState(from, HALT, scope);
  return halt && halt.resumedAt === undefined ? { by: halt.by, at: timestamp(halt.at) } : undefined;
}

async function clusterStatus(
  ports: Ports,
  config: ClusterConfig,
  check: boolean,
  isFleetHalted: boolean,
): Promise<ClusterStatus> {
  const { name, labels, limits, eligible_namespaces: fixed } = config;
  const from = reader(ports.store);
  const [reach, settings, halted, trouble] = await Promise.all([
    readReachability(ports, name, check),
    readSettings(from, config),
    haltOf(from, name),
    latestTrouble(from, name),
  ]);
  const { enabled, namespaces, paused } = settings;
  const isHalted = isFleetHalted || halted !== undefined;
  const arenas = [...new Set([...reach.arenas.map((arena) => arena.name), ...fixed, ...namespaces])].sort();
  return {
    name,
    labels,
    limits,
    arenas,
    reach,
    autonomous: { enabled, namespaces, paused },
    ...(await readOutlook(from, config, settings, { isHalted, now: ports.clock.now() })),
    halted,
    trouble,
  };
}

/** A name in `only` that is no cluster's is passed over, since events outlive their cluster. */
export async function fleetStatus(ports: Ports, only?: string[], check?: string): Promise<FleetStatus> {
  const { config, store, clock } = ports;
  const wanted = config.clusters.filter(({ name }) => only?.includes(name) ?? true);
  const halted = await haltOf(reader(store), FLEET);
  const clusters = await Promise.all(
    wanted.map((each) =>
      clusterStatus(ports, each, check === FLEET || check === each.name, halted !== undefined),
    ),
  );
  return { name: config.name, version: VERSION, now: timestamp(clock.now()), halted, clusters };
}

// Reading all that a report shows. A cluster that does not answer is a fact to report, and not a failure.
import pLimit from "p-limit";
import type { Client } from "../api/client.ts";
import type { ArenaResilience } from "../chaos/resilience/schemas.ts";
import { HOUR_MS, timestamp } from "../core/duration.ts";
import { formatError } from "../core/errors.ts";
import { CLUSTER_CALL_MAX_MS } from "../ports/cluster.ts";
import type { Arena } from "../core/names.ts";
import { poll } from "../runtime/poll.ts";
import type { Clock } from "../runtime/ports.ts";
import { mayBeIn, mergeGateRuns, readGateRuns, readIncidents } from "./gather-period.ts";
import type { ClusterDrills, Report, Unread } from "./report.ts";
import { arenaName } from "./score.ts";

/** How far back incidents and gate runs go, unless the reader says. */
export const REPORT_DAYS = 30;
const CALLS_AT_ONCE = 8;
const RUNS_SHOWN = 20;
/** As long as a cluster's reachability check may take. */
const REACH_WAIT_MS = 2 * CLUSTER_CALL_MAX_MS;

/** An arena that no domain watches has none. */
async function readDrills(client: Client, cluster: string, namespace?: string): Promise<ClusterDrills | []> {
  let trust = await client.call("trust", { cluster });
  if (namespace !== undefined) {
    const domains = (await client.call("domains", { cluster })).filter(mayBeIn(namespace));
    if (domains.length === 0) return [];
    trust = trust.filter(({ domain }) => domains.some(({ name }) => name === domain));
  }
  const calibration = await client.call("calibration", { cluster });
  return { cluster, trust, calibration, ...(await client.call("drills", { cluster, limit: RUNS_SHOWN })) };
}

/** The clusters in scope, once each has answered or failed to. */
async function awaitReachability(client: Client, clock: Clock, { cluster, namespace }: Partial<Arena>) {
  // It refuses a cluster that does not exist, and an arena that could be in several, before any wait.
  if (namespace === undefined) await client.call("resilience", { cluster });
  else await client.call("arenaResilience", { cluster, namespace, stored: "true" });
  let check: string | undefined = cluster ?? "*";
  const readFleet = async () => {
    const fleet = await client.call("fleet", { only: cluster, check });
    // Asking again would check the quick clusters anew while the slow ones are awaited.
    check = undefined;
    return fleet;
  };
  return poll(clock, readFleet, {
    done: ({ clusters }) => clusters.every(({ reach }) => !reach.checking),
    forMs: REACH_WAIT_MS,
    maxPauseMs: 2000,
  });
}

export async function gather(
  client: Client,
  clock: Clock,
  scope: Partial<Arena>,
  days: number,
): Promise<Report> {
  const { cluster, namespace } = scope;
  const fleet = await awaitReachability(client, clock, scope);
  const unread: Unread[] = fleet.clusters.flatMap(({ name, reach: { error, checking } }) => {
    const why = checking ? "it did not answer in time" : error;
    return why === undefined ? [] : { what: name, why, isPlace: true };
  });

  async function read(arena: Arena): Promise<ArenaResilience> {
    const stored = (): Promise<ArenaResilience> =>
      client.call("arenaResilience", { ...arena, stored: "true" });
    if (unread.some(({ what }) => what === arena.cluster)) return stored();
    const seen = await client.call("arenaResilience", arena).catch(async (error: unknown) => {
      // An arena that was asked for by name may be a typo.
      if (namespace !== undefined) throw error;
      return { ...(await stored()), survey_error: formatError(error) };
    });
    if (seen.survey_error !== undefined)
      unread.push({ what: arenaName(arena), why: seen.survey_error, isPlace: true });
    return seen;
  }

  const limited = pLimit(CALLS_AT_ONCE);
  const places =
    namespace === undefined
      ? (await client.call("resilience", { cluster })).arenas
      : fleet.clusters.map(({ name }) => ({ cluster: name, namespace }));
  const arenas = await Promise.all(
    places.map((place) => limited(() => read({ cluster: place.cluster, namespace: place.namespace }))),
  );
  const sole = namespace === undefined ? undefined : arenas[0];
  const since = timestamp(Date.parse(fleet.now) - days * 24 * HOUR_MS);
  const ofEachCluster = <T>(readOne: (name: string) => Promise<T>): Promise<T[]> =>
    Promise.all(fleet.clusters.map(({ name }) => limited(() => readOne(name))));
  const orUnread = <T>(what: string, reading: Promise<T>): Promise<T | undefined> =>
    reading.catch((error: unknown) => void unread.push({ what, why: formatError(error) }));
  const gateRunsOf = (name: string) => readGateRuns(client, { cluster: name, namespace }, since);
  return {
    namespace,
    since,
    days,
    subject: sole ? arenaName(sole) : (cluster ?? "the fleet"),
    deployment: fleet.name,
    version: fleet.version,
    at: fleet.now,
    // Read last, so that it counts the rollouts that reading the arenas has found.
    overall: sole ?? (await client.call("resilience", { cluster })),
    arenas,
    incidents: await orUnread("the incidents", readIncidents(client, scope, since)),
    gates: await orUnread("the gate runs", ofEachCluster(gateRunsOf).then(mergeGateRuns)),
    clusters: await orUnread(
      "the drills",
      ofEachCluster((name) => readDrills(client, name, namespace)).then((all) => all.flat()),
    ),
    unread: unread.toSorted((a, b) => a.what.localeCompare(b.what)),
  };
}

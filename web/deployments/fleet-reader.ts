// Reading the fleet. An event costs a read of its own cluster, and not of all 200.
import type { Received, Sent } from "../../shared/api/routes.ts";

export type Fleet = Received<"fleet">;
export type ClusterRow = Fleet["clusters"][number];

export const EVERY_CLUSTER = "*";
export const FULL_READ_EVERY_MS = 120_000;
/** More names than this would make a long URL. */
const PARTIAL_READ_MAX = 40;
const CHECKING_EVERY_MS = { least: 300, most: 30_000 };

export type FleetReader = {
  /** With no cluster, all of them. */
  invalidate(cluster?: string): void;
  /** Keeps this cluster's reachability checked, until the returned function is called. */
  watchReach(cluster: string): () => void;
  read(): Promise<Fleet>;
  /** Soon while a reach is being checked, and less often the longer that takes. */
  nextInMs(): number;
};

export function fleetReader(
  ask: (input: Sent<"fleet">) => Promise<Fleet>,
  now: () => number = Date.now,
): FleetReader {
  let cached: Fleet | undefined;
  let fullReadAt = -Infinity;
  let watched: string | undefined;
  /** In the order in which they are next asked for. */
  let checking: string[] = [];
  let checkingSince = 0;
  const stale = new Set<string>();
  /** When each cluster's windows or blackouts next change what its cycles do, by the browser's clock. */
  const changesAt = new Map<string, number>();
  const untilChangeMs = (): number =>
    Math.max(Math.min(...changesAt.values()) - now(), CHECKING_EVERY_MS.least);
  function invalidate(cluster: string = EVERY_CLUSTER): void {
    if (cluster === EVERY_CLUSTER) fullReadAt = -Infinity;
    else stale.add(cluster);
  }
  return {
    invalidate,
    watchReach(cluster) {
      invalidate((watched = cluster));
      return () => void (watched = undefined);
    },
    nextInMs: () =>
      checking.length === 0 || watched === undefined
        ? Math.min(FULL_READ_EVERY_MS, untilChangeMs())
        : Math.min(Math.max((now() - checkingSince) / 4, CHECKING_EVERY_MS.least), CHECKING_EVERY_MS.most),
    async read() {
      for (const [name, at] of changesAt) if (at <= now()) stale.add(name);
      const names = [...new Set([...stale, ...checking])].slice(0, PARTIAL_READ_MAX);
      const isFullRead =
        now() - fullReadAt >= FULL_READ_EVERY_MS || names.length === 0 || stale.size > PARTIAL_READ_MAX;
      stale.clear();
      if (isFullRead) fullReadAt = now();
      try {
        const fresh = await ask({ only: isFullRead ? undefined : names.join(","), check: watched });
        if (isFullRead) changesAt.clear();
        for (const { name, changes_at: at } of fresh.clusters)
          changesAt.set(name, at ? now() + Date.parse(at) - Date.parse(fresh.now) : Infinity);
        if (checking.length === 0) checkingSince = now();
        const unasked = isFullRead ? [] : checking.filter((name) => !names.includes(name));
        checking = [...unasked, ...fresh.clusters.flatMap(({ name, reach }) => (reach.checking ? name : []))];
        const merged = cached?.clusters.map(
          (row) => fresh.clusters.find(({ name }) => name === row.name) ?? row,
        );
        return (cached = isFullRead || !merged ? fresh : { ...fresh, clusters: merged });
      } catch (error) {
        fullReadAt = -Infinity;
        throw error;
      }
    },
  };
}

// A control plane on the real clock, fronting clusters that live in memory.
import { clientFor } from "../cli/connect.ts";
import { type Host, type HostOptions, startHost } from "../functions/local/host.ts";
import { addApp, createMemoryCluster, type MemoryCluster, SHOP } from "../emulators/memory-cluster/index.ts";
import { tokenHolderIsAdmin } from "../functions/api/auth.ts";
import { openSqliteStore } from "../infra/sqlite/index.ts";
import type { Client } from "../shared/api/client.ts";
import { type Cluster, ClusterError } from "../shared/ports/cluster.ts";
import { Config } from "../shared/config/config.ts";
import type { HostedCluster } from "../functions/ports.ts";

export const TOKEN = "a-token-for-a-fleet-in-memory";

export function clusterWithShop(): MemoryCluster {
  const cluster = createMemoryCluster({ now: () => Date.now() });
  addApp(cluster, "shop", SHOP);
  return cluster;
}

export function deadCluster(): Cluster {
  const refuse = (): Promise<never> =>
    Promise.reject(new ClusterError("unreachable", "the API server does not answer"));
  return { ...clusterWithShop(), get: refuse, list: refuse };
}

export type MemoryFleet = Host & { client: Client; link: (path?: string) => string };
export type FleetOptions = Partial<Pick<HostOptions, "model" | "onEvent" | "store">> & {
  name?: string;
  remediation?: object;
  api?: Partial<HostOptions["api"]>;
};

/** `link` signs the browser in. */
export async function startFleet(
  clusters: { name: string; labels?: Record<string, string>; autonomous?: object; cluster: HostedCluster }[],
  {
    name,
    remediation,
    store = openSqliteStore(":memory:"),
    model = { provider: "rules" },
    api,
    onEvent = () => {},
  }: FleetOptions = {},
): Promise<MemoryFleet> {
  const host = await startHost({
    config: Config.parse({
      name,
      remediation,
      clusters: clusters.map((each) => ({
        name: each.name,
        labels: each.labels,
        autonomous: each.autonomous,
      })),
    }),
    store,
    clusters: new Map(clusters.map((each) => [each.name, each.cluster])),
    model,
    log: () => {},
    api: { identify: tokenHolderIsAdmin(TOKEN), address: { host: "127.0.0.1", port: 0 }, ...api },
    tickEveryMs: 30_000,
    onEvent,
  });
  return {
    ...host,
    client: clientFor(host.url, TOKEN),
    link: (path = "/") => `${host.url}/ui${path}#token=${TOKEN}`,
  };
}

/** Every tenth does not answer. */
export const manyClusters = (count: number): Parameters<typeof startFleet>[0] =>
  Array.from({ length: count }, (_, at) => ({
    name: `cluster-${at + 1}`,
    labels: { env: at % 4 === 0 ? "prod" : "staging" },
    cluster: at % 10 === 9 ? deadCluster() : clusterWithShop(),
  }));

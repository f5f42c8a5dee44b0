// The cluster that the demo plays on, with the shop in it and the store that goes with it.
import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type NodeKind, startLocalCluster } from "../../emulators/cluster/index.ts";
import { deployShop, removeShop } from "../../emulators/shop/index.ts";
import { connectCluster } from "../../infra/kubernetes/index.ts";
import { openSqliteStore, type SqliteStore } from "../../infra/sqlite/index.ts";
import { usageKey } from "../../shared/core/token-budget.ts";
import type { Cluster } from "../../shared/core/cluster.ts";
import { runsContainers } from "../../shared/fleet/arenas.ts";
import { getOf, listOf, NAMESPACES, NODES } from "../../shared/fleet/kube.ts";
import { clusterNameOf } from "../host/fleet.ts";
import type { StateDir } from "./state-dir.ts";

export const ARENA = "shop";

export type Stage = {
  name: string;
  cluster: Cluster;
  kubeconfig: string;
  context: string;
  toolPaths: string[];
  real: boolean;
  store: SqliteStore;
};
type Setting = {
  context?: string;
  node?: NodeKind;
  dir: StateDir;
  say: (line: string) => void;
  signal: AbortSignal;
};

/** A new cluster makes the old records meaningless. What was spent on the model today still counts. */
async function freshStore(path: string): Promise<SqliteStore> {
  const { collection, id } = usageKey(Date.now());
  const old = openSqliteStore(path);
  const usage = await old.get(collection, id);
  old.close();
  for (const suffix of ["", "-wal", "-shm"]) rmSync(path + suffix, { force: true });
  const store = openSqliteStore(path);
  if (usage)
    await store.transact(async () => ({ writes: [{ collection, id, document: usage }], result: undefined }));
  return store;
}

/** Whatever it starts is put on `cleanup`, as it starts it. */
export async function setStage(
  { context, node, dir, say, signal }: Setting,
  cleanup: AsyncDisposableStack,
): Promise<Stage> {
  const local = context === undefined ? await startLocalCluster({ node, report: say, signal }) : undefined;
  if (local) {
    cleanup.defer(local.stop);
    say(`Kubernetes is up, with a ${local.node} node: ${local.reason}`);
  }
  const kubeconfig = local?.kubeconfig ?? (process.env.KUBECONFIG || join(homedir(), ".kube", "config"));
  const cluster = connectCluster({ kubeconfig, context: local?.context ?? context });
  const name = clusterNameOf(cluster.context);

  // A shop that was there before is not this run's to remove.
  if (!local && !(await getOf(cluster, NAMESPACES, { name: ARENA })))
    cleanup.defer(() => removeShop(cluster, ARENA));
  say("Deploying the demo shop ...");
  await deployShop(cluster, ARENA, signal);

  if (local && existsSync(dir.file("demo.db")))
    say(`A new cluster gets a new store. Earlier runs stay in ${dir.file("audit.jsonl")}`);
  const store = local ? await freshStore(dir.file("demo.db")) : openSqliteStore(dir.file(`demo-${name}.db`));
  cleanup.defer(() => store.close());
  return {
    name,
    cluster,
    kubeconfig,
    context: cluster.context,
    toolPaths: local?.toolPaths ?? [],
    real: runsContainers(await listOf(cluster, NODES)),
    store,
  };
}

// A control plane behind the IAP stand-in, on an in-memory cluster and the real clock.
import { onTestFinished } from "vitest";
import { startHost } from "../../functions/local/host.ts";
import { startIap } from "../../emulators/google/iap.ts";
import { addApp, createMemoryCluster, SHOP } from "../../emulators/memory-cluster/index.ts";
import { behindIap } from "../../functions/api/iap.ts";
import { openSqliteStore } from "../../infra/sqlite/index.ts";
import { Access } from "../../shared/api/access.ts";
import { Config } from "../../shared/config/config.ts";

export const VIEWER = "viewer@example.com";
export const WRITER = "writer@example.com";
export const ADMIN = "admin@example.com";
export const CI = "ci@example.iam.gserviceaccount.com";
export const CONSOLE = "https://console.example.com";

export async function iapForTest() {
  const iap = await startIap();
  onTestFinished(() => iap.stop());
  return iap;
}

export async function startBehindIap({ pager, clusters, remediation } = {}) {
  const iap = await iapForTest();
  const cluster = createMemoryCluster({ now: () => Date.now() });
  addApp(cluster, "shop", SHOP);
  const fleet = new Map(Object.entries(clusters ?? { test: cluster }));
  const access = Access.parse({ viewers: [VIEWER], writers: [WRITER, CI], admins: [ADMIN] });
  const logs = [];
  const host = await startHost({
    config: Config.parse({
      clusters: [...fleet.keys()].map((name) => ({ name })),
      remediation,
      pager: pager && { style: "direct" },
    }),
    store: openSqliteStore(":memory:"),
    clusters: fleet,
    model: { provider: "rules" },
    pager,
    log: (...entry) => logs.push(entry),
    api: {
      identify: behindIap({ access, projectNumber: iap.projectNumber, keysUrl: iap.keysUrl }),
      allowedOrigins: [CONSOLE],
      address: { host: "127.0.0.1", port: 0 },
    },
    tickEveryMs: 30_000,
    onEvent: () => {},
  });
  onTestFinished(() => host.stop());
  return { iap, host, logs };
}

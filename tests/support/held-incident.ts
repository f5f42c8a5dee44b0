// A control plane on the real clock, with one high-blast action about to wait for a person.
import { clusterWithShop, startFleet } from "../../bench/memory-fleet.ts";
import { loadDomain } from "../../shared/heal/domain/load.ts";
import { applyDomain } from "../../shared/heal/domain/store.ts";
import {
  action,
  addFlags,
  domainFiles,
  flagIn,
  FLAGS,
  flagsWith,
  prometheusOf,
  shopMetric,
} from "./heal-shop.ts";

export function brokenShop(variant = "on") {
  const cluster = clusterWithShop();
  addFlags(cluster, variant);
  return { ...cluster, prometheus: prometheusOf((query) => shopMetric(cluster, query)) };
}

export function watchShop({ ports }, cluster, policy?) {
  const held = action({
    blastTier: "high",
    action: { description: "<b>Mends</b> it." },
    success: { window: 1e9 },
  });
  return applyDomain(
    ports,
    { cluster, name: "shop" },
    loadDomain(domainFiles({ actions: [held], policy, query: { step: "1s", pollInterval: "2s" } })).domain,
    "token",
  );
}

export async function heldIncident({ variant = "on", ...options } = {}) {
  const cluster = brokenShop(variant);
  const fleet = await startFleet([{ name: "one", cluster }], {
    remediation: { executor: "live" },
    ...options,
  });
  await watchShop(fleet, "one");
  return {
    ...fleet,
    flag: () => flagIn(cluster),
    setFlag: (to) => cluster.patch(FLAGS, { data: { "flags.json": flagsWith(to) } }),
  };
}

import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { addApp } from "../../../emulators/memory-cluster/index.ts";
import { HISTORIES } from "../../../shared/chaos/history.ts";
import { digestOf } from "../../../shared/core/digest.ts";
import { transact } from "../../../shared/runtime/transaction.ts";
import { CONFIG_MAPS, CONTROLLERS } from "../../../shared/kube/objects.ts";
import { action, drilling, scenario, setFlag } from "../../support/drill.ts";
import { manifest } from "../../support/plane.ts";
import { ARENA, cut, REACHABLE, start } from "../../support/resilience.ts";

vi.mock("../../../shared/core/digest.ts", { spy: true });

const name = "settings";
const container = (more) => [{ name: "app", image: "app", ...more }];
const key = { name: "MODE", valueFrom: { configMapKeyRef: { name, key: "mode" } } };
const MOUNTED = { volumes: [{ name, configMap: { name } }] };

/** A shop in which `reader` reads the ConfigMap, in the way that `spec` says. */
async function reading(spec = MOUNTED, reader = "catalog") {
  const plane = await start();
  plane.cluster.add(CONFIG_MAPS, { metadata: { namespace: "shop", name }, data: { mode: "a", other: "a" } });
  await plane.change(reader, { template: { spec } });
  const edit = (patch) => plane.cluster.patch({ resource: CONFIG_MAPS, namespace: "shop", name }, patch);
  const state = async (failure = "pod-loss") => (await plane.cell("catalog", failure)).state;
  return { ...plane, edit, state };
}

describe("a change to a ConfigMap", () => {
  test.each([
    ["env", { containers: container({ env: [key] }) }],
    ["envFrom", { containers: container({ envFrom: [{ configMapRef: { name } }] }) }],
    ["an init container", { initContainers: container({ env: [key] }) }],
    ["a volume", MOUNTED],
    ["a projected volume", { volumes: [{ name, projected: { sources: [{ configMap: { name } }] } }] }],
  ])("resets the passes of a workload that reads it by %s, and no other's", async (_, spec) => {
    const plane = await reading(spec);
    await plane.survive("PodKill", "catalog");
    await plane.survive("PodKill", "frontend");
    await plane.edit({ data: { mode: "b" } });
    expect(await plane.cell("catalog", "pod-loss")).toMatchObject({
      state: "reset",
      note: "the configuration of catalog changed after it passed",
    });
    expect(await plane.report()).toMatchObject({ passed: 1 });
  });

  test("counts by content, binary or not", async () => {
    const plane = await reading();
    await plane.survive("PodKill", "catalog");
    await plane.edit({ metadata: { annotations: { synced: "now" } }, data: { mode: null } });
    await plane.edit({ data: { mode: "a" } });
    expect(await plane.state()).toBe("passed");
    await plane.edit({ binaryData: { logo: "AAEC" } });
    expect(await plane.state()).toBe("reset");
  });

  test("does not count in a key that the workload does not read", async () => {
    const plane = await reading({ containers: container({ env: [key] }) });
    await plane.survive("PodKill", "catalog");
    await plane.edit({ data: { other: "b" } });
    expect(await plane.state()).toBe("passed");
  });

  test("of a caller resets an outage's pass, and the next fault sees it", async () => {
    const plane = await reading(MOUNTED, "frontend");
    await plane.survive("ScaleDown", "catalog");
    await plane.survive(...cut("refuse", "frontend", "payments"));
    expect(await plane.call("resilience")).toMatchObject({ passed: 1 });
    await plane.edit({ data: { mode: "b" } });
    await plane.survive("PodKill", "catalog");
    expect(await plane.call("resilience")).toMatchObject({ passed: 1 });
    expect((await plane.cell("frontend", "outage")).state).toBe("reset");
    expect(await plane.state()).toBe("passed");
  });

  test("has the planner try a weakness again", async () => {
    const plane = await reading(MOUNTED, "payments");
    await plane.fail("PodKill", "payments");
    expect(await plane.next()).not.toBe("evict a pod of payments");
    await plane.edit({ data: { mode: "b" } });
    expect(await plane.next()).toBe("evict a pod of payments");
  });

  test("during the fault leaves no pass, even once it is taken back", async () => {
    const plane = await reading();
    const uid = await plane.submit("PodKill", "catalog");
    await plane.pass(10_000);
    await plane.edit({ data: { mode: "b" } });
    expect(await plane.closed(uid)).toMatchObject({ verdict: "survived" });
    expect(await plane.state()).toBe("reset");
    await plane.edit({ data: { mode: "a" } });
    expect(await plane.state()).toBe("reset");
  });

  test("is hashed once, however many workloads read it", async () => {
    const plane = await start();
    const workloads = ["a", "b", "c"].map((each) => ({ name: each, replicas: 1 }));
    addApp(plane.cluster, "wide", { workloads });
    plane.cluster.add(CONFIG_MAPS, { metadata: { namespace: "wide", name }, data: { big: "MARKER" } });
    for (const each of workloads) {
      const ref = { resource: CONTROLLERS.Deployment, namespace: "wide", name: each.name };
      await plane.cluster.patch(ref, { spec: { template: { spec: MOUNTED } } });
    }
    vi.mocked(digestOf).mockClear();
    await plane.call("arenaResilience", { namespace: "wide" });
    const hashed = vi.mocked(digestOf).mock.calls.map(([value]) => JSON.stringify(value));
    expect(hashed.filter((text) => text.includes("MARKER"))).toHaveLength(1);
  });
});

describe("a flag that Simian flips", () => {
  async function passed(options) {
    const healer = await drilling(options);
    const ref = { resource: CONTROLLERS.Deployment, namespace: "shop", name: "catalog" };
    const volumes = [{ name: "flags", configMap: { name: "flags" } }];
    await healer.cluster.patch(ref, { spec: { template: { spec: { volumes } } } });
    await healer.pass(20_000);
    await healer.call("applyChecks", { ...ARENA, checks: [REACHABLE] });
    const { fault_uid } = await healer.call("submit", { manifest: manifest("PodKill", "catalog") });
    await healer.closed(fault_uid);
    await healer.pass(15 * 60_000);
    async function passes() {
      await healer.pass(2000);
      return (await healer.call("arenaResilience", ARENA)).passed;
    }
    return { ...healer, passes };
  }

  test.each([
    ["and flips back resets nothing", true, 1],
    ["and keeps resets the pass", false, 0],
  ])("in a remedy %s", async (_, restoreOnSuccess, passes) => {
    const healer = await passed({
      domain: { actions: [action({ forward: [setFlag("on")], reversal: { restoreOnSuccess } })] },
    });
    healer.metrics.burn = healer.metrics.errors = () => (healer.flag() === "on" ? 0 : 40);
    await healer.until(() => healer.flag() === "on");
    healer.metrics.burn = () => 0;
    await healer.passes();
    await healer.when(({ status, open }) => status === "success" && !open);
    expect(await healer.passes()).toBe(passes);
  });

  test("in a drill resets nothing", async () => {
    const healer = await passed({ domain: { query: { detectors: ["burn_rate_acceleration"] } } });
    const id = await healer.startDrill([scenario({ fault: { steps: [setFlag("on")] } })]);
    await healer.until(() => healer.flag() === "on");
    await healer.passes();
    await healer.call("stopDrill", { id });
    await healer.until(() => healer.flag() === "off");
    expect(await healer.passes()).toBe(1);
  });
});

describe("what release 0.1.0 stored", () => {
  test("opens. Its core cells are tried again, and it has no pass that counts", async () => {
    const plane = await start();
    await plane.survive("ContainerKill", "catalog");
    await plane.fail("ContainerKill", "payments");
    await transact(plane.ports, async (tx) => {
      const history = await tx.get(HISTORIES, "test:shop");
      const { members, results, series } = history.coverage;
      const old = members.map(({ kind, name, revision, single, excluded, checks }) => {
        return {
          kind,
          name,
          revision,
          single,
          excluded,
          checks,
          readinessProbe: true,
          callers: [],
          exempt: [],
        };
      });
      for (const { pass } of results) delete pass?.continuous;
      results.push({ ...results[1], failure: "outage" });
      const value = { ...history, coverage: { members: old, results, series, surveyedAt: tx.now } };
      tx.put({ ...HISTORIES, schema: z.unknown() }, "test:shop", value);
    });

    const weaknesses = [{ workload: "payments", failure: "crash", changed: [] }];
    expect(await plane.call("resilience")).toMatchObject({ score: null, arenas: [{ weaknesses }] });
    expect(await plane.report()).toMatchObject({ score: null, coverage: 0, weaknesses });
    expect(await plane.cell("catalog", "crash")).toMatchObject({
      state: "inconclusive",
      credit: null,
      note: expect.stringContaining("occasional samples"),
    });
  });

  // If this fails, a field that Simian has begun to read is in the digest, and an upgrade would look like a rollout.
  test("has the revisions that are worked out today", async () => {
    const plane = await start();
    const probe = { httpGet: { path: "/", port: 80 }, periodSeconds: 1, failureThreshold: 2 };
    const containers = container({
      env: [key, { name: "TOKEN", valueFrom: { secretKeyRef: { name, key: "token" } } }],
      envFrom: [{ secretRef: { name } }],
      resources: { limits: { cpu: "1" }, requests: { cpu: "1" } },
      livenessProbe: probe,
      lifecycle: { preStop: {} },
      readinessProbe: { exec: { command: ["true"] } },
    });
    const volumes = [{ name, configMap: { name, items: [{ key: "mode", path: "mode" }] } }];
    const spec = {
      containers,
      initContainers: containers,
      volumes,
      restartPolicy: "Always",
      securityContext: {},
    };
    const metadata = { namespace: "shop", name: "old", uid: "u", resourceVersion: "1" };
    const list = plane.cluster.list.bind(plane.cluster);
    plane.cluster.list = async (kind, ...rest) =>
      kind.plural === "statefulsets" ? [{ metadata, spec: { template: { spec } } }] : list(kind, ...rest);
    await plane.report();
    const { coverage } = await transact(plane.ports, (tx) => tx.get(HISTORIES, "test:shop"));
    expect(coverage.members.find((each) => each.name === "old").revision).toBe("4ee3d7e0641585dc");
  });
});

import { describe, expect, test, vi } from "vitest";
import { FAULT } from "../../../shared/chaos/executor/fault.ts";
import { ClusterError } from "../../../shared/ports/cluster.ts";
import { reader } from "../../../shared/runtime/collection.ts";
import { readState } from "../../../shared/runtime/record.ts";
import { StoreUnavailable } from "../../../shared/ports/store.ts";
import { CONTROLLERS, JOBS, PODS } from "../../../shared/kube/objects.ts";
import { cycleRows, faultRows } from "../../../shared/views/export.ts";
import { httpCheck, manifest, startPlane } from "../../support/plane.ts";

const querying = (stop) => ({
  name: "errors",
  type: "prometheus",
  stop,
  spec: { query: "errors", max: 0.1 },
});
const unreachable = () => Promise.reject(new ClusterError("unreachable", "no answer"));

test.each(["PodKill", "ScaleDown", "NetworkBlock"])(
  "%s takes effect, ends on time, recovers and leaves nothing",
  async (kind) => {
    const plane = startPlane();
    await plane.check(httpCheck("frontend"));
    const { pods } = await plane.call("preview", { manifest: manifest(kind, "catalog") });
    const uid = await plane.submit(kind, "catalog");
    expect(await plane.call("active")).toMatchObject([
      { fault_uid: uid, state: "active", manifest: { duration: "30s" } },
    ]);
    const touched = {
      PodKill: () =>
        pods.filter((pod) => !plane.pods("catalog").some(({ metadata }) => pod.endsWith(metadata.name)))
          .length,
      ScaleDown: () => 3 - plane.replicas("catalog"),
      NetworkBlock: () => plane.cluster.blocks().length,
    };
    expect(touched[kind]()).toBe(kind === "PodKill" ? 1 : 3);

    const fault = await plane.closed(uid);
    expect(fault).toMatchObject({
      pods,
      outcome: "expired",
      injected: true,
      efficacy: true,
      recovered: true,
      verdict: "survived",
    });
    expect(Date.parse(fault.ended_at) - Date.parse(fault.deadline)).toBeLessThan(1000);
    expect(new Set(fault.samples.map(({ phase }) => phase))).toEqual(new Set(["before", "during", "after"]));
    await plane.pass(5000);
    expect([
      plane.replicas("catalog"),
      plane.cluster.blocks(),
      plane.cluster.peek(JOBS),
      plane.cluster.peek(PODS).length,
    ]).toEqual([3, [], [], 7]);
    expect(plane.footprint()).not.toMatch(/simian\.chaos\//);
    expect(faultRows(await plane.events())).toEqual(await plane.call("faults"));
    expect(cycleRows(await plane.events())).toEqual([]);
  },
);

test("a duration may be nanoseconds, and a uid that was sent is not used", async () => {
  const plane = startPlane();
  const uid = await plane.submit("PodKill", "catalog", { duration: 90e9, uid: "f-mine" });
  expect(uid).toMatch(/^f-[0-9A-Z]{26}$/);
  expect((await plane.call("fault", { uid })).duration).toBe("1m30s");
});

describe("verdicts", () => {
  test("degraded: a check fails, and the fault runs its course", async () => {
    const plane = startPlane();
    await plane.call("applyChecks", { namespace: "shop", checks: [httpCheck("payments")] });
    const fault = await plane.closed(await plane.submit("ScaleDown", "payments"));
    expect(fault).toMatchObject({
      outcome: "expired",
      verdict: "degraded",
      verdict_detail: expect.stringContaining("check payments failed"),
    });
  });

  test("degraded: by default, another workload stops being Ready", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "payments");
    plane.cluster.setReady("shop", "frontend", false);
    await plane.pass(12_000);
    plane.cluster.setReady("shop", "frontend", true);
    expect(await plane.closed(uid)).toMatchObject({
      verdict: "degraded",
      verdict_detail: expect.stringContaining("frontend turned unready"),
    });
  });

  test("a workload that is under a fault of its own does not count against another", async () => {
    const plane = startPlane();
    await plane.baseline();
    const uids = [
      await plane.submit("ScaleDown", "payments"),
      await plane.submit("ScaleDown", "catalog", { duration: "1m" }),
    ];
    for (const uid of uids)
      expect(await plane.closed(uid)).toMatchObject({
        recovered: true,
        verdict_detail: expect.stringMatching(/^shop has no checks/),
        impact: { containers: [] },
      });
  });

  test("a stop check that fails ends the fault early", async () => {
    const plane = startPlane();
    await plane.call("applyChecks", { namespace: "shop", checks: [httpCheck("payments", {}, true)] });
    const fault = await plane.closed(await plane.submit("ScaleDown", "payments", { duration: "10m" }));
    expect(fault).toMatchObject({
      outcome: "cleared",
      reason: "stop-condition",
      recovered: true,
      verdict: "degraded",
    });
    expect(Date.parse(fault.ended_at) - Date.parse(fault.applied_at)).toBeLessThan(3000);
  });

  test.each([
    [
      "cannot be read",
      true,
      () => Promise.reject(new Error("down")),
      { reason: "stop-condition", verdict: "error" },
    ],
    [
      "cannot be read",
      false,
      () => Promise.reject(new Error("down")),
      { reason: "deadline-reached", verdict: "unverified" },
    ],
    ["has no data", false, async () => [], { verdict: "degraded" }],
    ["is NaN", false, async () => [{ labels: {}, value: Number.NaN }], { verdict: "degraded" }],
  ])("a check that %s (stop: %s) is never a pass", async (_, stop, query, expected) => {
    const well = async () => [{ labels: {}, value: 0 }];
    const prometheus = { query: well };
    const plane = startPlane({ prometheus });
    await plane.check(httpCheck("frontend"), querying(stop));
    const uid = await plane.submit("ScaleDown", "payments");
    prometheus.query = query;
    await plane.pass(20_000);
    prometheus.query = well;
    expect(await plane.closed(uid)).toMatchObject(expected);
  });

  test("unverified: a slow sample whose worker is lost may have been a failure", async () => {
    const prometheus = { query: async () => [{ labels: {}, value: 0 }] };
    const plane = startPlane({ prometheus });
    await plane.check(httpCheck("frontend"), querying(false));
    const uid = await plane.submit("ScaleDown", "catalog", { duration: "20s" });
    await plane.pass(5000);
    vi.spyOn(prometheus, "query").mockReturnValueOnce(new Promise(() => {}));
    expect(await plane.closed(uid)).toMatchObject({
      verdict: "unverified",
      verdict_detail: expect.stringMatching(
        /^check errors could not be read: a slow sample was never finished/,
      ),
    });
  });

  test("no-effect: a block that the cluster accepts and that stops nothing is rolled back", async () => {
    const plane = startPlane();
    plane.cluster.dial = async (_, dials) => dials.map(() => ({ outcome: "answered", elapsedMs: 1 }));
    const { fault_uid: uid, state } = await plane.call("submit", {
      manifest: manifest("NetworkBlock", "payments", { duration: "10m" }),
    });
    expect(state).toBe("applying");
    const fault = await plane.closed(uid);
    expect(fault).toMatchObject({
      state: "refused",
      outcome: "cleared",
      reason: "probe-failed",
      injected: true,
      efficacy: false,
      verdict: "no-effect",
    });
    expect(fault.refusal).toMatch(/^executor\[probe:probe-failed\].*simian-partitioned/);
    expect(plane.cluster.blocks()).toEqual([]);
  });

  test("no-effect: also when the fault runs out before its probe does", async () => {
    const plane = startPlane();
    plane.cluster.dial = async (_, dials) => dials.map(() => ({ outcome: "answered", elapsedMs: 1 }));
    const uid = await plane.submit("NetworkBlock", "payments", { duration: "20s" });
    expect(await plane.closed(uid)).toMatchObject({
      outcome: "expired",
      efficacy: false,
      verdict: "no-effect",
    });
  });

  test("not-recovered: the workload stays unready for five minutes, and takes no new fault meanwhile", async () => {
    const plane = startPlane();
    const uid = await plane.submit("NetworkBlock", "catalog");
    plane.cluster.setReady("shop", "catalog", false);
    await plane.pass(40_000);
    const next = await plane.closed(await plane.submit("PodKill", "catalog"));
    expect(next.refusal).toContain(`still recovering from ${uid}`);
    expect(await plane.closed(uid)).toMatchObject({
      recovered: false,
      unready: ["workload Deployment/catalog: 0/3 pods ready"],
      verdict: "not-recovered",
    });
  });

  test("error: the eviction is denied", async () => {
    const plane = startPlane();
    plane.cluster.evict = () => Promise.reject(new ClusterError("forbidden", "cannot evict"));
    await expect(plane.submit("PodKill", "catalog")).rejects.toMatchObject({ code: "rbac-denied" });
    const [{ fault_uid }] = await plane.call("faults");
    expect(await plane.closed(fault_uid)).toMatchObject({ outcome: "driver-failed", verdict: "error" });
  });

  test("unverified: default probes turned off", async () => {
    const plane = startPlane({ cluster: { limits: { default_probes: false } } });
    const closed = await plane.closed(await plane.submit("ScaleDown", "catalog"));
    expect([closed.verdict, closed.efficacy, closed.recovered]).toEqual(["unverified", undefined, true]);
  });
});

test("a manifest's probe replaces the default gate of the same name", async () => {
  const plane = startPlane();
  const probes = [
    {
      name: "simian-scaled-down",
      type: "k8s",
      mode: "Settle",
      spec: { resource: "deploy", jsonpath: "{.spec.replicas}", expect_contains: "0", dwell: "5s" },
    },
  ];
  const { events } = await plane.closed(await plane.submit("ScaleDown", "catalog", { probes }));
  const [gate, ...others] = events.filter(({ event }) => event === "fault.efficacy");
  expect([gate.payload.type, gate.payload.passed, gate.payload.elapsed_ms >= 5000, others]).toEqual([
    "k8s",
    true,
    true,
    [],
  ]);
});

describe("ending a fault", () => {
  test("clear undoes it, records who, and may be repeated", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog", { duration: "10m" });
    expect(await plane.call("clear", { uid })).toEqual({ cleared: true });
    expect(plane.replicas("catalog")).toBe(3);
    expect(await plane.call("clear", { uid })).toEqual({ cleared: true, already: "token had cleared it" });
    expect(await plane.closed(uid)).toMatchObject({
      outcome: "cleared",
      reason: "explicit-clear",
      cleared_by: "token",
    });
  });

  test("clear cancels a fault that is still in its prechecks", async () => {
    const plane = startPlane();
    const waiting = {
      name: "never",
      type: "k8s",
      mode: "SOT",
      spec: { resource: "deploy", jsonpath: "{.spec.replicas}", expect_at_least: 4 },
    };
    const uid = await plane.submit("ScaleDown", "catalog", { probes: [waiting] });
    await plane.call("clear", { uid });
    await plane.cluster.patch(
      { resource: CONTROLLERS.Deployment, namespace: "shop", name: "catalog" },
      { spec: { replicas: 4 } },
    );
    await plane.pass(20_000);
    expect(await plane.closed(uid)).toMatchObject({ reason: "cancelled", cleared_by: "token" });
    expect(plane.replicas("catalog")).toBe(4);
  });

  test("an undo that fails keeps the fault open, says so, and is retried until it is done", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog");
    const patch = plane.cluster.patch.bind(plane.cluster);
    plane.cluster.patch = unreachable;
    expect(await plane.call("clearAll")).toEqual({
      cleared: [],
      failed: { [uid]: "no answer; Simian keeps trying" },
    });
    await plane.pass(3_600_000);
    expect(await plane.call("faults")).toMatchObject([{ outcome: "open", reason: "driver-clear-failed" }]);
    plane.cluster.patch = patch;
    expect(await plane.closed(uid)).toMatchObject({ outcome: "cleared", recovered: true });
    expect(plane.replicas("catalog")).toBe(3);
  });

  test("samples do not read the lease again, and stop once its undo has failed", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog", { duration: "5m" });
    const samples = async () => (await readState(reader(plane.ports.store), FAULT, uid)).tally.samples.length;
    // The lease reads itself when its claim to apply runs out.
    await plane.pass(60_000);
    const before = await samples();
    const get = vi.spyOn(plane.ports.store, "get");
    await plane.pass(60_000);
    expect(get).not.toHaveBeenCalledWith("records", `${uid}:lease`);
    expect(await samples()).toBe(before + 6);

    plane.cluster.patch = unreachable;
    await plane.call("clearAll");
    const atFailure = await samples();
    await plane.pass(60_000);
    expect(await samples()).toBe(atFailure);
  });

  test("halt clears everything and refuses more; only resume lifts it", async () => {
    const plane = startPlane();
    const uids = [await plane.submit("ScaleDown", "catalog"), await plane.submit("NetworkBlock", "payments")];
    expect(await plane.call("halt")).toEqual({ cleared: uids, failed: {}, paused: true });
    expect([plane.replicas("catalog"), plane.cluster.blocks()]).toEqual([3, []]);
    await plane.call("reset");
    await plane.call("pause", { paused: false });
    await expect(plane.submit("PodKill", "frontend")).rejects.toThrow(/safety:halted.*simian resume/);
    await plane.call("resume");
    await expect(plane.submit("PodKill", "frontend")).resolves.toMatch(/^f-/);
  });

  test("a halt that cannot be saved still clears the cluster, warns, and is saved later", async () => {
    const plane = startPlane();
    await plane.submit("ScaleDown", "catalog", { duration: "10m" });
    const { store } = plane.ports;
    const transact = store.transact.bind(store);
    store.transact = () => Promise.reject(new StoreUnavailable("the disk is full"));
    expect(await plane.call("halt")).toMatchObject({
      paused: false,
      warning: expect.stringContaining("the disk is full"),
    });
    await plane.until(() => plane.replicas("catalog") === 3);
    store.transact = transact;
    await plane.until(async () => (await plane.call("active")).length === 0);
    expect((await plane.call("autonomy")).halted.by).toBe("token");
  });
});

// What Simian does, and claims, when people and controllers act on the arena during a fault.
import { describe, expect, test } from "vitest";
import { addApp } from "../../../emulators/memory-cluster/index.ts";
import { ClusterError } from "../../../shared/ports/cluster.ts";
import { CONTROLLERS, NAMESPACES, PODS } from "../../../shared/kube/objects.ts";
import { pinClusters } from "../../../shared/lease/pins.ts";
import { rescue } from "../../../shared/lease/rescue.ts";
import { httpCheck, readyCheck, startPlane } from "../../support/plane.ts";

const CATALOG = { resource: CONTROLLERS.Deployment, namespace: "shop", name: "catalog" };
const ARENA = { resource: NAMESPACES, name: "shop" };
const denied = () => Promise.reject(new ClusterError("forbidden", "denied"));

/** Routes real patches through `instead`, and returns the cluster's own method. */
function onPatch({ cluster }, instead) {
  const patch = cluster.patch.bind(cluster);
  cluster.patch = (ref, body, options) => (options?.dryRun ? patch(ref, body, options) : instead(ref, body));
  return patch;
}

describe("the undo", () => {
  test("restores the replicas after a rollback has replaced the annotations", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog");
    await plane.cluster.patch(CATALOG, { metadata: { annotations: { "simian.chaos/undo": null } } });
    await plane.closed(uid);
    expect(plane.replicas("catalog")).toBe(3);
  });

  test("of a block that has lapsed ends, though its remover is refused", async () => {
    const plane = startPlane();
    const uid = await plane.submit("NetworkBlock", "payments");
    await plane.cluster.patch(ARENA, {
      metadata: { labels: { "pod-security.kubernetes.io/enforce": "baseline" } },
    });
    expect(await plane.closed(uid)).toMatchObject({ outcome: "expired" });
    expect(plane.cluster.blocks()).toEqual([]);
  });

  test("of a half-applied change shows as not ended while it fails, and the asker is told", async () => {
    const plane = startPlane();
    let writes = 0;
    const patch = onPatch(plane, (ref, body) =>
      ref.name === "catalog" && ++writes === 1 ? patch(ref, body) : denied(),
    );
    const targets = ["catalog", "payments"].map((name) => ({ namespace: "shop", name }));
    await expect(plane.submit("ScaleDown", "", { targets })).rejects.toMatchObject({ code: "rbac-denied" });
    const [row] = await plane.call("faults");
    expect([row.outcome, row.ended_at, plane.replicas("catalog")]).toEqual(["driver-failed", undefined, 0]);
    expect(row.error).toContain("its rollback is being retried");
  });

  test("by rescue goes on past a list that is refused, and reports it", async () => {
    const plane = startPlane();
    await plane.submit("ScaleDown", "catalog");
    const list = (kind, namespace) =>
      kind.plural === "statefulsets" ? denied() : plane.cluster.list(kind, namespace);
    expect(await plane.run(rescue({ ...plane.cluster, list }, plane.ports.clock, {}))).toMatchObject([
      { undone: true },
      { change: "search of statefulsets", error: "denied" },
    ]);
    expect(plane.replicas("catalog")).toBe(3);
  });

  test("by rescue is waited for, though sending it took longer than the wait", async () => {
    const plane = startPlane();
    const { clock } = plane.ports;
    await plane.submit("NetworkBlock", "payments", { duration: "5m" });
    const addEphemeralContainer = (...sent) =>
      plane.cluster.addEphemeralContainer(...sent).finally(() => clock.sleep(40_000));
    expect(await plane.run(rescue({ ...plane.cluster, addEphemeralContainer }, clock, {}))).toMatchObject([
      { undone: true },
    ]);
  });

  test("is never sent to another cluster of the same name, or forgotten with its cluster", async () => {
    const plane = startPlane();
    const pin = (name, fingerprint) => plane.run(pinClusters(plane.ports, [{ name, fingerprint }]));
    await pin("test", "a");
    const uid = await plane.submit("ScaleDown", "catalog");
    await expect(pin("test", "b")).rejects.toThrow(
      /1 open fault in cluster test, and that context is now another/,
    );
    await expect(pin("renamed", "a")).rejects.toThrow(/not among the contexts/);
    await pin("test", "a");
    await plane.closed(uid);
    await pin("test", "b");
  });
});

test("an apply that hangs is not repeated once the arena's consent is stale", async () => {
  const plane = startPlane();
  let hung = false;
  const patch = onPatch(plane, (ref, body) => (hung ? patch(ref, body) : new Promise(() => (hung = true))));
  const uid = await plane.submit("ScaleDown", "catalog", { duration: "10m" });
  await plane.pass(30_000);
  expect(plane.replicas("catalog")).toBe(3);
  expect(await plane.closed(uid)).toMatchObject({ outcome: "driver-failed", verdict: "error" });
});

test("a verdict names the faults that shared the arena", async () => {
  const plane = startPlane();
  const [first, second] = [
    await plane.submit("PodKill", "catalog"),
    await plane.submit("ScaleDown", "payments"),
  ];
  expect((await plane.closed(first)).verdict_detail).toContain(
    `overlapped with ScaleDown on payments (${second})`,
  );
});

describe("the verdict is unverified", () => {
  const unverified = (detail) => ({ verdict: "unverified", verdict_detail: expect.stringMatching(detail) });

  test("when a controller scales the workload back", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog", { duration: "5m" });
    await plane.cluster.patch(CATALOG, { spec: { replicas: 3 } });
    expect(await plane.closed(uid)).toMatchObject({
      reason: "reverted",
      ...unverified(/scaled .*catalog to 3/),
    });
  });

  test("when checks fail beside a fault that went before it had any effect", async () => {
    let brokenUntil = 0;
    const query = async () => [{ labels: {}, value: Number(Date.now() < brokenUntil) }];
    const plane = startPlane({ prometheus: { query } });
    await plane.check({ name: "errors", type: "prometheus", spec: { query: "errors", max: 0 } });
    const patch = onPatch(plane, async (ref, body) => {
      if (body.spec?.replicas !== 0) return patch(ref, body);
      brokenUntil = Date.now() + 15_000;
      return patch(ref, { ...body, spec: { replicas: 3 } });
    });
    await plane.submit("ScaleDown", "catalog", { duration: "5m" }).catch(() => {});
    const [{ fault_uid }] = await plane.call("faults");
    expect(await plane.closed(fault_uid)).toMatchObject(unverified(/went before its effect was seen/));
  });

  test("when a blocked pod is replaced", async () => {
    const plane = startPlane();
    const uid = await plane.submit("NetworkBlock", "payments", { duration: "5m" });
    await plane.cluster.delete({ resource: PODS, ...plane.pods("payments")[0].metadata });
    expect(await plane.closed(uid)).toMatchObject({ reason: "reverted", ...unverified(/was replaced/) });
  });

  test("when the fault outlasts its deadline, and a check is not sampled", async () => {
    const plane = startPlane();
    await plane.check(httpCheck("payments"), readyCheck("frontend"));
    const uid = await plane.submit("ScaleDown", "catalog");
    const patch = onPatch(plane, denied);
    await plane.pass(300_000);
    plane.cluster.patch = patch;
    expect(await plane.closed(uid)).toMatchObject(unverified(/unsampled for 4m/));
  });

  test("when the fault is cut short", async () => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog", { duration: "10m" });
    await plane.call("halt");
    expect(await plane.closed(uid)).toMatchObject(unverified(/before its time/));
  });

  test("when there is nothing to check", async () => {
    const plane = startPlane();
    addApp(plane.cluster, "solo", { workloads: [{ name: "only", replicas: 1 }] });
    const uid = await plane.submit("ScaleDown", "", { targets: [{ namespace: "solo", name: "only" }] });
    expect(await plane.closed(uid)).toMatchObject(unverified(/no check/));
  });
});

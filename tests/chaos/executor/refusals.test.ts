import { describe, expect, test } from "vitest";
import { addApp } from "../../../emulators/memory-cluster/index.ts";
import { ClusterError } from "../../../shared/ports/cluster.ts";
import {
  AUTOSCALERS,
  CONTROLLERS,
  DISRUPTION_BUDGETS,
  NAMESPACES,
  NODES,
} from "../../../shared/kube/objects.ts";
import { manifest, startPlane } from "../../support/plane.ts";

const inShop = (target) => ({ targets: [{ namespace: "shop", ...target }] });
const probe = (type, spec, mode = "SOT") => ({ probes: [{ name: "mine", type, mode, spec }] });
const budget = (plane, app, minAvailable) =>
  plane.cluster.add(DISRUPTION_BUDGETS, {
    kind: "PodDisruptionBudget",
    metadata: { namespace: "shop", name: app },
    spec: { minAvailable, selector: { matchLabels: { app } } },
  });

describe("a refusal names its stage, reason, cause and cure on one line, is audited, and changes nothing", () => {
  test.each([
    ["no manifest", "kill it", /schema:schema-invalid.*a manifest is an object/],
    [
      "a missing duration",
      manifest("PodKill", "payments", { duration: undefined }),
      /schema-invalid.*duration: is missing.*"30s"/,
    ],
    [
      "a unitless duration",
      manifest("PodKill", "payments", { duration: "30" }),
      /schema-invalid.*30 has no unit; write "30s"/,
    ],
    [
      "a bare number of seconds",
      manifest("PodKill", "payments", { duration: 30 }),
      /schema-invalid.*30 has no unit/,
    ],
    [
      "a negative duration",
      manifest("PodKill", "payments", { duration: "-5s" }),
      /schema:schema-invalid.*not positive/,
    ],
    ["a zero duration", manifest("PodKill", "payments", { duration: "0s" }), /schema-invalid/],
    [
      "a long duration",
      manifest("PodKill", "payments", { duration: "16m" }),
      /duration-over-ceiling.*between 1s and 15m/,
    ],
    [
      "a mistyped field",
      manifest("PodKill", "payments", { duraton: "1s" }),
      /unknown field "duraton" \(did you mean "duration"/,
    ],
    [
      "a mistyped spec field",
      manifest("PodKill", "payments", { spec: { cont: 1 } }),
      /spec: unknown field "cont".*"count"/,
    ],
    [
      "count with percent",
      manifest("PodKill", "catalog", { spec: { count: 1, percent: 5 } }),
      /count and percent/,
    ],
    [
      "a huge manifest",
      manifest("PodKill", "payments", { spec: { x: "x".repeat(40_000) } }),
      /over 32768 characters/,
    ],
    ["a mistyped kind", manifest("Podkill", "payments"), /schema:unknown-gvk.*did you mean "PodKill"/],
    [
      "the wrong engine",
      manifest("PodKill", "payments", { engine: "chaos-mesh" }),
      /unknown-gvk.*use engine "native"/,
    ],
    ["a mistyped workload", manifest("PodKill", "paymnets"), /safety:no-pods.*did you mean "payments"/],
    [
      "the wrong workload kind",
      manifest("PodKill", "", inShop({ kind: "statefulset", name: "payments" })),
      /it is a Deployment/,
    ],
    [
      "labels that match nothing",
      manifest("PodKill", "", inShop({ labels: { app: "nope" } })),
      /no-pods.*touch nothing/,
    ],
    [
      "scaling to what there is",
      manifest("ScaleDown", "payments", { spec: { replicas: 1 } }),
      /no-pods.*takes none away/,
    ],
    [
      "a namespace that has not opted in",
      manifest("PodKill", "", { targets: [{ namespace: "default", name: "x" }] }),
      /namespace-not-eligible.*kubectl annotate/,
    ],
    [
      "a second target outside",
      manifest("PodKill", "", {
        targets: [{ namespace: "shop", name: "catalog" }, { namespace: "kube-system" }],
      }),
      /namespace-not-eligible/,
    ],
    ["an excluded workload", manifest("PodKill", "loadgen"), /workload-excluded.*Deployment\/loadgen/],
    [
      "labels that reach it",
      manifest("PodKill", "", inShop({ labels: { app: "loadgen" } })),
      /workload-excluded/,
    ],
    ["a whole arena with exclusions", manifest("PodKill", "", inShop({})), /workload-excluded.*all of shop/],
    [
      "a raised tier",
      manifest("PodKill", "payments", { blast_radius_tier: "external" }),
      /tier-not-permitted/,
    ],
    [
      "an unknown peer",
      manifest("NetworkBlock", "frontend", { spec: { peer: "payment" } }),
      /did you mean "payments"/,
    ],
    [
      "a probe that cannot fail",
      manifest("PodKill", "payments", probe("tcp", { port: 80 })),
      /cannot fail as written/,
    ],
    [
      "a probe of Secrets",
      manifest(
        "PodKill",
        "payments",
        probe("k8s", { resource: "secrets", jsonpath: "{.data}", expect_empty: true }),
      ),
      /cannot read "secrets"/,
    ],
    [
      "a probe of another namespace",
      manifest("PodKill", "payments", probe("logs", { namespace: "kube-system", expect_contains: "x" })),
      /namespace-not-eligible/,
    ],
    [
      "a probe with no backend",
      manifest("PodKill", "payments", probe("prometheus", { query: "up", min: 1 })),
      /precheck:probe-not-configured/,
    ],
    [
      "a failing SOT probe",
      manifest(
        "PodKill",
        "payments",
        probe("k8s", { resource: "deploy", jsonpath: "{.spec.replicas}", expect_at_least: 2, timeout: "3s" }),
      ),
      /precheck:precheck-failed.*saw 1/,
    ],
  ])("%s", async (_, sent, message) => {
    const plane = startPlane();
    const before = plane.footprint();
    const error = await plane.call("submit", { manifest: sent }).catch((caught) => caught);
    expect(error.failure).toBe("refused");
    expect(error.message).toMatch(/^executor\[\w+:[\w-]+\]: [^\n]+$/);
    expect(error.message).toMatch(message);
    expect(await plane.call("faults")).toMatchObject([{ outcome: "refused", error: error.message }]);
    expect(plane.footprint()).toBe(before);
  });
});

test("a pod belongs to its owner, so an excluded workload cannot hide behind another's labels", async () => {
  const plane = startPlane();
  const [{ spec }] = plane.cluster.peek(CONTROLLERS.Deployment, "shop");
  const labels = { app: "catalog", twin: "yes" };
  plane.cluster.add(CONTROLLERS.StatefulSet, {
    kind: "StatefulSet",
    metadata: { namespace: "shop", name: "loadgen" },
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { ...spec.template, metadata: { labels } },
    },
  });
  await expect(plane.submit("PodKill", "", inShop({ labels: { app: "catalog" } }))).rejects.toThrow(
    "workload-excluded",
  );
  const { pods } = await plane.call("preview", {
    manifest: manifest("PodKill", "catalog", { spec: { percent: 100 } }),
  });
  expect(pods).toHaveLength(3);
  expect(pods).not.toContain("shop/loadgen-0");
});

test("the pod cap counts pods, whatever the percentage", async () => {
  const plane = startPlane();
  addApp(plane.cluster, "big", { workloads: [{ name: "web", replicas: 102 }] });
  const preview = (percent) =>
    plane.call("preview", {
      namespace: "big",
      workload: "web",
      kind: "PodKill",
      spec: { percent },
      duration: "5s",
    });
  await expect(preview(50)).rejects.toMatchObject({
    code: "too-many-pods",
    message: expect.stringMatching(/\b51\b.*\b50\b/),
  });
  expect((await preview(49.5)).pods).toHaveLength(50);
});

test("disruption budgets hold for evictions and for scaling", async () => {
  const plane = startPlane();
  budget(plane, "catalog", 2);
  await expect(plane.submit("PodKill", "catalog", { spec: { count: 2 } })).rejects.toThrow(
    /disruption-budget.*allows 1 disruption/,
  );
  await expect(plane.submit("ScaleDown", "catalog", { spec: { replicas: 1 } })).rejects.toThrow(
    "disruption-budget",
  );
  await plane.submit("ScaleDown", "catalog", { spec: { replicas: 2 } });
  expect(plane.replicas("catalog")).toBe(2);
});

test("ScaleDown is refused under an autoscaler", async () => {
  const plane = startPlane();
  plane.cluster.add(AUTOSCALERS, {
    kind: "HorizontalPodAutoscaler",
    metadata: { namespace: "shop", name: "auto" },
    spec: { scaleTargetRef: { kind: "Deployment", name: "catalog" } },
  });
  await expect(plane.submit("ScaleDown", "catalog")).rejects.toThrow(
    /target-incompatible.*HorizontalPodAutoscaler auto/,
  );
});

test("a dry run finds that Pod Security would refuse a NetworkBlock", async () => {
  const plane = startPlane();
  await plane.cluster.patch(
    { resource: NAMESPACES, name: "shop" },
    { metadata: { labels: { "pod-security.kubernetes.io/enforce": "baseline" } } },
  );
  await expect(plane.submit("NetworkBlock", "payments")).rejects.toMatchObject({
    code: "target-incompatible",
  });
});

test("a simulated node offers no NetworkBlock, and is never dialled", async () => {
  const plane = startPlane();
  const [node] = plane.cluster.peek(NODES);
  await plane.cluster.patch(
    { resource: NODES, name: node.metadata.name },
    { metadata: { labels: { "simian.chaos/simulated": "true" } } },
  );
  expect((await plane.call("catalog")).map((entry) => entry.resource_kind)).toEqual([
    "PodKill",
    "ScaleDown",
    "SelectorDrift",
    "UnboundClaim",
    "PDBGridlock",
    "NoOp",
  ]);
  await expect(plane.submit("NetworkBlock", "payments")).rejects.toThrow(/unknown-gvk.*simulated/);
  await expect(plane.submit("PodKill", "payments", probe("tcp", { expect_reachable: true }))).rejects.toThrow(
    "cannot-gate",
  );
});

test("a fixed list of arenas overrides the annotation, and exclusions still hold", async () => {
  const plane = startPlane({ cluster: { eligible_namespaces: ["plain"] } });
  addApp(plane.cluster, "plain", {
    annotations: { "simian.chaos/exclude-workloads": " a , db" },
    workloads: ["a", "db"].map((name) => ({ name, replicas: 1 })),
  });
  expect(await plane.call("arenas")).toEqual(["plain"]);
  await expect(plane.submit("PodKill", "payments")).rejects.toMatchObject({ code: "namespace-not-eligible" });
  await expect(
    plane.submit("PodKill", "", { targets: [{ namespace: "plain", name: "db" }] }),
  ).rejects.toMatchObject({ code: "workload-excluded" });
});

test("a lookup that fails refuses, and a denial says so", async () => {
  const plane = startPlane();
  plane.cluster.patch = () => Promise.reject(new ClusterError("forbidden", "cannot patch deployments"));
  await expect(plane.submit("ScaleDown", "catalog")).rejects.toMatchObject({ code: "rbac-denied" });
  plane.cluster.get = () => Promise.reject(new ClusterError("unreachable", "no answer"));
  await expect(plane.submit("PodKill", "catalog")).rejects.toThrow(/driver-failed.*no answer/);
});

test("the cooldown runs from the last apply, per arena", async () => {
  const plane = startPlane({ cluster: { limits: { min_cooldown: "2m" } } });
  addApp(plane.cluster, "other", { workloads: [{ name: "web", replicas: 1 }] });
  await plane.submit("PodKill", "catalog");
  await plane.submit("PodKill", "", { targets: [{ namespace: "other", name: "web" }] });
  await plane.pass(100_000);
  await expect(plane.submit("PodKill", "payments")).rejects.toThrow(
    /budget-exceeded.*cooldown of 2m; try again in 1\ds/,
  );
  await plane.pass(20_000);
  await expect(plane.submit("PodKill", "payments")).resolves.toMatch(/^f-/);
});

test("a workload takes one fault at a time, even when the first has left it no pods", async () => {
  const plane = startPlane();
  const first = await plane.submit("ScaleDown", "catalog");
  await expect(plane.submit("PodKill", "catalog")).rejects.toThrow(new RegExp(`target-busy.*${first}`));
});

test("an arena that is unwell before the fault refuses it", async () => {
  const plane = startPlane();
  await plane.baseline();
  plane.cluster.setReady("shop", "payments", false);
  await expect(plane.submit("PodKill", "catalog")).rejects.toThrow(
    /precheck-failed.*Deployment\/payments: 0\/1 pods ready/,
  );
});

test.each([
  ["kube-system", {}, "is a system namespace"],
  ["closing", { "simian.chaos/closing": "now" }, "is being destroyed"],
])("%s is refused even when it is annotated and listed", async (namespace, more, message) => {
  const plane = startPlane({ cluster: { eligible_namespaces: [namespace] } });
  const annotations = { "simian.chaos/eligible": "true", ...more };
  addApp(plane.cluster, namespace, { annotations, workloads: [{ name: "web", replicas: 2 }] });
  await expect(
    plane.call("submit", { namespace, workload: "web", kind: "PodKill", duration: "5s" }),
  ).rejects.toThrow(message);
});

test("a misspelt exclusion is not excused by a pod whose name begins with it", async () => {
  const plane = startPlane();
  const annotations = { "simian.chaos/exclude-workloads": "payment" };
  await plane.cluster.patch(
    { resource: { apiVersion: "v1", plural: "namespaces" }, name: "shop" },
    { metadata: { annotations } },
  );
  const pod = {
    kind: "Pod",
    metadata: { namespace: "shop", name: "payment-migrate-x7k2p" },
    spec: { containers: [{ name: "m" }] },
  };
  plane.cluster.add({ apiVersion: "v1", plural: "pods" }, pod);
  await expect(plane.submit("ScaleDown", "payments")).rejects.toThrow('did you mean "payments"');
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { addApp } from "../../emulators/memory-cluster/index.ts";
import { CONFIG_MAPS, CONTROLLERS, NETWORK_POLICIES, SERVICES } from "../../shared/kube/objects.ts";
import { scriptedModel, startPlane } from "../support/plane.ts";

const KINDS = { Deployment: CONTROLLERS.Deployment, Service: SERVICES, ConfigMap: CONFIG_MAPS };
const DATA = process.env.SIMIAN_TEST_DATA;

test.for([
  ["online-boutique", 16, "partial"],
  ["bookinfo", 0, "unknown"],
])(
  "the manifests of %s reveal %i edges, and a planner is told that the graph is %s",
  async ([name, count, state], { skip }) => {
    skip(!DATA, "SIMIAN_TEST_DATA does not name a folder with other projects' manifests");
    const { file, edges } = JSON.parse(readFileSync(join(DATA, "apps/edges.json"), "utf8")).apps[name];
    const model = scriptedModel("no plan");
    const plane = startPlane({ model });
    addApp(plane.cluster, name, { workloads: [] });
    for (const object of parseAllDocuments(readFileSync(join(DATA, "apps", file), "utf8")).map((each) =>
      each.toJS(),
    )) {
      if (KINDS[object?.kind])
        plane.cluster.add(KINDS[object.kind], {
          ...object,
          metadata: { ...object.metadata, namespace: name },
        });
    }
    const { edge_provenance, workloads, dependencies } = await plane.call("topology", { namespace: name });
    expect(workloads.length).toBeGreaterThan(5);
    expect(Object.keys(edge_provenance).sort()).toEqual(
      edges
        .filter(({ in_manifest }) => in_manifest)
        .map(({ from, to }) => `${from}->${to}`)
        .sort(),
    );
    expect(Object.keys(edge_provenance)).toHaveLength(count);
    expect(dependencies.state).toBe(state);
    for (const { from, in_manifest } of edges)
      expect([from, dependencies.unknown_for.includes(from)]).toEqual([from, !in_manifest]);

    await expect(plane.call("plan", { namespace: name })).rejects.toThrow(/JSON/);
    expect(JSON.parse(model.requests[0].prompt).topology.dependencies).toEqual(dependencies);
  },
);

test.each([
  [{ env: [{ name: "X", value: "catalog:8080" }] }, ["catalog"]],
  [{ env: [{ name: "CATALOG_HOST", value: "catalog" }] }, ["catalog"]],
  [{ env: [{ name: "X", value: "https://user:pw@catalog.shop.svc.cluster.local/a" }] }, ["catalog"]],
  [{ args: ["--upstream", "catalog", "--other=http://frontend"] }, ["catalog", "frontend"]],
  [{ envFrom: [{ configMapRef: { name: "settings" } }] }, ["catalog"]],
  [{ env: [{ name: "DB_NAME", value: "catalog" }] }, undefined],
  [{ env: [{ name: "URL", value: "http://catalog.elsewhere:8080 http://catalog.example.com" }] }, undefined],
  [{ env: [{ name: "SELF_URL", value: "http://payments:8080" }] }, undefined],
])("%j gives the edges %j", async (container, expected) => {
  const plane = startPlane();
  plane.cluster.add(CONFIG_MAPS, {
    kind: "ConfigMap",
    metadata: { namespace: "shop", name: "settings" },
    data: { a: "grpc://catalog:9" },
  });
  const spec = { template: { spec: { containers: [{ name: "payments", image: "app", ...container }] } } };
  await plane.cluster.patch(
    { resource: CONTROLLERS.Deployment, namespace: "shop", name: "payments" },
    { spec },
  );
  expect((await plane.call("topology", { namespace: "shop" })).dependency_graph.payments).toEqual(expected);
});

test("a NetworkPolicy's ingress peers are edges, and its empty selectors are not", async () => {
  const plane = startPlane();
  const from = [{ podSelector: { matchLabels: { app: "frontend" } } }, { podSelector: {} }];
  plane.cluster.add(NETWORK_POLICIES, {
    kind: "NetworkPolicy",
    metadata: { namespace: "shop", name: "allow" },
    spec: { podSelector: { matchLabels: { app: "payments" } }, ingress: [{ from }] },
  });
  expect((await plane.call("topology", { namespace: "shop" })).edge_provenance).toEqual({
    "frontend->catalog": ["envvar"],
    "frontend->payments": ["envvar", "networkpolicy"],
    "loadgen->frontend": ["envvar"],
  });
});

test("a baseline needs 30 s without a lapse, and gives up after 5 minutes with the cause", async () => {
  const plane = startPlane();
  const status = () => plane.call("baseline", { namespace: "shop" });
  await plane.call("establishBaseline", { namespace: "shop" });
  await plane.pass(20_000);
  plane.cluster.setReady("shop", "payments", false);
  await plane.pass(4000);
  plane.cluster.setReady("shop", "payments", true);
  await plane.pass(28_000);
  expect((await status()).exists).toBe(false);
  await plane.pass(8000);
  const { baseline } = await status();
  expect(baseline.workloads).toContainEqual({
    kind: "Deployment",
    name: "catalog",
    desired_replicas: 3,
    ready_replicas: 3,
  });

  plane.cluster.setReady("shop", "payments", false);
  await plane.call("establishBaseline", { namespace: "shop" });
  await plane.pass(305_000);
  expect(await status()).toEqual({
    exists: true,
    baseline,
    attempt: {
      state: "failed",
      by: "token",
      started_at: "2030-01-01T10:01:00.000Z",
      window: "30s",
      problem: expect.stringContaining("Deployment/payments: 0/1"),
    },
  });
});

import { describe, expect, test } from "vitest";
import { addApp } from "../../emulators/memory-cluster/index.ts";
import { experimentsFor } from "../../shared/chaos/findings/choose.ts";
import { describeExperiment } from "../../shared/chaos/findings/schemas.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { Config } from "../../shared/config/config.ts";
import { ModelError } from "../../shared/ports/model.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import { AUTOSCALERS, CONTROLLERS } from "../../shared/kube/objects.ts";
import { cycleRows } from "../../shared/views/export.ts";
import { countOf } from "../../shared/views/metrics.ts";
import { sentenceOf } from "../../shared/views/sentences.ts";
import { CYCLE_ROWS } from "../../shared/views/stored-rows.ts";
import { addDeployment } from "../support/deployment.ts";
import { httpCheck, manifest, readyCheck, scriptedModel, startPlane } from "../support/plane.ts";

const step = (order, fault, more = {}) => ({
  order,
  rationale: "why",
  duration_rationale: "long enough",
  manifest: manifest(...fault),
  ...more,
});
const plan = (...steps) => ({ hypothesis: "it holds", steps });
const KILL = step(1, ["PodKill", "catalog"]);

async function running(options = {}, settings = {}) {
  const plane = startPlane(options);
  await plane.baseline();
  await plane.call("configure", { enabled: true, namespaces: ["shop"], ...settings });
  return plane;
}

test("rules runs an assessment's experiments in their order, and all of them before it repeats", async () => {
  const plane = await running({}, { max_faults_per_cycle: 1, interval: "1m" });
  const cycles = await plane.cycles(11);
  const usual = { kind: "Deployment", excluded: false, serves: true, lasting: true, hasPreStop: false };
  const experiments = experimentsFor({
    workloads: Object.entries({ frontend: 2, catalog: 3, payments: 1 }).map(([name, replicas]) => ({
      ...usual,
      name,
      replicas,
    })),
    edges: ["catalog", "payments"].map((to) => ({ from: "frontend", to, source: "observed" })),
  }).map(describeExperiment);
  expect(cycles.map(({ steps }) => steps[0].rationale.split(":")[0])).toEqual([
    ...experiments,
    experiments[0],
  ]);
  expect(cycles.map(({ steps: [{ target }] }) => target).join()).not.toContain("loadgen");
  expect(cycles[0]).toMatchObject({
    outcome: "completed",
    provider: "rules",
    hypothesis: "frontend will cope while its calls to catalog are refused.",
    steps: [
      {
        rationale: expect.stringContaining("it has not been tried"),
        duration_rationale: expect.stringContaining("45s"),
      },
    ],
  });
  expect(
    cycles.map(({ started_at }) =>
      Math.round((Date.parse(started_at) - Date.parse(cycles[0].started_at)) / 60_000),
    ),
  ).toEqual([...cycles.keys()]);
  expect(cycleRows(await plane.events()).slice(0, 11)).toEqual(cycles);
});

test("rules follows a hint", async () => {
  const { steps } = await startPlane().call("plan", {
    namespace: "shop",
    hypothesis: "What if calls to catalog time out?",
    max_faults_per_cycle: 1,
  });
  expect(steps).toMatchObject([
    { manifest: { resource_kind: "NetworkBlock", targets: [{ name: "frontend" }] } },
  ]);
  expect(steps[0].manifest.spec).toEqual({ direction: "egress", peer: "catalog" });
});

test("a cycle that overruns is followed by a full interval", async () => {
  const plane = await running(
    { model: scriptedModel(plan(step(1, ["PodKill", "catalog", { duration: "90s" }]))) },
    { interval: "1m" },
  );
  const [first, second] = await plane.cycles(2);
  expect(Date.parse(second.started_at) - Date.parse(first.ended_at)).toBe(60_000);
});

describe("a cycle is skipped, with its reason", () => {
  const unavailable = () => Promise.reject(new ModelError("unavailable", "the model did not answer"));
  test.each([
    [
      "health-gate",
      /Deployment\/payments: 0\/1 pods ready/,
      (plane) => plane.cluster.setReady("shop", "payments", false),
    ],
    ["health-gate", /fault f-\w+ is active/, (plane) => plane.submit("PodKill", "catalog")],
    [
      "health-gate",
      /no answer/,
      (plane) => (plane.cluster.list = () => Promise.reject(new ClusterError("unreachable", "no answer"))),
    ],
    ["paused", /shop is paused/, (plane) => plane.call("pause", { namespace: "shop" })],
    ["paused", /halted by token/, (plane) => plane.call("halt")],
    [
      "budget-full",
      /all 3 fault slots/,
      (plane) =>
        Promise.all(["catalog", "payments", "frontend"].map((name) => plane.submit("PodKill", name))),
    ],
    ["llm-unavailable", /did not answer/, (plane) => (plane.ports.model = scriptedModel(unavailable))],
    [
      "no-valid-plan",
      /cut off/,
      (plane) => (plane.ports.model = scriptedModel(JSON.stringify(plan(KILL)).slice(0, -20))),
    ],
  ])("%s: %s", async (reason, detail, arrange) => {
    const plane = startPlane();
    await plane.baseline();
    await arrange(plane);
    await plane.call("configure", { enabled: true, namespaces: ["shop"] });
    expect(await plane.cycles(1)).toMatchObject([
      { outcome: "skipped", reason, detail: expect.stringMatching(detail) },
    ]);
    expect((await plane.call("faults")).filter(({ source }) => source === "autonomous")).toEqual([]);
  });

  const resize = (plane, name, replicas) =>
    plane.cluster.patch(
      { resource: CONTROLLERS.Deployment, namespace: "shop", name },
      { spec: { replicas } },
    );

  test.each([
    ["an autoscaler has scaled down", 2, true, { outcome: "completed" }],
    ["an autoscaler has scaled to zero", 0, true, { outcome: "completed" }],
    ["a person has scaled down", 2, false, { outcome: "completed" }],
    ["a person has scaled to zero", 0, false, { detail: expect.stringContaining("catalog: scaled to 0") }],
  ])("health-gate: a workload that %s since the baseline", async (_, replicas, autoscaled, cycle) => {
    const plane = startPlane({ model: scriptedModel(plan(step(1, ["PodKill", "frontend"]))) });
    const spec = { scaleTargetRef: { kind: "Deployment", name: autoscaled ? "catalog" : "payments" } };
    plane.cluster.add(AUTOSCALERS, { metadata: { namespace: "shop", name: "hpa" }, spec });
    await plane.call("applyChecks", { namespace: "shop", checks: [readyCheck("payments")] });
    await plane.baseline();
    await resize(plane, "catalog", replicas);
    await plane.pass(60_000);
    await plane.call("configure", { enabled: true, namespaces: ["shop"] });
    expect(await plane.cycles(1)).toMatchObject([cycle]);
  });

  test("health-gate: a workload that has the baseline's pods, and wants more", async () => {
    const plane = startPlane();
    await plane.baseline();
    await resize(plane, "catalog", 5);
    await plane.call("configure", { enabled: true, namespaces: ["shop"] });
    expect(await plane.cycles(1)).toMatchObject([{ detail: expect.stringContaining("3/5 pods ready") }]);
  });

  test("health-gate: no baseline, under the installation's own settings", async () => {
    const plane = startPlane({ cluster: { autonomous: { enabled: true, namespaces: ["shop"] } } });
    expect(await plane.cycles(1)).toMatchObject([
      { reason: "health-gate", detail: expect.stringContaining("simian baseline establish") },
    ]);
  });

  test.each([
    ["a halt", (plane) => plane.call("halt")],
    ["a halt that is already lifted", (plane) => plane.call("halt").then(() => plane.call("resume"))],
    ["a pause", (plane) => plane.call("pause")],
    ["turning it off", (plane) => plane.call("configure", { enabled: false })],
  ])("interrupted: %s while the model is thinking", async (_, interrupt) => {
    const reply = Promise.withResolvers();
    const model = scriptedModel(() => reply.promise);
    const plane = await running({ model });
    await plane.until(() => model.requests.length === 1);
    await plane.pass(1000);
    await interrupt(plane);
    reply.resolve(plan(KILL));
    expect(await plane.cycles(1)).toMatchObject([{ reason: "interrupted" }]);
    expect(await plane.call("faults")).toEqual([]);
  });
});

describe("steps", () => {
  const outcome = async (plane) => {
    const [{ applied, refused }] = await plane.cycles(1);
    const faults = await Promise.all(applied.map((uid) => plane.call("fault", { uid })));
    return { faults, refused: refused.map(({ order, reason }) => `${order} ${reason}`) };
  };
  const overlap = (a, b) => a.applied_at < b.ended_at && b.applied_at < a.ended_at;

  test("a layer runs side by side, and the next waits for it", async () => {
    const steps = [
      KILL,
      step(2, ["PodKill", "payments"]),
      step(3, ["PodKill", "frontend"], { depends_on: [1] }),
    ];
    const { faults } = await outcome(await running({ model: scriptedModel(plan(...steps)) }));
    expect([
      overlap(faults[0], faults[1]),
      overlap(faults[0], faults[2]),
      overlap(faults[1], faults[2]),
    ]).toEqual([true, false, false]);
  });

  test.each([
    ["the plan's cap", {}, { max_concurrent_faults: 1 }, 30_000],
    ["no cap at all", { max_concurrent_faults: 0 }, {}, 30_000],
    ["the installation's cooldown", { min_cooldown: "2m" }, { min_cooldown: "10s" }, 120_000],
    ["the plan's cooldown", {}, { min_cooldown: "3m" }, 180_000],
  ])("%s spaces them out", async (_, limits, budget, apartMs) => {
    const model = scriptedModel({ ...plan(KILL, step(2, ["PodKill", "payments"])), budget });
    const { faults } = await outcome(await running({ model, cluster: { limits } }));
    expect(Date.parse(faults[1].applied_at) - Date.parse(faults[0].applied_at)).toBeGreaterThanOrEqual(
      apartMs,
    );
  });

  test("a refusal spares its siblings, and stops what depends on it", async () => {
    const steps = [
      step(1, ["PodKill", "loadgen"]),
      step(2, ["PodKill", "payments", { blast_radius_tier: "node" }]),
      step(3, ["PodKill", "catalog"]),
      step(4, ["PodKill", "frontend"], { depends_on: [1] }),
      step(5, ["PodKill", "frontend"], { depends_on: [3] }),
    ];
    const { faults, refused } = await outcome(
      await running({ model: scriptedModel(plan(...steps)) }, { max_faults_per_cycle: 1 }),
    );
    expect(faults).toMatchObject([
      { targets: [{ name: "catalog" }], source: "autonomous", requested_by: "autonomous" },
    ]);
    expect(refused.sort()).toEqual([
      "1 executor-rejected",
      "2 severity-cap",
      "4 dependency-failed",
      "5 cycle-budget-exhausted",
    ]);
  });

  describe("a cycle that applies none", () => {
    const refused = plan(
      step(1, ["PodKill", "loadgen"]),
      step(2, ["PodKill", "catalog"], { depends_on: [1] }),
    );
    const SKIPPED = {
      outcome: "skipped",
      reason: "no-fault-applied",
      detail: expect.stringMatching(/^step 1: .*loadgen.*excluded.*; step 2: it depends on step 1/),
    };

    test("is skipped, with the cause, in its row, the export and the metrics", async () => {
      const plane = await running({ model: scriptedModel(refused) });
      expect(await plane.cycles(1)).toMatchObject([SKIPPED]);
      const events = await plane.events();
      expect(cycleRows(events)).toMatchObject([SKIPPED]);
      expect(events.flatMap((event) => countOf(event, () => true) ?? [])).toMatchObject([
        { name: "faults_refused_total" },
        { name: "cycles_total", labels: { outcome: "skipped", reason: "no-fault-applied" } },
      ]);
    });

    test("reads the same where release 0.1.0 called it completed", async () => {
      const plane = await running({ model: scriptedModel(refused) });
      const [{ reason: _, detail: __, ...row }] = await plane.cycles(1);
      await transact(plane.ports, (tx) => tx.put(CYCLE_ROWS, row.cycle_id, { ...row, outcome: "completed" }));
      expect(await plane.cycles(1)).toMatchObject([SKIPPED]);
      const completed = { event: "cycle.completed", reason: undefined, payload: { applied_uids: [] } };
      const events = (await plane.events()).map((each) =>
        each.event === "cycle.skipped" ? { ...each, ...completed } : each,
      );
      expect(cycleRows(events)).toMatchObject([SKIPPED]);
    });
  });

  test("a request that was refused three times in an hour is not sent again", async () => {
    const plane = await running({ model: scriptedModel(plan(step(1, ["PodKill", "loadgen"]))) });
    expect((await plane.cycles(4)).map(({ refused }) => refused[0].reason)).toEqual([
      ...Array(3).fill("executor-rejected"),
      "repeated-refusal",
    ]);
  });

  describe("a step that finds the arena unwell", () => {
    async function postponed() {
      const plane = startPlane({ model: scriptedModel(plan(KILL)) });
      await plane.baseline();
      await plane.call("applyChecks", { namespace: "shop", checks: [readyCheck("late")] });
      await plane.call("configure", { enabled: true, namespaces: ["shop"] });
      const event = await plane.until(async () =>
        (await plane.events()).find((each) => each.event === "cycle.step_postponed"),
      );
      return { plane, event };
    }

    test("says why, and is applied after a pause if the arena is well by then", async () => {
      const { plane, event } = await postponed();
      expect(event.payload).toMatchObject({ order: 1, error: expect.stringContaining("check late failed") });
      expect(sentenceOf(event)).toContain("tried again in 30s");
      addDeployment(plane.cluster, {
        name: "late",
        replicas: 1,
        spec: { containers: [{ name: "a", image: "a" }] },
      });
      const { faults, refused } = await outcome(plane);
      expect([faults, refused]).toMatchObject([[{ efficacy: true }], []]);
      expect(Date.parse(faults[0].received_at) - Date.parse(event.ts)).toBe(30_000);
    });

    test("is given up after three tries, which count as one refusal", async () => {
      const { plane } = await postponed();
      expect(await plane.cycles(1)).toMatchObject([
        { reason: "no-fault-applied", detail: expect.stringContaining("check late failed") },
      ]);
      expect(await plane.call("faults")).toMatchObject(Array(3).fill({ reason: "precheck-failed" }));
      expect((await plane.cycles(4)).map(({ refused }) => refused.map(({ reason }) => reason))).toEqual([
        ...Array(3).fill(["executor-rejected"]),
        ["repeated-refusal"],
      ]);
    });

    test("is not tried again after a halt, though that has been lifted", async () => {
      const { plane } = await postponed();
      addDeployment(plane.cluster, {
        name: "late",
        replicas: 1,
        spec: { containers: [{ name: "a", image: "a" }] },
      });
      await plane.call("halt");
      await plane.call("resume");
      expect(await plane.cycles(1)).toMatchObject([{ reason: "interrupted", applied: [] }]);
      expect(await plane.call("faults")).toHaveLength(1);
    });
  });

  test("nothing more is applied once a step has left its workload broken", async () => {
    const plane = await running({
      model: scriptedModel({
        ...plan(KILL, step(2, ["PodKill", "payments"])),
        budget: { max_concurrent_faults: 1 },
      }),
    });
    await plane.until(async () => (await plane.call("active")).length === 1);
    plane.cluster.setReady("shop", "catalog", false);
    expect((await outcome(plane)).refused).toEqual(["2 dependency-failed"]);
  });
});

test("with one slot and arenas that always want it, each gets its turn", async () => {
  const plane = startPlane({ cluster: { limits: { max_concurrent_faults: 1 } } });
  const namespaces = ["a", "b", "c", "d"];
  for (const name of namespaces) {
    addApp(plane.cluster, name, { workloads: [{ name: "web", replicas: 2 }] });
    await plane.baseline(name);
  }
  await plane.call("configure", { enabled: true, namespaces, interval: "1m" });
  await plane.cycles(3, "d");
  const cycles = (await plane.call("cycles")).reverse().slice(0, 12);
  expect(cycles.map(({ namespace }) => namespace).join("")).toBe("abcdabcdabcd");
  expect(cycles.every(({ applied }) => applied.length === 1)).toBe(true);
});

describe("settings", () => {
  test.each([
    [{ interval: "30s" }, { code: "input", path: ["interval"], message: expect.stringContaining("1m") }],
    [{ interval: "5" }, { code: "input", path: ["interval"], message: expect.stringContaining("unit") }],
    [
      { max_faults_per_cycle: 4 },
      { code: "input", path: ["max_faults_per_cycle"], message: expect.stringContaining("3") },
    ],
    [{ max_severity_per_cycle: "external" }, { code: "input", path: ["max_severity_per_cycle"] }],
    [{ enabled: true }, { code: "input", path: ["namespaces"] }],
    [{ namespaces: ["default"] }, { code: "namespace-not-eligible" }],
    [{ enable: true }, { code: "input", path: ["enable"], message: expect.stringContaining('"enabled"') }],
  ])("%j is refused, and nothing is stored", async (changes, error) => {
    const plane = startPlane();
    await expect(plane.call("configure", changes)).rejects.toMatchObject(error);
    expect(await plane.events()).toEqual([]);
  });

  test("they are audited, yield to tighter limits, and can be reset", async () => {
    const plane = startPlane({ cluster: { autonomous: { max_faults_per_cycle: 1 } } });
    const changed = await plane.call("configure", { max_faults_per_cycle: 3, interval: "10m" });
    expect(changed).toMatchObject({
      settings: { interval: "10m" },
      defaults: { interval: "5m" },
      source: { by: "token" },
    });
    expect(await plane.events()).toMatchObject([
      { payload: { action: "configure", before: { interval: "5m" }, after: { interval: "10m" } } },
    ]);

    const tighter = {
      name: "test",
      limits: { max_concurrent_faults: 2 },
      autonomous: { max_faults_per_cycle: 1 },
    };
    Object.assign(plane.ports.config, Config.parse({ clusters: [tighter] }));
    expect((await plane.call("autonomy")).settings).toMatchObject({
      interval: "10m",
      max_faults_per_cycle: 1,
    });
    const reset = await plane.call("reset");
    expect(reset).toEqual({
      settings: reset.defaults,
      defaults: reset.defaults,
      sources: {},
      cycles: [],
      cycles_if_reset: [],
      occurrences: { windows: [], blackouts: [] },
    });
  });
});

test.each([
  ["NetworkBlock", false],
  ["ScaleDown", true],
])("rules tries an outage with %s where hostNetwork is %s", async (kind, hostNetwork) => {
  const plane = startPlane();
  const ref = { resource: CONTROLLERS.Deployment, namespace: "shop", name: "frontend" };
  await plane.cluster.patch(ref, { spec: { template: { spec: { hostNetwork } } } });
  await plane.pass(20_000);
  const { steps } = await plane.call("plan", { namespace: "shop", hypothesis: "payments has an outage" });
  expect(steps[0].manifest).toMatchObject({ resource_kind: kind, spec: hostNetwork ? {} : { reject: true } });
});

test("rules takes a workload down if the hint asks, though nothing is known to call it", async () => {
  const plane = startPlane();
  addDeployment(plane.cluster, { spec: { containers: [{ name: "app", image: "app" }] } });
  const { steps } = await plane.call("plan", { namespace: "shop", hypothesis: "app has an outage" });
  expect(steps[0].manifest).toMatchObject({ resource_kind: "ScaleDown", targets: [{ name: "app" }] });
});

test("rules holds a fault on an edge until the caller's probes would have acted", async () => {
  const plane = startPlane();
  const livenessProbe = { httpGet: { port: 8080 }, periodSeconds: 20 };
  const env = [{ name: "URL", value: "http://catalog:8080" }];
  addDeployment(plane.cluster, { spec: { containers: [{ name: "app", image: "app", env, livenessProbe }] } });
  const { steps } = await plane.call("plan", { namespace: "shop", hypothesis: "app and catalog" });
  expect(steps[0].manifest).toMatchObject({ targets: [{ name: "app" }], duration: "1m15s" });
});

test("a cycle finds a missing timeout, though the arena's check waits only 2 s", async () => {
  const plane = startPlane();
  await plane.check(httpCheck("frontend", { request_timeout: "2s" }));
  await plane.baseline();
  await plane.call("configure", {
    enabled: true,
    namespaces: ["shop"],
    max_faults_per_cycle: 1,
    hypothesis: "calls to payments hang",
  });
  await plane.until(() => plane.cluster.blocks().length > 0);
  plane.cluster.onRequest(({ timeoutMs }) => ({
    outcome: "timeout",
    elapsedMs: timeoutMs,
    error: "silence",
  }));
  await plane.pass(15_000);
  plane.cluster.onRequest(() => undefined);
  await plane.cycles(1);
  expect((await plane.call("arenaResilience", { namespace: "shop" })).weaknesses).toMatchObject([
    { finding: { kind: "no-timeout", workload: "frontend", dependency: "payments" } },
  ]);
});

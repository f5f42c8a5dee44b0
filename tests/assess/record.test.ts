// An assessment from its request to its end, on the in-memory cluster.
import { describe, expect, test, vi } from "vitest";
import { addApp, SHOP } from "../../emulators/memory-cluster/index.ts";
import { shutDown } from "../../functions/local/shutdown.ts";
import { step } from "../../functions/step.ts";
import { readObservedEdges } from "../../shared/fleet/observed-edges.ts";
import { CONTROLLERS, JOBS, NAMESPACES, PODS } from "../../shared/kube/objects.ts";
import { readLedger } from "../../shared/lease/ledger.ts";
import { reader } from "../../shared/runtime/collection.ts";
import { faultRows } from "../../shared/views/export.ts";
import { countOf } from "../../shared/views/metrics.ts";
import { sentenceOf } from "../../shared/views/sentences.ts";
import { startPlane } from "../support/plane.ts";

const namespace = "app";
const REFUSE = { action: "refuse", workload: "web", dependency: "db" };
const DROP = { ...REFUSE, action: "drop" };
const EVICT = { action: "evict", workload: "db" };

/** loadgen, which is excluded, calls web, which calls db. */
function startApp({ client, ...options } = {}) {
  const plane = startPlane(options);
  const { cluster, call, ports } = plane;
  addApp(cluster, namespace, {
    annotations: SHOP.annotations,
    workloads: [
      { name: "loadgen", replicas: 1, calls: ["web"], client: client === "idle" ? client : undefined },
      { name: "web", replicas: 2, calls: ["db"], client },
      { name: "db", replicas: 1 },
    ],
  });
  const pods = (app?: string) =>
    cluster.peek(PODS, namespace).filter(({ metadata }) => !app || metadata.labels?.app === app);
  const specs = () => cluster.peek(CONTROLLERS.Deployment, namespace).map(({ spec }) => spec);
  const before = specs();

  const start = async (request = {}) =>
    (await call("startAssessment", { cluster: "test", namespace, checks: ["http://web:8080/"], ...request }))
      .id;
  const when = (id, holds) =>
    plane.until(() => call("assessment", { id }).then((each) => holds(each) && each));
  const inCluster = () => [
    ...[...pods(), ...cluster.peek(JOBS, namespace)].flatMap(({ metadata: { name } }) =>
      name.startsWith("probe-") ? name : [],
    ),
    ...pods().flatMap(({ status }) =>
      (status.ephemeralContainerStatuses ?? []).flatMap(({ name, state }) => (state.terminated ? [] : name)),
    ),
    ...cluster.blocks(),
  ];
  /** Every test ends here, so none may leave anything behind. */
  async function ended(id) {
    const assessment = await when(id, ({ phase }) => phase === "ended");
    const { leases, engagements } = await readLedger(reader(ports.store), "test");
    expect({ inCluster: inCluster(), leases, engagements }).toEqual({
      inCluster: [],
      leases: [],
      engagements: [],
    });
    expect(specs()).toEqual(before);
    expect(plane.logs.filter(({ level }) => level === "ERROR")).toEqual([]);
    return assessment;
  }
  return {
    ...plane,
    pods,
    specs,
    start,
    when,
    ended,
    inCluster,
    assess: async (request = {}) => ended(await start(request)),
    blocked: () => plane.until(() => cluster.blocks().length > 0),
  };
}

const answered = ({ experiments }) =>
  experiments.flatMap(({ state, action, workload }) => (state === "answered" ? `${action} ${workload}` : []));

test("a whole run stores the edges that it observed, and never touches an excluded workload", async () => {
  const app = startApp();
  const loadgen = app.pods("loadgen");
  const assessment = await app.assess();
  expect(assessment).toMatchObject({ outcome: "completed", findings: [], untried: [] });
  expect(new Set(answered(assessment))).toEqual(
    new Set(["refuse web", "drop web", "evict web", "evict db", "kill web", "kill db"]),
  );
  const edges = [
    { from: "loadgen", to: "web", port: 8080, outside: false },
    { from: "web", to: "db", port: 8080, outside: false },
  ];
  expect(assessment.edges).toMatchObject(edges.map((edge) => ({ ...edge, source: "observed" })));
  expect(await readObservedEdges(reader(app.ports.store), { cluster: "test", namespace })).toMatchObject(
    edges,
  );
  expect(app.pods("loadgen")).toEqual(loadgen);
});

test("an excluded workload is not touched even when a retest names it", async () => {
  const app = startApp();
  const loadgen = app.pods("loadgen");
  const only = [
    { action: "refuse", workload: "loadgen", dependency: "web" },
    { action: "kill", workload: "loadgen" },
  ];
  const refused = { why: expect.stringContaining("exclude") };
  expect(await app.assess({ only })).toMatchObject({ answered: 0, untried: [refused, refused] });
  expect(app.pods("loadgen")).toEqual(loadgen);
});

test("a caller that never reconnects is found and restarted, and the restart is counted as no fault", async () => {
  const app = startApp({ client: "never-reconnects" });
  const old = app.pods("web").map(({ metadata }) => metadata.uid);
  const { findings, notes } = await app.assess({ only: [REFUSE] });
  expect(findings).toMatchObject([{ kind: "no-reconnect", workload: "web", dependency: "db" }]);
  expect(notes).toContain("Simian restarted what did not come back by itself: web.");
  expect(app.pods("web").map(({ metadata }) => old.includes(metadata.uid))).toEqual([false, false]);

  const events = await app.events();
  const ofRestart = events.filter(({ event, fault_uid }) => /^(lease|driver)\./.test(event) && !fault_uid);
  expect(ofRestart.map(sentenceOf).slice(0, 3)).toEqual([
    expect.stringMatching(/^The assessment is about to make the restart of pod web-/),
    expect.stringMatching(/^The restart of pod web-.* is applied$/),
    "The assessment's change has ended",
  ]);
  expect(ofRestart.flatMap((event) => countOf(event, () => true) ?? [])).toEqual([]);
  expect(faultRows(events)).toHaveLength(1);
});

describe("nothing is left behind", () => {
  const MOMENTS = {
    "as its probe pod starts": (app) =>
      app.until(() => app.pods().some(({ status }) => status.phase === "Pending")),
    "as it maps": (app, id) => app.when(id, ({ activity }) => activity?.includes("with the checks running")),
    "under a fault": (app) => app.blocked(),
  };
  describe.each(Object.entries(MOMENTS))("%s", (_, reach) => {
    test.each([
      ["halt", "halted"],
      ["stopAssessment", "stopped"],
    ])("by %s", async (route, outcome) => {
      const app = startApp();
      const id = await app.start();
      await reach(app, id);
      expect(app.inCluster()).not.toEqual([]);
      await app.call(route, route === "halt" ? {} : { id });
      expect(await app.ended(id)).toMatchObject({ outcome, answered: 0, findings: [] });
      await app.pass(30_000);
      expect(app.inCluster()).toEqual([]);
    });

    test("by a control plane that shuts down, and the assessment goes on when it is back", async () => {
      const app = startApp();
      const id = await app.start({ only: [REFUSE, DROP] });
      await reach(app, id);
      // As its host does, which lets only undo run from then on.
      async function wake(ref) {
        if (ref.kind === "lease") setTimeout(() => void step(ref, ports));
      }
      const ports = { ...app.ports, waker: { wake } };
      await app.kill(20_000, async () => expect(await app.run(shutDown(ports))).toEqual({}));
      expect(app.inCluster()).toEqual([]);

      const assessment = await app.ended(id);
      expect(assessment).toMatchObject({ outcome: "completed", findings: [], untried: [] });
      expect(answered(assessment)).toEqual(["refuse web", "drop web"]);
    });
  });

  test("by an arena that opts out", async () => {
    const app = startApp();
    const id = await app.start();
    await app.blocked();
    const annotations = { "simian.chaos/eligible": null };
    await app.cluster.patch({ resource: NAMESPACES, name: namespace }, { metadata: { annotations } });
    expect(await app.ended(id)).toMatchObject({
      outcome: "failed",
      detail: expect.stringContaining("eligible"),
    });
  });

  test("by a halt while a fix is on trial", async () => {
    const app = startApp();
    const id = await app.start({ checks: ["http://db:8080/"], only: [EVICT], prove_fixes: true });
    await app.until(() => app.pods("db").length === 2 && app.specs()[0].replicas === 2);
    expect(await app.call("halt")).toMatchObject({ failed: {} });
    expect(app.specs()[0].replicas).toBe(1);
    expect(await app.ended(id)).toMatchObject({
      outcome: "halted",
      findings: [{ kind: "single-point", workload: "db", fix: { proven: null } }],
    });
  });
});

test("one whose cluster is removed fails, says what may be left, and lets its fault be forgotten", async () => {
  const app = startApp({ others: [{ name: "other" }] });
  const id = await app.start({ budget: "1m" });
  await app.blocked();
  app.ports.config.clusters = app.ports.config.clusters.slice(1);
  expect(await app.when(id, ({ phase }) => phase === "ended")).toMatchObject({
    outcome: "failed",
    detail: "the cluster test is no longer configured",
    notes: expect.arrayContaining([expect.stringContaining("stop by themselves at")]),
  });
  expect((await app.call("forget", { cluster: "test" })).abandoned).toHaveLength(1);
  expect(await readLedger(reader(app.ports.store), "test")).toMatchObject({ leases: [], engagements: [] });
  vi.setSystemTime(Date.now() + 12 * 60_000);
  expect(app.inCluster()).toEqual([]);
});

describe("the result is partial, and says why,", () => {
  test("in an arena that is unwell beforehand", async () => {
    const app = startApp();
    app.cluster.setReady(namespace, "db", false);
    const assessment = await app.assess();
    expect(assessment.findings).toEqual([]);
    expect(assessment.untried).toContainEqual({
      what: "evict a pod of db",
      why: expect.stringMatching(/^before any fault, .*db/),
    });
    expect(answered(assessment).filter((each) => !/^(evict|kill) web$/.test(each))).toEqual([]);
  });

  test("in one with no traffic", async () => {
    const { edges, untried, findings, experiments } = await startApp({ client: "idle" }).assess();
    expect([findings, edges.filter(({ source }) => source === "observed")]).toEqual([[], []]);
    expect(experiments.filter(({ dependency }) => dependency)).toEqual([]);
    expect(untried).toContainEqual({
      what: "calls from web to db",
      why: "the manifests name them, and no connection was seen",
    });
  });

  test("in one that forbids NET_ADMIN, where callees are scaled to 0 instead", async () => {
    const app = startApp();
    const labels = { "pod-security.kubernetes.io/enforce": "baseline" };
    await app.cluster.patch({ resource: NAMESPACES, name: namespace }, { metadata: { labels } });
    const assessment = await app.assess();
    expect(answered(assessment)).toContain("scale-down db");
    expect(assessment.untried).toEqual([
      { what: "whether callers have timeouts", why: expect.stringContaining("scaled to 0 instead") },
      { what: "refuse calls from web to db", why: expect.stringContaining("PodSecurity") },
    ]);
  });

  test("when the budget is spent", async () => {
    const assessment = await startApp().assess({ budget: "50s" });
    expect(answered(assessment)).toEqual(["refuse web"]);
    const why = "the budget of 50s was spent; raise --budget";
    expect(assessment.untried.map((each) => each.why)).toEqual(Array(5).fill(why));
  });
});

test("it waits out a cooldown, and for room under the cap", async () => {
  const app = startApp({ cluster: { limits: { max_concurrent_faults: 1, min_cooldown: "45s" } } });
  const other = await app.submit("ScaleDown", "catalog", { duration: "1m" });
  expect(await app.assess({ only: [REFUSE, DROP] })).toMatchObject({ answered: 2, untried: [] });
  const events = await app.events();
  const timesOf = (name, holds) =>
    events.flatMap((each) => (each.event === name && holds(each) ? Date.parse(each.ts) : []));
  const [first, second] = timesOf("lease.registered", ({ arena }) => arena === namespace);
  expect(first).toBeGreaterThanOrEqual(timesOf("lease.expired", ({ fault_uid }) => fault_uid === other)[0]);
  expect(second - first).toBeGreaterThanOrEqual(45_000);
  expect(timesOf("executor.rejected", () => true)).toEqual([]);
});

// `simian gate` on an in-memory cluster, through a control plane and with one of its own.
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { stopSignal } from "../../cli/signals.ts";
import { connectCluster } from "../../infra/kubernetes/index.ts";
import { CONTROLLERS, JOBS } from "../../shared/kube/objects.ts";
import { aimAt, captured, simian } from "../support/commands.ts";
import { action, burnsWithoutPayments, drilling, scale } from "../support/drill.ts";
import { DEGRADES, gateOf, LASTS, REFUSED, SURVIVES } from "../support/gate.ts";
import { addDeployment, addNode } from "../support/owners.ts";
import { httpCheck, manifest, startPlane } from "../support/plane.ts";
import { leasesOf } from "../../cli/arena-leases.ts";

vi.mock("../../cli/signals.ts");
vi.mock("../../infra/kubernetes/index.ts");
// Loaded while timers are real.
await Promise.all([
  import("../../cli/commands/faults/gate.ts"),
  import("../../functions/local/gate-plane.ts"),
]);

const read = (path) => readFileSync(path, "utf8");
const outcomes = ({ stdout }) => JSON.parse(stdout).results.map(({ outcome }) => outcome);

function setUp({ alone = false, limits = {}, started: given } = {}) {
  const plane = aimAt(given ?? startPlane({ cluster: { limits } }));
  const stop = new AbortController();
  const started = Promise.withResolvers();
  vi.mocked(stopSignal).mockImplementation(() => (started.resolve(), stop.signal));
  vi.mocked(connectCluster).mockImplementation(() => ({ ...plane.cluster, context: "test" }));
  onTestFinished(() => void vi.resetAllMocks());
  if (alone) {
    vi.stubEnv("SIMIAN_URL", "");
    vi.stubGlobal("fetch", () =>
      Promise.reject(new TypeError("fetch failed", { cause: { code: "ECONNREFUSED" } })),
    );
  }

  /** Time stands still until the file has been read. */
  async function start(experiments, flags = "", more = {}) {
    const path = plane.file("gate.json", gateOf(experiments, more));
    const finished = simian(`gate ${path} --json ${flags}`.trim());
    await Promise.race([started.promise, finished]);
    await vi.dynamicImportSettled();
    return () => plane.run(finished);
  }
  return { ...plane, stop, start, gate: async (...args) => (await start(...args))() };
}

test("a gate is listed as under way, and once stopped there it clears its fault and runs no more", async () => {
  const { start, call, until, replicas } = setUp();
  const finish = await start([LASTS, SURVIVES]);
  const { runs } = await until(() =>
    call("underWay").then((all) => all.in_force[0]?.state === "active" && all),
  );
  expect(runs).toMatchObject([{ kind: "gate", doing: "it is at the experiment catalog", stopping: false }]);
  expect(await call("stopGate", { uid: runs[0].id })).toEqual({});
  expect(await call("stopGate", { uid: runs[0].id })).toEqual({ already_by: "token" });
  const run = await finish();
  expect([run.status, outcomes(run), replicas("catalog")]).toEqual([3, ["interrupted", "not-run"], 3]);
  expect(JSON.parse(run.stdout).results[1].detail).toBe("token stopped the gate");
});

describe.each([
  ["through a control plane", false],
  ["in one process", true],
])("%s", (_, alone) => {
  test.each([
    [0, ["survived"], [SURVIVES]],
    [1, ["degraded", "survived"], [DEGRADES, SURVIVES]],
    [3, ["refused", "survived"], [REFUSED, SURVIVES]],
    [1, ["refused", "degraded"], [REFUSED, DEGRADES]],
  ])("it exits %i after %j", async (status, expected, experiments) => {
    const { gate, call, replicas } = setUp({ alone });
    const run = await gate(experiments);
    expect([run.status, outcomes(run)]).toEqual([status, expected]);
    expect(replicas("payments")).toBe(1);
    expect((await call("faults")).length === 0).toBe(alone);
    expect(await call("gateRuns")).toHaveLength(alone ? 0 : 1);
  });

  test("a retest fails while its finding is there, and passes once it is fixed", async () => {
    const { gate, call, cluster, file, pass } = setUp({ alone });
    const junit = file("gate.xml", "");
    const lone = {
      kind: "single-point",
      workload: "payments",
      experiments: [{ action: "evict", workload: "payments" }],
    };
    const gone = { ...lone, workload: "gone", experiments: [{ action: "evict", workload: "gone" }] };
    const checks = [{ name: "pay", type: "http", spec: { url: "http://payments:8080/" } }];
    const before = await gate(undefined, `--junit ${junit}`, { checks, retest: [lone, gone] });
    expect([before.status, outcomes(before)]).toEqual([1, ["found-again", "inconclusive"]]);
    expect(read(junit)).toMatch(
      /name="payments: single-point".*<failure.*name="gone: single-point".*<error/s,
    );

    const ref = { resource: CONTROLLERS.Deployment, namespace: "shop", name: "payments" };
    cluster.patchAs("kubectl", ref, { spec: { replicas: 2 } });
    await pass(10_000);
    const after = await gate(undefined, "", { checks, retest: [lone] });
    expect([after.status, outcomes(after)]).toEqual([0, ["fixed"]]);
    expect((await call("gateRuns")).map(({ standing }) => standing)).toEqual(
      alone ? [] : ["passed", "failed"],
    );
  });

  test("a signal stops a retest, and leaves nothing in force", async () => {
    const { start, stop, until, cluster, pass } = setUp({ alone });
    const outage = { action: "scale-down", workload: "catalog" };
    const retest = [
      { kind: "liveness-cascade", workload: "frontend", dependency: "catalog", experiments: [outage] },
    ];
    const finish = await start(undefined, "", { checks: undefined, retest });
    const catalog = () =>
      cluster.peek(CONTROLLERS.Deployment, "shop").find(({ metadata }) => metadata.name === "catalog").spec
        .replicas;
    await until(() => catalog() === 0);
    stop.abort();
    const run = await finish();
    await pass(5000);
    expect([run.status, outcomes(run), catalog(), cluster.peek(JOBS, "shop")]).toEqual([
      3,
      ["interrupted"],
      3,
      [],
    ]);
  });

  test("a fault with no effect is not a pass", async () => {
    const { gate, cluster } = setUp({ alone });
    cluster.dial = async (_pod, dials) => dials.map(() => ({ outcome: "answered", elapsedMs: 1 }));
    const run = await gate([{ name: "block", manifest: manifest("NetworkBlock", "catalog") }]);
    expect([run.status, outcomes(run)]).toEqual([3, ["no-effect"]]);
  });

  test("nothing more is run after a workload did not recover", async () => {
    const { start, until, replicas, cluster } = setUp({ alone });
    const finish = await start([{ name: "brief", manifest: manifest("ScaleDown", "catalog") }, SURVIVES]);
    await until(() => replicas("catalog") === 0);
    cluster.setReady("shop", "catalog", false);
    const run = await finish();
    expect([run.status, outcomes(run)]).toEqual([1, ["not-recovered", "not-run"]]);
  });

  test.each([0, 60_000])("an interrupt %i ms into a fault undoes it, and runs no more", async (ms) => {
    const { start, until, pass, replicas, stop, file, cluster } = setUp({ alone });
    const finish = await start([LASTS, SURVIVES], `--junit ${file("gate.xml")}`);
    await until(() => replicas("catalog") === 0);
    await pass(ms);
    stop.abort();
    const run = await finish();
    expect([run.status, outcomes(run)]).toEqual([3, ["interrupted", "not-run"]]);
    expect(replicas("catalog")).toBe(3);
    // A control plane goes on to measure the recovery, and then removes the probe pod.
    if (!alone) await pass(10_000);
    expect(cluster.peek(JOBS, "shop")).toEqual([]);
    expect(read(file("gate.xml"))).toContain("the fault was cleared");
  });
});

describe("a run through a control plane", () => {
  test("is stored with each experiment's fault, verdict and impact", async () => {
    const { gate, call } = setUp();
    const { run_id, results } = JSON.parse((await gate([DEGRADES, REFUSED])).stdout);
    const run = await call("gateRun", { run_id });
    const [{ fault_uid, impact, seconds }] = results;
    expect(run).toMatchObject({
      cluster: "test",
      namespace: "shop",
      requested_by: "token",
      standing: "failed",
      results: [
        { name: "payments", outcome: "degraded", fault_uid, impact: { summary: impact.summary } },
        { name: "loadgen", outcome: "refused" },
      ],
    });
    expect(Date.parse(run.ended_at) - Date.parse(run.started_at)).toBeGreaterThanOrEqual(seconds * 1000);
    expect([await call("gateRuns"), await call("gateRuns", { namespace: "other" })]).toEqual([[run], []]);
    await expect(call("gateRun", { run_id: "g-none" })).rejects.toThrow("there is no gate run");

    const claimed = { name: "a", fault: "b", detail: "", seconds: 1, fault_uid };
    for (const [namespace, result] of [
      ["shop", { ...claimed, outcome: "survived" }],
      ["shop", { ...claimed, outcome: "survived", fault_uid: undefined }],
      ["other", { ...claimed, outcome: "degraded" }],
    ])
      await expect(call("recordGateRun", { namespace, file: "f", results: [result] })).rejects.toThrow(
        "names no fault",
      );
  });

  test("keeps its status if it cannot be stored, and says so", async () => {
    const { gate, app } = setUp();
    vi.stubGlobal("fetch", async (url, init) =>
      String(url).endsWith("/gates")
        ? new Response("no such route", { status: 404 })
        : app.request(url, init),
    );
    expect(await gate([SURVIVES])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("The run may not have been stored"),
    });
  });
});

describe("with no URL given", () => {
  function besideServe() {
    const plane = setUp();
    vi.stubEnv("SIMIAN_URL", "");
    return plane;
  }

  test("it finds the local control plane, and obeys its halt", async () => {
    const { gate, call } = besideServe();
    await call("halt");
    expect(JSON.parse((await gate([DEGRADES])).stdout).results).toMatchObject([
      { outcome: "refused", detail: expect.stringContaining("halted") },
    ]);
    expect(connectCluster).not.toHaveBeenCalled();
  });

  test("a control plane that does not answer is not taken for none", async () => {
    const { gate } = besideServe();
    vi.stubGlobal("fetch", () => Promise.reject(new DOMException("timed out", "TimeoutError")));
    expect((await gate([DEGRADES])).status).toBe(3);
    expect(connectCluster).not.toHaveBeenCalled();
  });

  test("a flag that the control plane would ignore is an error", async () => {
    expect(await besideServe().gate([DEGRADES], "--allow-exec")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--allow-exec means nothing"),
    });
  });

  test("`arena destroy` asks it too, unless it is given a context", async () => {
    const { submit, run } = besideServe();
    const uid = await submit("PodKill", "frontend");
    expect(await run(leasesOf("shop", {}).then((leases) => leases.open()))).toEqual([uid]);
    expect((await captured(() => leasesOf("shop", { context: "test" }))).stderr).toContain(
      "only the cluster",
    );
  });
});

test("the file's cluster chooses the context, and a flag wins over it and over SIMIAN_URL", async () => {
  const { gate } = setUp({ alone: true });
  await gate([REFUSED], "", { cluster: "staging" });
  vi.stubEnv("SIMIAN_URL", "http://127.0.0.1:8082");
  await gate([REFUSED], "--context other", { cluster: "staging" });
  expect(vi.mocked(connectCluster).mock.calls.map(([{ context }]) => context)).toEqual(["staging", "other"]);
});

test.each([
  ["15m", 0, "survived"],
  ["10s", 3, "refused"],
])("with --max-wait %s, a cooldown ends in status %i", async (wait, status, second) => {
  const { gate } = setUp({ limits: { min_cooldown: "5m" } });
  const run = await gate([SURVIVES, { ...SURVIVES, name: "again" }], `--max-wait ${wait}`);
  expect([run.status, outcomes(run)]).toEqual([status, ["survived", second]]);
});

test("a halt refuses every experiment", async () => {
  const { gate, call } = setUp();
  await call("halt");
  const run = await gate([SURVIVES, DEGRADES]);
  expect([run.status, outcomes(run)]).toEqual([3, ["refused", "refused"]]);
});

test("a submission whose reply is lost is followed, and not sent again", async () => {
  const { gate, app, call } = setUp();
  vi.stubGlobal("fetch", async (url, init) => {
    const reply = await app.request(url, init);
    if (init.method === "POST" && url.pathname === "/api/faults") throw new Error("socket hang up");
    return reply;
  });
  expect(outcomes(await gate([DEGRADES]))).toEqual(["degraded"]);
  expect(await call("faults")).toHaveLength(1);
});

test.each([
  [60_000, ["survived", "survived"], "survived"],
  [3_600_000, ["error", "not-run"], "may still be in force"],
])("an outage of %i ms in mid-fault ends in %j", async (ms, expected, said) => {
  const { start, until, pass, replicas, app } = setUp();
  let backAt = 0;
  vi.stubGlobal("fetch", async (url, init) => {
    if (Date.now() < backAt) throw new Error("ECONNREFUSED");
    return app.request(url, init);
  });
  const finish = await start([LASTS, SURVIVES]);
  await until(() => replicas("catalog") === 0);
  await pass(20_000);
  backAt = Date.now() + ms;
  const run = await finish();
  expect(outcomes(run)).toEqual(expected);
  expect(run.stderr).toContain(said);
});

test("an earlier run's report is replaced before any verdict, and GitHub's summary is added to once", async () => {
  const { start, until, replicas, file } = setUp();
  const [junit, summary] = [file("gate.xml", "all passed"), file("step.md", "Deployed.\n")];
  vi.stubEnv("GITHUB_STEP_SUMMARY", summary);
  const finish = await start([DEGRADES, SURVIVES], `--junit ${junit} --summary ${summary}`);
  await until(() => replicas("payments") === 0);
  expect(read(junit)).toContain('tests="2" failures="0" errors="2"');
  await finish();
  expect(read(junit)).toContain('tests="2" failures="1" errors="0"');
  expect(read(summary).match(/^(Deployed|###).*/gm)).toEqual([
    "Deployed.",
    "### Simian gate. Failed: 1 degraded, 1 survived",
  ]);
});

test.each([
  ["--junit DIR/gate.json/x.xml", {}, "choose another path"],
  ["--summary DIR/gate.json", {}, "would overwrite the gate's file"],
  ["--url http://127.0.0.1:8082 --context test", {}, "cannot be used with"],
  ["--max-wait soon", {}, "--max-wait"],
  ["", { namespace: "Shop!" }, "has 1 error; nothing was run"],
])("%j with %j is status 2, before any fault", async (flags, more, said) => {
  const { gate, file, call } = setUp();
  const run = await gate([DEGRADES], flags.replace("DIR", file("")), more);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining(said) });
  expect(await call("faults")).toEqual([]);
});

test("--validate runs nothing", async () => {
  const { gate, call } = setUp();
  const run = await gate([DEGRADES], "--validate");
  expect([run.status, JSON.parse(run.stdout).experiments]).toEqual([0, 1]);
  expect(await call("faults")).toEqual([]);
});

test("an experiment that holds under a remedy does not pass, and each gives its impact", async () => {
  const healer = await drilling({
    domain: { actions: [action({ forward: [scale(5, "catalog")] })], role: "best-effort" },
  });
  burnsWithoutPayments(healer);
  const checks = [httpCheck("frontend")];
  const { stdout, status } = await setUp({ started: healer }).gate([DEGRADES, SURVIVES], "", { checks });
  const impact = { checks: [{ name: "frontend", failures: 0 }] };
  expect([status, JSON.parse(stdout).results]).toMatchObject([
    3,
    [
      { outcome: "unverified", detail: expect.stringContaining("a remedy was in force"), impact },
      { outcome: "survived", detail: expect.stringContaining("none of 300 requests failed"), impact },
    ],
  ]);
});

test("an experiment may name a node or a zone, and nothing else", async () => {
  const plane = setUp();
  addNode(plane.cluster, "b1", "b");
  addDeployment(plane.cluster, "cart", 2, { nodeName: "b1" });
  const places = { node: { node: "b1" }, zone: { zone: "b" }, nowhere: { zone: "c" } };
  const experiments = Object.entries(places).map(([name, place]) => ({
    name,
    manifest: manifest("PodKill", "", { targets: [place] }),
  }));
  const uidsOf = (app) => plane.pods(app).map(({ metadata }) => metadata.uid);
  const [cart, payments] = [uidsOf("cart"), uidsOf("payments")];
  expect(outcomes(await plane.gate(experiments))).toEqual(["survived", "survived", "refused"]);
  expect(uidsOf("cart").filter((uid) => cart.includes(uid))).toEqual([]);
  expect(uidsOf("payments")).toEqual(payments);
});

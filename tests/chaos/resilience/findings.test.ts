// How faults and assessments open and close an arena's findings.
import { describe, expect, test } from "vitest";
import { arenaLines } from "../../../cli/commands/faults/resilience.ts";
import { Assessment } from "../../../shared/assess/assessment.ts";
import { keepFindings } from "../../../shared/assess/keep.ts";
import { experimentsFor } from "../../../shared/chaos/findings/choose.ts";
import { HANG_MS } from "../../../shared/chaos/findings/rules/timeouts.ts";
import { NOTHING_WATCHED } from "../../../shared/chaos/findings/trial.ts";
import { transact } from "../../../shared/runtime/transaction.ts";
import { httpCheck } from "../../support/plane.ts";
import { ARENA, BAD_GATEWAY, cut, start } from "../../support/resilience.ts";

const hangs = (elapsedMs) => ({ outcome: "timeout", elapsedMs, error: "no answer" });
const REFUSE = cut("refuse", "frontend", "payments");
const DROP = cut("drop", "frontend", "payments");
const standing = async (plane) =>
  (await plane.report()).weaknesses.map(({ workload, finding }) => `${workload} ${finding?.kind}`);

describe("a fault outside an assessment", () => {
  test("blames the caller for a hang, which only a drop that could have shown it closes", async () => {
    const plane = await start();
    await plane.failWith(hangs(HANG_MS + 1000), 15_000, ...DROP);
    expect(await plane.cell("frontend", "hang")).toMatchObject({
      state: "weak",
      note: "frontend has no timeout on payments",
    });
    expect((await plane.report()).weaknesses[0].retest).toContain(
      `--workload Deployment/frontend --spec '{"direction":"egress","peer":"payments"}'`,
    );

    await plane.survive(...REFUSE);
    await plane.survive(...cut("drop", "frontend", "payments", { duration: "5s" }));
    await plane.failWith(hangs(2000), 15_000, ...DROP);
    await plane.check(httpCheck("catalog"));
    await plane.survive(...DROP);
    await plane.check();
    await plane.survive(...DROP);
    expect(await standing(plane)).toEqual(["frontend no-timeout"]);

    await plane.check(httpCheck("loadgen"));
    await plane.fail(...DROP);
    expect(await standing(plane)).toEqual([]);
  });

  test("earns no pass for a drop that the checks did not wait out", async () => {
    const plane = await start();
    await plane.survive(...cut("drop", "frontend", "catalog"));
    await plane.failWith(hangs(2000), 15_000, ...DROP);
    expect(await plane.cell("frontend", "hang")).toMatchObject({
      state: "inconclusive",
      note: expect.stringContaining("a check gave up too soon"),
    });
  });

  test("finds a crash with no checks, and closes it only if it is as long", async () => {
    const plane = await start();
    await plane.check();
    for (const fault of [REFUSE, DROP]) {
      const uid = await plane.submit(...fault);
      plane.cluster.restart(plane.pods("frontend")[0].metadata, { exitCode: 1 });
      await plane.closed(uid);
    }
    await plane.survive(...cut("refuse", "frontend", "payments", { duration: "20s" }));
    expect(await standing(plane)).toEqual(["frontend crash-on-dependency"]);
    await plane.survive(...REFUSE);
    expect(await standing(plane)).toEqual([]);
  });

  test("does not close dropped requests by one lucky eviction", async () => {
    const plane = await start();
    await plane.fail("PodKill", "catalog");
    for (const left of [1, 1, 0]) {
      await plane.survive("PodKill", "catalog");
      expect(await standing(plane)).toHaveLength(left);
    }
  });

  test("after which the checks never come back blames the caller that was cut off", async () => {
    const plane = await start();
    await plane.failWith(BAD_GATEWAY, 400_000, ...REFUSE);
    await plane.failWith(BAD_GATEWAY, 400_000, "ScaleDown", "catalog");
    expect((await plane.report()).weaknesses).toMatchObject([
      { workload: "frontend", finding: { kind: "no-reconnect", dependency: "payments" } },
      { summary: "There is no recovery after catalog is under ScaleDown" },
    ]);
    await plane.survive(...REFUSE);
    await plane.fail("ScaleDown", "catalog");
    expect(await standing(plane)).toEqual([]);
  });
});

describe("an assessment", () => {
  const workload = (name, replicas) => {
    return {
      name,
      kind: "Deployment",
      replicas,
      excluded: false,
      serves: true,
      lasting: true,
      hasPreStop: true,
    };
  };
  const edge = (from, to) => ({
    from,
    to,
    port: 8080,
    source: "observed",
    outside: false,
    callsPerSecond: 2,
  });
  /** It sees a call that no manifest names, and misses one that they do. */
  const map = {
    workloads: [workload("frontend", 2), workload("catalog", 3), workload("payments", 1)],
    edges: [
      edge("frontend", "payments"),
      edge("payments", "catalog"),
      { ...edge("frontend", "catalog"), source: "envvar" },
    ],
  };
  const STORM = { action: "refuse", workload: "payments", dependency: "catalog" };
  const PATCH = { spec: { replicas: 2 } };

  async function assess(plane, experiments, { storms = false, only, fixed } = {}) {
    await plane.report();
    const trials = experiments.map((experiment, at) => ({
      experiment,
      uid: `f-${Date.now()}-${at}`,
      from: Date.now(),
      until: Date.now() + 6000,
      impact: { summary: "none failed", checks: [], containers: [] },
      checks: [{ name: "home", slowestBeforeMs: 1, slowestMs: 1 }],
      unrecovered: false,
      cutShort: false,
      watched: NOTHING_WATCHED,
      edges: [{ from: "payments", to: "catalog", callsPerSecond: storms ? 90 : 2 }].map((each) => ({
        ...each,
        stuckMs: 0,
        servedPerSecond: 0,
        unansweredMs: 0,
      })),
    }));
    const finding = fixed ?? { kind: "retry-storm", workload: "payments", dependency: "catalog" };
    const assessment = Assessment.parse({
      ...ARENA,
      ...Object.fromEntries(
        ["unobserved", "askable", "misses", "proofTrials", "untried", "notes"].map((list) => [list, []]),
      ),
      id: "a-01J00000000000000000000000",
      by: "test",
      phase: "ended",
      request: { only },
      requestedAt: Date.now(),
      mappedAt: Date.now(),
      checks: [httpCheck("frontend")],
      checksSource: "given",
      map,
      networkFaults: true,
      trials,
      fixes: [{ finding, fix: { advice: "retry less", patch: PATCH, proven: null }, isTried: false }],
      restarted: {},
    });
    await transact(plane.ports, (tx) => keepFindings(tx, assessment));
  }

  test("leaves a patch that outlasts other checks and a repeat, but not a rollout", async () => {
    const plane = await start();
    const fixed = { kind: "single-point", workload: "payments", dependency: null };
    async function patchAfterRepeat() {
      await plane.report();
      const { fault_uid: uid } = await plane.fail("PodKill", "payments");
      const { weaknesses } = await plane.report();
      expect(weaknesses).toMatchObject([{ finding: fixed, changed: [], evidence: { fault_uid: uid } }]);
      return weaknesses[0].finding.fix.patch;
    }
    expect(await patchAfterRepeat()).toBeNull();
    await assess(plane, [], { fixed });
    await plane.check(httpCheck("loadgen"));
    expect(arenaLines(await plane.report())).toContain("  Changed:   the checks");
    expect(await patchAfterRepeat()).toEqual(PATCH);
    await plane.rollOut("payments");
    expect(await patchAfterRepeat()).toBeNull();
  });

  test("covers its arena, and what only it can see waits for another", async () => {
    const plane = await start();
    await assess(plane, experimentsFor(map), { storms: true });
    const report = await plane.report();
    expect(report).toMatchObject({ cells: 7, coverage: 100, score: 86 });
    expect(arenaLines(report).slice(-5)).toEqual([
      "  Culprit:   payments, in its calls to catalog (retry-storm)",
      expect.stringContaining("Evidence:  NetworkBlock"),
      "  Advice:    retry less",
      '  Patch:     {"spec":{"replicas":2}}',
      "  Retest:    simian assess --cluster test --namespace shop --check 'GET http://frontend:8080/'",
    ]);

    await plane.survive(...cut("refuse", "payments", "catalog"));
    expect(await plane.report()).toMatchObject({ score: 86, weaknesses: [{ advice: "retry less" }] });
    await plane.rollOut("payments");
    expect(await plane.next()).toBe("refuse calls from payments to catalog");
    await plane.survive(...cut("refuse", "payments", "catalog"));
    expect(await plane.next()).not.toBe("refuse calls from payments to catalog");
    const other = { action: "refuse", workload: "frontend", dependency: "payments" };
    await assess(plane, [other], { only: [other] });
    expect(await standing(plane)).toEqual(["payments retry-storm"]);

    await assess(plane, [STORM], { only: [STORM] });
    expect(await plane.report()).toMatchObject({ score: 100, passed: 4, weaknesses: [] });
  });
});

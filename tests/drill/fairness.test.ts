// A run counts for an action only if the action earned it, and against it only if the action is to blame.
import { describe, expect, test } from "vitest";
import { DRILL } from "../../shared/drill/drill.ts";
import { readState, writeRecord } from "../../shared/runtime/record.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import {
  action,
  burnsWithoutPayments,
  DECOY,
  drilling,
  PAYMENTS,
  scale,
  scenario,
  setFlag,
  withBrowsing,
} from "../support/drill.ts";
import { scriptedModel } from "../support/plane.ts";

const MINUTE = 60_000;
const trust = { mend: { minDrills: 1, minSuccessLowerBound: 0.1, maxAge: "48h" } };
const llm = { provider: "openai", model: "scripted" };
const useless = {
  policy: { trust },
  actions: [action({ forward: [scale(5, "catalog")] })],
  role: "best-effort",
};
const isVoid = (why) => [{ outcome: "void", err: expect.stringContaining(why) }];

test.each([
  ["an incident that is still open", [scale(5, "catalog")], /the incident i-\w+ is open/],
  ["a burn whose incident was declined", [setFlag("off")], /availability is burning/],
])("no fault is injected on top of %s, from while the run was staged", async (_, forward, why) => {
  const healer = await drilling({ domain: { policy: { trust }, actions: [action({ forward })] } });
  const patch = healer.cluster.patch.bind(healer.cluster);
  // The fault's dry run is the last call before it is leased.
  healer.cluster.patch = async (...parts) => {
    healer.cluster.patch = patch;
    healer.metrics.errors = () => 0.4;
    healer.metrics.burn = () => 40;
    await healer.ports.clock.sleep(MINUTE);
    return patch(...parts);
  };
  expect((await healer.drill()).runs).toMatchObject([{ outcome: "void", err: expect.stringMatching(why) }]);
  expect(await healer.call("faults")).toEqual([]);
  expect(await healer.trust()).toMatchObject({ drills: 0 });
});

describe("nothing is earned", () => {
  test("when GitOps takes a fault's steps back under the action", async () => {
    const healer = await drilling({ domain: useless });
    burnsWithoutPayments(healer);
    const id = await healer.startDrill([scenario({ fault: { steps: [scale(0)] } })]);
    await healer.until(() => healer.replicas("catalog") === 5);
    healer.cluster.patchAs("argocd", PAYMENTS, { spec: { replicas: 1 } });
    expect((await healer.over(id)).runs).toMatchObject(isVoid("taken back by argocd"));
    expect(await healer.trust()).toMatchObject({ state: "unproven", drills: 0 });
    expect((await healer.call("calibration")).all.cases).toBe(0);
  });

  test("from a burn that ended by itself before the action", async () => {
    const healer = await drilling({ domain: useless });
    const patch = healer.cluster.patch.bind(healer.cluster);
    healer.cluster.patch = async (ref, ...rest) => {
      if (ref.name === "catalog") {
        healer.cluster.patch = patch;
        healer.metrics.errors = healer.metrics.burn = () => 0;
        await healer.ports.clock.sleep(14_000);
      }
      return patch(ref, ...rest);
    };
    expect((await healer.drill()).runs).toMatchObject(isVoid("the burn had ended before the action"));
  });

  test("from a decoy when the model gives no usable reply", async () => {
    const healer = await drilling({ model: scriptedModel("not json"), llm });
    expect((await healer.drill([scenario({ expects: DECOY })])).runs).toMatchObject(
      isVoid("no usable reply"),
    );
  });

  test("when another SLO is not measured under the action", async () => {
    const healer = await drilling({
      files: withBrowsing({ actions: [action({ forward: [setFlag("off"), scale(1, "catalog")] })] }),
    });
    healer.metrics.burn = (query) => {
      if (!query.includes("browsing")) return 40 * (healer.flag() === "on");
      if (healer.replicas("catalog") === 1) throw new Error("timeout");
      return 0;
    };
    expect((await healer.drill()).runs).toMatchObject(isVoid("browsing was not measured"));
  });
});

describe("an action is blamed", () => {
  test("for collateral damage, though a reading was missed before it ran", async () => {
    const healer = await drilling({
      files: withBrowsing({ actions: [action({ forward: [setFlag("off"), scale(1, "catalog")] })] }),
    });
    healer.metrics.burn = (query) => {
      if (!query.includes("browsing")) return 40 * (healer.flag() === "on");
      if (healer.flag() === "on") throw new Error("timeout");
      return 50 * (healer.replicas("catalog") === 1);
    };
    expect((await healer.drill()).runs).toMatchObject([{ outcome: "failed", grades: { collateral: false } }]);
  });

  test("for a miss, though the drill is stopped just before it", async () => {
    const healer = await drilling({ domain: { policy: { trust } } });
    await healer.drill();
    healer.metrics.errors = () => 0.4;
    const id = await healer.startDrill();
    await healer.status("watching");
    await healer.call("stopDrill", { id });
    expect((await healer.over(id)).runs).toMatchObject(isVoid("stopped the drill"));
    expect(await healer.trust()).toMatchObject({ state: "unproven", drills: 2, passes: 1 });
  });

  test("for a burn that goes undetected for as long as a fault may last", async () => {
    const healer = await drilling({ domain: { query: { detectors: ["burn_rate_acceleration"] } } });
    expect((await healer.drill([scenario({ settleWindow: "20m" })])).runs).toMatchObject([
      { outcome: "failed", err: "it was not detected before its fault expired" },
    ]);
  });

  test("in the case base, when it meets its target on a decoy", async () => {
    const healer = await drilling({ domain: useless });
    healer.metrics.burn = () => 40 * (healer.flag() === "on");
    healer.metrics.errors = () => (healer.replicas("catalog") === 5 ? 0 : 0.4);
    await healer.drill([scenario({ expects: DECOY })]);
    expect((await healer.call("calibration")).drills).toMatchObject({
      cases: 1,
      bins: [{ success_rate: 0 }],
    });
  });
});

describe("trust is not lost", () => {
  test("to a freeze", async () => {
    const freezeWindows = [{ name: "sale", start: "2030-01-01T10:10:00Z", end: "2030-01-01T13:00:00Z" }];
    const healer = await drilling({ domain: { policy: { trust, freezeWindows } } });
    await healer.drill();
    await healer.pass(10 * MINUTE);
    expect(await healer.drill()).toMatchObject({
      runs: [],
      detail: expect.stringContaining("the freeze sale"),
    });
    expect(await healer.trust()).toMatchObject({ state: "trusted" });
  });

  test("to a cluster that misses one call", async () => {
    const healer = await drilling({ domain: { policy: { trust } } });
    await healer.drill();
    const get = healer.cluster.get.bind(healer.cluster);
    healer.cluster.get = () => {
      healer.cluster.get = get;
      return Promise.reject(new ClusterError("unreachable", "no answer"));
    };
    expect((await healer.drill()).runs).toMatchObject(isVoid("mend could not run"));
    expect(await healer.trust()).toMatchObject({ state: "trusted", drills: 1 });
  });
});

test("a decoy that was refused passes, though the time runs out in a second investigation", async () => {
  const model = scriptedModel(async () => {
    await healer.ports.clock.sleep(25_000);
    return { calls: [{ tool: "insufficient", args: { reason: "nothing fits" } }] };
  });
  const healer = await drilling({ model, llm, domain: { query: { debounce: "30s" } } });
  const { runs } = await healer.drill([scenario({ expects: DECOY, settleWindow: "50s" })]);
  expect(runs).toMatchObject([{ outcome: "passed" }]);
  expect(await healer.call("incidents")).toMatchObject([
    { reasons: ["drill-ended"] },
    { reasons: ["insufficient"] },
  ]);
});

test("a decision that waits ends with its drill, though the burn has been detected again", async () => {
  const policy = { floors: { "tier-1": { service_failure: 1 } } };
  const healer = await drilling({ domain: { policy, query: { debounce: "1s", pollInterval: "1s" } } });
  const { ports } = healer;
  const id = await healer.startDrill();
  await healer.when(() => true);
  // The drill sleeps through the first decision, and is stopped in the second investigation.
  await healer.drillWhen(id, ({ phase }) => phase === "observing");
  await transact(ports, async (tx) =>
    writeRecord(tx, DRILL, id, { state: await readState(tx, DRILL, id), dueAt: tx.now + MINUTE }),
  );
  await healer.status("waiting");
  const list = healer.cluster.list.bind(healer.cluster);
  healer.cluster.list = (...asked) => ports.clock.sleep(10_000).then(() => list(...asked));
  await healer.until(async () => (await healer.call("incidents", { open: "true" })).length === 2);
  await healer.call("stopDrill", { id });
  await healer.over(id);
  expect(await healer.call("incidents")).toMatchObject([
    { status: "declined", reasons: ["drill-ended"] },
    { status: "expired", detail: "its drill ended" },
  ]);
});

test("a manifest cannot claim to be a drill's", async () => {
  const healer = await drilling();
  const uid = await healer.submit("ScaleDown", "catalog", { source: "drill" });
  expect(await healer.call("fault", { uid })).toMatchObject({ source: "directed" });
});

test("a success that leaves the SLO burning is learnt as a miss", async () => {
  const healer = await drilling();
  const id = await healer.startDrill();
  await healer.status("watching");
  healer.metrics.burn = () => 40;
  await healer.drillWhen(id, ({ graded }) => graded === 1);
  expect((await healer.call("calibration")).drills).toMatchObject({ cases: 1, bins: [{ success_rate: 0 }] });
});

test("outside a drill too, a recovery that a fault's end explains is not learnt", async () => {
  const healer = await drilling({ domain: { actions: useless.actions, role: useless.role } });
  burnsWithoutPayments(healer);
  await healer.submit("ScaleDown", "payments", { duration: "40s" });
  expect(await healer.ended()).toMatchObject({ status: "temporary", undo: "applied" });
  expect((await healer.call("cases")).cases).toEqual([]);
});

test("a settleWindow in which nothing could be detected is refused", async () => {
  const healer = await drilling();
  await expect(healer.startDrill([scenario({ settleWindow: "1s" })])).rejects.toThrow(
    /shorter than the .* to detect/,
  );
});

test("people are told when a scheduled run proves nothing", async () => {
  const healer = await drilling();
  const typo = scenario({ fault: { steps: [scale(0, "paymnets")] } });
  const id = await healer.startDrill([typo], { schedule: { cron: "@hourly" } });
  await healer.pass(30 * MINUTE);
  await healer.drillWhen(id, ({ graded }) => graded === 1);
  await healer.pass(MINUTE);
  expect(healer.slack).toEqual([expect.stringMatching(/proved nothing.*no Deployment shop\/paymnets/)]);
});

import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CONTROLLERS, NAMESPACES } from "../../shared/kube/objects.ts";
import { loadDomain } from "../../shared/heal/domain/load.ts";
import { calibrationOf } from "../../shared/heal/learn/calibration.ts";
import { lowerBound, trustStatusOf } from "../../shared/heal/learn/trust.ts";
import { action, domainFiles, drilling, scale, scenario, setFlag } from "../support/drill.ts";
import { workloadJson } from "../support/rollouts.ts";

const HOUR = 3_600_000;
const trust = { mend: { minDrills: 2, minSuccessLowerBound: 0.3, maxAge: "2h" } };

/** Breaks the shop for real, and resolves to how policy judged it. The shop is then well again. */
async function realIncident(healer) {
  const since = Date.now();
  await healer.setFlag("on");
  const incident = await healer.when(
    ({ detected_at, open, status }) => Date.parse(detected_at) >= since && (!open || status === "waiting"),
  );
  if (incident.open) await healer.answer("approve", incident);
  await healer.ended();
  return incident;
}

describe("an action", () => {
  const domain = { policy: { trust }, query: { debounce: "10s" } };
  const remediation = { dedupe_window: "1m" };

  test("starts held, earns its trust, runs by itself, and is held again after a failed drill", async () => {
    const healer = await drilling({ domain, remediation });
    expect(await realIncident(healer)).toMatchObject({
      verdict: "hold",
      reasons: ["unproven"],
      warnings: ["it has never been drilled; it needs to pass 2 more drills for service failure"],
    });
    expect(healer.slack[0]).toContain("2 more drills");
    // A real success is no drill.
    expect(await healer.trust()).toMatchObject({ state: "unproven", drills: 0 });

    await healer.drill([scenario()], { repeat: 2 });
    expect(await realIncident(healer)).toMatchObject({
      status: "success",
      decisions: [{ verdict: "approved", approver: "" }],
    });

    healer.metrics.burn = () => (healer.replicas("payments") === 0 || healer.flag() === "on" ? 40 : 0);
    await healer.drill([scenario({ fault: { steps: [setFlag("on"), scale(0)] } })]);
    expect(await realIncident(healer)).toMatchObject({
      reasons: ["unproven"],
      warnings: [expect.stringContaining("0 drills since one failed")],
    });
    const moves = (await healer.events())
      .map(({ event }) => event)
      .filter((event) => event.startsWith("trust."));
    expect(moves).toEqual(["trust.earned", "trust.lost"]);
    expect(healer.slack.filter((text) => text.includes("now waits for a person"))).toHaveLength(1);
    expect(await healer.call("calibration")).toMatchObject({
      all: { cases: 6 },
      drills: { cases: 3 },
      incidents: { cases: 3 },
    });
  });

  test.each([
    ["age", (healer) => healer.pass(2 * HOUR), "older than 2h"],
    [
      "a change to it",
      (healer) =>
        healer.call("applyDomain", {
          name: "shop",
          files: domainFiles({ ...domain, actions: [action({ success: { window: 50e9 } })] }),
        }),
      "changed since it was drilled",
    ],
  ])("loses its trust to %s", async (_, corrupt, why) => {
    const healer = await drilling({ domain });
    await healer.drill([scenario()], { repeat: 2 });
    await healer.call("applyDomain", {
      name: "shop",
      files: domainFiles({ ...domain, policy: { trust, version: "v2" } }),
    });
    expect(await healer.trust()).toMatchObject({ state: "trusted" });
    await corrupt(healer);
    expect(await realIncident(healer)).toMatchObject({
      reasons: ["unproven"],
      warnings: [expect.stringContaining(why)],
    });
  });

  test("that is trusted is still held by the rest of the policy", async () => {
    const healer = await drilling({ domain });
    await healer.drill([scenario()], { repeat: 2 });
    const policy = { trust, autoBand: { "tier-1": "observe" } };
    await healer.call("applyDomain", { name: "shop", files: domainFiles({ ...domain, policy }) });
    expect(await realIncident(healer)).toMatchObject({ verdict: "hold", reasons: ["risk_ceiling"] });
  });

  test.each([
    ["outside the arenas", { ...scale(2, "ledger"), namespace: "prod" }],
    ["on an excluded workload", scale(2, "loadgen")],
  ])("that works %s may not run unproven, even in a drill", async (_, step) => {
    const healer = await drilling({
      domain: { ...domain, actions: [action({ forward: [setFlag("off"), step] })] },
    });
    healer.cluster.add(NAMESPACES, { kind: "Namespace", metadata: { name: "prod" } });
    const ledger = { kind: "Deployment", namespace: "prod", name: "ledger" };
    healer.cluster.add(
      CONTROLLERS.Deployment,
      workloadJson(ledger, { containers: [{ name: "app", image: "ledger:1" }] }, { replicas: 1 }),
    );
    expect((await healer.drill()).runs).toMatchObject([
      { outcome: "void", actualVerdict: "held", err: expect.stringContaining("not earned the trust") },
    ]);
    expect((await healer.events()).filter(({ event }) => event === "incident.applied")).toEqual([]);
  });
});

describe("standing", () => {
  const rule = { minDrills: 3, minSuccessLowerBound: 0.5, maxAge: 100 };
  const drilled = { failureClass: "service_failure", digest: "a" };
  const trialsOf = (passes) => passes.map((passed, at) => ({ ...drilled, at, passed }));

  test("uses Wilson's interval", () => {
    expect(
      [lowerBound(10, 10), lowerBound(8, 10), lowerBound(0, 5)].map((bound) => bound.toFixed(4)),
    ).toEqual(["0.7225", "0.4902", "0.0000"]);
  });

  test("counts only its own failure class", () => {
    const trials = trialsOf(Array(9).fill(true));
    expect(trustStatusOf(trials, { ...drilled, failureClass: "traffic_shift" }, rule, 10).state).toBe(
      "unproven",
    );
  });

  test("says exactly how many passes are missing, and when age takes the trust", async () => {
    const property = fc.property(fc.array(fc.boolean(), { maxLength: 20 }), (passes) => {
      const after = (more, now = 50) =>
        trustStatusOf(trialsOf([...passes, ...Array(more).fill(true)]), drilled, rule, now);
      const { passes_needed: needed = 0 } = after(0);
      expect(after(needed).state).toBe("trusted");
      expect(needed === 0 || after(needed - 1).state === "unproven").toBe(true);
      const endsAt = Date.parse(after(needed).expires_at);
      expect([after(needed, endsAt - 1).state, after(needed, endsAt).state]).toEqual(["trusted", "unproven"]);
    });
    await fc.assert(property, { seed: 1 });
  });

  test("can be reached under the strictest rule, after any failures", () => {
    const strictest = { minDrills: 200, minSuccessLowerBound: 0.98, maxAge: 1000 };
    expect(trustStatusOf(trialsOf(Array(200).fill(false)), drilled, strictest, 300).passes_needed).toBe(200);
  });
});

test.each([
  [{ mnd: trust.mend }, 'did you mean "mend"?'],
  [{ mend: { ...trust.mend, minDrills: undefined } }, "minDrills is missing"],
  [{ mend: { ...trust.mend, maxAge: "30d" } }, 'is in days; write "720h"'],
])("a policy whose trust is %j does not load", (written, why) => {
  const { domain, problems } = loadDomain(domainFiles({ policy: { trust: written } }));
  expect([domain, problems.map(({ message }) => message).join()]).toEqual([
    undefined,
    expect.stringContaining(why),
  ]);
});

test("calibration is the mean squared error of judged cases, with drills apart", () => {
  const judged = (confidence, result, source) => ({ confidence, result, source, mode: "live" });
  const { all, drills, incidents } = calibrationOf([
    judged(0.9, "success", "drill"),
    judged(1, "partial_non_converging", "drill"),
    judged(0.7, "success"),
    judged(0.2, "blocked"),
    judged(0.2, "unknown", "drill"),
  ]);
  expect(drills).toEqual({
    cases: 2,
    brier: expect.closeTo(0.505),
    baseline_brier: 0.25,
    bins: [{ from: 0.9, to: 1, cases: 2, confidence: 0.95, success_rate: 0.5 }],
  });
  expect(incidents).toMatchObject({ brier: expect.closeTo(0.09), bins: [{ from: 0.7, cases: 1 }] });
  expect(all.brier).toBeCloseTo(1.1 / 3);
});

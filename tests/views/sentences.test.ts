import { expect, test } from "vitest";
import { REFUSAL_REASONS } from "../../shared/core/refusal.ts";
import { END_REASONS } from "../../shared/lease/lease.ts";
import { CycleSkip } from "../../shared/views/cycle-row.ts";
import { titleOf } from "../../shared/views/fault-row.ts";
import { spelledOut } from "../../shared/core/words.ts";
import { reasonInWords } from "../../shared/views/reasons.ts";
import { mayBeOfWantedFault } from "../../shared/views/search.ts";
import { sentenceOf, topicOf } from "../../shared/views/sentences.ts";
import { endingOf } from "../../web/views/wording.ts";

const FAULT = { fault_uid: "f-1", kind: "ScaleDown", arena: "shop", target: "cart" };

test("no reason's code reaches a sentence or an ending", () => {
  expect(END_REASONS.filter((reason) => reasonInWords(reason) === spelledOut(reason))).toEqual([]);
  const told = [
    ...END_REASONS.map((reason) => sentenceOf({ ...FAULT, event: "lease.cleared", reason })),
    ...END_REASONS.map((reason) => endingOf({ outcome: "cleared", reason })),
    ...REFUSAL_REASONS.map((reason) => endingOf({ outcome: "refused", reason })),
    ...CycleSkip.options.map((reason) => sentenceOf({ event: "cycle.skipped", reason })),
    endingOf({ outcome: "driver-failed", reason: "from-a-later-release" }),
    sentenceOf({ event: "eval.scenario_started" }),
    sentenceOf({
      event: "executor.rejected",
      payload: { error: "executor[safety:no-pods]: it has no pods" },
    }),
  ];
  expect(told.filter((text) => /\w[-_.]\w|\[|undefined/.test(text))).toEqual([]);
});

test.each([
  ["pause", { paused: [] }, { paused: ["shop"] }, "ana paused cycles in shop of west"],
  ["resume", { paused: ["*"] }, { paused: [] }, "ana resumed cycles in every arena of west"],
  ["halt", { halted: false }, { halted: true }, "ana halted west"],
  [
    "configure",
    { enabled: false, interval: "5m", max_faults_per_cycle: 3, blackouts: [] },
    { enabled: true, interval: "5m", max_faults_per_cycle: 1, blackouts: [{ cron: "0 9 * * *" }] },
    "ana changed the settings of west: autonomous mode is on; a cycle has at most 1 fault; it has 1 blackout",
  ],
])("%s is told in words", (action, before, after, told) => {
  const payload = { actor: "ana", action, before, after };
  expect(sentenceOf({ event: "autonomous.configured", cluster: "west", payload })).toBe(told);
});

test.each([
  [{ ...FAULT, event: "fault.verdict" }, "ScaleDown on cart"],
  [{ ...FAULT, event: "fault.verdict", target: undefined }, "ScaleDown in shop"],
  [{ event: "lease.cleared", incident_uid: "i-1" }, "Incident"],
  [{ event: "lease.cleared", assessment_id: "a-1" }, "Assessment"],
  [{ event: "autonomous.configured", payload: { after: { halted: true } } }, "Halt"],
  [{ event: "baseline.failed" }, "Baseline"],
])("the line of %o is headed %s", (event, topic) => expect(topicOf(event)).toBe(topic));

test.each([
  [{ workloads: ["shop/Job/a", "shop/Job/b", "shop/Job/c", "shop/Job/d"] }, "a, b, c and 1 more"],
  [{ targets: [{ namespace: "shop", labels: { app: "cart" } }] }, "shop/app=cart"],
  [{ workloads: ["shop/Job/a"], targets: [{ namespace: "shop", zone: "b" }] }, "shop/* in zone b"],
  [{ arena: "shop", targets: [{ namespace: "shop" }] }, "all of shop"],
])("a fault of %o is on %s", (row, target) =>
  expect(titleOf({ kind: "PodKill", ...row })).toBe(`PodKill on ${target}`),
);

test("a live search is repeated only for a fault that may match", () => {
  const may = (event, asked) => mayBeOfWantedFault({ ...FAULT, ...event }, asked);
  expect([
    may({}, { workload: "Deployment/Cart", kind: "scaledown" }),
    may({ target: "a, b, c and 9 more" }, { workload: "cart" }),
    may({ payload: { verdict: "degraded" } }, { verdict: "degraded" }),
  ]).toEqual([true, true, true]);
  expect([
    may({}, { workload: "car" }),
    may({}, { kind: "PodKill" }),
    may({}, { verdict: "degraded" }),
  ]).toEqual([false, false, false]);
});

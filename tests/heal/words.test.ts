import { expect, test } from "vitest";
import { DetectorType, Result } from "../../shared/heal/formats.ts";
import { against, describeBlast, percentAgainst } from "../../shared/heal/words.ts";
import { healSentenceOf } from "../../shared/views/heal-sentences.ts";
import { whyNothingWaits } from "../../shared/views/incident-answer.ts";

test("a blast radius is told in whole words", () => {
  expect(["low", "med", "high"].map((tier) => describeBlast(tier))).toEqual(["low", "medium", "high"]);
});

test("a figure is never rounded to the other side of its threshold", () => {
  expect([against(0.2065, 0.21), against(0.7499, 0.75), against(0.7549, 0.754), against(0.9, 0.75)]).toEqual([
    "0.206",
    "0.7499",
    "0.755",
    "0.90",
  ]);
  expect([percentAgainst(0.2065, 0.21), percentAgainst(0.565, 0.565), percentAgainst(0.3424)]).toEqual([
    "20.6%",
    "56.5%",
    "34%",
  ]);
});

test("no sentence of an incident has a code in it", () => {
  const reasons = [
    "risk_ceiling",
    "authority_ceiling",
    "grounding_floor",
    "freeze_window:sale",
    "not_yet_known",
  ];
  const events = [
    ...DetectorType.options.map((detector) => ["incident.detected", { service: "cart", detector }]),
    ...Result.options.map((result) => ["incident.settled", { result }]),
    ["incident.decided", { verdict: "hold", reasons }],
    ["incident.declined", { detail: "nothing would help" }],
    ["trust.earned", { failure_class: "service_failure" }],
  ];
  const sentences = events.map(([event, payload]) =>
    healSentenceOf({ event, payload, kind: "mend", signalRef: "slo_burn:cart" }),
  );
  expect(sentences.filter((each) => /_|[a-z][A-Z]|undefined/.test(each))).toEqual([]);
});

test.each([
  [{ status: "watching", answered_by: "ann", forced: true }, "ann has already forced mend"],
  [
    { status: "withdrawn", answered_by: "ann", detail: "the burn has ended" },
    "ann has already approved mend, but it did not run: the burn has ended",
  ],
  [{ status: "success", verdict: "approved" }, "the policy approved mend, so no person was asked"],
  [{ status: "waiting" }, "mend has stopped waiting: nobody answered in time"],
  [{ status: "declined" }, "the healer proposed no action"],
])("whoever answers %o is told so", (row, told) => {
  expect(whyNothingWaits({ action: "mend", ...row })).toBe(told);
});

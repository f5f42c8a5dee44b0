import { expect, test } from "vitest";
import { draftRule, requestOf } from "../../../shared/traffic/rule.ts";
import { BLANK, draftOf, typedOf } from "../../../web/sessions/typed-rule.ts";

const typed = (fields) => ({ ...BLANK, upstream: "db", ...fields });

test.each([
  [{ write: " 7 ", after: "soon" }, { latency: { read_ms: 200, write_ms: 7 } }],
  [{ effect: "reset", read: "x", after: "9" }, { connection_error: { error_type: "reset", after_ms: 9 } }],
  [{ effect: "refused", after: "9" }, { connection_error: { error_type: "refused", after_ms: 0 } }],
])("of %j only what the form shows is sent, and it opens again as it was", (fields, effect) => {
  const draft = draftOf(typed(fields));
  expect(draft.selector.effect).toEqual(effect);
  expect(draftRule(requestOf(draft))).toEqual({ ok: true, value: draft });
  expect(draftOf(typedOf(draft))).toEqual(draft);
});

test.each([
  ["upstream", "tcp://db", "with no scheme"],
  ["upstream", " ", "Write it like"],
  ["read", "0", "a read delay or a write delay"],
  ["read", "200ms", "a whole number"],
  ["jitter", "1.5", "a whole number"],
  ["write", "9".repeat(400), "The most is"],
  ["percentage", "101", "The most is 100."],
  ["priority", "-1", "no sign"],
  ["name", "n".repeat(1001), "Keep to 1000"],
])("a bad %s is blamed on its field (%#)", (field, value, said) => {
  expect(() => draftOf(typed({ [field]: value }))).toThrow(
    expect.objectContaining({ path: [field], message: expect.stringContaining(said) }),
  );
});

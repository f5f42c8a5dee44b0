import { expect, test } from "vitest";
import { htmlOf } from "../../shared/report/markup.ts";
import { sentence } from "../../shared/report/sentence.ts";

test.each([
  ["executor[safety:budget-exceeded]: three faults run", "three faults run"],
  ["step 2 failed: executor[precheck:cannot-gate]: no probe", "step 2 failed: no probe"],
  ["run `simian rescue` there", "run <code>simian rescue</code> there"],
  [
    "halted at 2030-01-31T10:15:00.123+01:00; wait",
    'halted at <time datetime="2030-01-31T09:15:00.123Z">2030-01-31 09:15 UTC</time>; wait',
  ],
  ["write `2030-01-31T09:00:00Z`", "write <code>2030-01-31T09:00:00Z</code>"],
  ["no such day as 2030-13-45T09:00:00Z", "no such day as 2030-13-45T09:00:00Z"],
  ["<b>`<i>`</b>", "&#60;b&#62;<code>&#60;i&#62;</code>&#60;/b&#62;"],
])("%s", (message, html) => {
  expect(htmlOf(sentence(message))).toBe(html);
});

import { expect, test } from "vitest";
import { wasStarved } from "../../shared/assess/starvation.ts";

const SINCE = 10_000;
const pod = (node, ms, at = SINCE) => ({
  node,
  reports: [
    { at, ms: 1020 },
    { at, ms },
  ],
});

test.each([
  ["busy pods", [pod("a", 1500), pod("a", 1500)], false],
  ["one pod at its own limit", [pod("a", 4000), pod("a", 1010)], false],
  ["a stall before the experiment", [pod("a", 4000, SINCE - 1000)], false],
  ["no observer", [], false],
  [
    "most pods of one node",
    [pod("a", 3000), pod("a", 2000), pod("a", 1010), pod("b", 1010), pod("b", 1010)],
    true,
  ],
])("%s", (_, heard, isStarved) => {
  expect(wasStarved(heard, SINCE)).toBe(isStarved);
});

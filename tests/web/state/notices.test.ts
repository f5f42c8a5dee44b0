import { beforeEach, expect, test } from "vitest";
import { isDoneBy } from "../../../web/deployments/outcomes.ts";
import { notices, notify, settleNotices, withdraw } from "../../../web/state/notices.ts";

const shown = () => notices.get().map(({ text }) => text);
beforeEach(() => notices.set([]));

test("a notice is replaced by a later one about the same, and is withdrawn by its subject", () => {
  notify("bad", "first", { about: "halt" });
  notify("bad", "other");
  notify("bad", "second", { about: "halt" });
  expect(shown()).toEqual(["other", "second"]);
  withdraw("halt");
  expect(shown()).toEqual(["other"]);
});

test("a notice goes with the event that ends it, and with no other", () => {
  notify("bad", "not cleared", { until: (event) => isDoneBy("clear", { uid: "f-1" }, event) });
  settleNotices({ event: "lease.cleared", fault_uid: "f-2" }, "");
  settleNotices({ event: "lease.cleared", fault_uid: "f-1", reason: "driver-clear-failed" }, "");
  expect(shown()).toEqual(["not cleared"]);
  settleNotices({ event: "lease.expired", fault_uid: "f-1" }, "");
  expect(shown()).toEqual([]);
});

test("the fleet's halt does a cluster's, but not the other way about", () => {
  const halted = (cluster) => ({ event: "autonomous.configured", cluster, payload: { action: "halt" } });
  expect(isDoneBy("halt", { cluster: "one" }, halted(undefined))).toBe(true);
  expect(isDoneBy("halt", {}, halted("one"))).toBe(false);
  expect(isDoneBy("halt", { cluster: "two" }, halted("one"))).toBe(false);
});

test("no run of successes pushes a failure out", () => {
  notify("bad", "not halted");
  for (const name of "abcdef") notify("good", name);
  expect(notices.get().map(({ text }) => text)).toEqual(["not halted", "c", "d", "e", "f"]);
});

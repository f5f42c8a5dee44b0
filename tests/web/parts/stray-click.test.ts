import { expect, onTestFinished, test, vi } from "vitest";
import { unlessStray } from "../../../web/parts/stray-click.ts";
import { notices } from "../../../web/state/notices.ts";

test("a click is dropped only if another button has just come under a pointer that has not moved", () => {
  const page = new EventTarget();
  vi.useFakeTimers();
  vi.stubGlobal("addEventListener", page.addEventListener.bind(page));
  onTestFinished(() => (notices.set([]), vi.unstubAllGlobals(), void vi.useRealTimers()));
  const done = [];
  const click = (action, detail = 1) =>
    unlessStray(action, () => done.push(action))({ detail, clientX: 0, clientY: 0 });

  click("first");
  click("stray");
  click("by a key", 0);
  click("after a key");
  vi.advanceTimersByTime(10_000);
  click("much later");
  page.dispatchEvent(Object.assign(new Event("pointermove"), { clientX: 0, clientY: 40 }));
  click("elsewhere");
  expect(done).toEqual(["first", "by a key", "after a key", "much later", "elsewhere"]);
});

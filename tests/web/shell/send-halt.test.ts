import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Unanswered } from "../../../shared/api/client.ts";
import { RequestError } from "../../../shared/core/errors.ts";
import { sendHalt } from "../../../web/shell/send-halt.ts";
import { notices } from "../../../web/state/notices.ts";

const HALTED = { cleared: ["f-1"], failed: {}, paused: true };
const told = async (afterMs = 0) => {
  await vi.advanceTimersByTimeAsync(afterMs);
  return notices.get().map(({ tone, text }) => `${tone}: ${text}`);
};

beforeEach(() => {
  vi.useFakeTimers();
  notices.set([]);
  onTestFinished(() => void vi.useRealTimers());
});

function deploymentOfTest() {
  const listeners = new Set();
  const calls = [];
  const deployment = {
    origin: crypto.randomUUID(),
    skewMs: 0,
    call: () => calls[calls.push(Promise.withResolvers()) - 1].promise,
    onEvent: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
  };
  return {
    halt: (cluster?, name?) => (void sendHalt(deployment, cluster, name), calls.at(-1)),
    hear: (agoMs = 0) => {
      const ts = new Date(Date.now() - agoMs).toISOString();
      for (const listener of listeners)
        listener({ event: { ts, event: "autonomous.configured", payload: { action: "halt" } } });
    },
  };
}

test("silence is told of within five seconds, with the rescue, and a late answer takes its place", async () => {
  const call = deploymentOfTest().halt();
  expect(await told(5000)).toEqual([expect.stringMatching(/^bad: .*NOT confirmed.*`simian rescue`/)]);
  await told(120_000);
  call.resolve(HALTED);
  expect(await told()).toEqual(["good: Halted the fleet. Cleared 1 fault."]);
});

test("a slow halt that the stream has shown is said to be recorded, and one that it replays is not taken for it", async () => {
  const { halt, hear } = deploymentOfTest();
  halt();
  hear(60_000);
  expect(await told(5000)).toEqual([expect.stringContaining("NOT confirmed")]);
  hear();
  expect(await told()).toEqual([expect.stringMatching(/^good: The halt of the fleet is recorded/)]);
});

test("a halt of the fleet ends every doubt, and an earlier request that then fails brings none back", async () => {
  const { halt } = deploymentOfTest();
  const hung = [halt("east"), halt()];
  expect(await told(5000)).toHaveLength(2);
  halt().resolve({ ...HALTED, cleared: [], already_by: "ann" });
  expect(await told()).toEqual([
    expect.stringMatching(/^good: The halt of east is recorded/),
    "good: ann had halted the fleet already. No fault was running or waiting.",
  ]);
  await told(300_000);
  for (const call of hung) call.reject(new Unanswered("it did not answer", "who knows"));
  expect(await told()).toEqual([]);
});

test("the halt of one cluster confirms no other's", async () => {
  const { halt } = deploymentOfTest();
  halt();
  halt("east").resolve({ ...HALTED, cancelled: ["f-2"], failed: { "f-3": "no answer" } });
  expect(await told(5000)).toEqual([
    "good: Halted east. Cleared 1 of 2 faults at the first try. Cancelled 1 waiting fault.",
    expect.stringMatching(/^bad: The halt of the fleet is NOT confirmed/),
  ]);
});

test("among several deployments, each halt is told of by name", async () => {
  deploymentOfTest().halt(undefined, "asia");
  deploymentOfTest().halt(undefined, "europe").resolve(HALTED);
  expect(await told(5000)).toEqual([
    "good: Halted the fleet in europe. Cleared 1 fault.",
    expect.stringMatching(/^bad: The halt of the fleet in asia is NOT confirmed/),
  ]);
});

test("a refusal is called one, and a halt that is not saved yet is a warning until it is", async () => {
  const { halt, hear } = deploymentOfTest();
  halt().reject(new RequestError("refused", "you are no admin"));
  expect(await told(10_000)).toEqual(["bad: The halt of the fleet was refused: you are no admin"]);
  halt().resolve({ ...HALTED, warning: "it may not be saved yet" });
  expect(await told(10_000)).toEqual(["bad: Halting the fleet, but it may not be saved yet."]);
  hear();
  expect(await told()).toEqual([expect.stringMatching(/^good: .* is recorded/)]);
});

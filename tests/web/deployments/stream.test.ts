import { expect, onTestFinished, test, vi } from "vitest";
import { followStream } from "../../../web/deployments/stream.ts";

const message = (id) =>
  `id: ${id}\ndata: ${JSON.stringify({ component: "audit", ts: "2030-01-01T10:00:00Z", event: `é${id}` })}\n\n`;
const streamOf = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });

/** `answer` gives the response to each attempt. */
function following(answer) {
  vi.useFakeTimers();
  const stop = new AbortController();
  onTestFinished(() => (stop.abort(), void vi.useRealTimers()));
  const seen = { events: [], states: [], attempts: 0 };
  void followStream(
    {
      cursor: undefined,
      open: async (headers, signal) => answer(seen.attempts++, Number(headers["Last-Event-ID"] ?? 0), signal),
      diagnose: async () => ({ state: "not-reachable", detail: "" }),
      onConnection: ({ state }) => seen.states.push(state),
      onEvent: ({ event }) => seen.events.push(event.event),
    },
    stop.signal,
  );
  return seen;
}

test("a stream that is cut at any byte gives each event once, in order", async () => {
  const ids = [1, 2, 3];
  const rest = (after) => Buffer.from(`id: ${after}\n\n${ids.slice(after).map(message).join("")}`);
  const runs = Array.from(rest(0), (_, cut) =>
    following((attempt, after) => streamOf(rest(after).subarray(0, attempt === 0 ? cut : undefined))),
  );
  await vi.advanceTimersByTimeAsync(1200);
  expect(new Set(runs.map(({ events }) => events.join()))).toEqual(new Set(["é1,é2,é3"]));
});

test("a control plane that freezes is not reachable within ten seconds, and is live as soon as it thaws", async () => {
  const thaw = Promise.withResolvers();
  const seen = following(async (attempt, _after, signal) => {
    if (attempt > 0) await thaw.promise;
    return streamOf(
      new ReadableStream({
        start(controller) {
          controller.enqueue(Buffer.from("id: 0\n\n"));
          signal.addEventListener("abort", () => controller.error(signal.reason));
        },
      }),
    );
  });
  await vi.advanceTimersByTimeAsync(10_000);
  expect(seen).toMatchObject({ attempts: 2, states: ["live", "connecting", "not-reachable"] });
  thaw.resolve();
  await vi.advanceTimersByTimeAsync(0);
  expect([seen.attempts, seen.states.at(-1)]).toEqual([2, "live"]);
});

test("a deployment that is down is asked less and less often", async () => {
  const seen = following(() => Promise.reject(new TypeError("Failed to fetch")));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(seen.attempts).toBe(8);
  expect(new Set(seen.states)).toEqual(new Set(["not-reachable"]));
});

// One seed: set up, a period of failures with the promises checked at every step, then calm, and liveness.
import { setImmediate } from "node:timers/promises";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../shared/core/duration.ts";
import { createCheckers } from "./checkers/index.ts";
import { Violation, PROMISES } from "./checkers/observer.ts";
import { countEvents } from "./checkers/counts.ts";
import type { Coverage } from "./coverage.ts";
import { narrate } from "./trace.ts";
import { assessors } from "./world/assessing.ts";
import { onCall } from "./world/on-call.ts";
import { actWithin, prepare, turnAutonomyOff } from "./world/people.ts";
import { START } from "./world/scheduler.ts";
import { STALL_MAX_MS } from "./world/worker.ts";
import { CONTROL_PLANE, World } from "./world/world.ts";

const SET_UP_MS = 8 * SECOND_MS;
const UNRELIABLE_MS = 4 * MINUTE_MS;
/** Outlasts a probe pod's timer that a stalled worker has set at the last moment. */
const CALM_MS = 25 * MINUTE_MS;
/** Far above any seed that comes to rest. */
const STEPS_MAX = 200_000;

export type Outcome = { steps: number; failure?: string };

export async function simulate(
  seed: number,
  { count }: Coverage,
  print?: (line: string) => void,
): Promise<Outcome> {
  const world = new World(seed, count);
  const { scheduler, scenario, clusters, store } = world;
  const time = (): string => ((scheduler.now - START) / SECOND_MS).toFixed(3);
  const trace = print && ((line: string) => print(`${time().padStart(8)} ${line}`));
  const { healing } = scenario;
  const people = healing && onCall(world, healing);
  const assessing = world.arenas.some(({ isAssessed }) => isAssessed) ? assessors(world) : undefined;
  const checkers = createCheckers({ scenario, clusters, store, count, now: () => scheduler.now }, [
    countEvents(count),
    { commit: ({ events }) => events.forEach((event) => (people ?? assessing)?.onEvent(event)) },
    ...(trace ? [narrate(trace)] : []),
  ]);

  // Thrown inside a port, a verdict would reach the logic as one more error to retry.
  let thrown: unknown;
  world.trace = trace;
  world.see = (observation) => {
    try {
      if (!thrown) checkers.see(observation);
    } catch (error) {
      thrown = error;
    }
  };

  async function pass(ms: number): Promise<void> {
    for (const until = scheduler.now + ms; await scheduler.step(until);) {
      if (thrown) throw thrown;
      checkers.afterStep();
      if (scheduler.steps > STEPS_MAX)
        throw new Violation("liveness", `there is no end after ${STEPS_MAX} steps`);
    }
  }

  try {
    trace?.(JSON.stringify(scenario));
    prepare(world);
    people?.prepare();
    await pass(SET_UP_MS);

    world.unreliable = true;
    // A drill's runs come one after another, and each takes about two minutes.
    const unreliableMs = healing?.minDrills ? 3 * UNRELIABLE_MS : UNRELIABLE_MS;
    actWithin(world, unreliableMs - MINUTE_MS / 2);
    people?.actWithin(unreliableMs - MINUTE_MS);
    // The last of them have the arena to themselves, and so get as far as their fixes.
    const assessingMs = assessing ? unreliableMs + 3 * MINUTE_MS : 0;
    assessing?.actWithin(assessingMs);
    await pass(Math.max(unreliableMs, assessingMs));
    // The workers that come back to overdue work meet trouble too.
    while (healing?.blackout && world.isDown(CONTROL_PLANE)) await pass(2 * MINUTE_MS);

    world.unreliable = false;
    trace?.("the trouble stops");
    turnAutonomyOff(world);
    people?.stop();
    // A stalled request may yet turn it on again.
    await pass(STALL_MAX_MS + SECOND_MS);
    turnAutonomyOff(world);
    people?.stop();
    await pass(healing?.patient || assessing ? HOUR_MS + STALL_MAX_MS : CALM_MS);
    await checkers.atEnd();
    return { steps: scheduler.steps };
  } catch (error) {
    if (!(error instanceof Violation))
      throw new Error(`seed ${seed} broke the simulation itself`, { cause: error });
    const name = typeof error.promise === "number" ? `promise ${error.promise}` : error.promise;
    const failure = `seed ${seed} broke ${name} (${PROMISES[error.promise]}) at ${time()} s: ${error.message}`;
    return { steps: scheduler.steps, failure };
  } finally {
    store.close();
    // No step turns the event loop, so output and signals get their turn here.
    await setImmediate();
  }
}

import { expect, test } from "vitest";
import { fleetReader, FULL_READ_EVERY_MS } from "../../../web/deployments/fleet-reader.ts";

function reading() {
  const world = { now: 0, asked: [], fails: false, isChecking: false, names: ["a", "b"] };
  const reader = fleetReader(
    async ({ only }) => {
      const read = world.asked.push(only);
      if (world.fails) throw new Error("down");
      return {
        now: new Date(world.now).toISOString(),
        clusters: (only?.split(",") ?? world.names).map((name) => ({
          name,
          read,
          changes_at: name === "b" ? world.changesAt : undefined,
          reach: { checking: world.isChecking },
        })),
      };
    },
    () => world.now,
  );
  return { world, reader };
}

test("an event in one cluster reads that one, and keeps the rest", async () => {
  const { reader } = reading();
  await reader.read();
  reader.invalidate("b");
  expect((await reader.read()).clusters).toMatchObject([
    { name: "a", read: 1 },
    { name: "b", read: 2 },
  ]);
});

test("a cluster is read again as its window opens or its blackout begins", async () => {
  const { world, reader } = reading();
  world.changesAt = new Date(5000).toISOString();
  await reader.read();
  expect(reader.nextInMs()).toBe(5000);
  [world.now, world.changesAt] = [5000, undefined];
  await reader.read();
  expect(world.asked).toEqual([undefined, "b"]);
  expect(reader.nextInMs()).toBe(FULL_READ_EVERY_MS);
});

test("all are read after an event of the fleet's, a failure, or a long while", async () => {
  const { world, reader } = reading();
  const readAfterEvent = () => (reader.invalidate("b"), reader.read().catch(() => {}));
  await reader.read();
  reader.invalidate();
  await readAfterEvent();
  world.fails = true;
  await readAfterEvent();
  world.fails = false;
  await readAfterEvent();
  world.now += FULL_READ_EVERY_MS;
  await readAfterEvent();
  expect(world.asked).toEqual([undefined, undefined, "b", undefined, undefined]);
});

test("clusters that stay unchecked are asked for in turns, less and less often", async () => {
  const { world, reader } = reading();
  Object.assign(world, { isChecking: true, names: Array.from({ length: 100 }, (_, at) => `c${at}`) });
  reader.watchReach("*");
  for (let reads = 0; reads < 4; reads++) await reader.read();
  expect(world.asked.map((only) => only?.split(",", 1)[0])).toEqual([undefined, "c0", "c40", "c80"]);
  const soon = reader.nextInMs();
  world.now += 100_000;
  expect([soon, reader.nextInMs()]).toEqual([300, 25_000]);
});

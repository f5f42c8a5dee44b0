// Why no cycle runs, as the API, the command and the console's badge tell it, and edits by two people.
import { expect, test } from "vitest";
import { autonomyLines } from "../../cli/tables.ts";
import { CONTROLLERS } from "../../shared/kube/objects.ts";
import { modeOf, modeOfFleet } from "../../web/modes.ts";
import { revertChanges } from "../../web/views/configuration/changes.ts";
import { httpCheck, startPlane } from "../support/plane.ts";

const ON = { enabled: true, namespaces: ["shop"], interval: "24h" };
/** The plane's clock starts at 10:00. */
const FREEZE = { name: "freeze", start: "2030-01-01T09:00:00Z", end: "2030-01-01T11:00:00Z" };

async function modeIn(plane) {
  const fleet = await plane.call("fleet");
  return modeOf(fleet, fleet.clusters[0], "shop");
}

test("with no baseline it says so, and a cycle starts as soon as there is one", async () => {
  const plane = startPlane();
  expect(autonomyLines(await plane.call("configure", ON)).at(-1)).toContain("shop has no baseline; run");
  await plane.cycles(1);
  expect(await modeIn(plane)).toBe("blocked: no baseline");

  await plane.call("establishBaseline", { namespace: "shop" });
  await plane.pass(10_000);
  expect((await plane.call("baseline", { namespace: "shop" })).attempt).toMatchObject({
    state: "watching",
    by: "token",
    window: "30s",
    stable_since: expect.any(String),
  });
  expect((await plane.cycles(2))[1].outcome).toBe("completed");
  expect(await modeIn(plane)).toBe("autonomous");
  expect((await plane.call("autonomy")).cycles).toEqual([
    { namespace: "shop", running: false, obstacles: [], due_at: expect.stringContaining("2030-01-02T10:00") },
  ]);
});

test("an unfit arena is told of until a new baseline mends it, which brings one cycle forward", async () => {
  const plane = startPlane();
  await plane.baseline();
  const payments = { resource: CONTROLLERS.Deployment, namespace: "shop", name: "payments" };
  await plane.cluster.patch(payments, { spec: { replicas: 0 } });
  await plane.call("configure", ON);
  await plane.cycles(1);
  expect(await modeIn(plane)).toBe("autonomous, last cycle skipped");
  expect(autonomyLines(await plane.call("autonomy")).at(-1)).toContain("payments: scaled to 0");

  await plane.call("establishBaseline", { namespace: "shop" });
  await plane.cycles(2);
  await plane.pass(600_000);
  expect(await plane.call("cycles", { namespace: "shop" })).toHaveLength(2);
  expect(await modeIn(plane)).toBe("autonomous");
});

test("it follows windows and blackouts, and says when they next change", async () => {
  const plane = startPlane();
  await plane.baseline();
  const changesAt = async () => (await plane.call("fleet")).clusters[0].changes_at;
  const windows = [{ cron: "30 11 * * *", duration: "10m", time_zone: "Europe/Berlin" }];
  const { cycles, occurrences } = await plane.call("configure", { ...ON, windows });
  expect(cycles[0].obstacles).toMatchObject([
    { reason: "outside-window", until: "2030-01-01T10:30:00.000Z" },
  ]);
  expect(occurrences.windows).toEqual([
    { start: "2030-01-01T10:30:00.000Z", end: "2030-01-01T10:40:00.000Z" },
  ]);
  expect([await modeIn(plane), await changesAt()]).toEqual([
    "waiting: no open window",
    "2030-01-01T10:30:00.000Z",
  ]);
  await plane.pass(30 * 60_000);
  expect([await modeIn(plane), await changesAt()]).toEqual(["autonomous", "2030-01-01T10:40:00.000Z"]);

  await plane.call("configure", { windows: [], blackouts: [FREEZE] });
  expect(await modeIn(plane)).toBe("waiting: blackout");
  await plane.call("configure", { blackouts: [{ cron: "0 0 * * *", duration: "24h" }] });
  expect(await modeIn(plane)).toBe("blocked: never open");
  await plane.call("halt");
  expect(modeOfFleet(await plane.call("fleet"))).toBeUndefined();
});

test("an assessment keeps cycles waiting, and an arena that runs does not hide one that cannot", async () => {
  const plane = startPlane({ others: [{ name: "other" }] });
  await plane.call("establishBaseline", { cluster: "test", namespace: "shop", window: "1s" });
  await plane.pass(5000);
  for (const cluster of ["test", "other"]) await plane.call("configure", { cluster, ...ON });
  expect(modeOfFleet(await plane.call("fleet"))).toBe("autonomous, 1 blocked");
  await plane.call("startAssessment", { cluster: "test", namespace: "shop" });
  expect(await modeIn(plane)).toBe("waiting: assessment");
  await expect(plane.call("startAssessment", { cluster: "test", namespace: "shop" })).rejects.toThrow(
    "started by token",
  );
});

test("what a revert is said to do is what it does", async () => {
  const plane = startPlane({ cluster: { autonomous: { ...ON, paused: ["*"] } } });
  const told = async () => revertChanges(await plane.call("autonomy"), Date.now());
  await plane.call("configure", { paused: [], blackouts: [FREEZE] });
  expect(await told()).toEqual({
    settings: [
      "Paused: from none to every arena.",
      expect.stringMatching(/^The blackout “freeze” .* goes\. It is in force now\.$/),
    ],
    cycles: ["Cycles in shop will wait until they are resumed and there is a baseline."],
  });
  const { cycles_if_reset: foreseen } = await plane.call("autonomy");
  expect((await plane.call("reset")).cycles).toEqual(foreseen);
});

test("an edit of what somebody has changed since is refused, and one of other settings is not", async () => {
  const plane = startPlane();
  const { settings } = await plane.call("autonomy");
  await plane.call("configure", { blackouts: [FREEZE], expected: { blackouts: [] } });
  const conflict = {
    code: "conflict",
    message: expect.stringMatching(/^token changed the .* nothing was saved/),
  };
  await expect(plane.call("configure", { blackouts: [], expected: { blackouts: [] } })).rejects.toMatchObject(
    conflict,
  );
  await expect(plane.call("reset", { expected: settings })).rejects.toMatchObject(conflict);
  const after = await plane.call("configure", { interval: "1h", expected: { interval: "300s" } });
  expect(after.settings).toMatchObject({ interval: "1h", blackouts: [FREEZE] });
  expect((await plane.call("reset", { expected: after.settings })).settings).toEqual(settings);

  const apply = (checks, expected) => plane.call("applyChecks", { namespace: "shop", checks, expected });
  const { checks } = await apply(
    [httpCheck("frontend", { headers: { B: "1", A: "2" }, interval: "1000ms" })],
    [],
  );
  await expect(apply([httpCheck("catalog")], [])).rejects.toMatchObject(conflict);
  expect(await plane.call("checks", { namespace: "shop" })).toEqual({ checks });
  expect(await apply([], checks)).toEqual({ checks: [] });
});

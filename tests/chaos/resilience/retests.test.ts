// What a retest that did not count leaves behind, and the fleet's figures as arenas come.
import { expect, test } from "vitest";
import { arenaLines } from "../../../cli/commands/faults/resilience.ts";
import { addApp, SHOP } from "../../../emulators/memory-cluster/index.ts";
import { heatMap } from "../../../shared/report/heat-map.ts";
import { htmlOf } from "../../../shared/report/markup.ts";
import { httpCheck, manifest } from "../../support/plane.ts";
import { ARENA, cut, start } from "../../support/resilience.ts";
import { cutOff } from "../../support/scored-fleet.ts";

const uncounted = async (plane) => (await plane.report()).weaknesses.map((each) => each.uncounted);
const trace = ({ fault_uid }, why) => [
  { fault_uid, at: expect.any(String), why: expect.stringContaining(why) },
];

test("a finding keeps why its last retest did not count, until one does", async () => {
  const plane = await start();
  await plane.fail("PodKill", "payments");
  await plane.survive("PodKill", "catalog");
  expect(await uncounted(plane)).toEqual([undefined]);

  const other = await plane.survive("PodKill", "payments", { spec: { hard: true } });
  expect(await uncounted(plane)).toEqual(
    trace(other, "another fault than the one that showed the weakness (evict a pod of payments)"),
  );
  const own = await plane.call("submit", {
    manifest: manifest("PodKill", "payments"),
    checks: [httpCheck("loadgen")],
  });
  await plane.closed(own.fault_uid);
  expect(await uncounted(plane)).toEqual(trace(own, "checks of its own"));

  const beside = await plane.submit("PodKill", "catalog");
  const unverified = await plane.fail("PodKill", "payments");
  await plane.closed(beside);
  expect(await uncounted(plane)).toEqual(trace(unverified, "unverified: checks failed while another fault"));
  const report = await plane.report();
  expect(arenaLines(report).join("\n")).toContain(`${unverified.fault_uid} did not count`);
  expect(htmlOf(heatMap(report))).toMatch(
    /The check <strong>reachable<\/strong> failed \d+ of .*A retest did not count/,
  );

  await plane.fail("PodKill", "payments");
  expect(await uncounted(plane)).toEqual([undefined]);
  const [{ retest_manifest }] = (await plane.report()).weaknesses;
  await plane.closed((await plane.call("submit", { manifest: retest_manifest })).fault_uid);
  expect(await uncounted(plane)).toEqual([]);
});

test("a retest that was too short, or lacked the check that failed, says so", async () => {
  const plane = await start();
  const drop = (more) => cut("drop", "frontend", "payments", more);
  await plane.failWith({ outcome: "timeout", elapsedMs: 14_000, error: "no answer" }, 15_000, ...drop());
  const short = await plane.survive(...drop({ duration: "5s" }));
  expect(await uncounted(plane)).toEqual(trace(short, "too short"));
  await plane.check(httpCheck("catalog"));
  const blind = await plane.survive(...drop());
  expect(await uncounted(plane)).toEqual(trace(blind, "GET http://loadgen:8080/"));
});

test("so does one of a weakness that is no finding", async () => {
  const plane = await start();
  const delay = (latency) => ["NetworkDelay", "catalog", { spec: { latency } }];
  await plane.fail(...delay("2s"));
  const milder = await plane.survive(...delay("200ms"));
  expect(await uncounted(plane)).toEqual(
    trace(milder, "unverified: the fault ended before its effect was measured"),
  );
  const other = await plane.survive("PodKill", "catalog");
  expect(await uncounted(plane)).toEqual(
    trace(other, "another fault than the one that showed the weakness (NetworkDelay)"),
  );
});

test("the fleet's figures count an arena that nobody has opened, and name one that cannot be read", async () => {
  const plane = await start({ others: [{ name: "other" }] });
  const withArenas = (count) =>
    plane.until(() => plane.call("resilience").then((fleet) => fleet.arenas.length === count && fleet));
  await plane.survive("PodKill", "catalog");
  await plane.call("fleet", { check: "*" });
  expect(await withArenas(2)).toMatchObject({ cells: 10, coverage: 10, surveying: false });

  addApp(plane.cluster, "second", SHOP);
  expect(await withArenas(3)).toMatchObject({ cells: 15, coverage: 7 });

  addApp(plane.clusters.other, "third", SHOP);
  await plane.pass(61_000);
  await plane.call("fleet", { check: "other" });
  await plane.pass(1000);
  cutOff(plane.clusters.other);
  const { arenas, ...fleet } = await plane.until(() =>
    plane.call("resilience").then((each) => !each.surveying && each),
  );
  expect(fleet).toMatchObject({ cells: 15 });
  expect(arenas.at(-1)).toMatchObject({
    namespace: "third",
    survey_error: expect.stringContaining("no answer"),
  });
});

test("they come to show a rollout, though nobody opens its arena", async () => {
  const plane = await start();
  await plane.survive("PodKill", "catalog");
  await plane.rollOut("catalog");
  await plane.pass(5 * 60_000);
  await plane.until(async () => (await plane.call("resilience")).passed === 0);
  expect(await plane.call("arenaResilience", { ...ARENA, stored: "true" })).toMatchObject({
    cells: 5,
    passed: 0,
  });
});

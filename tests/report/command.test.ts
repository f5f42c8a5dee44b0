// `simian report`, against the real handlers.
import { existsSync, lstatSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { addApp, SHOP as APP } from "../../emulators/memory-cluster/index.ts";
import { HOUR_MS } from "../../shared/core/duration.ts";
import { aimAt, simian } from "../support/commands.ts";
import { healing } from "../support/heal.ts";
import { startPlane } from "../support/plane.ts";
import { cutOff, HOSTILE, scoredFleet, SHOP } from "../support/scored-fleet.ts";

const textOf = (html) =>
  html
    .replace(/<style>.*<\/style>/s, "")
    .replace(/<[^>]*>/g, " ")
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code)))
    .replace(/\s+/g, " ");

function reporting(started) {
  const plane = aimAt(started);
  const run = (flags) => plane.run(simian(`report ${flags}`));
  return { ...plane, report: run, read: async (flags = "") => textOf((await run(`${flags}--out -`)).stdout) };
}

test("the report has what the API has, for the fleet, a cluster or an arena", async () => {
  const plane = reporting(await scoredFleet());
  const fleet = await plane.read();
  const { coverage } = await plane.call("resilience");
  const arena = await plane.call("arenaResilience", SHOP);
  expect(fleet).toMatch(
    new RegExp(`Resilience of the fleet .* Not enough covered yet.* Coverage ${coverage}% `),
  );
  for (const part of [
    "Coverage of other/shop",
    arena.weaknesses[0].advice,
    arena.weaknesses[0].retest,
    (await plane.trust("spare")).missing,
    "One is open: losing one pod of payments fails requests until it is back (test/shop).",
    "Simian recorded one incident, which was fixed by the healer.",
    "A void run says nothing",
    "A cell is one failure scenario",
    "3 passed, 1 failed",
  ])
    expect(fleet).toContain(part);
  expect(fleet).not.toMatch(/could not be read|undefined|NaN/);

  expect(await plane.read("--cluster other ")).toMatch(
    /Resilience of other .* Not enough covered yet.* no drill has run/,
  );
  const one = await plane.read("--cluster test --namespace shop ");
  expect(one).toMatch(
    new RegExp(`Resilience of test/shop .* Score 80 / 100 .* Coverage ${arena.coverage}% .* Trust in test`),
  );
  expect(one).not.toContain("other/shop");
  const { stdout: incidents } = await plane.run(simian("incidents"));
  expect(incidents.match(/ success\S*/g).join("")).toBe(
    " success success,drill success,drill success,drill,DRILL-FAILED success,drill",
  );

  await plane.pass(61_000);
  await plane.call("fleet", { check: "test" });
  await plane.pass(1000);
  cutOff(plane.cluster);
  // For a minute its reach is still thought good, and only its arena fails.
  for (const what of ["test/shop", "test"]) {
    await plane.pass(35_000);
    const { status, stdout, stderr } = await plane.report("--out -");
    expect([status, stderr]).toEqual([1, expect.stringContaining(`Warning: ${what} could not be read`)]);
    expect(textOf(stdout)).toMatch(
      new RegExp(`${what} could not be read: .*${HOSTILE}.* losing one pod of payments`),
    );
    expect(stdout).not.toMatch(/<(img|script|link|a)\b/);
  }
});

test("a cluster that has never answered is named, and is not taken for one with no arena", async () => {
  const plane = reporting(startPlane({ others: [{ name: "other" }] }));
  cutOff(plane.clusters.other);
  expect(await plane.read()).toMatch(/other could not be read: .* Coverage of test\/shop/);
  for (const flags of ["--cluster other ", "--cluster other --namespace shop "]) {
    const text = await plane.read(flags);
    expect(text).toMatch(/Standing other could not be read.* The score and the weaknesses are unknown/);
    expect(text).not.toMatch(/ 0 |None (is|was)|No arena/);
  }
});

test("its incidents and gate runs are those of its place and period, and what was not read is never none", async () => {
  const plane = reporting(await healing({ others: [{ name: "other" }] }));
  addApp(plane.cluster, "blog", APP);
  await plane.ended();
  const results = [{ name: HOSTILE, fault: "PodKill", outcome: "refused", detail: "too many", seconds: 1 }];
  await plane.call("recordGateRun", { ...SHOP, file: "gate.yaml", results });

  const shop = await plane.read("--cluster test --namespace shop ");
  expect(shop).toMatch(
    /Incidents, 2 December 2029 to 1 January 2030 .* frontend test\/shop .* success mend /,
  );
  expect(shop).toContain(`not judged 1 could not be judged ${HOSTILE}: too many`);
  for (const flags of ["--cluster other ", "--cluster test --namespace blog "])
    expect(await plane.read(flags)).toMatch(/Incidents Simian watches no service here.* No release gate ran/);
  expect(shop).toContain("Trust in test");
  expect(await plane.read("--cluster test --namespace blog ")).not.toMatch(/Trust in|Calibration in/);
  const feedOf = async (namespace) =>
    (await plane.call("searchEvents", { cluster: "test", namespace, q: "domain.applied" })).events;
  expect([(await feedOf("shop")).length, await feedOf("blog")]).toEqual([1, []]);
  vi.setSystemTime(Date.now() + 48 * HOUR_MS);
  expect(await plane.read("--days 1 ")).toMatch(/recorded no real incident.* No release gate ran/);

  const { fetch } = globalThis;
  vi.stubGlobal("fetch", (url, init) =>
    /incidents|gates|trust/.test(url) ? Promise.resolve(new Response("", { status: 502 })) : fetch(url, init),
  );
  const { status, stdout } = await plane.report("--out -");
  expect(status).toBe(1);
  expect(textOf(stdout)).toMatch(
    /The incidents could not be read.*release gates could not be read.*The drills could not be read/,
  );
  expect(textOf(stdout)).not.toMatch(/recorded no|No release gate|no drill has run/);
});

test("it replaces an earlier report or an empty file, through a link, and nothing else", async () => {
  const { report, file } = reporting(startPlane());
  const [out, link, notes] = [
    file("out/a.html", ""),
    file("out/link"),
    file("out/b.html", "<!doctype html>\nmine"),
  ];
  expect(await report(`--out ${out}`)).toMatchObject({ status: 0, stdout: "" });
  symlinkSync(out, link);
  expect(await report(`--namespace shop --out ${link}`)).toMatchObject({ status: 0 });
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  const written = readFileSync(out, "utf8");
  expect(written).toContain("Resilience of test/shop");

  for (const path of [notes, file("out")])
    expect(await report(`--out ${path}`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("is not a report"),
    });
  expect((await report(`--out ${notes}/under`)).stderr).toContain("cannot write");
  vi.stubEnv("SIMIAN_TOKEN", "not-the-token");
  expect(await report(`--out ${out}`)).toMatchObject({ status: 1 });
  expect([readFileSync(out, "utf8"), readFileSync(notes, "utf8")]).toEqual([
    written,
    "<!doctype html>\nmine",
  ]);
  expect(readdirSync(file("out"))).toEqual(["a.html", "b.html", "link"]);
});

test.each([
  ["--cluster tset", 1, /no cluster "tset"/],
  ["--namespace shop", 1, /several clusters/],
  ["--cluster test --namespace shpo", 1, /shpo/],
  ["--namespace Shop!", 2, /--namespace/],
  ["--days 0", 2, /from 1 to 90/],
  ["--out=", 2, /is empty/],
])("report %s writes nothing", async (flags, status, why) => {
  const { report, file } = reporting(startPlane({ others: [{ name: "other" }] }));
  expect(await report(`--out ${file("a.html")} ${flags}`)).toMatchObject({
    status,
    stderr: expect.stringMatching(why),
  });
  expect(existsSync(file("a.html"))).toBe(false);
});

// Scores, trust and calibration in the console, and the page that `simian report` writes.
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { clusterWithShop, deadCluster, startFleet } from "../../bench/memory-fleet.ts";
import { consoleFiles } from "../../functions/local/console.ts";
import { listen } from "../../functions/local/listen.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { scratch, simian } from "../support/commands.ts";
import { scenario } from "../support/drill.ts";
import { TOKEN } from "../support/plane.ts";
import { cutOff, HOSTILE, scoredFleet } from "../support/scored-fleet.ts";

/** Its past is made under fake timers. From then on only the date is fake. */
async function served() {
  const plane = await scoredFleet({ api: { consoleFiles } });
  const schedule = { cron: "0 10 1 6 *", time_zone: "UTC" };
  const drill = await plane.startDrill([scenario()], { cluster: "test", schedule });
  await plane.pass(2000);
  const now = Date.now();
  vi.useRealTimers();
  vi.useFakeTimers({ now, toFake: ["Date"], shouldAdvanceTime: true });
  const server = await listen("--addr", { host: "127.0.0.1", port: 0 }, plane.app.fetch);
  onTestFinished(() => server.close());
  const { url } = server;
  return { ...plane, drill, url, link: (path) => `${url}/ui${path}#token=${TOKEN}` };
}

async function expectFlawless(page) {
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 360],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    expect(await flawsOf(page)).toEqual([]);
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}

const tab = (page, name) => link(page.getByRole("navigation", { name: "Main" }), name);

describeInBrowser("gate runs", () => {
  test("a run appears in its arena as it ends, and its page leads to each fault", async () => {
    const fleet = await served();
    const arena = { cluster: "test", namespace: "shop" };
    const { fault_uid } = (await fleet.client.call("faults", arena)).find(
      ({ verdict }) => verdict === "degraded",
    );
    const page = await open(fleet.link("/clusters/test/arenas/shop"));
    await text(panel(page, "Gate runs")).toContain("No gate has run here");
    const results = [
      {
        name: HOSTILE,
        fault: "PodKill on payments",
        outcome: "degraded",
        detail: "it failed",
        fault_uid,
        seconds: 30,
      },
      { name: "next", fault: "PodKill on catalog", outcome: "not-run", detail: "interrupted", seconds: 0 },
    ];
    await fleet.client.call("recordGateRun", { ...arena, file: "gate.yaml", results });
    await text(panel(page, "Gate runs")).toMatch(/gate\.yaml .* token failed 1 degraded, 1 not-run/);

    await link(panel(page, "Gate runs"), "gate.yaml").click();
    await text(panel(page, "Experiments")).toContain(`${HOSTILE} PodKill on payments degraded`);
    await expectFlawless(page);
    await link(page, "PodKill on payments").click();
    await expect.poll(() => page.url()).toContain(`/faults/${fault_uid}`);
  });
});

describeInBrowser("resilience", () => {
  test("leads from the fleet's score to a cell, and from a weakness to its fault", async () => {
    const fleet = await served();
    const page = await open(fleet.link("/resilience"), {
      permissions: ["clipboard-read", "clipboard-write"],
    });
    const { arenas } = await fleet.client.call("resilience", {});
    await text(panel(page, "Now")).toMatch(/Not enough covered yet.* Coverage 30% .* Of 10 cells/);
    await text(panel(page, "Arenas")).toMatch(
      /test\/shop 80 .* 1 found .* other\/shop not enough covered yet/,
    );
    await expectFlawless(page);

    await link(panel(page, "Arenas"), "test/shop").click();
    await text(panel(page, "Coverage").locator("tbody")).toMatch(
      /^catalog passed exempt exempt .* frontend expired untested passed .* payments weak exempt exempt 0 100%$/,
    );
    await button(page, "frontend, outage: passed").focus();
    await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("Enter");
    await text(page.locator(":popover-open")).toContain("pod-loss: expired its pass is too old to count");
    expect(await flawsOf(page)).toEqual([]);
    await page.keyboard.press("Escape");
    await count(page.locator(":popover-open")).toBe(0);
    await expectFlawless(page);

    await button(page, "payments, pod-loss: weak").click();
    await text(page.locator(":popover-open")).toMatch(
      /The check reachable failed \d+ of .* A retest did not count: it was another fault/,
    );
    await page.keyboard.press("Escape");

    await text(panel(page, "Weaknesses")).toMatch(
      /losing one pod of payments .* degraded may be fixed .* Culprit payments .* second replica/,
    );
    await button(page, "Copy").click();
    await expect
      .poll(() => page.evaluate(() => navigator.clipboard.readText()))
      .toBe(arenas.find(({ weak }) => weak > 0).weaknesses[0].retest);
    await link(page, "Test it again").click();
    await page.getByRole("button", { name: "Preview" }).click();
    await text(panel(page, "Preview")).toContain("shop/payments-");
    await page.goBack();
    await link(panel(page, "Weaknesses"), fleet.weak.fault_uid).click();
    await text(page.locator("h1")).toBe("PodKill on payments");
  });

  test("shows trust, calibration and runs, stops a drill, and marks the incidents that drills caused", async () => {
    const fleet = await served();
    const page = await open(fleet.link("/drills"));
    await text(panel(page, "Trust")).toMatch(
      /spare .* unproven none lately .* never been drilled.* mend .* trusted 3 of 4 .* Trusted until /,
    );
    const { drills, incidents } = await fleet.client.call("calibration", { cluster: "test" });
    await text(panel(page, "Calibration")).toMatch(
      new RegExp(
        `Drills .* ${drills.brier.toFixed(3)} .* Cases 4 .* Real incidents .* ${incidents.brier.toFixed(3)} .* Cases 1 `,
      ),
    );
    await text(panel(page, "Latest runs")).toContain("latest 4 runs: 3 passed, 1 failed");
    await expectFlawless(page);

    await button(page, "Stop the drill").click();
    await text(panel(page, "Open drills")).toContain("None is running or scheduled");
    await page.getByRole("main").getByLabel("Cluster").selectOption("other");
    await text(panel(page, "Trust")).toContain("There is no action");

    await tab(page, "Incidents").click();
    const rows = panel(page, "Past incidents").locator("tbody tr");
    await count(rows).toBe(5);
    await text(rows.locator(".badge:first-child").filter({ hasText: "drill" })).toBe(
      "drill passed drill passed drill failed drill passed",
    );
    expect(
      await rows
        .first()
        .getByText(/^drill/)
        .count(),
    ).toBe(0);

    await link(rows.filter({ hasText: "drill failed" }), "frontend").click();
    await text(panel(page, "Drill")).toContain("The drill flag-and-outage failed: ");
    await count(page.locator(".page-head .badge.good")).toBe(0);
    await expectFlawless(page);
    await link(page, "See the drill").click();
    await text(panel(page, "Runs")).toMatch(/flag-and-outage .* failed/);
    await expectFlawless(page);
  });

  test("of a new fleet is not measured, and a cluster that does not answer is named", async () => {
    const fleet = await startFleet([
      { name: "one", cluster: clusterWithShop() },
      { name: "lab", cluster: deadCluster() },
    ]);
    onTestFinished(() => fleet.stop());
    const page = await open(fleet.link("/resilience"));
    await count(panel(page, "Coverage").locator("tbody").getByText("untested")).toBe(5);
    await text(page.locator("main")).toMatch(
      /cannot reach lab\..*Not enough covered yet.*No fault has been judged yet/,
    );
    await expectFlawless(page);
    await page.goto(fleet.link("/resilience/one/shpo"));
    await text(page.getByRole("alert")).toContain("shpo");
    expect(await panel(page, "Coverage").count()).toBe(0);
  });

  test("is sent on as a file, which opens with no script and asks the network for nothing", async () => {
    const fleet = await served();
    cutOff(fleet.clusters.other);
    const file = scratch();
    const out = file("report.html");
    const ran = await simian(`report --url ${fleet.url} --token-file ${file("token", TOKEN)} --out ${out}`);
    // One cluster could not be read.
    expect(ran.status).toBe(1);

    const address = pathToFileURL(out).href;
    const page = await open("about:blank", { javaScriptEnabled: false });
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(address, { waitUntil: "load" });
    await text(page.locator(".banner")).toContain(HOSTILE);
    await button(page, "payments, pod-loss: weak").click();
    await text(page.locator(":popover-open")).toContain(fleet.weak.fault_uid);
    await count(page.getByRole("img", { name: /^Reliability diagram/ })).toBe(2);
    expect(requests).toEqual([address]);

    // The accessibility check is itself a script.
    const scripted = await open(address, { viewport: { width: 360, height: 800 } });
    const { x, width } = await scripted.locator(".heat-map td.sum").last().boundingBox();
    expect(x + width).toBeLessThanOrEqual(360);
    await expectFlawless(scripted);
  });
});

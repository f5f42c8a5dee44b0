// An assessment in the console, on the in-memory shop.
import { expect, onTestFinished, test, vi } from "vitest";
import { consoleFiles } from "../../functions/local/console.ts";
import { listen } from "../../functions/local/listen.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { startPlane, TOKEN } from "../support/plane.ts";

const CHECK = "http://payments:8080/";

/** One assessment has run under fake timers. From then on only the date is fake. */
async function assessedShop() {
  const plane = startPlane({ api: { consoleFiles } });
  const { id } = await plane.call("startAssessment", { namespace: "shop", checks: [CHECK] });
  await plane.until(async () => (await plane.call("assessment", { id })).phase === "ended");
  const now = Date.now();
  vi.useRealTimers();
  vi.useFakeTimers({ now, toFake: ["Date"], shouldAdvanceTime: true });
  const server = await listen("--addr", { host: "127.0.0.1", port: 0 }, plane.app.fetch);
  onTestFinished(() => server.close());
  return `${server.url}/ui/clusters/test/arenas/shop#token=${TOKEN}`;
}

describeInBrowser("an assessment", () => {
  test("opens a finding on its chart; another is planned, started and stopped", async () => {
    const page = await open(await assessedShop());
    await text(panel(page, "Audit feed")).toMatch(/The assessment ended with \d+ finding/);
    await panel(page, "Assessments")
      .getByRole("link", { name: /finding/ })
      .click();
    const finding = panel(page, "Findings").getByRole("listitem").first();
    await text(finding).toMatch(/^payments single-point .* Impact .* Fix /);
    expect(await page.locator(".graph").getAttribute("aria-label")).toMatch(
      /frontend calls payments \(not-exercised\).*payments: 1 finding/,
    );
    await finding.getByText("Evidence and chart").click();
    await text(finding.locator(".chart").first()).toContain("during the fault");
    await page.setViewportSize({ width: 360, height: 800 });
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await flawsOf(page)).toEqual([]);

    await link(page.getByRole("navigation", { name: "Breadcrumb" }), "shop").click();
    await link(page, "Assess").click();
    await page.getByLabel("Checks").fill("no url");
    await button(page, "Show the plan").click();
    await count(page.locator("textarea[aria-invalid=true]")).toBe(1);
    await page.getByLabel("Checks").fill(CHECK);
    await button(page, "Show the plan").click();
    await text(panel(page, "Plan")).toContain("evict a pod of payments");
    await page.getByLabel("Budget").fill("2m");
    await count(button(page, "Assess shop in test")).toBe(0);
    await button(page, "Show the plan").click();
    await button(page, "Assess shop in test").click();

    await text(panel(page, "Summary")).toMatch(/No answer yet .* Budget 2m/i);
    await button(page, "Stop the assessment").click();
    await text(panel(page, "Summary")).toContain("token stopped the assessment");
    await count(button(page, "Stop the assessment")).toBe(0);
  });
});

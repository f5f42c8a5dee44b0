// Pages in Chromium. A script error or a breach of the Content-Security-Policy fails the test that caused it.
import axe from "axe-core";
import { afterAll, beforeAll, describe, expect, onTestFailed, onTestFinished } from "vitest";
import { findChromium, launchChromium, NO_CHROMIUM } from "../../emulators/browser.ts";
import { jargonOf } from "./jargon.ts";

const TIMEOUT_MS = 60_000;
let browser;

/** Without Chromium it is skipped with the reason, or fails under CI=true. */
export function describeInBrowser(name: string, body: () => void): void {
  const skip = !findChromium() && process.env.CI !== "true";
  describe.skipIf(skip)(`${name}${skip ? ` (skipped: ${NO_CHROMIUM})` : ""}`, () => {
    beforeAll(async () => void (browser = await launchChromium()));
    afterAll(() => browser?.close());
    body();
  });
}

/** In a profile of its own. */
export async function open(url: string, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(TIMEOUT_MS);
  const problems = [];
  context.on("weberror", (error) => problems.push(String(error.error())));
  context.on(
    "console",
    (line) => /Content.Security.Policy|Trusted/.test(line.text()) && problems.push(line.text()),
  );
  const lost = [];
  context.on("requestfailed", (request) => lost.push(`${request.failure()?.errorText} ${request.url()}`));
  onTestFailed(() => console.error(["The page's failed requests:", ...lost.slice(-20)].join("\n")));
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  const page = await context.newPage();
  const response = await page.goto(url);
  if (response?.status() >= 500) throw new Error(`${url} did not load: ${await response.text()}`);
  return page;
}

/** A page's requests and what became of them, to explain a failure. */
export function storyOf(page): string[] {
  const lines = [];
  const tell = (...parts) => lines.push([new Date().toISOString(), ...parts].join(" "));
  page.on("request", (request) => tell("asked", request.url(), request.headers()["last-event-id"]));
  page.on("response", (response) => tell(response.status(), response.url()));
  page.on("requestfinished", (request) => tell("ended", request.url()));
  page.on("requestfailed", (request) => tell(request.failure()?.errorText, request.url()));
  return lines;
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const panel = (page, name) => page.getByRole("region", { name, exact: true });

/** For `await text(locator).toContain(...)`, which waits. */
export const text = (locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join("\n").replace(/\s+/g, " "));
export const count = (locator) => expect.poll(() => locator.count());

/** What axe rates serious or critical, whatever is wider than the screen, and words that are not for people. */
export async function flawsOf(page): Promise<string[]> {
  await count(page.locator(".loading")).toBe(0);
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  const flaws = await page.evaluate(async () => {
    const { violations } = await globalThis.axe.run({ resultTypes: ["violations"] });
    const { scrollWidth, clientWidth } = document.documentElement;
    return [
      ...violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
        ),
      ...(scrollWidth > clientWidth
        ? [`the page is ${scrollWidth} wide, on a screen of ${clientWidth}`]
        : []),
    ];
  });
  return [...flaws, ...(await jargonOf(page))];
}

/** A headless browser shows every tab, so the page is told what it would be told. */
export const setHidden = (page, hidden: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    Object.defineProperty(document, "visibilityState", {
      value: value ? "hidden" : "visible",
      configurable: true,
    });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  }, hidden);

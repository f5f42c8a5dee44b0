// Pages in Chromium. A script error or a breach of the Content-Security-Policy fails the test that caused it.
import axe from "axe-core";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { findChromium, launchChromium, NO_CHROMIUM } from "../../emulators/browser.ts";
import { REFUSAL_REASONS } from "../../shared/core/refusal.ts";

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
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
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

const NOT_FOR_PEOPLE = {
  "validator text":
    /Too (small|big):|Invalid (input|option|string|ISO|URL|key)|Unrecognized key|expected \w+, received/,
  "a raw time": /\d{4}-\d\d-\d\dT\d\d:\d\d/,
  "a backtick": /`/,
  "a code": /\w\[[a-z]+:[a-z-]+\]|(?<![\w./@:-])[a-z]{2,}(_[a-z]+|[A-Z][a-z]+)+(?![\w./@-]*[\w/@])/,
  "a refusal's code": new RegExp(REFUSAL_REASONS.filter((reason) => reason.includes("-")).join("|")),
  "a missing value": /\b(undefined|NaN|Invalid Date)\b|\[object /,
};

/** In the page's prose and tooltips. What is set as code, or typed into a field, may be anything. */
export async function jargonOf(page): Promise<string[]> {
  const texts: string[] = await page.evaluate(() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const found = [...document.querySelectorAll("[title]")].map(({ title }) => title);
    while (walker.nextNode()) {
      const { parentElement: parent, data } = walker.currentNode;
      if (!parent.closest("code, pre, textarea, select, datalist, script, style")) found.push(data);
    }
    return found;
  });
  return [...new Set(texts)].flatMap((each) =>
    Object.entries(NOT_FOR_PEOPLE).flatMap(([what, sign]) => (sign.test(each) ? `${what}: ${each}` : [])),
  );
}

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

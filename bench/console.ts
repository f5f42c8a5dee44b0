// The console in Chromium, on a fleet of 200. bench/README.md has the method.
import { gzipSync } from "node:zlib";
import type { BrowserContext, Page } from "playwright-core";
import { launchChromium } from "../emulators/browser.ts";
import { systemClock } from "../infra/local/clock.ts";
import { transact } from "../shared/runtime/transaction.ts";
import { historySearches } from "./history-search.ts";
import { type Figure, percentile } from "./figure.ts";
import { type MemoryFleet, manyClusters, startFleet } from "./memory-fleet.ts";

const CLUSTERS = 200;
const ARENA = { cluster: "cluster-1", arena: "shop" };
const ARENA_PATH = "/clusters/cluster-1/arenas/shop";
const TIMED = { events: 200, apartMs: 70 };
const FLOOD = { first: 5000, all: 50_000, perCommit: 250 };
const SEARCHES = ["cluster-1", "prod", "", "unreachable", "shop", "cluster-20", ""];

/** Each also makes the page read its tables again. */
const emit = ({ ports }: MemoryFleet, marks: string[]): Promise<void> =>
  transact(ports, (tx) => {
    for (const mark of marks)
      tx.emit(
        "fault.precheck",
        { ...ARENA, fault_uid: "f-bench" },
        { payload: { probe: "bench", passed: true, observed: mark } },
      );
  });

async function firstLoadKb(context: BrowserContext, link: string, shows: string): Promise<number> {
  const page = await context.newPage();
  const scripts: Promise<Buffer>[] = [];
  page.on("response", (response) => response.url().endsWith(".js") && scripts.push(response.body()));
  await page.goto(link);
  await page.locator(shows).first().waitFor();
  const bytes = (await Promise.all(scripts)).reduce((sum, body) => sum + gzipSync(body).length, 0);
  await page.close();
  return bytes / 1000;
}

/** From just before each commit until the frame that shows it has been painted. */
async function delaysMs(page: Page, fleet: MemoryFleet): Promise<number[]> {
  await page.evaluate(() => {
    const shown: Record<string, number> = {};
    Object.assign(globalThis, { shown });
    new MutationObserver((changes) => {
      const text = changes
        .flatMap(({ addedNodes }) => [...addedNodes].map((node) => node.textContent))
        .join(" ");
      const painted = (): void => text.match(/timed-\d+/g)?.forEach((mark) => (shown[mark] ??= Date.now()));
      requestAnimationFrame(() => setTimeout(painted));
    }).observe(document.body, { childList: true, subtree: true });
  });
  const committed: number[] = [];
  for (let at = 0; at < TIMED.events; at++) {
    committed.push(Date.now());
    await emit(fleet, [`timed-${at}`]);
    await systemClock.sleep(TIMED.apartMs);
  }
  await page.waitForFunction((last) => last in Reflect.get(globalThis, "shown"), `timed-${TIMED.events - 1}`);
  const shown: Record<string, number> = await page.evaluate(() => Reflect.get(globalThis, "shown"));
  return committed.map((at, index) => (shown[`timed-${index}`] ?? Infinity) - at);
}

async function memoryAfter(
  page: Page,
  fleet: MemoryFleet,
  from: number,
  to: number,
): Promise<{ mib: number; nodes: number }> {
  for (let sent = from; sent < to; sent += FLOOD.perCommit) {
    await emit(
      fleet,
      Array.from({ length: FLOOD.perCommit }, (_, at) => `flood-${sent + at + 1}.`),
    );
    await page.getByText(`flood-${sent + FLOOD.perCommit}.`).waitFor();
  }
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("HeapProfiler.collectGarbage");
  const { usedSize } = await devtools.send("Runtime.getHeapUsage");
  return { mib: usedSize / 2 ** 20, nodes: (await devtools.send("Memory.getDOMCounters")).nodes };
}

async function slowestSearchMs(page: Page, fleet: MemoryFleet): Promise<number> {
  await page.goto(fleet.link());
  await page.getByText(`${CLUSTERS / 10} unreachable`).waitFor();
  const times: number[] = [];
  for (const search of SEARCHES) {
    const before = await page.locator("tbody tr").count();
    const began = performance.now();
    await page.getByRole("searchbox").fill(search);
    await page.waitForFunction((count) => document.querySelectorAll("tbody tr").length !== count, before);
    times.push(performance.now() - began);
  }
  return Math.max(...times);
}

export async function measure(): Promise<Figure[]> {
  await using cleanup = new AsyncDisposableStack();
  const fleet = cleanup.adopt(await startFleet(manyClusters(CLUSTERS)), (started) => started.stop());
  const browser = cleanup.use(await launchChromium());
  const load = async (view: string, path: string, shows: string): Promise<Figure> => ({
    name: `gzipped JavaScript, first load of ${view}`,
    value: await firstLoadKb(await browser.newContext(), fleet.link(path), shows),
    unit: "KB",
    limit: 200,
  });
  const loads = [
    await load("the fleet", "/", "tbody tr"),
    await load("an arena", ARENA_PATH, ".graph"),
    await load("the form", `${ARENA_PATH}/inject`, "select[required]"),
    await load("the scores", "/resilience/cluster-1/shop", ".heat-map"),
    await load("the drills", "/drills", ".panel .empty"),
  ];

  const page = await browser.newPage();
  const searchMs = await slowestSearchMs(page, fleet);
  await page.goto(fleet.link(ARENA_PATH));
  await page.locator(".graph").waitFor();
  const delays = await delaysMs(page, fleet);
  const early = await memoryAfter(page, fleet, 0, FLOOD.first);
  const late = await memoryAfter(page, fleet, FLOOD.first, FLOOD.all);
  return [
    ...loads,
    { name: "from commit to screen, p95", value: percentile(delays, 95), unit: "ms", limit: 500 },
    { name: `slowest search of ${CLUSTERS} clusters`, value: searchMs, unit: "ms" },
    {
      name: "heap after 50,000 events, to 5,000",
      value: late.mib,
      baseline: early.mib,
      unit: "MiB",
      limit: 1.2,
    },
    { name: "DOM nodes, likewise", value: late.nodes, baseline: early.nodes, unit: "nodes", limit: 1.2 },
    ...(await historySearches()),
  ];
}

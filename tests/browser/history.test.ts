// Searching history. The faults are written straight into the store, a minute apart.
import { afterAll, beforeAll, expect, test } from "vitest";
import { manyClusters, startFleet } from "../../bench/memory-fleet.ts";
import { writePastFaults } from "../../bench/past-faults.ts";
import { openSqliteStore } from "../../infra/sqlite/index.ts";
import { READS_MAX } from "../../shared/views/fault-search.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { jargonOf } from "../support/jargon.ts";

/** Their events, four each, take a search of text three pages. */
const FAULTS = READS_MAX / 2 + 50;
const OLDEST = { workloads: ["ledger"], kind: "ScaleDown", verdict: "degraded", person: "zoe@example.com" };
const paramsOf = (page) => Object.fromEntries(new URL(page.url()).searchParams);

describeInBrowser("history", () => {
  let fleet;
  let uids;
  beforeAll(async () => {
    const store = openSqliteStore(":memory:");
    uids = await writePastFaults(store, FAULTS, (at) =>
      at === 0 ? { ...OLDEST, isUnkeyed: true } : at === 1 ? { ...OLDEST, cluster: "cluster-2" } : {},
    );
    fleet = await startFleet(manyClusters(2), { store });
  });
  afterAll(() => fleet.stop());

  test("an arena's oldest fault is found, and the search and the page are in the URL", async () => {
    const page = await open(fleet.link("/clusters/cluster-1/arenas/shop"));
    const past = panel(page, "Past faults");
    const rows = past.locator("tbody tr");
    const firstFault = () => expect.poll(() => rows.first().getByRole("link").getAttribute("href"));
    await count(rows).toBe(10);
    await button(past, "Older").click();
    await firstFault().toContain(uids.at(-11));
    await page.reload();
    await firstFault().toContain(uids.at(-11));
    await page.goBack();
    await firstFault().toContain(uids.at(-1));

    await button(past, "Older").click();
    await past.getByLabel("Workload").fill("ledger");
    await text(rows).toMatch(/^ScaleDown on ledger .* zoe@example.com at its deadline [^@]* degraded$/);
    expect(paramsOf(page)).toEqual({ "faults.workload": "ledger" });
    await past.getByLabel("When").selectOption("24h");
    await text(past).toContain("No fault matches");
    await button(past, "Reset filters").click();
    await count(rows).toBe(10);
  });

  test("the fleet's faults and events share a search, and a workload keeps its verdicts, linked", async () => {
    const page = await open(fleet.link("/activity/faults?person=zoe"), {
      viewport: { width: 390, height: 800 },
      timezoneId: "Asia/Tokyo",
    });
    const rows = page.locator("tbody tr");
    await text(rows).toMatch(/^ScaleDown on ledger cluster-2\/shop .* ScaleDown on ledger cluster-1\/shop /);
    await page.getByLabel("Kind").selectOption("ScaleDown");
    await page.getByLabel("Verdict").selectOption("degraded");
    await page.getByLabel("Cluster", { exact: true }).selectOption("cluster-1");
    await page.getByLabel("When").selectOption("between");
    await page.getByLabel("From").fill("2020-01-02T09:00");
    await count(rows).toBe(1);
    await expect.poll(() => paramsOf(page).since).toBe("2020-01-02T00:00:00.000Z");

    await button(page, "Events").click();
    await page.getByLabel("Workload").fill("ledger");
    const lines = panel(page, "Audit feed").getByRole("listitem");
    await count(page.locator('[aria-busy="true"]')).toBe(0);
    await count(link(lines, "ScaleDown on ledger")).toBe(4);
    await text(lines.first()).toContain("cluster-1/shop Verdict: degraded: 12 of 300 requests failed");
    expect(await flawsOf(page)).toEqual([]);
    await link(lines.first(), "ScaleDown on ledger").click();
    await text(panel(page, "Timeline")).toMatch(/zoe@example.com asked for .* Verdict: degraded/);
    expect(page.url()).toContain(uids[0]);
    expect(await panel(page, "Timeline").innerText()).not.toMatch(/[a-z]\.[a-z]+ed\b|fault\.verdict/);
  });

  test("a search that stops early never says none, and goes on until it finds something", async () => {
    const page = await open(fleet.link("/activity?q=ledger+verdict"));
    const feed = panel(page, "Audit feed");
    await text(feed).toMatch(/Nothing so far\. Searched back to .*; older history is not searched yet/);
    expect(await feed.innerText()).not.toMatch(/No \w+ matches/);
    await button(feed, "Search further back").click();
    await count(link(feed, "ScaleDown on ledger")).toBe(2);
    await text(feed).toContain("There is nothing older");
    await page.goto(fleet.link("/activity?before=nonsense"));
    await text(feed).toContain("is not a page of this search");
    await button(feed, "Newest").click();
    await count(feed.getByRole("listitem")).toBe(100);
  });

  test("what happens joins the first page in words, pushes nothing out of reach, and is named on the fleet", async () => {
    const page = await open(fleet.link("/activity"));
    const lines = panel(page, "Audit feed").getByRole("listitem");
    await count(lines).toBe(100);
    await fleet.client.call("configure", { cluster: "cluster-2", max_faults_per_cycle: 2 });
    const refused = {
      cluster: "cluster-2",
      namespace: "shop",
      kind: "PodKill",
      workload: "loadgen",
      duration: "30s",
    };
    await expect(fleet.client.call("submit", refused)).rejects.toThrow(/workload-excluded/);
    const subject = { cluster: "cluster-2", arena: "shop", fault_uid: uids[1], kind: "ScaleDown" };
    const detail = `it overlapped with PodKill on catalog (${uids[2]}); so did PodKill ${uids[3]}`;
    await transact(fleet.ports, (tx) =>
      tx.emit("fault.verdict", subject, { payload: { verdict: "not-recovered", detail } }),
    );
    await text(lines.first()).toMatch(
      /ScaleDown on ledger .* Verdict: not recovered: it overlapped with PodKill on catalog; so did PodKill fault$/,
    );
    await text(lines).toMatch(
      /PodKill on loadgen .* Not applied: .* Settings .* a cycle has at most 2 faults/,
    );
    expect(await link(lines.first(), "PodKill on catalog").getAttribute("href")).toContain(uids[2]);
    expect(await jargonOf(page)).toEqual([]);

    await button(page, "Older").click();
    const { events } = await fleet.client.call("searchEvents", { limit: 101 });
    await expect
      .poll(() => lines.first().locator("time").getAttribute("datetime"))
      .toBe(events[100].event.ts);

    await link(page, "Fleet").click();
    await page.getByRole("link", { name: /^ScaleDown on ledger, (just now|\dm ago)$/ }).click();
    await expect.poll(() => page.url()).toContain(uids[1]);
  });
});

// What a page tells the user to do, it lets them do, and no panel contradicts another. Two named admins share a fleet.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clusterWithShop, startFleet } from "../../bench/memory-fleet.ts";
import { clientFor } from "../../cli/connect.ts";
import { addApp, SHOP } from "../../emulators/memory-cluster/index.ts";
import { ROOT } from "../../infra/local/root.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";

/** The token is the person's name. */
async function identify({ headers }) {
  const email = headers.get("authorization")?.split(" ")[1] ?? "";
  return { email, can_write: true, can_admin: email !== "writer", auth: "token" };
}

async function started(autonomous) {
  const cluster = clusterWithShop();
  addApp(cluster, "staging", SHOP);
  const fleet = await startFleet([{ name: "one", cluster, autonomous }], { api: { identify } });
  onTestFinished(() => fleet.stop());
  const as = (person, path) =>
    open(`${fleet.url}/ui${path}#token=${person}`, { timezoneId: "America/New_York", locale: "en-GB" });
  return { as, bob: clientFor(fleet.url, "bob") };
}

const field = (within, label) => within.getByLabel(label, { exact: true });
const ARENA = { namespace: "shop" };
const HOME = {
  name: "home",
  type: "http",
  stop: false,
  spec: { url: "http://frontend:8080/", min_latency: "1ms" },
};

describeInBrowser("settings", () => {
  test("the badge leads to why no cycle runs, and each cause is mended there", async () => {
    const { as, bob } = await started({ enabled: true, namespaces: ["shop"], interval: "24h" });
    const page = await as("alice", "/");
    await link(panel(page, "Clusters"), "blocked: no baseline").click();

    const blackouts = panel(page, "Blackouts");
    await button(page, "Add a blackout").click();
    await field(blackouts, "Name").fill("freeze");
    await field(blackouts, "Time zone").selectOption("Europe/Berlin");
    await field(blackouts, "From").fill("2020-07-01T12:00");
    await field(blackouts, "Until").fill("2099-01-01T12:00");
    await button(page, "Save").click();
    await text(blackouts).toMatch(/freeze in force .*06:00 .*06:00/);

    await button(page, "Add a window").click();
    await field(page, "Length").fill("8");
    await button(page, "Save").click();
    await text(page.locator("[aria-invalid=true] + small")).toContain("Length: 8 has no unit");
    await field(page, "Length").fill("8h");
    await button(page, "Save").click();
    await text(panel(page, "Windows")).toContain("Mon to Fri at 09:00, for 8h, in America/New_York");
    expect((await bob.call("autonomy", {})).settings).toMatchObject({
      blackouts: [{ start: "2020-07-01T12:00:00+02:00", end: "2099-01-01T12:00:00+01:00" }],
      windows: [{ cron: "0 9 * * MON,TUE,WED,THU,FRI", time_zone: "America/New_York" }],
    });

    // The usual 30 s would only make the test longer.
    await page.route("**/api/baseline", (route) =>
      route.continue({ postData: { ...route.request().postDataJSON(), window: "1s" } }),
    );
    await button(page, "Make a baseline").click();
    await text(panel(page, "Cycles")).toMatch(/^Cycles shop waiting: blackout .*"freeze" is in force/);
    await text(panel(page, "Arenas")).toContain("shop waiting: blackout");

    await button(page, "Revert…").click();
    const question = page.getByRole("group", { name: "Revert" });
    await text(question).toMatch(
      /The window .* goes.*The blackout “freeze” .* goes\. It is in force now\. Cycles in shop will start/,
    );
    await page.setViewportSize({ width: 390, height: 800 });
    expect(await flawsOf(page)).toEqual([]);
    await bob.call("pause", {});
    await text(question).toMatch(/Paused: from every arena to none.*bob has just changed the settings/);
    expect(await button(page, "Revert").isDisabled()).toBe(true);
    await button(page, "I have read it again").click();
    await button(page, "Revert").click();
    await text(blackouts).toContain("None.");
    await expect.poll(async () => (await bob.call("cycles", ARENA))[0].hypothesis).toBeDefined();
  });

  test("checks are added, edited and removed, and neither of two admins overwrites the other unawares", async () => {
    const { as, bob } = await started();
    const stored = async () => (await bob.call("checks", ARENA)).checks;
    await bob.call("applyChecks", { ...ARENA, checks: [HOME] });
    const page = await as("alice", "/clusters/one/arenas/shop");
    await link(page, "Checks and baseline").click();

    await button(page, "Add a check").click();
    await field(page, "Name").fill("errors");
    await field(page, "Type").selectOption("prometheus");
    await field(page, "Query").fill("errors");
    await field(page, "Highest value allowed").fill("few");
    await button(page, "Save").click();
    await text(page.locator("[aria-invalid=true] + small")).toContain(
      "Highest value allowed is not a number",
    );
    await field(page, "Highest value allowed").fill("1");
    await button(page, "Save").dblclick();

    await button(page, "Edit home").click();
    await field(page, "Expected status").fill("204");
    const [, errors] = await stored();
    await bob.call("applyChecks", {
      ...ARENA,
      checks: [
        { ...HOME, stop: true },
        { ...errors, name: "bob's" },
      ],
    });
    await text(page.getByRole("alert")).toContain("bob changed or removed this check");
    expect(await button(page, "Save").isDisabled()).toBe(true);
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await flawsOf(page)).toEqual([]);
    await button(page, "Keep my version").click();
    await button(page, "Save").click();
    await text(panel(page, "Checks")).toContain("status 204");
    expect(await stored()).toEqual([
      { ...HOME, spec: { ...HOME.spec, expect_status: 204 } },
      { name: "bob's", type: "prometheus", stop: false, spec: { query: "errors", max: 1 } },
    ]);

    await button(page, "Remove…").first().click();
    await button(page, "Remove the check").dblclick();
    await text(panel(page, "Checks")).toContain("None of these sends requests");
    expect(await stored()).toHaveLength(1);
  });

  test("a writer changes no check, sees a coverage that counts every arena, and downloads the report", async () => {
    const { as, bob } = await started();
    await bob.call("applyChecks", { ...ARENA, checks: [HOME] });
    const page = await as("writer", "/clusters/one/arenas/shop/checks");
    await text(panel(page, "Checks")).toContain("Only admins can change checks");
    await count(button(page, "Make a baseline")).toBe(1);
    expect(await panel(page, "Checks").getByRole("button").count()).toBe(0);

    await link(page, "Resilience").click();
    await text(panel(page, "Now")).toContain("Of 10 cells");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      button(page, "Download the report").click(),
    ]);
    expect(readFileSync(await download.path(), "utf8")).toMatch(/\.heat-map \{.*Of 10 cells/s);
  });

  test("a fault for another arena is taken there, its preview follows a halt, and a second assessment is not offered", async () => {
    const { as, bob } = await started();
    const page = await as("writer", "/clusters/one/arenas/shop/inject?by=sentence");
    const preview = panel(page, "Preview");
    await field(page, "What should happen").fill("scale catalog to zero for 5 minutes in staging");
    await button(page, "Translate").click();
    await text(preview).toContain("This names staging, and you are on the page of shop");
    await link(page, "Take it to staging").click();
    await text(page.getByRole("navigation", { name: "Breadcrumb" })).toContain("staging");
    await button(page, "Translate").click();
    await text(preview).toContain("It would touch");

    await bob.call("halt", {});
    await text(preview.getByRole("alert")).toContain("halted");
    expect(await button(page, "Inject into one").count()).toBe(0);
    expect(await flawsOf(page)).toEqual([]);
    await bob.call("resume", {});
    await count(preview.getByRole("alert")).toBe(0);

    // A halt that comes between the preview and the click.
    await page.route("**/api/faults", (route) => bob.call("halt", {}).then(() => route.continue()), {
      times: 1,
    });
    await button(page, "Inject into one").click();
    await text(preview).toMatch(/^Preview Simian was halted by bob/);
    await bob.call("resume", {});
    await button(page, "Inject into one").dblclick();
    await text(page.getByRole("heading", { level: 1 })).toBe("ScaleDown on catalog");
    expect(await bob.call("faults", {})).toMatchObject([
      { arena: "staging", applied_at: expect.any(String) },
      { outcome: "refused" },
    ]);

    await page.goBack();
    await button(page, "Raw spec").click();
    await field(page, "Manifest").fill("targets: [{ namespace: shop }]");
    await button(page, "Preview").click();
    await text(preview).toContain("This names shop, and you are on the page of staging");

    await link(page.getByRole("navigation", { name: "Breadcrumb" }), "staging").click();
    await link(page, "Assess").click();
    await button(page, "Show the plan").click();
    await button(page, "Assess staging in one").waitFor();
    await bob.call("startAssessment", { namespace: "staging" });
    await text(panel(page, "Plan")).toContain("bob has started an assessment here");
    expect(await button(page, "Assess staging in one").isDisabled()).toBe(true);
  });

  test("a domain is applied from its file, and a drill is started from its own", async () => {
    const { as, bob } = await started();
    const page = await as("alice", "/incidents");
    await link(page, "Apply a domain").click();
    await field(page, "Name").fill("shop");
    await field(page, "Domain").fill("services: 3");
    await button(page, "Apply the domain").click();
    await text(page.getByRole("alert")).toContain("the domain has");
    const [, domain] = /```yaml\n(namespace: shop.*?)```/s.exec(
      readFileSync(join(ROOT, "docs/reference/domains.md"), "utf8"),
    );
    await field(page, "File").setInputFiles({
      name: "domain.yaml",
      mimeType: "text/yaml",
      buffer: Buffer.from(domain),
    });
    await expect.poll(() => field(page, "Domain").inputValue()).toBe(domain);
    await button(page, "Apply the domain").click();
    await text(page.getByRole("main")).toContain("shop is stored and watched, as version 1");

    await bob.call("arm", {});
    await link(page.getByRole("navigation", { name: "Main" }), "Drills").click();
    await link(page, "Start a drill").click();
    const scenarios = ["first", "second"].map((name) => ({
      name,
      signalRef: "slo_burn:api",
      fault: { steps: [{ verb: "scale", namespace: "shop", deployment: "catalog", replicas: 0 }] },
      expects: { failureClass: "service_failure", verdict: "refused" },
      settleWindow: "3m",
    }));
    await field(page, "Scenario file").fill(JSON.stringify({ scenarios }));
    await button(page, "Read the scenarios").click();
    await field(page, "second").check();
    await button(page, "Run 1 scenario in one").click();
    await expect.poll(() => page.url()).toContain("/drills/d-");
    const { events } = await bob.call("audit", {});
    expect(events.filter(({ event }) => event === "drill.requested")).toMatchObject([
      { payload: { actor: "alice", scenarios: ["second"] } },
    ]);
  });
});

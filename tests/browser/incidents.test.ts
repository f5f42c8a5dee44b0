// An incident in the console, on an in-memory cluster whose metrics follow its flag.
import { expect, onTestFinished, test } from "vitest";
import { clientFor } from "../../cli/connect.ts";
import { anyoneReads } from "../../functions/api/auth.ts";
import { behindIap } from "../../functions/api/iap.ts";
import { Access } from "../../shared/api/access.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { FP } from "../support/heal-shop.ts";
import { heldIncident, watchShop } from "../support/held-incident.ts";
import { ADMIN, iapForTest, WRITER } from "../support/iap.ts";

async function held(options) {
  const fleet = await heldIncident(options);
  onTestFinished(() => fleet.stop());
  return fleet;
}

const waitingIn = async (client) => {
  await expect.poll(async () => (await client.call("incidents", {}))[0]?.status).toBe("waiting");
  return client.call("incident", { fp: FP });
};

describeInBrowser("an incident", () => {
  test("shows its signal, evidence, confidence and reasons; once armed and approved, its action and outcome", async () => {
    const fleet = await held({ variant: "off" });
    const page = await open(fleet.link("/clusters/one/configuration"));
    await text(panel(page, "Remediation")).toContain("disarmed because it has never been armed");
    await button(page, "Arm…").click();
    await button(page, "Arm one").click();
    await text(panel(page, "Remediation")).toContain("is armed by token");

    const tabs = page.getByRole("navigation", { name: "Main" });
    // With no slow poll, only the incident's event can bring the new burn rate.
    await page.evaluate(() => {
      const every = setInterval;
      globalThis.setInterval = (run, ms) => (ms < 30_000 ? every(run, ms) : 0);
    });
    await link(tabs, "Incidents").click();
    await text(panel(page, "Domains")).toContain("availability 0.0×");
    await fleet.setFlag("on");
    await text(tabs).toContain("1 waiting");
    await text(panel(page, "Domains")).toContain("availability 40.0×");
    await link(panel(page, "Open incidents"), "frontend").click();
    await text(panel(page, "Signal")).toMatch(
      /availability, tier-1.*a sustained burn.*40.0×.*40%.*payments \(healthy\)/,
    );
    await text(panel(page, "Evidence")).toContain("errors cited metrics frontend live errors = 0.4");
    await text(panel(page, "Confidence")).toMatch(
      /Detection 1.00 .* Evidence × 1.00 .* 2 sources History × 1.00 .* Change × 1.00 .* Computed = 1.00 .* ≤ 0.90 .* Confidence 0.90/,
    );
    await text(panel(page, "Decision")).toContain(
      "because it is riskier than the policy lets run unattended",
    );
    await text(panel(page, "Action: mend")).toContain("<b>Mends</b> it.");
    expect(await flawsOf(page)).toEqual([]);
    expect(fleet.flag()).toBe("on");

    await button(page, "Approve…").click();
    await text(page.getByRole("alert")).toBe("Simian will set the flag broken to off in shop/flags.");
    await button(page, "Approve mend").click();
    await text(panel(page, "Outcome")).toMatch(/was applied .* worked .* 3 readings in a row/);
    await text(panel(page, "Decision")).toContain("approved by token");
    expect(fleet.flag()).toBe("off");
    await page.setViewportSize({ width: 360, height: 800 });
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await flawsOf(page)).toEqual([]);
  });

  test("is denied with one click and a note, from the fleet's page", async () => {
    const fleet = await held();
    const page = await open(fleet.link());
    await link(panel(page, "Open incidents"), "frontend").click();
    await page.getByLabel("Note").fill("<b>not</b> in the sale");
    await button(page, "Deny").dblclick();
    await text(panel(page, "Decision")).toMatch(/denied by token, at .*: <b>not<\/b> in the sale/);
    await text(page.locator(".page-head")).toContain("denied");
    await link(page.getByRole("navigation", { name: "Breadcrumb" }), "Incidents").click();
    await text(panel(page, "Past incidents")).toMatch(
      /denied mend confidence 0.90 errors = 0.4.*denied by token: <b>not<\/b> in the sale/,
    );
    // Only a poll of the burn finds that it is suppressed.
    await expect
      .poll(async () => (await fleet.client.call("domains", {}))[0].slos[0].suppressed?.reason)
      .toBe("dedupe");
    await page.reload();
    await text(panel(page, "Domains")).toMatch(
      /no new incident opens, because the action of its incident was denied. That lasts until/,
    );
    await link(panel(page, "Past incidents"), "frontend").click();
    await text(page.locator(".cause")).toContain("errors = 0.4");
    await text(page.locator(".banner")).toMatch(/token denied mend.*no new incident opens/);
    expect([fleet.flag(), await flawsOf(page), await page.locator(".notices p").count()]).toEqual([
      "on",
      [],
      0,
    ]);
  });

  test("tells a second person who has answered it, and runs once", async () => {
    const iap = await iapForTest();
    const access = Access.parse({ writers: [WRITER], admins: [ADMIN] });
    const fleet = await held({ api: { identify: behindIap({ access, ...iap }) } });
    const { url } = await iap.proxy(fleet.url);
    const admin = clientFor(url, await iap.oauth.idToken(ADMIN));
    await admin.call("arm", {});
    const { incident_uid: fp, decision_id } = await waitingIn(admin);

    iap.oauth.person = WRITER;
    const page = await open(`${url}/ui/incidents/${fp}`);
    // The other answer lands while the writer's is on its way, and no event tells the page.
    await page.route("**/api/events*", (route) => route.abort());
    await page.route("**/approve", async (route) => {
      await admin.call("approve", { fp, decision_id, note: "see `simian assess`" });
      await route.continue();
    });
    await page.reload();
    await button(page, "Approve…").click();
    await button(page, "Approve mend").click();
    await text(page.locator(".notices")).toContain(`${ADMIN} has already approved mend`);
    await text(panel(page, "Decision")).toMatch(/approved by admin@example.com, at .*: see `simian assess`/);
    await text(panel(page, "Timeline")).toContain('approved mend: "see `simian assess`"');
    await text(page.locator("body")).not.toContain("is not approved");
    await expect.poll(fleet.flag).toBe("off");
    const { orders, decisions } = await admin.call("incident", { fp });
    expect([orders.length, decisions.length]).toEqual([1, 2]);
  });

  test("offers Force only while a freeze is all that stands in the way", async () => {
    const fleet = await held();
    await fleet.client.call("arm", {});
    const { incident_uid } = await waitingIn(fleet.client);
    const page = await open(fleet.link(`/incidents/${FP}`));
    await expect.poll(() => page.url()).toContain(incident_uid);
    const waiting = panel(page, "Waiting decision");
    const buttons = () => text(waiting.getByRole("button"));

    await page.route("**/approve", (route) => route.abort());
    await button(page, "Approve…").click();
    await button(page, "Approve mend").click();
    await text(page.locator(".notices")).toContain("The approval is not confirmed");
    await buttons().toBe("Approve… Deny");

    const freezeWindows = [{ name: "sale", start: "2020-01-01T00:00:00Z", end: "2120-01-01T00:00:00Z" }];
    await watchShop(fleet, "one", { freezeWindows });
    await text(waiting).toContain("It cannot be approved now: the freeze sale is in force");
    await buttons().toBe("Force… Deny");

    await fleet.client.call("halt", {});
    await text(waiting).toContain("Simian was halted by token");
    await buttons().toBe("Deny");
    expect(await flawsOf(page)).toEqual([]);

    await fleet.client.call("resume", {});
    await fleet.client.call("arm", {});
    await button(page, "Force…").click();
    await button(page, "Force mend").click();
    await text(panel(page, "Answer")).toBe("token forced mend.");
    await count(page.locator(".notices").getByText("not confirmed")).toBe(0);
  });

  test("gives a viewer a note in place of the buttons", async () => {
    const fleet = await held({ api: { identify: anyoneReads } });
    const page = await open(`${fleet.url}/ui/incidents/slo_burn:frontend`);
    await text(panel(page, "Waiting decision")).toContain("Only writers can approve or deny it");
    expect(await panel(page, "Waiting decision").getByRole("button").count()).toBe(0);
  });
});

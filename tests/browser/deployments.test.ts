// Telling deployments apart, and signing in to them.
import { expect, onTestFinished, test } from "vitest";
import { manyClusters, startFleet, TOKEN } from "../../bench/memory-fleet.ts";
import { tokenHolderIsAdmin } from "../../functions/api/auth.ts";
import { behindIap } from "../../functions/api/iap.ts";
import { Access } from "../../shared/api/access.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { ADMIN, iapForTest } from "../support/iap.ts";

async function fleetOf(options?) {
  const fleet = await startFleet(manyClusters(1), options);
  onTestFinished(() => fleet.stop());
  return { ...fleet, host: new URL(fleet.url).host };
}

async function expectSignInPage(page) {
  await text(page.getByRole("heading", { level: 1 })).toMatch(/^Sign in to [\d.:]+$/);
  await text(page.getByRole("button")).toMatch(/^( |Sign in|Dismiss)*$/);
  expect(await page.locator("body").innerText()).not.toMatch(/admin|SIMIAN_TOKEN|Bearer|simian login/);
}

async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
}

describeInBrowser("deployments", () => {
  test("one is added by its link, has a name of its own, is renamed, and is removed while chosen", async () => {
    const home = await fleetOf();
    const other = await fleetOf({ api: { allowedOrigins: [home.url] } });
    const page = await open(home.link("/deployments"), { viewport: { width: 390, height: 600 } });
    const [switcher, footer] = [
      page.getByLabel("Deployment", { exact: true }),
      page.getByRole("contentinfo"),
    ];
    await page.getByLabel("Address").fill(`${other.url}/ui/#token=wrong`);
    await button(page, "Add").click();
    await text(page.getByRole("alert")).toBe(`That token was not accepted by ${other.host}.`);
    await page.getByLabel("Address").fill(other.link());
    await button(page, "Add").click();
    await text(footer).toBe(
      [home, other].map(({ host }) => `${host} live · 0 faults · manual · admin`).join(" "),
    );
    await page.evaluate(() => scrollTo(0, 0));
    const { y, height } = await footer.boundingBox();
    expect([Math.round(y + height), height < 100]).toEqual([600, true]);

    // It answers as a release that lacks this route does.
    await page.route(`${other.url}/api/under-way`, (route) =>
      route.continue({ url: `${other.url}/api/none` }),
    );
    await page.goto(`${home.url}/ui/at/http/${other.host}/deployments`);
    await text(page.getByRole("alert")).toContain(`${other.host} runs an older release of Simian`);
    await text(footer).toContain(`${other.host} live · older release, faults unknown`);
    // The first click of a double click may only have brought the window to the front.
    await button(page, "HALT").dispatchEvent("click", { detail: 2 });
    await text(page.getByRole("dialog")).toContain(`Halt ${other.host}`);
    await button(page, "Halt the whole fleet").click();
    await text(panel(page, "Notices")).toContain(`Halted the fleet in ${other.host}.`);
    await page.unrouteAll();
    await other.client.call("resume", {});
    await count(page.getByRole("alert")).toBe(0);

    await button(page, `Edit ${other.host}`).click();
    await page.getByLabel("Name").fill(home.host);
    await button(page, "Save").click();
    await text(page.getByRole("alert")).toContain("already. Choose another name");
    expect(await flawsOf(page)).toEqual([]);
    await page.getByLabel("Name").fill("staging");
    await button(page, "Save").click();
    await page.reload();
    await text(switcher.locator("option")).toBe(`${home.host} staging`);

    await button(page, "Edit staging").click();
    await button(page, "Remove").click();
    await text(switcher.locator("option")).toBe(home.host);
    expect(page.url()).toBe(`${home.url}/ui/deployments`);
    await page.goto(`${home.url}/ui/at/http/${other.host}/`);
    await switcher.selectOption(home.url);
    await panel(page, "Clusters").waitFor();
  });

  test("a token that is lost or changed brings the sign-in page, and signing in ends what was said", async () => {
    let token = TOKEN;
    const fleet = await fleetOf({ api: { identify: (request) => tokenHolderIsAdmin(token)(request) } });
    const page = await open(`${fleet.url}/ui/#token=wrong`);
    await expectSignInPage(page);
    await text(panel(page, "Notices")).toContain("not accepted");
    await signIn(page, "two words");
    await text(page.getByRole("alert")).toContain("A token has no spaces");
    await signIn(page, "wrong");
    await text(page.getByRole("alert")).toBe(
      `It needs its token. That token was not accepted by ${fleet.host}.`,
    );
    expect(await flawsOf(page)).toEqual([]);
    await signIn(page, TOKEN);
    await panel(page, "Clusters").waitFor();
    expect(await page.locator("body").innerText()).not.toMatch(/token/i);

    const tab = await page.context().newPage();
    await tab.goto(`${fleet.url}/ui/deployments`);
    await button(tab, "Sign out").click();
    await expectSignInPage(page);
    await text(tab.getByRole("main")).toContain("You are not signed in");
    await signIn(page, TOKEN);
    await button(tab, "Sign out").waitFor();
    await panel(page, "Clusters").waitFor();
    await tab.evaluate(() => localStorage.clear());
    await expectSignInPage(page);
    await tab.close();

    await signIn(page, TOKEN);
    await button(page, "HALT").click();
    token = "another";
    // Any read may be the first to be refused, so the click does not wait for its button.
    await page.evaluate(() => document.querySelector("dialog button.danger")?.click());
    await expectSignInPage(page);
    await text(page.getByRole("alert")).toContain("It may have been changed");

    await page.context().setOffline(true);
    await text(page.getByRole("alert")).toContain("is not reachable");
    await count(button(page, "HALT")).toBe(0);
  });

  test("an expired IAP session brings the sign-in page, and what was typed is there afterwards", async () => {
    const iap = await iapForTest();
    const identify = behindIap({ ...iap, access: Access.parse({ admins: [ADMIN] }) });
    const proxy = await iap.proxy((await fleetOf({ api: { identify } })).url);
    iap.oauth.person = ADMIN;
    const page = await open(`${proxy.url}/ui/clusters/cluster-1/arenas/shop/inject?kind=ScaleDown`);
    await page.getByLabel("Workload").selectOption("Deployment/payments");
    const title = await page.title();
    proxy.expireSessions();
    proxy.cut();
    await expectSignInPage(page);

    const [tab] = await Promise.all([page.context().waitForEvent("page"), link(page, "Sign in").click()]);
    await button(tab, "HALT").waitFor();
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await button(page, "Preview").waitFor();
    expect(await page.getByLabel("Workload").inputValue()).toBe("Deployment/payments");
    await expect.poll(() => page.title()).toBe(title);
  });
});

// The Sessions view of `simian ui`, with a real session behind it.
import { createServer } from "node:net";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { button, count, describeInBrowser, flawsOf, open, text } from "../support/browser.ts";
import { broken, latency, useTraffic } from "../support/traffic.ts";

const MARKUP = "<img src=x><b>db</b>";

describeInBrowser("Sessions", () => {
  const world = useTraffic();

  test("adds a rule, counts its hits as they come, deletes it, and follows the session and the server", async () => {
    const ui = await world.startUi();
    const port = await world.listen(createServer());
    const page = await open(/Its console: (\S+)/.exec(ui.output.stdout)[1]);
    const main = page.getByRole("main");
    await text(main).toContain("No session is running");
    expect(page.url()).not.toContain(ui.token);

    const session = await world.scriptedClient();
    const connect = () => session.inside(({ dial, outcome }, to) => outcome(dial("plain", to)), { port });
    await text(main).toContain(`node (${session.id})`);
    await page.getByLabel("Upstream").fill("tcp://db");
    await button(page, "Add the rule").click();
    await text(main).toContain("with no scheme");

    await page.getByLabel("Upstream").fill(`:${port}`);
    await page.getByLabel("Effect").selectOption("refused");
    await page.getByLabel("Name").fill(MARKUP);
    await button(page, "Add the rule").click();
    const row = page.getByRole("row").last();
    await text(row).toBe(`:${port} ${MARKUP} refused 100% 0 0 Edit Delete`);
    expect([await connect(), await connect()]).toEqual(["ECONNREFUSED", "ECONNREFUSED"]);
    await text(row).toContain("100% 0 2 Edit Delete");
    expect(await flawsOf(page)).toEqual([]);

    await page.reload();
    await button(page, "Delete").click();
    await text(row).toContain("Deleted");
    expect(await connect()).toBe("ok");
    await button(page, "Hide deleted rules").click();
    await count(page.getByRole("row")).toBe(0);

    await session.end("SIGTERM");
    await text(main).toContain("No session is running");
    await ui.end("SIGTERM");
    await text(page.getByRole("alert")).toContain("The server does not answer");
  });

  describe("with a session", () => {
    let [entrance, session] = [];
    beforeAll(async () => {
      [, entrance] = /Its console: (\S+)/.exec((await world.startUi()).output.stdout);
      session = await world.scriptedClient();
    });
    beforeEach(() => session.clear());
    const names = async () => (await session.rules("GET")).map(({ name }) => name);

    test("a form sent again adds nothing, and a rule is edited in place", async () => {
      const page = await open(entrance);
      const [main, form] = [page.getByRole("main"), page.getByRole("form", { name: "Add a rule" })];
      await form.getByLabel("Upstream").fill("db");
      await form.getByLabel("Read delay").fill("-5");
      await button(form, "Add the rule").click();
      await text(form).toContain("Read delay, ms Write a whole number");
      await form.getByLabel("Effect").selectOption("timed out");
      await form.getByLabel("After").fill("500");
      await form.getByLabel("Effect").selectOption("refused");
      await button(form, "Add the rule").dblclick();
      await text(main).toContain("db:0 refused 100%");

      await form.getByLabel("Upstream").fill("db.internal:5432");
      await button(form, "Add the rule").click();
      await text(form).toContain('Not added, since it could not fire: the rule "refused" on db:0');
      const [rule, ...others] = await session.rules("GET");
      expect([rule.selector.effect.connection_error.after_ms, others]).toEqual([0, []]);

      await session.add(latency("db:80", { read_ms: 5 }, { name: "late" }));
      await text(main).toContain('The rule "late" on db:80 cannot fire');
      await button(page, "Edit").first().click();
      expect(await flawsOf(page)).toEqual([]);
      await page.getByRole("form", { name: "Edit the rule" }).getByLabel("Upstream").fill("cache");
      await button(page, "Save").click();
      await text(main).not.toMatch(/not fire|Save/);
      expect((await session.rules("GET"))[0]).toEqual({
        ...rule,
        selector: { ...rule.selector, upstream: "cache:0" },
      });
    });

    test.each([1280, 390])("at %i px, a second click on Delete deletes nothing more", async (width) => {
      const long = "n".repeat(1000);
      await session.add(broken("db:1", "reset", { name: "outranked" }));
      await session.add(broken("db", "timed_out", { name: long, priority: 1 }));
      await session.add(broken("cache", "reset", { name: "last" }));
      const page = await open(entrance, { viewport: { width, height: 700 } });
      const row = page.getByRole("row").filter({ hasText: long });
      await button(row, "Delete").scrollIntoViewIfNeeded();
      const box = await button(row, "Delete").boundingBox();
      expect(box.x + box.width).toBeLessThan(width);
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      await page.mouse.dblclick(x, y);
      await text(row).toContain("Deleted");
      const under = await page.evaluate((at) => document.elementFromPoint(...at).textContent, [x, y]);
      expect([under, await names()]).toEqual(["Deleted", ["outranked", "last"]]);
      expect(await flawsOf(page)).toEqual([]);
    });

    test("that the server does not answer is said only until it does", async () => {
      await session.add(broken("db", "reset", { name: "kept" }));
      const page = await open(entrance);
      await button(page, "Delete").waitFor();
      await page.context().setOffline(true);
      await button(page, "Delete").click();
      await text(page.getByRole("alert")).toMatch(/what is shown is stale.*not confirmed/);
      await page.context().setOffline(false);
      await count(page.getByRole("alert")).toBe(0);
      expect(await names()).toEqual(["kept"]);
    });
  });

  test("without the token, says how to get in", async () => {
    const page = await open(`${(await world.startUi()).url}/ui/`);
    await text(page.getByRole("alert")).toContain("needs the server's token");
    expect(await flawsOf(page)).toEqual([]);
  });
});

// What is under way, and stopping it, as two people behind the IAP stand-in see it. The clusters live in memory.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { clusterWithShop, startFleet } from "../../bench/memory-fleet.ts";
import { clientFor } from "../../cli/connect.ts";
import { behindIap } from "../../functions/api/iap.ts";
import { Access } from "../../shared/api/access.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { action, domainFiles, flagIn } from "../support/heal-shop.ts";
import { brokenShop } from "../support/held-incident.ts";
import { ADMIN, iapForTest, WRITER } from "../support/iap.ts";

const OTHER_ADMIN = "other@example.com";

async function fleetOf(cluster, options) {
  const fleet = await startFleet([{ name: "one", cluster }], options);
  onTestFinished(() => fleet.stop());
  return fleet;
}

async function withPeople(cluster) {
  const iap = await iapForTest();
  const access = Access.parse({ writers: [WRITER], admins: [ADMIN, OTHER_ADMIN] });
  const identify = behindIap({ access, projectNumber: iap.projectNumber, keysUrl: iap.keysUrl });
  const { url } = await iap.proxy(
    (await fleetOf(cluster, { api: { identify }, remediation: { executor: "live" } })).url,
  );
  return {
    url,
    as: async (person) => clientFor(url, await iap.oauth.idToken(person)),
    openAs: (person, path = "/") => ((iap.oauth.person = person), open(`${url}/ui${path}`)),
  };
}

/** While it is frozen it takes connections, and passes nothing on, as a stopped process does. */
async function freezable(url) {
  const sockets = new Set();
  let isFrozen = false;
  const server = createServer((near) => {
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on("data", (data) => to.write(data))
        .on("error", () => to.destroy())
        .on("end", () => to.end());
      if (isFrozen) from.pause();
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    freeze(frozen) {
      isFrozen = frozen;
      for (const socket of sockets) socket[frozen ? "pause" : "resume"]();
    },
  };
}

const scaleDown = (workload, duration = "10m") => ({
  namespace: "shop",
  kind: "ScaleDown",
  workload,
  duration,
});
const row = (page, title) => panel(page, "Under way").getByRole("listitem").filter({ hasText: title });
async function halt(page) {
  await button(page, "HALT").click();
  await button(page, "Halt the whole fleet").click();
}
/** The other person is quicker: their request lands between this page's click and its own request. */
const beatenBy = (page, path, first) =>
  page.route(path, async (route) => (await first(), route.continue()), { times: 1 });

describeInBrowser("what is under way", () => {
  test("shows a fault that waits and a workload that recovers, and tells each person truly what a click did", async () => {
    const cluster = brokenShop();
    const { as, openAs } = await withPeople(cluster);
    const [writer, other] = [await as(WRITER), await as(OTHER_ADMIN)];
    // The healer works meanwhile.
    const files = domainFiles({
      actions: [action({ success: { window: 1e9 } })],
      query: { step: "1s", pollInterval: "2s" },
    });
    await other.call("arm", {});
    await other.call("applyDomain", { name: "shop", files });
    const page = await openAs(ADMIN);
    await text(row(page, "The healer's change: mend")).toMatch(
      /kept .* set the flag broken to off in shop\/flags/i,
    );

    const writers = await openAs(WRITER, "/clusters/one/arenas/shop");
    await text(row(writers, "The healer's change")).toContain("Only admins can undo it");

    const { fault_uid: uid } = await writer.call("submit", scaleDown("catalog"));
    await beatenBy(page, "**/clear", async () => {
      cluster.setReady("shop", "catalog", false);
      await writer.call("clear", { uid });
    });
    await button(page, "Clear ScaleDown on catalog").click();
    await text(panel(page, "Notices")).toContain(`was over already: ${WRITER} had cleared it`);
    const waits = writer.call("submit", { ...scaleDown("catalog"), kind: "PodKill" }).catch((error) => error);
    await text(row(page, "PodKill on catalog")).toMatch(
      /waiting .* target is still recovering from a ScaleDown.* Clear$/,
    );
    await text(row(page, "ScaleDown on catalog")).toContain("recovering");
    await text(panel(page, "Clusters")).toContain("1 waiting 1 recovering 1 change in place");
    await link(row(writers, "PodKill"), "PodKill on catalog").click();
    await text(writers.locator(".page-head")).toContain("waiting");

    await halt(page);
    await text(panel(page, "Notices")).toContain("Halted the fleet. Cancelled 1 waiting fault.");
    await waits;
    expect((await writer.call("faults", {}))[0]).toMatchObject({ kind: "PodKill", reason: "halted" });
    await text(panel(page, "Halt of the fleet")).toContain(
      "Still under way: 1 recovering, 1 change in place.",
    );
    await text(writers.locator(".page-head")).toMatch(/cancelled|refused/);
    await text(writers.getByRole("main")).not.toMatch(/No check|executor\[/);
    expect([await flawsOf(page), await flawsOf(writers)]).toEqual([[], []]);

    await other.call("halt", {});
    await halt(page);
    await text(panel(page, "Notices")).toContain(`${OTHER_ADMIN} had halted the fleet already.`);
    await button(page, "Undo…").click();
    await text(page.getByRole("alert")).toContain("Simian will set the flag broken to on in shop/flags.");
    await button(page, "Undo mend").click();
    await text(panel(page, "Notices")).toContain("mend is undone.");
    expect(flagIn(cluster)).toBe("on");
    cluster.setReady("shop", "catalog", true);
    await text(panel(page, "Halt of the fleet")).toContain("nothing under way or in place");
  });

  test("a slow second click neither clears the next fault nor resumes, and an unknown arena offers nothing", async () => {
    const fleet = await fleetOf(clusterWithShop());
    await fleet.client.call("submit", scaleDown("catalog", "5m"));
    await fleet.client.call("submit", scaleDown("payments"));
    const page = await open(fleet.link("/clusters/one/arenas/shop"));
    async function clickAgain() {
      await page.mouse.down();
      await page.mouse.up();
    }
    // However slow the machine, the second click comes soon after the first.
    await page.clock.setFixedTime(Date.now());
    await button(page, "Clear ScaleDown on catalog").click();
    await count(page.getByRole("timer")).toBe(1);
    await clickAgain();
    await text(panel(page, "Notices")).toContain("that click did nothing");
    expect(await fleet.client.call("active", {})).toHaveLength(1);
    await clickAgain();
    await count(page.getByRole("timer")).toBe(0);

    await fleet.client.call("configure", { enabled: true, namespaces: ["shop"] });
    await beatenBy(page, "**/pause", () => fleet.client.call("pause", { namespace: "shop" }));
    await button(page, "Pause shop").click();
    await text(panel(page, "Notices")).toContain("Cycles in shop were paused already.");
    await button(page, "Resume shop…").click();
    await text(page.getByRole("alert")).toBe("Cycles will inject faults again.");
    expect((await fleet.client.call("autonomy", {})).settings.paused).toEqual(["shop"]);

    // The assessment waits for this fault, and so cannot end before it is stopped.
    await fleet.client.call("submit", scaleDown("frontend"));
    await fleet.client.call("startAssessment", { namespace: "shop" });
    await button(row(page, "An assessment"), "Stop the assessment").click();
    await text(panel(page, "Notices")).toContain("Stopped the assessment.");

    await page.goto(fleet.link("/clusters/one/arenas/shpo"));
    await text(page.getByRole("main")).toContain("one has no arena “shpo”");
    expect([await link(page, "Inject a fault").count(), await flawsOf(page)]).toEqual([0, []]);
  });

  test("a halt speaks while the control plane is frozen, and then of a cluster that is slow, until it is clear", async () => {
    const cluster = clusterWithShop();
    let isDown = false;
    const patch = (...call) =>
      isDown ? Promise.reject(new ClusterError("unreachable", "no answer")) : cluster.patch(...call);
    const fleet = await fleetOf({ ...cluster, patch });
    await fleet.client.call("submit", scaleDown("payments"));
    const front = await freezable(fleet.url);
    const page = await open("about:blank");
    await page.clock.install();
    await page.goto(fleet.link().replace(fleet.url, front.url));
    await text(page.getByTestId("connection")).toBe("live");
    await page.getByRole("timer").waitFor();

    front.freeze((isDown = true));
    await halt(page);
    await page.clock.fastForward(5000);
    await text(panel(page, "Notices")).toMatch(/NOT confirmed.*simian rescue/);
    await expect
      .poll(async () => (await page.clock.fastForward(5000), page.getByRole("alert").allInnerTexts()))
      .toContainEqual(expect.stringMatching(/is not reachable.*simian rescue/s));
    await page.clock.setSystemTime(Date.now());

    front.freeze(false);
    await text(panel(page, "Halt of the fleet")).toMatch(/Still under way: 1 not cleared yet.*simian rescue/);
    await text(row(page, "ScaleDown on payments")).toContain("Simian keeps trying: no answer");
    await text(panel(page, "Notices")).not.toContain("NOT confirmed");
    isDown = false;
    await text(page.getByRole("main")).not.toMatch(/not cleared yet|not reachable/);
    expect(await fleet.client.call("active", {})).toEqual([]);
  });
});

// What takes many clusters, a dead one or a slow one. These clusters live in memory.
import { expect, onTestFinished, test } from "vitest";
import { addDeployment } from "../support/deployment.ts";
import { clusterWithShop, manyClusters, startFleet } from "../../bench/memory-fleet.ts";
import { anyoneReads } from "../../functions/api/auth.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";

async function fleetOf(clusters, options) {
  const fleet = await startFleet(clusters, options);
  onTestFinished(() => fleet.stop());
  return fleet;
}
const scaleDown = (cluster, workload = "payments") => ({
  cluster,
  namespace: "shop",
  kind: "ScaleDown",
  workload,
  duration: "10m",
});

describeInBrowser("a fleet", () => {
  test("of 200 puts what needs a look first, is searched, and costs one cluster's read per event", async () => {
    const fleet = await fleetOf(manyClusters(200));
    await fleet.client.call("submit", scaleDown("cluster-77"));
    const page = await open(fleet.link());
    const rows = panel(page, "Clusters").locator("tbody tr");
    await text(page.getByRole("main")).toContain("200 clusters 20 unreachable");
    await count(page.getByText("checking…")).toBe(0);
    await text(rows.nth(0)).toBe("cluster-77 env=prod reachable 1 running manual shop –");
    await text(rows.nth(1)).toMatch(/^cluster-10 .* unreachable .* the API server does not answer$/);
    expect(page.url()).not.toContain("token");

    const asked = page.waitForRequest(/api\/fleet\?only=cluster-3&/);
    await fleet.client.call("halt", { cluster: "cluster-3" });
    await asked;
    await text(rows.nth(1)).toMatch(/^cluster-3 .* halted/);

    await page.keyboard.press("/");
    await page.keyboard.type("ENV=prod cluster-19");
    await count(rows).toBe(2);
    await page.reload();
    await text(rows).toMatch(/^cluster-193 .* cluster-197 /);
    await page.getByRole("searchbox").fill("nothing like it");
    await text(panel(page, "Clusters")).toContain("No cluster matches");
  });

  test("says what to do about a dead cluster and a wrong link", async () => {
    const fleet = await fleetOf(manyClusters(10));
    const page = await open("about:blank");
    for (const [path, said] of [
      ["/clusters/cluster-10", "Check the cluster for more"],
      ["/clusters/cluster-10/arenas/shop", "the API server does not answer"],
      ["/clusters/clustr-1", 'did you mean "cluster-1"?'],
      ["/clusters/cluster-1/arenas/shpo", 'has no namespace "shpo"; check the spelling'],
      ["/faults/f-1", "there is no fault"],
      ["/at/https/example.com/", "If you trust it, add it below"],
    ]) {
      await page.goto(fleet.link(path));
      await text(page.getByRole("main")).toContain(said);
      expect(await button(page, "HALT").count()).toBe(1);
      expect(await flawsOf(page)).toEqual([]);
    }
  });

  test("follows an apply that takes over 15 s on the fault's page", async () => {
    const cluster = clusterWithShop();
    const held = Promise.withResolvers();
    async function patch(ref, change, options) {
      if (!options?.dryRun) await held.promise;
      return cluster.patch(ref, change, options);
    }
    const fleet = await fleetOf([{ name: "slow", cluster: { ...cluster, patch } }]);
    const page = await open(fleet.link("/clusters/slow/arenas/shop/inject?kind=ScaleDown"));
    await page.getByLabel("Workload").selectOption("Deployment/payments");
    await button(page, "Preview").click();
    const answer = page.waitForResponse(/api\/faults$/);
    await button(page, "Inject into slow").click();
    expect((await answer).status()).toBe(202);
    await text(page.locator(".page-head")).toContain("ScaleDown on payments applying");
    held.resolve();
    await text(page.locator(".page-head")).toContain("ScaleDown on payments running");
  });

  test("the form offers a workload's containers and volumes, its peers, and the nodes", async () => {
    const cluster = clusterWithShop();
    const volumeMounts = ["data", "conf"].map((name) => ({ name, mountPath: `/${name}` }));
    const spec = {
      containers: [{ name: "db", image: "db", volumeMounts }],
      initContainers: [{ name: "proxy", image: "proxy", restartPolicy: "Always" }],
      volumes: [
        { name: "data", emptyDir: {} },
        { name: "conf", configMap: { name: "conf" } },
      ],
    };
    addDeployment(cluster, { name: "db", replicas: 2, spec });
    const fleet = await fleetOf([{ name: "one", cluster }]);
    const page = await open(fleet.link("/clusters/one/arenas/shop/inject?kind=ContainerKill"));
    const field = (label) => page.getByLabel(label, { exact: true });
    await field("Workload").selectOption("Deployment/db");
    await field("container").selectOption("proxy");
    await button(page, "Preview").click();
    await text(panel(page, "Preview")).toContain("kill of proxy in shop/db-");

    await field("Kind").selectOption("DiskFill");
    expect(await field("volume").locator("option").allTextContents()).toEqual(["not set", "data"]);
    await field("Kind").selectOption("NetworkBlock");
    const peers = await field("peer").evaluate(({ list }) => [...list.options].map(({ value }) => value));
    expect(peers).toEqual(["catalog", "frontend", "loadgen", "payments"]);

    await field("Kind").selectOption("PodKill");
    await field("Node or zone").selectOption("node/memory-node");
    await field("Workload").selectOption("");
    await button(page, "Preview").click();
    await text(panel(page, "Preview")).toContain("It would touch 8 pods");
    expect(await flawsOf(page)).toEqual([]);
  });

  test("saves a halt at once, while clears of a stuck cluster hold their connections", async () => {
    const stuck = Promise.withResolvers();
    let isStuck = false;
    const clusters = manyClusters(6).map(({ name, cluster }) => ({
      name,
      cluster: {
        ...cluster,
        patch: async (...call) => (isStuck && (await stuck.promise), cluster.patch(...call)),
      },
    }));
    const fleet = await fleetOf(clusters);
    for (const { name } of clusters) await fleet.client.call("submit", scaleDown(name));
    const page = await open(fleet.link());
    await count(page.getByRole("timer")).toBe(6);
    isStuck = true;
    const answered = [];
    page.on("response", (response) => response.url().endsWith("/clear") && answered.push(response));
    for (const clear of await button(page, "Clear ScaleDown on payments").all()) await clear.click();
    await button(page, "HALT").click();
    await button(page, "Halt the whole fleet").click();
    await expect.poll(async () => (await fleet.client.call("fleet", {})).halted).toBeDefined();
    expect(answered).toEqual([]);
    stuck.resolve();
  });

  test("clears all at once, and counts down by the control plane's clock", async () => {
    const fleet = await fleetOf(manyClusters(2));
    for (const cluster of ["cluster-1", "cluster-2"]) await fleet.client.call("submit", scaleDown(cluster));
    const page = await open("about:blank");
    await page.clock.setSystemTime(Date.now() + 3_600_000);
    await page.goto(fleet.link());
    await text(page.getByRole("timer").first()).toMatch(/^(10|9|8):\d\d$/);
    await button(page, "Clear all 2 faults").click();
    await text(panel(page, "Notices")).toContain("Cleared 2 faults.");
    expect(await fleet.client.call("active", {})).toEqual([]);
  });

  test("tells why a cycle was skipped, and lights the workloads that suffer", async () => {
    const cluster = clusterWithShop();
    const fleet = await fleetOf([{ name: "one", cluster }]);
    await fleet.client.call("configure", { enabled: true, namespaces: ["shop"], paused: ["*"] });
    cluster.setReady("shop", "frontend", false);
    await fleet.client.call("submit", scaleDown("one"));
    const page = await open(fleet.link("/clusters/one/arenas/shop"));
    await text(panel(page, "Cycle history")).toContain("skipped Cycles were paused");
    await expect
      .poll(() => page.locator(".graph").getAttribute("aria-label"))
      .toBe(
        "frontend calls catalog; frontend calls payments; loadgen calls frontend; frontend is suffering; payments is faulted",
      );
    await page.getByLabel("Kind of event").selectOption("settings");
    await count(panel(page, "Audit feed").getByRole("listitem")).toBe(1);
  });

  test("is read-only with no authentication, and keeps the theme that was chosen", async () => {
    const fleet = await fleetOf(manyClusters(1), { api: { identify: anyoneReads } });
    const page = await open(fleet.url, { colorScheme: "light" });
    await link(panel(page, "Clusters"), "shop").click();
    await text(page.getByRole("main")).toContain(
      "This deployment is read-only, because it runs with --ui-auth none",
    );
    const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const light = await background();
    await button(page, "Theme: system. Change to light").click();
    await button(page, "Theme: light. Change to dark").click();
    await page.reload();
    await button(page, "Theme: dark. Change to system").waitFor();
    expect(await background()).not.toBe(light);
  });
});

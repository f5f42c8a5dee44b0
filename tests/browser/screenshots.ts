// `npm run screenshots [-- DIR]`: the README's picture, and with DIR every view in both themes and at phone width.
// The cluster "staging" is real, and runs the demo shop. The others live in memory.
import { join } from "node:path";
import { clusterWithShop, deadCluster, startFleet } from "../../bench/memory-fleet.ts";
import { establishBaseline } from "../../shared/api/follow.ts";
import { launchChromium } from "../../emulators/browser.ts";
import { startLocalCluster } from "../../emulators/cluster/index.ts";
import { deployShop, shopChecks } from "../../emulators/shop/index.ts";
import { connectCluster } from "../../infra/kubernetes/index.ts";
import { systemClock } from "../../infra/local/clock.ts";
import { poll } from "../../shared/runtime/poll.ts";
import { jargonOf } from "../support/jargon.ts";
import { brokenShop, watchShop } from "../support/held-incident.ts";

const [dir] = process.argv.slice(2);
const SHOP = { cluster: "staging", namespace: "shop" };
const ARENA = "/clusters/staging/arenas/shop";
const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1360, height: 880 } },
  dark: { colorScheme: "dark", viewport: { width: 1360, height: 860 } },
  phone: { colorScheme: "light", viewport: { width: 390, height: 844 } },
};
const until = (look) => poll(systemClock, look, { done: Boolean, forMs: 600_000 });

await using cleanup = new AsyncDisposableStack();
const stopping = (started) => cleanup.adopt(started, () => started.stop());
const local = stopping(await startLocalCluster({ node: "real", report: console.error }));
const staging = connectCluster(local);
await deployShop(staging, "shop");

const allowedOrigins = [];
const asia = stopping(
  await startFleet([{ name: "tokyo", cluster: clusterWithShop() }], { api: { allowedOrigins } }),
);
const fleet = stopping(
  await startFleet(
    [
      { name: "staging", labels: { env: "staging" }, cluster: staging },
      { name: "prod-belgium", labels: { env: "prod" }, cluster: clusterWithShop() },
      { name: "prod-finland", labels: { env: "prod" }, cluster: brokenShop() },
      { name: "lab", cluster: deadCluster() },
    ],
    { name: "europe", api: { controllers: [{ name: "asia", url: asia.url }] } },
  ),
);
allowedOrigins.push(fleet.url);
const { client } = fleet;

await client.call("applyChecks", { ...SHOP, checks: shopChecks("shop") });
await establishBaseline(systemClock, client, { ...SHOP, window: "5s" });
await client.call("configure", {
  cluster: "staging",
  enabled: true,
  namespaces: ["shop"],
  interval: "1h",
  max_faults_per_cycle: 1,
});
const past = await until(async () => (await client.call("faults", SHOP)).find(({ verdict }) => verdict));
// Only the picture of an assessment's page needs one, and a short one has findings too.
const assessment = dir && (await client.call("startAssessment", { ...SHOP, budget: "2m" }));
if (assessment)
  await until(async () => (await client.call("assessment", { id: assessment.id })).phase === "ended");
const live = await client.call("submit", {
  ...SHOP,
  kind: "NetworkBlock",
  workload: "recommendations",
  duration: "10m",
});
await until(async () => (await client.call("active", SHOP))[0].failing_checks.length > 0);

const browser = cleanup.use(await launchChromium());
async function shoot(look, path, file, { act, fullPage = true } = {}) {
  await using context = await browser.newContext(LOOKS[look]);
  const page = await context.newPage();
  // Before the page's own script, which would write over it.
  await page.addInitScript(
    ([url, token]) => {
      localStorage.setItem("simian.tokens", JSON.stringify({ [location.origin]: token, [url]: token }));
    },
    [asia.url, asia.link().split("=")[1]],
  );
  await page.goto(fleet.link(path));
  const settled = () =>
    page.waitForFunction(() => document.querySelector("h1") && !document.querySelector(".loading"));
  await settled();
  await page.getByRole("contentinfo").getByText("live · 0 faults").waitFor();
  await act?.(page);
  await settled();
  const height = await page.evaluate(() => document.documentElement.scrollHeight);
  if (fullPage) await page.setViewportSize({ ...LOOKS[look].viewport, height });
  await page.screenshot({ path: file });
  for (const flaw of await jargonOf(page)) console.error(`${path}: ${flaw}`);
}

await shoot("light", ARENA, join(import.meta.dirname, "..", "..", "docs", "console.png"), {
  fullPage: false,
});

const click = (name) => (page) => page.getByRole("button", { name, exact: true }).click();
const VIEWS = {
  fleet: ["/", (page) => page.getByText("1 unreachable").waitFor()],
  cluster: ["/clusters/staging"],
  "cluster-unreachable": ["/clusters/lab"],
  arena: [ARENA],
  "arena-empty": ["/clusters/prod-belgium/arenas/shop"],
  "fault-past": [`/faults/${past.fault_uid}`],
  "fault-live": [`/faults/${live.fault_uid}`],
  inject: [
    "/clusters/prod-belgium/arenas/shop/inject?kind=NetworkBlock",
    async (page) => {
      await page.getByLabel("Workload").selectOption("Deployment/catalog");
      await click("Preview")(page);
      await page.getByRole("list", { name: "Pods" }).waitFor();
    },
  ],
  "inject-spec": [`${ARENA}/inject?by=spec`, click("Preview")],
  configuration: ["/clusters/staging/configuration"],
  configure: ["/clusters/staging/configuration", click("Configure")],
  incidents: ["/incidents"],
  incident: ["/incidents/slo_burn:frontend"],
  resilience: ["/resilience"],
  "resilience-arena": ["/resilience/staging/shop"],
  assess: [`${ARENA}/assess`],
  assessment: [`/assessments/${assessment?.id}`],
  checks: [`${ARENA}/checks`],
  "cluster-check": ["/clusters/staging/check"],
  drills: ["/drills"],
  "start-drill": ["/drills/new/drill"],
  "apply-domain": ["/incidents/new/domain"],
  activity: ["/activity"],
  "past-faults": ["/activity/faults?kind=NetworkBlock"],
  scorecard: ["/scorecard"],
  deployments: ["/deployments"],
  halt: ["/", click("HALT")],
};
if (dir) {
  await watchShop(fleet, "prod-finland");
  await client.call("halt", { cluster: "prod-finland" });
  for (const [name, [path, act]] of Object.entries(VIEWS))
    for (const look of Object.keys(LOOKS)) await shoot(look, path, join(dir, `${name}-${look}.png`), { act });
}

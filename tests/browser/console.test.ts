// Chromium, through the IAP stand-in, on `simian serve` and a real cluster.
import { afterAll, afterEach, beforeAll, expect, onTestFailed, test } from "vitest";
import { clientFor } from "../../cli/connect.ts";
import { establishBaseline } from "../../shared/api/follow.ts";
import { startIap } from "../../emulators/google/iap.ts";
import {
  button,
  count,
  describeInBrowser,
  flawsOf,
  link,
  open,
  panel,
  setHidden,
  storyOf,
  text,
} from "../support/browser.ts";
import { useCluster, waitFor } from "../support/cluster.ts";
import { ADMIN, VIEWER, WRITER } from "../support/iap.ts";
import { scriptedServer } from "../support/scripted-server.ts";
import { makeArena, useCommands } from "../support/serve.ts";
import { systemClock } from "../../infra/local/clock.ts";

describeInBrowser("the console", () => {
  const cluster = useCluster();
  const { serve, launch } = useCommands();
  let iap, europe, asia, shop, other, api, name, arena, staticConsole;

  /** A deployment behind IAP. Its address is known before it starts, so that another can list it. */
  async function behindIap() {
    let server;
    const proxy = await iap.proxy(() => server.client.url);
    const roles = ["--ui-viewers", VIEWER, "--ui-writers", WRITER, "--ui-admins", ADMIN];
    const auth = [
      "--ui-auth",
      "iap",
      "--ui-iap-audience",
      iap.audience,
      "--insecure-iap-keys-url",
      iap.keysUrl,
    ];
    return Object.assign(proxy, {
      start: async (flags) => void (server = await serve(cluster, [...auth, ...roles, ...flags])),
      client: clientFor(proxy.url, await iap.oauth.idToken(ADMIN)),
    });
  }

  beforeAll(async () => {
    iap = await startIap();
    [europe, asia] = [await behindIap(), await behindIap()];
    const web = launch(["web", "--addr", ":0", "--controllers", `europe=${europe.url}`]);
    const [line] = await web.until("it was serving", () => /^.*"serving".*\n/m.exec(web.output.stderr));
    staticConsole = JSON.parse(line).url;
    [shop, other] = await Promise.all([
      makeArena(cluster, "shop", { web: 2, db: 1 }),
      makeArena(cluster, "other", { cache: 1 }),
    ]);
    await europe.start([
      "--ui-name",
      "europe",
      "--ui-controllers",
      `asia=${asia.url}`,
      "--ui-allowed-origins",
      staticConsole,
    ]);
    await asia.start(["--ui-name", "asia", "--ui-allowed-origins", europe.url]);
    api = europe.client;
    [{ name }] = await api.call("clusters", {});
    arena = `/clusters/${name}/arenas/shop`;
  });
  afterAll(() => iap?.stop());
  afterEach(async () => {
    europe.isDown = asia.isDown = false;
    for (const { client } of [europe, asia]) {
      await client.call("resume", {});
      await client.call("reset", {});
      await client.call("clearAll", {});
      await waitFor("every verdict", async () =>
        (await client.call("faults", {})).every((row) => row.verdict ?? row.outcome === "refused"),
      );
    }
  });

  function openAs(person, path = "/", options = {}) {
    iap.oauth.person = person;
    return open(`${europe.url}/ui${path}`, options);
  }
  const scaleDown = async (workload = "db") =>
    (await api.call("submit", { namespace: "shop", kind: "ScaleDown", workload, duration: "10m" })).fault_uid;
  const connection = (page) => page.getByRole("banner").getByTestId("connection");
  const mainTab = (page, label) => link(page.getByRole("navigation", { name: "Main" }), label);
  const streams = (proxy) => proxy.underWay().filter((path) => path.startsWith("/api/events")).length;

  test("a writer previews a fault, injects it, watches it count down and clears it", async () => {
    const page = await openAs(WRITER);
    await link(panel(page, "Clusters"), "shop").click();
    await link(page, "Inject a fault").click();
    await page.getByLabel("Kind", { exact: true }).selectOption("ScaleDown");
    await page.getByLabel("Workload").selectOption("Deployment/web");
    await page.getByLabel("replicas", { exact: true }).fill("0");
    await page.getByLabel("Duration").fill("2h");
    await button(page, "Preview").click();
    await text(page.locator("[aria-invalid=true] + small")).toContain("is over the ceiling");
    expect(await page.getByLabel("Duration").getAttribute("aria-invalid")).toBe("true");
    await page.getByLabel("Duration").fill("9m");
    await button(page, "Preview").click();
    const pods = (await shop.pods("web")).map(({ metadata }) => `shop/${metadata.name}`);
    await text(page.getByRole("list", { name: "Pods" })).toBe(pods.sort().join(" "));
    expect(await shop.replicas("web")).toBe(2);

    await button(page, `Inject into ${name}`).dblclick();
    await text(page.getByRole("heading", { level: 1 })).toBe("ScaleDown on web");
    expect(await api.call("faults", {})).toHaveLength(1);
    expect(await shop.replicas("web")).toBe(0);
    await text(page.getByRole("timer")).toMatch(/^[89]:\d\d$/);
    const first = await page.getByRole("timer").innerText();
    await expect.poll(async () => (await page.getByRole("timer").innerText()) < first).toBe(true);

    await page.getByRole("navigation", { name: "Breadcrumb" }).getByText("shop").click();
    await text(panel(page, "Under way")).toContain(`asked for by ${WRITER}`);
    await expect.poll(() => page.locator(".graph").getAttribute("aria-label")).toBe("web is faulted");
    await text(panel(page, "Replicas")).toContain("web 0 of 0 ScaleDown");
    await button(page, "Clear ScaleDown on web").click();
    await text(panel(page, "Under way")).toContain("Nothing is injected");
    expect(await shop.replicas("web")).toBe(2);
    await text(panel(page, "Past faults")).toMatch(new RegExp(`${WRITER} cleared ${WRITER} yes \\S+ yes`));
    await text(panel(page, "Replicas")).toContain("web 2 of 2");

    await link(panel(page, "Past faults"), "ScaleDown on web").click();
    await page.reload();
    await text(panel(page, "Timeline")).toMatch(
      /asked for ScaleDown.*is in force.*ended early.*Recovered.*Verdict/,
    );
    await text(panel(page, "Steady-state checks")).toContain("other-workloads-ready failed 0 of");
  });

  test("a sentence is shown as a manifest first, and an edit withdraws the preview", async () => {
    const page = await openAs(WRITER, `${arena}/inject?by=sentence`);
    await page.getByLabel("What should happen").fill("scale db to zero for 5 minutes");
    await page.keyboard.press("Enter");
    await text(panel(page, "Preview")).toMatch(
      /resource_kind: ScaleDown.*duration: 5m.*It would touch 1 pod/,
    );
    await page.getByLabel("What should happen").fill("scale web to zero for 5 minutes");
    await count(button(page, `Inject into ${name}`)).toBe(0);
    await button(page, "Translate").click();
    await button(page, `Inject into ${name}`).click();
    await text(page.getByRole("heading", { level: 1 })).toBe("ScaleDown on web");
    expect([await shop.replicas("web"), await shop.replicas("db")]).toEqual([0, 1]);
  });

  test("a raw spec that is malformed or refused says why, and offers no way to inject it", async () => {
    const page = await openAs(WRITER, `${arena}/inject?by=spec`);
    const example = await page.getByLabel("Manifest").inputValue();
    for (const [typed, said] of [
      ["{ engine: ", "is not valid JSON or YAML"],
      [example.replace("WORKLOAD", "webb"), 'did you mean "web"?'],
      [example.replace("WORKLOAD", "web").replace("1m", "2h"), "is over the ceiling"],
    ]) {
      await page.getByLabel("Manifest").fill(typed);
      await button(page, "Preview").click();
      await text(panel(page, "Preview").getByRole("alert")).toContain(said);
      expect(await panel(page, "Preview").getByRole("button").count()).toBe(0);
    }
  });

  test("an admin halts by keyboard alone, and lifting the halt takes an action of its own", async () => {
    await scaleDown();
    const page = await openAs(ADMIN, arena);
    await page.getByRole("timer").waitFor();
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    for (let presses = 0; presses < 10 && (await focused()) !== "HALT"; presses++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expect.poll(focused).toBe("Halt the whole fleet");
    await page.keyboard.press("Enter");
    await text(page.getByRole("main")).toContain(`The fleet is halted by ${ADMIN}`);
    await text(panel(page, "Notices")).toContain("Cleared 1 fault");
    expect(await shop.replicas("db")).toBe(1);
    await expect(scaleDown("web")).rejects.toThrow("halted");

    await button(page, "Lift the halt…").dblclick();
    expect((await api.call("fleet", {})).halted).toBeDefined();
    await button(page, "Lift it for the fleet").click();
    await count(page.getByText("is halted")).toBe(0);
    expect((await api.call("fleet", {})).halted).toBeUndefined();

    await button(page, "HALT").click();
    await button(page, "Halt this cluster").click();
    await text(page.getByRole("main")).toContain(`${name} is halted`);
    expect(await api.call("fleet", {})).toMatchObject({ clusters: [{ halted: { by: ADMIN } }] });
  });

  test("an admin configures within the limits, pauses, resumes and reverts, and everyone sees who did", async () => {
    const path = `/clusters/${name}/configuration`;
    const watching = panel(await openAs(VIEWER, path), "Autonomous mode");
    await text(watching).toContain("Between cycles 5m autonomous_interval --cycle-interval the installation");
    await api.call("pause", {});
    const page = await openAs(ADMIN, path);
    await button(page, "Configure").click();
    await page.getByLabel("Run cycles").check();
    await page.getByLabel("other", { exact: true }).check();
    await page.getByLabel("Between cycles").fill("5s");
    await button(page, "Save").click();
    await text(page.locator("[aria-invalid=true] + small")).toContain("1m");
    expect(await page.getByLabel("Between cycles").getAttribute("aria-invalid")).toBe("true");
    await page.getByLabel("Between cycles").fill("2h");
    await button(page, "Save").click();
    await text(watching).toMatch(
      new RegExp(`Between cycles 2h \\S+ \\S+ ${ADMIN}, .*?\\(installed as 5m\\)`),
    );
    await text(watching).toMatch(/Faults per cycle 3 \S+ \S+ the installation/);

    const paused = () => expect.poll(async () => (await api.call("autonomy", {})).settings.paused);
    await button(page, "Resume all arenas…").click();
    await button(page, "Resume all arenas").click();
    await paused().toEqual([]);
    await button(page, "Pause other").click();
    await paused().toEqual(["other"]);
    await text(page.getByRole("main")).toContain("Its cycles are paused.");
    await button(page, "Revert…").click();
    await button(page, "Revert").click();
    await text(watching).toMatch(/Run cycles off \S+ \S+ the installation/);
  });

  test.each([
    [VIEWER, "viewer", [], ["Only writers can inject a fault. You are a viewer", "Only admins halt"]],
    [
      WRITER,
      "writer",
      ["Inject a fault", "Clear ScaleDown on db"],
      ["Only admins can change these. You are a writer"],
    ],
    [
      ADMIN,
      "admin",
      ["HALT", "Inject a fault", "Clear ScaleDown on db", "Configure", "Clear all faults"],
      [],
    ],
  ])(
    "%s sees the controls of the role %s, and a note in place of the rest",
    async (person, role, controls, notes) => {
      await scaleDown();
      const page = await openAs(person, arena);
      const all = ["HALT", "Inject a fault", "Clear ScaleDown on db", "Configure", "Clear all faults"];
      const offered = new Set();
      let said = "";
      for (const shown of ["asked for by", "autonomous_interval"]) {
        await text(page.getByRole("main")).toContain(shown);
        for (const control of all)
          if (await button(page, control).or(link(page, control)).count()) offered.add(control);
        said += (await page.locator(".role-note").allInnerTexts()).join();
        if (shown === "asked for by") await link(page, "Configuration").click();
      }
      expect(offered).toEqual(new Set(controls));
      expect(notes.filter((note) => !said.includes(note))).toEqual([]);
      expect(said === "").toBe(role === "admin");
      await text(page.getByRole("banner")).toContain(`${person} · ${role}`);
    },
  );

  test("two deployments on two origins: each is signed in to, shown and acted on by itself", async () => {
    await asia.client.call("submit", {
      namespace: "other",
      kind: "ScaleDown",
      workload: "cache",
      duration: "10m",
    });
    const page = await openAs(ADMIN);
    const [home, away] = [0, 1].map((at) => page.getByRole("contentinfo").getByRole("listitem").nth(at));
    await text(home).toBe("europe live · 0 faults · manual · admin");
    await text(away).toContain("asia needs sign-in");

    iap.oauth.person = "stranger@example.com";
    const signIn = async () => {
      const [tab] = await Promise.all([page.context().waitForEvent("page"), link(away, "Sign in").click()]);
      await tab.waitForLoadState();
      await tab.close();
    };
    await signIn();
    await text(away).toContain("asia not allowed");
    asia.expireSessions();
    await text(away).toContain("needs sign-in");
    iap.oauth.person = ADMIN;
    await signIn();
    await text(away).toBe("asia live · 1 running · manual · admin");
    expect([await home.getAttribute("class"), await away.getAttribute("class")]).toEqual(["plain", "warn"]);
    await text(panel(page, "Under way")).toContain("Nothing is injected");

    await page.getByLabel("Deployment", { exact: true }).selectOption(asia.url);
    await page.reload();
    await text(panel(page, "Under way")).toContain("ScaleDown on cache");
    await button(page, "HALT").click();
    await text(page.getByRole("dialog")).toContain("Halt asia");
    await button(page, "Halt the whole fleet").click();
    await text(away).toBe("asia live · 0 faults · manual · halted · admin");
    expect(await away.getAttribute("class")).toBe("bad");
    expect(await other.replicas("cache")).toBe(1);
    expect((await api.call("fleet", {})).halted).toBeUndefined();

    asia.isDown = true;
    asia.cut();
    await text(away).toMatch(/not reachable.*\(stale\)/);
    await mainTab(page, "Deployments").click();
    await page.getByLabel("Deployment", { exact: true }).selectOption(europe.url);
    await button(page, "Edit asia").click();
    await button(page, "Hide").click();
    await page.reload();
    await text(panel(page, "In this page")).toContain("its configuration hidden Show");
    expect(await page.getByRole("contentinfo").count()).toBe(0);
  });

  test("`simian web` serves only the files and the list, and a deployment added by URL is remembered", async () => {
    for (const path of ["/api/me", "/api/events", "/api/fleet"])
      expect((await fetch(staticConsole + path)).status).toBe(404);
    const page = await openAs(VIEWER);
    await page.goto(staticConsole);
    await text(panel(page, "Clusters")).toContain(name);
    expect(page.url()).toBe(`${staticConsole}/ui/at/http/${new URL(europe.url).host}/`);

    await mainTab(page, "Deployments").click();
    await page.getByLabel("Address").fill(`${new URL(asia.url).host}/ui/activity `);
    await button(page, "Add").click();
    await text(panel(page, "In this page")).toContain("you, in this browser");
    await page.reload();
    await page.getByRole("contentinfo").getByRole("link").last().click();
    await text(page.getByRole("alert")).toContain(`Add ${staticConsole} to its allowed_origins`);
  });

  test("the stream resumes with no gap or repeat after it ends, the network drops or the session expires", async () => {
    await api.call("configure", { hypothesis: "before" });
    const page = await openAs(VIEWER, `${arena}?q=step-`);
    const story = storyOf(page);
    onTestFailed(() => console.error(story.slice(-40).join("\n")));
    const sent = [];
    const happen = async (client = api) => {
      sent.unshift(`step-${sent.length}`);
      await client.call("configure", { hypothesis: sent[0] });
    };
    const shown = () =>
      expect.poll(async () => (await panel(page, "Audit feed").innerText()).match(/step-\d+/g));
    // Only the stream can then bring an event.
    await text(panel(page, "Audit feed")).toContain("No event matches");
    await page.route("**/api/history/events*", (route) => route.fulfill({ json: { events: [] } }));
    await happen();
    await shown().toEqual(sent);
    // The server would also replay its newest, so the cursor is what shows that nothing is missed.
    const cursors = [];
    page.on(
      "request",
      (request) =>
        request.url() === `${europe.url}/api/events` && cursors.push(request.headers()["last-event-id"]),
    );

    europe.cut();
    await happen();
    await shown().toEqual(sent);

    await page.context().setOffline(true);
    await text(connection(page)).toBe("not reachable");
    await text(panel(page, "Under way")).toContain("stale since");
    await happen();
    await happen();
    await page.context().setOffline(false);
    await shown().toEqual(sent);
    await count(page.getByText("stale since")).toBe(0);

    europe.expireSessions();
    europe.cut();
    await text(connection(page)).toBe("needs sign-in");
    await happen();
    await link(page.getByRole("main"), "Sign in").click();
    await shown().toEqual(sent);
    await text(connection(page)).toBe("live");
    expect(cursors).not.toContain(undefined);
    expect(new Set(cursors).size).toBeGreaterThanOrEqual(3);
  });

  test("a part whose file does not arrive says so, and leaves the rest of the page working", async () => {
    await scaleDown();
    const page = await openAs(WRITER);
    await page.route(/\/(graph|drills)-[^/]*\.js$/, (route) => route.abort("connectionreset"));
    // A running fault's row links to its arena too.
    await link(panel(page, "Under way"), "shop").waitFor();
    await link(panel(page, "Clusters"), "shop").click();
    await text(panel(page, "Dependencies")).toContain("Could not show the graph");
    await button(page, "Clear ScaleDown on db").click();
    await text(panel(page, "Under way")).toContain("Nothing is injected");
    expect(await shop.replicas("db")).toBe(1);

    await mainTab(page, "Drills").click();
    await text(page.getByRole("main")).toContain("Could not show drills");
    await mainTab(page, "Incidents").click();
    await text(page.getByRole("main")).toContain("Nothing is watched");

    await page.goto(`${europe.url}/ui${arena}`);
    await text(panel(page, "Dependencies")).toContain("Could not show the graph");
    await page.unrouteAll();
    await button(page, "Reload").click();
    await count(page.locator(".graph")).toBe(1);
  });

  test("a hidden tab drops its stream, and catches up when it is shown", async () => {
    await expect.poll(() => streams(europe)).toBe(0);
    const page = await openAs(VIEWER);
    await text(panel(page, "Under way")).toContain("Nothing is injected");
    await expect.poll(() => streams(europe)).toBe(1);
    await setHidden(page, true);
    await expect.poll(() => streams(europe)).toBe(0);
    await scaleDown();
    expect(streams(europe)).toBe(0);
    await setHidden(page, false);
    await expect.poll(() => streams(europe)).toBe(1);
    await text(panel(page, "Under way")).toContain("ScaleDown on db");
  });

  test("markup from a model is shown as text, and the policy would stop it if it were not", async () => {
    const markup =
      '<img src=x onerror="document.title=1"><script>document.title=2</script> **bold** [a](javascript:1)';
    const manifest = {
      engine: "native",
      api_version: "simian.chaos/v1",
      resource_kind: "PodKill",
      spec: {},
      duration: "10s",
    };
    const step = {
      rationale: `why ${markup}`,
      duration_rationale: `long ${markup}`,
      manifest: { ...manifest, targets: [{ namespace: "other", name: "cache" }] },
    };
    const content = JSON.stringify({ hypothesis: markup, steps: [step] });
    const model = await scriptedServer({
      body: { choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] },
    });
    const { client, end } = await serve(cluster, [
      "--llm-provider",
      "openai",
      "--llm-url",
      model.url,
      "--llm-model",
      "m",
    ]);
    await other.settlesAt("cache", 1);
    await establishBaseline(systemClock, client, { namespace: "other", window: "1s" });

    const page = await open(`${client.url}/ui/clusters/${name}/arenas/other`);
    await page.getByLabel("Token").fill("a-token-for-the-cluster-tests");
    await button(page, "Sign in").click();
    await text(panel(page, "Newest plan")).toContain("No plan yet");
    await client.call("configure", { enabled: true, namespaces: ["other"], interval: "24h" });
    await text(panel(page, "Newest plan")).toContain(
      `${markup} PodKill on other/cache, for 10s Why why ${markup} Why that long long ${markup}`,
    );
    await text(panel(page, "Audit feed")).toContain(`Hypothesis: ${markup}`);
    expect(await page.getByRole("main").locator("img, script").count()).toBe(0);
    expect(await page.title()).toBe("other · Simian");
    expect((await fetch(page.url())).headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'self'; style-src 'self';.*require-trusted-types-for 'script'/,
    );
    await text(panel(page, "Cycle history")).toContain("completed");
    await end("SIGTERM");
  });

  test.each([
    [1280, ["light", "dark"]],
    [360, ["light"]],
  ])("axe finds nothing serious in any view, %i wide, in the themes %j", async (width, themes) => {
    const uid = await scaleDown();
    const page = await openAs(ADMIN, "/", { viewport: { width, height: 800 } });
    const flaws = [];
    for (const [path, shows, press] of [
      ["/", "reachable"],
      ["/", "Halt the whole fleet", "HALT"],
      [`/clusters/${name}`, "Excluded workloads"],
      [arena, "faulted"],
      [`${arena}/inject?kind=NetworkPolicy`, "directions"],
      [`${arena}/inject?by=spec`, "WORKLOAD", "Preview"],
      [`/faults/${uid}`, "Every sample"],
      [`/clusters/${name}/configuration`, "--duration-ceiling"],
      [`/clusters/${name}/configuration`, "Save", "Configure"],
      ["/activity", "asked for"],
      ["/incidents", "Nothing is watched"],
      ["/deployments", "serves this page"],
      ["/nowhere", "No such page"],
    ]) {
      await page.goto(`${europe.url}/ui${path}`);
      if (press) await button(page, press).click();
      await page.getByText(shows).first().waitFor({ state: "attached" });
      const inks = new Set();
      for (const colorScheme of themes) {
        await page.emulateMedia({ colorScheme });
        inks.add(await page.evaluate(() => getComputedStyle(document.body).color));
        flaws.push(...(await flawsOf(page)).map((flaw) => `${path}, ${colorScheme}: ${flaw}`));
      }
      expect(inks.size).toBe(themes.length);
    }
    expect(flaws).toEqual([]);
  });
});

// Scorecard mode, served by `simian web` with no deployment.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { manyClusters, startFleet } from "../../bench/memory-fleet.ts";
import { buildScorecard } from "../../shared/eval/build-scorecard.ts";
import { button, count, describeInBrowser, flawsOf, link, open, panel, text } from "../support/browser.ts";
import { finding, inputOf, OPTIONS, PACK, report, runOf, truthOf } from "../support/eval-runs.ts";
import { useCommands } from "../support/serve.ts";

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const guess = report([finding("Pod", "web", "OOMKilled"), finding("Pod", MARKUP, MARKUP)]);
const CARD = buildScorecard(
  [
    runOf("builtin", truthOf),
    runOf("agent", (each, repeat) => (repeat === 1 ? guess : truthOf(each)), { repeats: 2 }),
    runOf("flaky", () => `it exited with 1: ${MARKUP}`, {
      pack: { name: "smaller", scenarios: PACK.scenarios.slice(0, 2) },
      unseen: ["cascade"],
    }),
  ].map(inputOf),
  OPTIONS,
);

const WORDY = report([finding("Deployment", "recommendationservice", "it keeps restarting ".repeat(30))]);

const brokenWordsOf = (page) =>
  page.evaluate(() => {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const broken = [];
    while (walker.nextNode()) {
      for (const { 0: word, index } of walker.currentNode.data.matchAll(/\w+/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, index);
        range.setEnd(walker.currentNode, index + word.length);
        if (range.getClientRects().length > 1) broken.push(word);
      }
    }
    return broken;
  });

const row = (page, name) => panel(page, "Scenarios by runs").getByRole("row").filter({ hasText: name });
const choose = (page, content) =>
  page.locator("input[type=file]").setInputFiles({
    name: "mine.json",
    mimeType: "application/json",
    buffer: Buffer.from(typeof content === "string" ? content : JSON.stringify(content)),
  });

describeInBrowser("Scorecard mode", () => {
  const { launch, tempDir } = useCommands();
  let [snapshot, entrance, dir] = [];
  beforeAll(async () => {
    dir = join(tempDir(), "cards");
    mkdirSync(dir);
    const web = launch(["web", "--addr", ":0", "--scorecards", dir]);
    [, snapshot] = await web.until("it was serving", () => /"url":"([^"]+)"/.exec(web.output.stderr));
    [, entrance] = /"console":"([^"]+)"/.exec(web.output.stderr);
  });

  test("is the default view, and opens a file offline, down to each report as text", async () => {
    const page = await open(snapshot);
    await panel(page, "No scorecard is open").waitFor();
    expect(page.url()).toBe(`${snapshot}/ui/scorecard`);
    await page.context().setOffline(true);
    await choose(page, CARD);
    await text(row(page, "image").getByRole("cell").nth(1)).toBe(
      "recall 0.50 ±0.71 hallucinated fault 0.50 ±0.71 below floor",
    );
    await text(row(page, "cascade").getByRole("cell").last()).toBe("not measured the fault never showed");
    await text(row(page, "healthy").getByRole("cell").last()).toBe("absent");
    await text(row(page, "Scenario")).toMatch(/builtin floor.*flaky low efficacy/);
    await text(page.getByRole("main")).toContain("different packs (small; smaller)");
    expect(await flawsOf(page)).toEqual([]);

    await row(page, "image").getByRole("link").nth(2).click();
    await text(panel(page, "Ground truth")).toContain("Pod web ImagePullBackOff, ErrImagePull");
    await text(panel(page, "Fault")).toContain("NoOp shop/* 12m");
    await text(page.getByRole("heading", { level: 2 })).toBe("Fault Ground truth agent builtin flaky");
    for (const run of ["agent", "flaky"]) await text(panel(page, run)).toContain(MARKUP);
    expect(await page.locator("main img, main b").count()).toBe(0);
    expect(await flawsOf(page)).toEqual([]);
    await page.goBack();
    await count(row(page, "image")).toBe(1);
  });

  test("refuses a malformed, a foreign, a damaged and a newer document, then takes a dropped one", async () => {
    const page = await open(snapshot);
    for (const [content, said] of [
      ['{"format":', "mine.json is not JSON"],
      [{ subject: "agent", runs: [] }, "mine.json is not a Simian scorecard"],
      [{ ...CARD, generated_at: "today" }, "is a damaged scorecard (generated_at"],
      [{ format: CARD.format, version: 2 }, "is a version 2 scorecard, and this console reads version 1"],
    ]) {
      await choose(page, content);
      await text(page.getByRole("alert")).toContain(said);
    }
    const dataTransfer = await page.evaluateHandle((json) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([json], "dropped.json"));
      return transfer;
    }, JSON.stringify(CARD));
    await page.dispatchEvent("main", "drop", { dataTransfer });
    await text(panel(page, "Scenarios by runs")).toContain("From dropped.json");
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("lists and serves the folder's own *.json files, and nothing else", async () => {
    writeFileSync(join(dir, "a run.json"), JSON.stringify(CARD));
    writeFileSync(join(dir, "newer.json"), JSON.stringify({ ...CARD, version: 2 }));
    for (const name of ["notes.txt", ".hidden.json", "../outside.json"]) writeFileSync(join(dir, name), "{}");
    symlinkSync(join(dir, "../outside.json"), join(dir, "link.json"));
    mkdirSync(join(dir, "folder.json"));
    const headers = { Authorization: `Bearer ${new URL(entrance).searchParams.get("token")}` };
    expect(await (await fetch(`${snapshot}/scorecards/`, { headers })).json()).toEqual([
      "a run.json",
      "newer.json",
    ]);
    for (const name of ["notes.txt", ".hidden.json", "..%2Foutside.json", "link.json", "folder.json", "%00"])
      expect([name, (await fetch(`${snapshot}/scorecards/${name}`, { headers })).status]).toEqual([
        name,
        404,
      ]);

    const page = await open(entrance, { colorScheme: "dark", viewport: { width: 375, height: 700 } });
    await count(row(page, "image")).toBe(1);
    expect(await flawsOf(page)).toEqual([]);
    await link(page, "image").click();
    await page.reload();
    await text(panel(page, "flaky")).toContain("Subject error");
    expect(await flawsOf(page)).toEqual([]);
    await link(page.getByRole("main"), "Scorecard").click();
    await page.getByLabel("Scorecards on this server").selectOption("newer.json");
    await text(page.getByRole("alert")).toContain("Open it in a newer Simian");
  });

  test("opens a served file whatever its name, and a signed URL as it was given", async () => {
    const names = ["a #1.json", "b+c.json", "d&e=f?.json", "g 100%25.json"];
    for (const name of names) writeFileSync(join(dir, name), JSON.stringify(CARD));
    const page = await open(entrance);
    const picker = page.getByLabel("Scorecards on this server");
    for (const name of names) {
      await picker.selectOption({ label: name });
      await text(panel(page, "Scenarios by runs")).toContain(`From ${name} `);
      await text(picker.locator("option:checked")).toBe(name);
    }

    const signed = `${snapshot}/bucket/a%2Fb%20c.json?Credential=me%40x%2F1&Signature=a%2Bb%3D%25`;
    const asked = [];
    await page.route(
      "**/bucket/**",
      (route) => (asked.push(route.request().url()), route.fulfill({ json: CARD })),
    );
    await page.getByLabel("URL of a scorecard").fill(signed);
    await button(page, "Open the URL").click();
    await text(panel(page, "Scenarios by runs")).toContain(`From ${signed.split("?")[0]} Made`);
    await link(page, "image").click();
    await page.reload();
    await panel(page, "Ground truth").waitFor();
    expect(asked).toEqual([signed, signed]);
  });

  test("breaks no word at 1280 px", async () => {
    const [image] = PACK.scenarios;
    const spec = {
      container: "recommendation",
      image: "registry.example.com/missing",
      pull_policy: "IfNotPresent",
    };
    const targets = [{ namespace: "boutique", name: "recommendationservice" }];
    const faults = [{ ...image.faults[0], resource_kind: "ImageUnresolvable", spec, targets }];
    const pack = { name: "wordy", scenarios: [{ ...image, faults }] };
    const runs = Array.from({ length: 8 }, (_, at) => runOf(`troubleshooter${at}`, () => WORDY, { pack }));
    const page = await open(snapshot, { viewport: { width: 1280, height: 800 } });
    await panel(page, "No scorecard is open").waitFor();
    await choose(page, buildScorecard(runs.map(inputOf), OPTIONS));
    await count(row(page, "image")).toBe(1);
    expect(await brokenWordsOf(page)).toEqual([]);
    await link(page, "image").click();
    await panel(page, "Ground truth").waitFor();
    expect(await brokenWordsOf(page)).toEqual([]);
  });

  test("follows ?scorecard= on any URL, to this site or https alone, and sends no cookie elsewhere", async () => {
    const page = await open("about:blank");
    // The browser's request is answered here, and goes nowhere.
    const elsewhere = "https://localhost:1";
    const asked = [];
    await page.context().addCookies([{ name: "session", value: "1", url: elsewhere, sameSite: "None" }]);
    await page.route(`${elsewhere}/*`, async (route) => {
      asked.push(await route.request().allHeaders());
      await route.fulfill({ json: CARD, headers: { "Access-Control-Allow-Origin": "*" } });
    });
    await page.goto(`${snapshot}/?scorecard=${elsewhere}/card.json&scenario=cascade`);
    await text(panel(page, "flaky")).toContain("NOT SCORED: NoOp never showed: every pod is Ready");
    expect(asked.map(({ cookie, referer }) => cookie || referer || "nothing")).toEqual(["nothing"]);
    await page.addInitScript(() => {
      const real = fetch;
      const endless = new ReadableStream({ pull: (body) => body.enqueue(new Uint8Array(2 ** 20)) });
      globalThis.fetch = async (url, init) =>
        url.pathname === "/endless" ? { ok: true, url: url.href, body: endless } : real(url, init);
    });
    for (const [url, said] of [
      ["/endless", "is over 32 MiB"],
      ["/gone.json", "answered 404"],
      ["/scorecards/gone.json", "answered 401"],
      [snapshot.replace("127.0.0.1", "localhost"), "is neither on this site nor https"],
      ["data:,{}", "is neither on this site nor https"],
    ]) {
      await page.goto(`${snapshot}/ui/clusters/any?scorecard=${encodeURIComponent(url)}`);
      await text(page.getByRole("alert")).toContain(said);
    }
  });

  test("is in a deployment's header, keeps HALT in reach, and shows a halt", async () => {
    const fleet = await startFleet(manyClusters(1));
    onTestFinished(() => fleet.stop());
    const page = await open(fleet.link(), { viewport: { width: 768, height: 700 } });
    await panel(page, "Clusters").waitFor();
    await link(page, "Scorecard").click();
    await choose(page, CARD);
    await link(page, "image").click();
    await panel(page, "Ground truth").waitFor();
    expect(await button(page, "HALT").count()).toBe(1);
    await fleet.client.call("halt", {});
    await text(page.getByRole("main")).toContain("The fleet is halted");
    expect(await flawsOf(page)).toEqual([]);
  });
});

// What the control plane does for the console.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { describe, expect, test, vi } from "vitest";
import { define } from "../../cli/commands/setup/serve.ts";
import { addApp, SHOP } from "../../emulators/memory-cluster/index.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { StoreUnavailable } from "../../shared/ports/store.ts";
import {
  ARENA_NAMES,
  LIMIT_NAMES,
  PLANNER_NAMES,
  REMEDIATION_NAMES,
  SETTING_NAMES,
} from "../../web/views/configuration/names.ts";
import { manifest, startPlane, TOKEN } from "../support/plane.ts";

const settled = (plane, only) =>
  plane.until(async () => {
    const { clusters } = await plane.call("fleet", { only, check: "*" });
    return clusters.every(({ reach }) => !reach.checking) && clusters;
  });

describe("the fleet's route", () => {
  test("answers before a cluster does, and keeps the arenas of one that stops answering", async () => {
    const plane = startPlane({ others: [{ name: "far" }] });
    const reaches = async (check) =>
      (await plane.call("fleet", { check })).clusters.map(({ reach }) => reach.checking);
    expect(await reaches()).toEqual([false, false]);
    expect(await reaches("far")).toEqual([false, true]);
    expect(await settled(plane)).toMatchObject([{ arenas: ["shop"] }, { arenas: ["shop"] }]);

    const list = vi
      .spyOn(plane.clusters.far, "list")
      .mockRejectedValue(new ClusterError("unreachable", "no answer"));
    await settled(plane);
    await plane.pass(600_000);
    expect(list).not.toHaveBeenCalled();
    expect(await settled(plane, "far,gone")).toMatchObject([
      { name: "far", arenas: ["shop"], reach: { error: "no answer" } },
    ]);
  });

  test("keeps each cluster's latest trouble, and a fault that went well is none", async () => {
    const plane = startPlane({ others: [{ name: "far" }] });
    const submit = async () =>
      (await plane.call("submit", { cluster: "test", manifest: manifest("ScaleDown", "payments") }))
        .fault_uid;
    const troubles = async () => (await settled(plane)).map(({ trouble }) => trouble);
    await plane.closed(await submit());
    expect(await troubles()).toEqual([undefined, undefined]);

    const uid = await submit();
    plane.cluster.setReady("shop", "payments", false);
    await plane.closed(uid);
    expect(await troubles()).toMatchObject([
      { grave: true, fault_uid: uid, summary: expect.stringContaining("not recovered") },
      undefined,
    ]);
  });
});

test("an arena's recent events hold its cluster's and the fleet's, and no other arena's", async () => {
  const plane = startPlane({ others: [{ name: "far" }] });
  addApp(plane.cluster, "other", SHOP);
  for (const namespace of ["shop", "other"])
    await plane.call("applyChecks", { cluster: "test", namespace, checks: [] });
  for (const cluster of ["test", "far"]) await plane.call("pause", { cluster });
  await plane.call("halt");
  const events = await plane.call("recentEvents", { cluster: "test", namespace: "shop" });
  expect(events.map(({ event }) => [event.cluster, event.arena])).toEqual([
    [undefined, undefined],
    ["test", undefined],
    ["test", "shop"],
  ]);
  expect(await plane.call("recentEvents", { limit: 1 })).toEqual(events.slice(0, 1));
});

test("each setting keeps the time of its own change", async () => {
  const plane = startPlane();
  const first = await plane.call("configure", { interval: "1h" });
  await plane.pass(5000);
  const { sources, source } = await plane.call("configure", { interval: "1h", hypothesis: "x" });
  expect(source.at).not.toBe(first.source.at);
  expect(sources).toEqual({ interval: first.source, hypothesis: source });
  expect((await plane.call("reset")).sources).toEqual({});
});

test("every view's URL gives the page, and only the built files are served", async () => {
  const files = new Map([
    ["index.html", Buffer.from("page")],
    ["assets/a.js", Buffer.from("code")],
  ]);
  const { app } = startPlane({ api: { consoleFiles: async () => files } });
  const get = async (path) => {
    const response = await app.request(path);
    return [response.status, response.headers.get("cache-control"), await response.text()];
  };
  expect(await get("/ui/clusters/a/arenas/b")).toEqual([200, "no-store", "page"]);
  expect(await get("/ui/assets/a.js")).toEqual([200, expect.stringContaining("immutable"), "code"]);
  expect(await get("/ui/assets/..%2f..%2fpackage.json")).toEqual([
    404,
    "no-store",
    expect.stringContaining("reload"),
  ]);
  expect((await app.request("/")).headers.get("location")).toBe("/ui/");
});

test("every variable and flag that the configuration page names exists", () => {
  const dir = join(import.meta.dirname, "../../terraform");
  const terraform = readdirSync(dir).flatMap((file) =>
    file.endsWith(".tf") ? readFileSync(join(dir, file), "utf8") : [],
  );
  const serve = new Command();
  define(serve);
  const all = [
    ...Object.values(LIMIT_NAMES),
    ...Object.values(SETTING_NAMES),
    PLANNER_NAMES,
    ARENA_NAMES,
    ...REMEDIATION_NAMES.map(([, names]) => names),
  ];
  expect(all.filter(({ variable }) => !terraform.join().includes(`variable "${variable}"`))).toEqual([]);
  expect(all.filter(({ flag }) => flag && !serve.options.some(({ long }) => long === flag))).toEqual([]);
});

test("lifting the fleet's halt twice leaves a cluster's own", async () => {
  const plane = startPlane({ others: [{ name: "far" }] });
  await plane.call("halt", { cluster: "far" });
  await plane.call("halt");
  const lift = async () => (await plane.call("resume", { fleet_only: true })).resumed;
  expect([await lift(), await lift()]).toEqual([["*"], []]);
});

test("with the store down, a stream that would resume is refused, and is not called live", async () => {
  const { app, ports } = startPlane();
  vi.spyOn(ports.store, "query").mockRejectedValue(new StoreUnavailable("the store is down"));
  const response = await app.request("/api/events", {
    headers: { authorization: `Bearer ${TOKEN}`, "last-event-id": "0-0" },
  });
  expect(response.status).toBe(503);
});

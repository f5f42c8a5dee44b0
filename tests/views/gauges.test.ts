import { describe, expect, test, vi } from "vitest";
import { action, healing, scale, startHealer } from "../support/heal.ts";
import { httpCheck, manifest, startPlane } from "../support/plane.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { JOBS, PODS } from "../../shared/kube/objects.ts";
import { reader } from "../../shared/runtime/collection.ts";
import { StoreUnavailable } from "../../shared/ports/store.ts";
import { readLedger } from "../../shared/lease/ledger.ts";
import { readGauges } from "../../shared/views/gauges.ts";

const MINUTE = 60_000;
const shop = { cluster: "test", arena: "shop" };
const autonomous = { enabled: true, namespaces: ["shop"], interval: "1m" };

/** The gauges as they would be if nothing ran for this long. */
const after = ({ ports }, ms) => readGauges({ ...ports, clock: { now: () => ports.clock.now() + ms } });

test("a fault counts while it holds its lease, then is 0 for five minutes, and then costs nothing", async () => {
  const plane = startPlane();
  expect(await readGauges(plane.ports)).toEqual([]);
  const uid = await plane.submit("ScaleDown", "catalog");
  expect(await readGauges(plane.ports)).toEqual([{ ...shop, active_faults: 1, overdue_undos: 0 }]);
  await plane.closed(uid);
  expect(await readGauges(plane.ports)).toEqual([{ ...shop, active_faults: 0, overdue_undos: 0 }]);
  expect(await after(plane, 5 * MINUTE + 1)).toEqual([]);
});

test("an undo is overdue once nothing has tried it for a minute past the deadline", async () => {
  const plane = startPlane();
  await plane.submit("ScaleDown", "catalog", { duration: "2m" });
  expect(await after(plane, 2.5 * MINUTE)).toMatchObject([{ overdue_undos: 0 }]);
  expect(await after(plane, 3 * MINUTE + 1)).toEqual([{ ...shop, active_faults: 1, overdue_undos: 1 }]);
});

test("an undo that fails is overdue at once, until it works", async () => {
  const plane = startPlane();
  const uid = await plane.submit("ScaleDown", "catalog");
  const patch = vi.spyOn(plane.cluster, "patch").mockRejectedValue(new ClusterError("unavailable", "down"));
  await plane.pass(35_000);
  expect(await readGauges(plane.ports)).toEqual([{ ...shop, active_faults: 1, overdue_undos: 1 }]);
  patch.mockRestore();
  await plane.closed(uid);
  expect(await readGauges(plane.ports)).toMatchObject([{ overdue_undos: 0 }]);
});

test("a remedy is no fault, and its failing undo is overdue, and then 0 for five minutes", async () => {
  const healer = await healing({ domain: { actions: [action({ forward: [scale(2)] })] } });
  const remedies = (overdue_undos) => [
    { cluster: "test", arena: "(remedies)", active_faults: 0, overdue_undos },
  ];
  await healer.status("watching");
  expect(await readGauges(healer.ports)).toEqual(remedies(0));
  expect(await after(healer, 60 * MINUTE)).toEqual(remedies(1));
  const patch = vi.spyOn(healer.cluster, "patch").mockRejectedValue(new ClusterError("unreachable", "down"));
  await healer.pass(2 * MINUTE);
  expect(await readGauges(healer.ports)).toEqual(remedies(1));
  patch.mockRestore();
  await healer.ended();
  expect(await readGauges(healer.ports)).toEqual(remedies(0));
  expect(await after(healer, 5 * MINUTE + 1)).toEqual([]);
});

const total = async ({ ports }, gauge) =>
  (await readGauges(ports)).reduce((sum, each) => sum + (each[gauge] ?? 0), 0);

describe("a fault that was not recovered from", () => {
  const unrecovered = (plane) => total(plane, "unrecovered_faults");
  async function leaveBroken(workload) {
    const plane = startPlane();
    const uid = await plane.submit("PodKill", "catalog");
    plane.cluster.setReady("shop", workload, false);
    expect((await plane.closed(uid)).verdict).toBe("not-recovered");
    return plane;
  }

  test.each(["catalog", "frontend"])(
    "counts for as long as %s is broken, and then costs nothing",
    async (workload) => {
      const plane = await leaveBroken(workload);
      await plane.pass(90 * MINUTE);
      expect(await readGauges(plane.ports)).toEqual([{ ...shop, unrecovered_faults: 1 }]);
      plane.cluster.setReady("shop", workload, true);
      await plane.pass(4 * MINUTE);
      expect(await readGauges(plane.ports)).toEqual([]);
    },
  );

  test("still counts after a minute of health, and while the cluster cannot be read", async () => {
    const plane = await leaveBroken("catalog");
    await plane.pass(MINUTE);
    plane.cluster.setReady("shop", "catalog", true);
    await plane.pass(MINUTE);
    plane.cluster.setReady("shop", "catalog", false);
    await plane.pass(5 * MINUTE);
    vi.spyOn(plane.cluster, "list").mockRejectedValue(new ClusterError("unreachable", "down"));
    await plane.pass(10 * MINUTE);
    expect(await unrecovered(plane)).toBe(1);
  });

  test("counts until a pod that kept the effect is replaced", async () => {
    const plane = startPlane();
    const uid = await plane.submit("NetworkBlock", "payments", { duration: "5m" });
    plane.cluster.dial = async (_, dials) =>
      dials.map(() => ({ outcome: "timeout", elapsedMs: 3000, error: "silent" }));
    await plane.call("clear", { uid });
    await plane.closed(uid);
    await plane.pass(70 * MINUTE);
    expect(await unrecovered(plane)).toBe(1);
    for (const { metadata } of plane.pods("payments"))
      await plane.cluster.delete({ resource: PODS, ...metadata });
    await plane.pass(5 * MINUTE);
    expect(await unrecovered(plane)).toBe(0);
  });

  /** Every pod is Ready, and the requests of the check `frontend` fail. */
  async function leaveFailing() {
    const plane = startPlane();
    await plane.check(httpCheck("frontend"), httpCheck("payments"));
    const uid = await plane.submit("PodKill", "catalog");
    const app = { isWell: false, hosts: new Set() };
    plane.cluster.onRequest(({ url }) => {
      const { hostname } = new URL(url);
      app.hosts.add(hostname);
      const refused = { outcome: "failed", elapsedMs: 1, error: "ECONNREFUSED" };
      return hostname === "frontend" && !app.isWell ? refused : undefined;
    });
    expect((await plane.closed(uid)).verdict).toBe("not-recovered");
    await plane.pass(MINUTE);
    // It returns between two retries of the check.
    while (plane.cluster.peek(PODS, "shop").some(({ metadata }) => metadata.name.startsWith("probe-")))
      await plane.pass(1000);
    app.hosts.clear();
    return { plane, app };
  }

  test("counts for as long as a check fails, which alone is run again, from a pod that does not stay", async () => {
    const { plane, app } = await leaveFailing();
    await plane.pass(70 * MINUTE);
    expect([await unrecovered(plane), [...app.hosts]]).toEqual([1, ["frontend"]]);
    app.isWell = true;
    await plane.pass(9 * MINUTE);
    expect(await unrecovered(plane)).toBe(0);
    const names = [PODS, JOBS]
      .flatMap((kind) => plane.cluster.peek(kind, "shop"))
      .map((each) => each.metadata.name);
    expect(names.filter((name) => name.startsWith("probe-"))).toEqual([]);
  });

  test("is no longer under way seconds after its check passes, though its alert waits", async () => {
    const { plane, app } = await leaveFailing();
    expect((await plane.call("underWay")).faults).toHaveLength(1);
    app.isWell = true;
    await plane.pass(25_000);
    expect([(await plane.call("underWay")).faults, await unrecovered(plane)]).toEqual([[], 1]);
  });

  test("is no longer under way once a later fault has passed the same checks", async () => {
    const { plane, app } = await leaveFailing();
    await plane.pass(60 * MINUTE);
    // Just after a retry, so that the next is minutes away.
    app.hosts.clear();
    while (app.hosts.size === 0) await plane.pass(1000);
    await plane.pass(20_000);
    app.isWell = true;
    await plane.closed(await plane.submit("PodKill", "payments"));
    await plane.pass(1000);
    expect((await plane.call("underWay")).faults).toEqual([]);
  });

  test("sends nothing during a halt, and stops counting once the check is removed", async () => {
    const { plane, app } = await leaveFailing();
    await plane.call("halt");
    await plane.pass(20 * MINUTE);
    expect([await unrecovered(plane), [...app.hosts]]).toEqual([1, []]);
    await plane.check(httpCheck("payments"));
    await plane.call("resume");
    await plane.pass(4 * MINUTE);
    expect([await unrecovered(plane), [...app.hosts]]).toEqual([0, []]);
  });

  test("counts for as long as a check of Prometheus fails", async () => {
    let errors = 0;
    const prometheus = { query: async () => [{ labels: {}, value: errors }], range: async () => [] };
    const plane = startPlane({ prometheus });
    await plane.check({ name: "errors", type: "prometheus", spec: { query: "errors", max: 1 } });
    const uid = await plane.submit("PodKill", "catalog");
    errors = 5;
    expect((await plane.closed(uid)).verdict).toBe("not-recovered");
    await plane.pass(70 * MINUTE);
    expect(await unrecovered(plane)).toBe(1);
    errors = 0;
    await plane.pass(9 * MINUTE);
    expect(await unrecovered(plane)).toBe(0);
  });

  test("stops counting once its cluster has left the fleet", async () => {
    const plane = await leaveBroken("catalog");
    plane.ports.config.clusters.length = 0;
    await plane.pass(2 * MINUTE);
    expect(await unrecovered(plane)).toBe(0);
  });
});

test.each([
  ["Prometheus is back", (_, range) => range.mockRestore()],
  ["its domain is removed", (healer) => healer.call("removeDomain", { cluster: "test", name: "shop" })],
])("a dark SLO counts until %s", async (_, mend) => {
  const healer = await startHealer({ broken: false });
  const range = vi.spyOn(healer.ports.prometheus(), "range").mockRejectedValue(new Error("down"));
  await healer.start();
  await healer.pass(70 * MINUTE);
  expect(await readGauges(healer.ports)).toEqual([
    { cluster: "test", arena: "(domains)", unmeasured_slos: 1 },
  ]);
  await mend(healer, range);
  await healer.pass(2 * MINUTE);
  expect(await readGauges(healer.ports)).toEqual([]);
});

test("a cycle that nothing steps is overdue after ten minutes", async () => {
  const plane = startPlane({ cluster: { autonomous } });
  await plane.cycles(1);
  expect(await after(plane, 10 * MINUTE)).toEqual([]);
  expect(await after(plane, 12 * MINUTE)).toEqual([{ ...shop, overdue_cycles: 1 }]);
});

test("so is one whose step keeps failing", async () => {
  const plane = startPlane({ cluster: { autonomous } });
  await plane.cycles(1);
  vi.spyOn(plane.ports.config.clusters, "find").mockImplementation(() => {
    throw new Error("a bug");
  });
  await plane.pass(5 * MINUTE);
  expect(await readGauges(plane.ports)).toEqual([]);
  await plane.pass(7 * MINUTE);
  expect(await readGauges(plane.ports)).toEqual([{ ...shop, overdue_cycles: 1 }]);
});

test.each([
  ["paused", { paused: ["*"] }],
  ["off", { enabled: false }],
  ["resting for a day", { interval: "24h" }],
])("a cycle that is %s is not overdue", async (_, settings) => {
  const plane = startPlane({ cluster: { autonomous: { ...autonomous, ...settings } } });
  await plane.pass(30 * MINUTE);
  expect(await readGauges(plane.ports)).toEqual([]);
});

describe.each([
  ["from a newer release", (body) => JSON.stringify({ ...JSON.parse(body), format: 2 })],
  ["of another shape", (body) => JSON.stringify({ ...JSON.parse(body), value: {} })],
  ["that is not JSON", () => ""],
])("a record %s is logged, counts as overdue, and hides no other", (_, corrupt) => {
  const west = { cluster: "west", arena: "shop", active_faults: 1, overdue_undos: 0 };

  test.each([
    ["lease", (lease) => `records/${lease}:lease`, { ...shop, active_faults: 1, overdue_undos: 1 }],
    ["ledger", () => "ledgers/test", { cluster: "test", arena: "(unknown)", overdue_undos: 1 }],
    ["cycle", () => "records/test:idle:cycle", { cluster: "test", arena: "idle", overdue_cycles: 1 }],
  ])("a %s", async (_kind, pathOf, expected) => {
    const plane = startPlane({
      cluster: { autonomous: { ...autonomous, namespaces: ["idle"] } },
      others: [{ name: "west" }],
    });
    for (const cluster of ["test", "west"])
      await plane.call("submit", {
        cluster,
        manifest: manifest("ScaleDown", "catalog", { duration: "10m" }),
      });
    const { store } = plane.ports;
    const path = pathOf((await readLedger(reader(store), "test")).leases[0].id);
    const [collection, id] = path.split("/");
    const { fields, body } = await store.get(collection, id);
    const writes = [{ collection, id, document: { fields, body: corrupt(body) } }];
    await store.transact(async () => ({ writes, result: undefined }));

    expect(await after(plane, 5 * MINUTE)).toEqual(expect.arrayContaining([west, expected]));
    expect(plane.logs).toContainEqual(expect.objectContaining({ level: "ERROR", id: path }));
  });
});

test("an outage is not taken for a record that cannot be read", async () => {
  const plane = startPlane();
  await plane.submit("ScaleDown", "catalog");
  vi.spyOn(plane.ports.store, "get").mockRejectedValue(new StoreUnavailable("down"));
  await expect(readGauges(plane.ports)).rejects.toThrow(StoreUnavailable);
});

import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { writePastFaults } from "../../bench/past-faults.ts";
import { historyHandlersFor } from "../../functions/api/history-handlers.ts";
import { openSqliteStore } from "../../infra/sqlite/index.ts";
import { Config } from "../../shared/config/config.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import { READS_MAX } from "../../shared/views/fault-search.ts";
import { TROUBLES } from "../../shared/views/stored-rows.ts";
import { firestoreStore, standIn } from "../support/google.ts";
import { startPlane } from "../support/plane.ts";

const NOW = Date.parse("2030-01-01T10:00:00Z");
const config = Config.parse({ clusters: [{ name: "cluster-1" }, { name: "cluster-2" }] });
const historyIn = (store) => historyHandlersFor({ store, config, clock: { now: () => NOW } });
const uidsOf = (faults) => faults.map(({ fault_uid }) => fault_uid);

async function pagesOf(search, asked) {
  const pages = [await search(asked)];
  while (pages.at(-1).next) pages.push(await search({ ...asked, before: pages.at(-1).next }));
  return pages;
}

/** Counts the documents that its queries return. */
function counted(store) {
  const counter = { reads: 0 };
  async function query(asked) {
    const documents = await store.query(asked);
    counter.reads += documents.length;
    return documents;
  }
  return Object.assign(counter, historyIn({ ...store, query }));
}

const CHOICES = {
  cluster: ["cluster-1", "cluster-2"],
  namespace: ["shop", "bank"],
  workload: ["cart", "carts", "payments"],
  kind: ["PodKill", "ScaleDown"],
  verdict: ["survived", "degraded"],
  person: ["ana@example.com", "ana@example.org", "bo@example.com"],
};
const any = (name) => fc.constantFrom(...CHOICES[name]);
const anyFault = fc.record({
  cluster: any("cluster"),
  arena: any("namespace"),
  workloads: fc.subarray(CHOICES.workload, { minLength: 1, maxLength: 2 }),
  kind: any("kind"),
  verdict: any("verdict"),
  person: any("person"),
  clearedBy: fc.option(any("person"), { nil: undefined }),
  isUnkeyed: fc.boolean(),
});
const anySearch = fc.record(
  {
    ...Object.fromEntries(Object.keys(CHOICES).map((name) => [name, any(name)])),
    since: fc.integer({ min: 30, max: 70 }).map((minutes) => `${minutes}m`),
    until: fc.integer({ min: 1, max: 30 }).map((minutes) => `${minutes}m`),
    limit: fc.integer({ min: 1, max: 12 }),
  },
  { requiredKeys: ["limit"] },
);

describe.each([
  ["SQLite", 300, async () => openSqliteStore(":memory:")],
  ["Firestore", 12, async () => (await standIn(), firestoreStore())],
])("on %s", (_, runs, open) => {
  test("the pages of any search hold each fault that matches once, in order, whichever release stored it", async () => {
    const store = await open();
    const faults = await fc.sample(anyFault, { numRuns: 60, seed: 1 });
    const uids = await writePastFaults(store, faults.length, (at) => faults[at], NOW);
    const { searchFaults, searchEvents } = historyIn(store);
    let found = 0;
    for (const asked of await fc.sample(anySearch, { numRuns: runs, seed: 2 })) {
      const is = (name, ...values) => asked[name] === undefined || values.includes(asked[name]);
      const expected = uids.filter((_uid, at) => {
        const { cluster, arena, workloads, kind, verdict, person, clearedBy } = faults[at];
        const age = faults.length - at;
        return (
          is("cluster", cluster) &&
          is("namespace", arena) &&
          is("workload", ...workloads) &&
          is("kind", kind) &&
          is("verdict", verdict) &&
          is("person", person, clearedBy) &&
          age <= parseInt(asked.since ?? "99") &&
          age >= parseInt(asked.until ?? "0")
        );
      });
      const pages = await pagesOf(searchFaults, asked);
      expect([asked, pages.flatMap((page) => uidsOf(page.faults))]).toEqual([asked, expected.toReversed()]);
      expect(pages).toHaveLength(Math.ceil(expected.length / asked.limit) || 1);
      found += expected.length;
    }
    expect(found).toBeGreaterThan(runs);

    const pages = await pagesOf(searchEvents, { cluster: "cluster-2", q: "VERDICT payments", limit: 4 });
    const onPayments = (at) =>
      faults[at].cluster === "cluster-2" && faults[at].workloads.includes("payments");
    expect(pages.flatMap(({ events }) => events.map(({ event }) => event.fault_uid))).toEqual(
      uids.filter((_uid, at) => onPayments(at)).toReversed(),
    );
  });
});

const RARE = { workloads: ["ledger"], kind: "ScaleDown", verdict: "error", person: "Zoe@example.com" };

test("the oldest fault of a long history is found in a few reads, with all its events", async () => {
  const store = openSqliteStore(":memory:");
  const [oldest] = await writePastFaults(store, 600, (at) => (at === 0 ? RARE : {}), NOW);
  for (const asked of [
    { workload: "Ledger" },
    { workload: "Deployment/ledger" },
    { workload: "shop/ledger", cluster: "cluster-1", namespace: "shop" },
    { kind: "scaledown" },
    { verdict: "error" },
    { person: "zoe" },
    { until: "600m" },
  ]) {
    const history = counted(store);
    const { faults, next } = await history.searchFaults({ ...asked, limit: 10 });
    expect([asked, uidsOf(faults), next]).toEqual([asked, [oldest], undefined]);
    expect(history.reads).toBeLessThan(15);
  }
  const { searchFaults, searchEvents } = historyIn(store);
  expect((await searchFaults({ workload: "StatefulSet/ledger", limit: 10 })).faults).toEqual([]);
  const { events } = await searchEvents({ workload: "ledger", limit: 100 });
  expect(events.map(({ event }) => [event.event, event.target])).toEqual(
    ["fault.verdict", "lease.expired", "driver.applied", "executor.received"].map((name) => [name, "ledger"]),
  );
});

test("a search with no index to go by stops early, says where, and goes on from there", async () => {
  const store = openSqliteStore(":memory:");
  const count = READS_MAX + 50;
  const [oldest] = await writePastFaults(
    store,
    count,
    (at) => ({ isUnkeyed: true, ...(at === 0 && RARE) }),
    NOW,
  );
  const history = counted(store);
  const first = await history.searchFaults({ workload: "ledger", limit: 10 });
  expect(first).toMatchObject({
    faults: [],
    searched_back_to: new Date(NOW - READS_MAX * 60_000).toISOString(),
  });
  expect(history.reads).toBeLessThanOrEqual(READS_MAX + 1000);
  expect(await history.searchFaults({ workload: "ledger", limit: 10, before: first.next })).toEqual({
    faults: [expect.objectContaining({ fault_uid: oldest })],
  });
  for (const asked of [{ workload: "ledger" }, { person: "zoe" }])
    expect(await history.searchEvents({ ...asked, limit: 100 })).toMatchObject({
      events: [],
      next: expect.any(String),
      searched_back_to: expect.any(String),
    });
});

test("a real fault's events say what it is on, and are found by who acted and when", async () => {
  const plane = startPlane({ others: [{ name: "far" }] });
  const asked = {
    cluster: "test",
    namespace: "shop",
    kind: "ScaleDown",
    workload: "payments",
    duration: "30s",
  };
  const { fault_uid: uid } = await plane.call("submit", asked);
  expect((await plane.call("searchFaults", { only: "ended" })).faults).toEqual([]);
  const { events, verdict } = await plane.closed(uid);
  expect(new Set(events.map(({ target }) => target))).toEqual(new Set(["payments"]));
  const found = async (search) => (await plane.call("searchEvents", search)).events.map(({ event }) => event);
  expect(await found({ workload: "payments", verdict })).toEqual(events.toReversed());

  await plane.pass(7_200_000);
  await plane.call("pause", { cluster: "far" });
  await plane.call("halt");
  const names = async (search) => (await found(search)).map(({ event, cluster }) => `${event} ${cluster}`);
  const [halt, pause] = ["autonomous.configured undefined", "autonomous.configured far"];
  expect(await names({ person: "token" })).toEqual([halt, pause, "executor.received test"]);
  expect(await names({ person: "token", until: "1h" })).toEqual(["executor.received test"]);
  expect(await names({ since: "1h" })).toEqual([halt, pause]);
  expect(await names({ since: "1h", cluster: "test" })).toEqual([halt]);
  expect(await names({ since: "2030-01-01", until: "2030-01-01", show: "settings" })).toEqual([halt, pause]);
  expect(await names({ person: "nobody" })).toEqual([]);
});

test("a cluster's latest trouble names its fault, even one that 0.1.0 stored", async () => {
  const plane = startPlane();
  const [fault_uid] = await writePastFaults(plane.ports.store, 1, () => RARE);
  const latest = async () => (await plane.call("fleet")).clusters[0].trouble.fault;
  const trouble = { at: new Date().toISOString(), grave: true, summary: "Verdict: error", fault_uid };
  await transact(plane.ports, (tx) => tx.put(TROUBLES, "test", trouble));
  expect(await latest()).toBe("ScaleDown on ledger");
  const subject = { cluster: "test", fault_uid, kind: "ScaleDown" };
  await transact(plane.ports, (tx) =>
    tx.emit("fault.verdict", subject, { payload: { verdict: "degraded" } }),
  );
  const get = vi.spyOn(plane.ports.store, "get");
  expect(await latest()).toBe("ScaleDown on ledger");
  expect(get).not.toHaveBeenCalledWith("fault_rows", fault_uid);
});

test("a search that cannot be meant says what to change", async () => {
  const plane = startPlane();
  for (const [asked, said] of [
    [{ since: "yesterday" }, /since: is not a time; give a duration such as 24h/],
    [{ since: "1h", until: "2h" }, /ends before it starts/],
    [{ kind: "PodKil" }, /did you mean "PodKill"/],
    [{ verdict: "degarded" }, /did you mean "degraded"/],
    [{ cluster: "tset" }, /did you mean "test"/],
    [{ workload: "" }, /is blank/],
    [{ before: "f1-a/b" }, /not a page of this search/],
    [{ workload: "cart", before: "1-abc" }, /not a page of this search/],
  ])
    for (const route of ["searchFaults", "searchEvents"])
      await expect(plane.call(route, asked)).rejects.toThrow(said);
});

test("cycles are paged by the last one's id", async () => {
  const plane = startPlane();
  await plane.call("configure", { enabled: true, namespaces: ["shop"], interval: "1m", paused: ["*"] });
  await plane.cycles(3);
  const all = await plane.call("cycles");
  expect(await plane.call("cycles", { before: all[0].cycle_id, limit: 2 })).toEqual(all.slice(1, 3));
  await expect(plane.call("cycles", { before: "c-gone" })).rejects.toThrow(/start from the newest/);
});

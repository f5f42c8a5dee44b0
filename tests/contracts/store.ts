// What every Store promises. It holds whether an adapter locks or retries.
import { describe, expect, onTestFinished, test } from "vitest";
import { INDEXES } from "../../shared/ports/indexes.ts";
import type { Query, Scalar, Store, Write } from "../../shared/ports/store.ts";

export const put = (collection: string, id: string, fields: Record<string, Scalar> = {}, body = "{}") => ({
  collection,
  id,
  document: { fields, body },
});

export const write = (store: Store, ...writes: Write[]) =>
  store.transact(async () => ({ writes, result: undefined }));

export const increment = (store: Store, id: string) =>
  store.transact(async (read) => {
    const next = Number((await read("records", id))?.body ?? 0) + 1;
    return { writes: [put("records", id, {}, String(next))], result: next };
  });

export function follow(store: Store, query: Partial<Query> = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const documents = store.watch({ index: INDEXES.events, equal: [], ...query }, stop.signal);
  const iterator = documents[Symbol.asyncIterator]();
  return { stop: () => stop.abort(), nextId: async () => (await iterator.next()).value?.id };
}

const range = (length: number) => Array.from({ length }, (_, n) => n);
const ids = async (store: Store, query: Partial<Query> & Pick<Query, "index">) =>
  (await store.query({ equal: [], limit: 100, ...query })).map(({ id }) => id);

/** `open` gives an empty store, and closes it when the test is over. */
export function storeContract(name: string, open: () => Store | Promise<Store>) {
  describe(`${name}: documents`, () => {
    test("a document comes back as it was written", async () => {
      const store = await open();
      const fields = { text: `é'"\\\n🐒`, whole: 1_800_000_000_000, part: -0.5, flag: false, none: null };
      const body = JSON.stringify({ nested: [[1]], text: "\u0000'; --🐒" });
      await write(store, put("records", "it's 🐒", fields, body));
      expect(await store.get("records", "it's 🐒")).toEqual({
        id: "it's 🐒",
        fields,
        body,
        committedAt: expect.any(Number),
      });
      expect(await store.get("events", "it's 🐒")).toBeUndefined();
    });

    test("a write replaces the whole document, and deleting twice succeeds", async () => {
      const store = await open();
      await write(store, put("records", "a", { dueAt: 1 }));
      await write(store, put("records", "a", { other: 2 }));
      expect((await store.get("records", "a"))?.fields).toEqual({ other: 2 });
      expect(await ids(store, { index: INDEXES.dueRecords })).toEqual([]);
      await write(store, { collection: "records", id: "a", document: null });
      await write(store, { collection: "records", id: "a", document: null });
      expect(await store.get("records", "a")).toBeUndefined();
    });

    test.each(["", "..", "a/b", "__a__"])("the id %j is never found, and fails its commit", async (id) => {
      const store = await open();
      await expect(write(store, put("records", "ok"), put("records", id))).rejects.toThrow("cannot be an id");
      expect(await store.get("records", "ok")).toBeUndefined();
      expect(await store.get("records", id)).toBeUndefined();
    });

    test("a document over 1 MiB and a commit over 10 MiB are refused", async () => {
      const store = await open();
      const sized = (id: number, bytes: number) => put("records", `r${id}`, {}, "1".repeat(bytes));
      await expect(write(store, sized(0, 1_048_577))).rejects.toThrow("over 1 MiB");
      await expect(write(store, ...range(11).map((n) => sized(n, 1e6)))).rejects.toThrow("over 10 MiB");
      expect(await store.get("records", "r0")).toBeUndefined();
    });

    test("one commit's writes share a time, and a later commit's is greater", async () => {
      const store = await open();
      await write(store, put("events", "b"), put("events", "c"));
      await write(store, put("events", "a"));
      const [b, c, a] = await store.query({ index: INDEXES.events, equal: [], limit: 3 });
      expect([b.id, c.id, a.id]).toEqual(["b", "c", "a"]);
      expect(c.committedAt).toBe(b.committedAt);
      expect(a.committedAt).toBeGreaterThan(b.committedAt);
    });
  });

  describe(`${name}: transactions`, () => {
    test("40 that contend on one document all finish, each with its own result", async () => {
      const store = await open();
      const results = await Promise.all(range(40).map(() => increment(store, "counter")));
      expect(results.toSorted((a, b) => a - b)).toEqual(range(40).map((n) => n + 1));
      expect((await store.get("records", "counter"))?.body).toBe("40");
    });

    test("two that each write if the other has not do not both write", async () => {
      const store = await open();
      const claim = (mine: string, theirs: string) =>
        store.transact(async (read) => {
          const free = !(await read("records", theirs));
          return { writes: free ? [put("records", mine)] : [], result: free };
        });
      expect((await Promise.all([claim("a", "b"), claim("b", "a")])).filter(Boolean)).toHaveLength(1);
    });

    test("one that only reads sees a single moment", async () => {
      const store = await open();
      const look = () =>
        store.transact(async (read) => ({
          writes: [],
          result: (await read("records", "a"))?.body === (await read("records", "b"))?.body,
        }));
      const setBoth = (n: number) => write(store, ...["a", "b"].map((id) => put("records", id, {}, `${n}`)));
      const rounds = await Promise.all(range(10).map((n) => Promise.all([look(), setBoth(n)])));
      expect(rounds.map(([same]) => same)).toEqual(range(10).map(() => true));
    });

    test("an error from `decide` reaches the caller, and leaves the document free", async () => {
      const store = await open();
      const error = new Error("refused");
      const failing = store.transact(async (read) => {
        await read("records", "a");
        throw error;
      });
      await expect(failing).rejects.toBe(error);
      expect(await increment(store, "a")).toBe(1);
    });
  });

  describe(`${name}: queries`, () => {
    const row = (id: string, at: number, cluster: Scalar = "one", arena = "shop") =>
      put("fault_rows", id, { cluster, arena, at });

    test("ascending: by value, then id, without the documents that lack the field", async () => {
      const store = await open();
      const due = Object.entries({ a: 10, c: 9, b: 9, d: 9.5, e: -1 });
      await write(store, put("records", "idle"), ...due.map(([id, dueAt]) => put("records", id, { dueAt })));
      const index = INDEXES.dueRecords;
      expect(await ids(store, { index })).toEqual(["e", "b", "c", "d", "a"]);
      expect(await ids(store, { index, limit: 2 })).toEqual(["e", "b"]);
      expect(await ids(store, { index, atMost: 9 })).toEqual(["e", "b", "c"]);
      expect(await ids(store, { index, atMost: 0 })).toEqual(["e"]);
      expect(await ids(store, { index, after: { value: 9, id: "b" }, atMost: 9.5 })).toEqual(["c", "d"]);
    });

    test("a value that is not a number is left out, in either direction", async () => {
      const store = await open();
      const values = [null, true, "1", 1];
      await write(store, ...values.map((dueAt, n) => put("records", `r${n}`, { dueAt })));
      await write(store, ...values.map((at, n) => put("fault_rows", `r${n}`, { cluster: "one", at })));
      expect(await ids(store, { index: INDEXES.dueRecords })).toEqual(["r3"]);
      expect(await ids(store, { index: INDEXES.dueRecords, atMost: 5 })).toEqual(["r3"]);
      expect(await ids(store, { index: INDEXES.unkeyedFaultsOfCluster, equal: ["one"] })).toEqual(["r3"]);
      expect(await ids(store, { index: INDEXES.dueRecords, limit: 0 })).toEqual([]);
    });

    test("by commit time: limits, positions and bounds hold in either direction", async () => {
      const store = await open();
      for (const commit of ["e", "cd", "ab"])
        await write(store, ...commit.split("").map((id) => put("events", id)));
      const value = (await store.get("events", "c"))?.committedAt ?? NaN;
      const [oldest, newest] = [{ index: INDEXES.events }, { index: INDEXES.newestEvents }];
      expect(await ids(store, { ...oldest, after: { value, id: "c" }, limit: 2 })).toEqual(["d", "a"]);
      expect(await ids(store, { ...newest, after: { value, id: "d" } })).toEqual(["c", "e"]);
      expect(await ids(store, { ...oldest, atMost: value })).toEqual(["e", "c", "d"]);
      expect(await ids(store, { ...newest, atMost: value, limit: 2 })).toEqual(["d", "c"]);
      expect(await ids(store, { ...oldest, after: { value: 0, id: "0" }, limit: 1 })).toEqual(["e"]);
      expect(await ids(store, { ...oldest, after: { value: 1e16, id: "__a__" } })).toEqual([]);
    });

    test("descending: ties and positions run the same way", async () => {
      const store = await open();
      await write(store, row("a", 3), row("b", 2), row("c", 2), row("d", 1));
      const query = { index: INDEXES.unkeyedFaultsOfCluster, equal: ["one"] };
      expect(await ids(store, query)).toEqual(["a", "c", "b", "d"]);
      expect(await ids(store, { ...query, after: { value: 2, id: "c" } })).toEqual(["b", "d"]);
      expect(await ids(store, { ...query, atMost: 2 })).toEqual(["c", "b", "d"]);
    });

    test("the collection and every equal field must match", async () => {
      const store = await open();
      const cycle = { ...row("d", 1), collection: "cycle_rows" };
      await write(store, row("a", 1), row("b", 1, "two"), row("c", 1, "one", "bank"), cycle);
      expect(await ids(store, { index: INDEXES.unkeyedFaultsOfArena, equal: ["one", "shop"] })).toEqual([
        "a",
      ]);
    });

    test("equality tells types apart, null from absent, and takes any text", async () => {
      const store = await open();
      const values = [1, "1", true, "true", null, "null", "", 0.1, `' OR "é\\\n🐒`];
      await write(store, put("fault_rows", "absent", { at: 1 }), ...values.map((v, n) => row(`r${n}`, 1, v)));
      for (const [n, value] of values.entries()) {
        expect(await ids(store, { index: INDEXES.unkeyedFaultsOfCluster, equal: [value] })).toEqual([
          `r${n}`,
        ]);
      }
    });

    test("an index that is not declared is refused", async () => {
      const store = await open();
      const index = { ...INDEXES.dueRecords, direction: "desc" as const };
      await expect(ids(store, { index })).rejects.toThrow("not declared");
    });
  });

  describe(`${name}: watch`, () => {
    test("gives what is there, then what comes, and ends on the signal", async () => {
      const store = await open();
      await write(store, put("events", "z"));
      const { nextId, stop } = follow(store);
      expect(await nextId()).toBe("z");
      const coming = nextId();
      await write(store, put("events", "b"), put("records", "other"), put("events", "a"));
      expect([await coming, await nextId()]).toEqual(["a", "b"]);
      const last = nextId();
      stop();
      expect(await last).toBeUndefined();
    });

    test("resumes in the middle of a commit, and keeps to its equal fields", async () => {
      const store = await open();
      const events = Object.entries({ a: "f", b: "g", c: "f" });
      await write(store, ...events.map(([id, fault]) => put("events", id, { fault })));
      const [first] = await store.query({ index: INDEXES.events, equal: [], limit: 1 });
      const after = { value: first.committedAt, id: first.id };
      expect(await follow(store, { index: INDEXES.eventsOfFault, equal: ["f"], after }).nextId()).toBe("c");
    });

    test("a slow reader gets a long backlog and concurrent commits once each, in order", async () => {
      const store = await open();
      await write(store, ...range(450).map((n) => put("events", `old${n}`)));
      const { nextId } = follow(store);
      const seen = [await nextId()];
      await Promise.all(range(20).map((n) => write(store, put("events", `new${n}`))));
      while (seen.length < 470) seen.push(await nextId());
      expect(seen).toEqual(await ids(store, { index: INDEXES.events, limit: 1000 }));
    });
  });
}

// Each folder in tests/fixtures/stores was written by a release, and is never changed. Every later one must open it.
import { copyFileSync, existsSync, globSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { DOCUMENT_FORMAT } from "../../../infra/backup/contents.ts";
import { readBackup, writeBackup } from "../../../infra/backup/file.ts";
import { ROOT } from "../../../infra/local/root.ts";
import { openSqliteStore } from "../../../infra/sqlite/index.ts";
import { sqliteSource } from "../../../infra/sqlite/dump.ts";
import type { DumpEntry } from "../../../infra/backup/dump.ts";
import manifest from "../../../package.json" with { type: "json" };
import { ROUTES } from "../../../shared/api/routes.ts";
import { decode, encode } from "../../../shared/runtime/collection.ts";
import { RecordRef } from "../../../shared/runtime/ports.ts";
import { ANY_RECORD } from "../../../shared/runtime/record.ts";
import { scratch, simian } from "../../support/commands.ts";
import { FP } from "../../support/heal.ts";
import { startPlane } from "../../support/plane.ts";
import { MESSAGE_KINDS } from "../../../shared/runtime/lanes.ts";
import { writeBusyStore } from "./busy-store.ts";
import { comparable, entriesIn, FIXTURES } from "./support.ts";

// Most collections are private to their modules. What the handlers encode shows each one's schema.
vi.mock("../../../shared/runtime/collection.ts", { spy: true });

const DECLARED = globSync(`${ROOT}/{shared,functions}/**/*.ts`).flatMap((path) =>
  [...readFileSync(path, "utf8").matchAll(/name: "(\w+)",\s+format: (\w+)/g)].map(([, name, format]) => ({
    name,
    format,
  })),
);
const KINDS = RecordRef.shape.kind.options.filter((kind) => !MESSAGE_KINDS.includes(kind));
const EVERYTHING = [
  ...new Set(
    DECLARED.flatMap(({ name }) => (name === "records" ? KINDS.map((kind) => `records ${kind}`) : name)),
  ),
].sort();

const sortOf = (collection: string, value): string =>
  collection === "records" ? `records ${value.kind}` : collection;
const valueOf = ({ body }) => JSON.parse(body).value;
const sortsIn = (entries: DumpEntry[]) =>
  [...new Set(entries.map((each) => sortOf(each.collection, valueOf(each))))].sort();

/** A copy, since even a reader leaves files beside a store. */
function copyOf(release) {
  const path = scratch()("store.db");
  copyFileSync(join(FIXTURES, release, "store.db"), path);
  return path;
}

const schemas = new Map();

test("the handlers write every collection and kind of record; if not, add to busy-store.ts", async () => {
  const path = scratch()("store.db");
  await writeBusyStore(path);
  for (const [collection, value] of vi.mocked(encode).mock.calls) {
    const sort = sortOf(collection.name, value);
    if (collection !== ANY_RECORD) schemas.set(sort, (schemas.get(sort) ?? new Set()).add(collection));
  }
  expect(sortsIn(await entriesIn(sqliteSource(path)))).toEqual(EVERYTHING);

  const name = process.env.SIMIAN_WRITE_FIXTURE;
  if (!name || existsSync(join(FIXTURES, name))) return;
  mkdirSync(join(FIXTURES, name), { recursive: true });
  copyFileSync(path, join(FIXTURES, name, "store.db"));
  await using source = sqliteSource(path);
  await writeBackup(join(FIXTURES, name, "store.backup"), { ...source, name: "the fixture" });
});

test("the fixtures have this release and all that it stores; if not, add one as docs/contributing/tests.md says", async () => {
  const releases = readdirSync(FIXTURES);
  expect(releases).toContain(manifest.version);
  const entries = await Promise.all(releases.map((release) => entriesIn(sqliteSource(copyOf(release)))));
  expect(sortsIn(entries.flat())).toEqual(expect.arrayContaining(EVERYTHING));
});

test("backup and restore know the format of every collection", () => {
  expect(new Set(DECLARED.map(({ format }) => format))).toEqual(new Set([String(DOCUMENT_FORMAT)]));
});

describe.each(readdirSync(FIXTURES))("what %s wrote", (release) => {
  const backup = join(FIXTURES, release, "store.backup");

  test("is read by today's schemas with nothing lost, and found by today's queries", async () => {
    expect(schemas.size, "the first test of this file collects them").toBeGreaterThan(0);
    for (const entry of await entriesIn(sqliteSource(copyOf(release)))) {
      const path = `${entry.collection}/${entry.id}`;
      // Two schemas share `installation`.
      const candidates = [...schemas.get(sortOf(entry.collection, valueOf(entry)))];
      const collection =
        candidates.find(({ schema }) => schema.safeParse(valueOf(entry)).success) ?? candidates[0];
      const value = decode(collection, entry);
      expect({ [path]: z.encode(collection.schema, value) }).toMatchObject({ [path]: valueOf(entry) });
      // The first tick marks what is under way.
      const { underWay: _marked, ...fields } = collection.fields?.(value) ?? {};
      // A fault's row without keys has indexes of its own.
      const isUnkeyed = entry.collection === "fault_rows" && "at" in entry.fields;
      const { cluster, arena, received: at, expires } = fields;
      expect({ [path]: entry.fields }).toEqual({
        [path]: isUnkeyed ? { cluster, arena, at, expires } : fields,
      });
    }
  });

  test("is restored from its backup as it was", async () => {
    const path = scratch()("restored.db");
    expect(await simian(`restore --no-halt --store ${path} ${backup}`)).toMatchObject({ status: 0 });
    const [restored, original] = [
      await entriesIn(sqliteSource(path)),
      await entriesIn(sqliteSource(copyOf(release))),
    ];
    expect(comparable(restored)).toEqual(comparable(original));
  });

  test("is served: every route answers, and the work that was open is finished", async () => {
    const { contents } = await readBackup(backup);
    const store = openSqliteStore(copyOf(release), { now: () => Date.now() });
    onTestFinished(() => store.close());
    const plane = startPlane({
      startAt: new Date(contents.newestCommit / 1000).toISOString(),
      prometheus: { query: async () => [], range: async () => [] },
      remediation: { executor: "live" },
      services: { store },
    });
    const [active] = await plane.call("active");
    const { runs } = await plane.call("drills");
    expect(active).toMatchObject({
      manifest: { resource_kind: "ScaleDown", targets: [{ name: "catalog" }] },
    });
    const search = { namespace: "shop", workload: "catalog", kind: "ScaleDown" };
    expect((await plane.call("searchFaults", search)).faults[0].fault_uid).toBe(active.fault_uid);
    expect((await plane.call("searchEvents", { q: "ScaleDown on catalog undo" })).events).toContainEqual(
      expect.objectContaining({
        event: expect.objectContaining({ fault_uid: active.fault_uid, target: "catalog" }),
      }),
    );
    expect(runs).toMatchObject([{ outcome: "passed" }]);
    expect((await plane.call("drills", { before: runs[0].endedAt })).runs).toEqual([]);
    expect((await plane.call("drills", { before: "2999-01-01T00:00:00Z" })).runs).toEqual(runs);
    expect(await plane.call("incidents")).toMatchObject([{ open: true }, { open: false, status: "success" }]);
    expect(await plane.call("cycles")).toContainEqual(expect.objectContaining({ outcome: "completed" }));
    expect(await plane.call("checks", { namespace: "shop" })).toMatchObject({
      checks: [{ name: "catalog" }],
    });
    expect(await plane.call("baseline", { namespace: "shop" })).toMatchObject({ exists: true });
    expect((await plane.call("audit")).events.length).toBeGreaterThanOrEqual(
      contents.collections.get("events"),
    );

    const [gate] = await plane.call("gateRuns");
    const assessments = await plane.call("assessments", { namespace: "shop" });
    const known = {
      run_id: gate?.run_id,
      namespace: "shop",
      query: "up",
      lane: "undo",
      by: "queue",
      fp: FP,
      uid: active.fault_uid,
      id: runs[0].drill_id,
    };
    // A probe is asked for by its own id, and the store has none. Nor has 0.1.0 a gate run or an assessment.
    const absent = ["probe", ...(release === "0.1.0" ? ["gateRun", "assessment"] : [])];
    const reads = Object.entries(ROUTES).filter(
      ([name, { method }]) => method === "GET" && !absent.includes(name),
    );
    for (const [name, { input }] of reads) {
      const given = Object.fromEntries(Object.entries(known).filter(([key]) => key in input.shape));
      if (name === "assessment") given.id = assessments[0].id;
      await expect(plane.call(name, given)).resolves.toBeDefined();
    }

    await plane.closed(active.fault_uid);
    for (const { id } of assessments)
      await plane.until(async () => (await plane.call("assessment", { id })).phase === "ended");
    expect(plane.logs.filter(({ level }) => level === "ERROR")).toEqual([]);
  });
});

// What Simian has under way or in place, and stopping each, on the in-memory cluster.
import { describe, expect, test, vi } from "vitest";
import { giveUpOn } from "../../shared/chaos/executor/submit.ts";
import { MINUTE_MS } from "../../shared/core/duration.ts";
import { updateInstallation } from "../../shared/fleet/installation.ts";
import { INCIDENT } from "../../shared/heal/incident/incident.ts";
import { engage } from "../../shared/lease/engagements.ts";
import { readLedger } from "../../shared/lease/ledger.ts";
import { INDEXES } from "../../shared/ports/indexes.ts";
import { reader } from "../../shared/runtime/collection.ts";
import { readState, writeRecord } from "../../shared/runtime/record.ts";
import { forgetCluster } from "../../shared/lease/forget.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { StoreUnavailable } from "../../shared/ports/store.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import { describeOutcome } from "../../shared/views/cycle-row.ts";
import { incidentRows } from "../../shared/views/export.ts";
import { aimAt, simian } from "../support/commands.ts";
import {
  action,
  domainFiles,
  drilling,
  exec,
  FLAGS,
  flagsWith,
  FP,
  healing,
  PAYMENTS,
  scale,
  scenario,
  setFlag,
} from "../support/drill.ts";
import { startPlane } from "../support/plane.ts";

// Loaded while timers are real.
await import("../../cli/commands/heal/incidents.ts");

const NOTHING = { in_force: [], faults: [], changes: [], runs: [] };
const underWay = (plane, holds) => plane.until(() => plane.call("underWay").then((all) => holds(all) && all));
const errorsOf = ({ logs }) => logs.filter(({ level }) => level === "ERROR");

describe("a fault on a workload that is still recovering", () => {
  async function waiting() {
    const plane = startPlane({ others: [{ name: "far" }] });
    const submit = async (kind) =>
      (
        await plane.call("submit", {
          cluster: "test",
          namespace: "shop",
          kind,
          workload: "catalog",
          duration: "10s",
        })
      ).fault_uid;
    const first = await submit("PodKill");
    plane.cluster.setReady("shop", "catalog", false);
    await underWay(plane, ({ faults }) => faults[0]?.state === "recovering");
    return { ...plane, first, uid: await submit("PodKill") };
  }

  test("is listed as waiting, with why, and the first as recovering and then not recovered until it is mended", async () => {
    const plane = await waiting();
    const { first, uid } = plane;
    expect(await plane.call("underWay")).toMatchObject({
      in_force: [],
      faults: [
        { id: first, state: "recovering", kind: "PodKill", workloads: ["catalog"], arenas: ["shop"] },
        {
          id: uid,
          state: "waiting",
          requested_by: "token",
          why: "its target is still recovering from a PodKill",
        },
      ],
    });
    expect(await plane.call("underWay", { cluster: "far" })).toEqual(NOTHING);
    await plane.call("clear", { uid });
    await plane.run(transact(plane.ports, (tx) => giveUpOn(tx, first)));
    await plane.closed(first);
    await plane.pass(MINUTE_MS);
    expect((await plane.call("underWay")).faults).toMatchObject([
      { id: first, state: "not-recovered", why: expect.stringContaining("its pods are still not well") },
    ]);
    plane.cluster.setReady("shop", "catalog", true);
    await plane.pass(10_000);
    expect(await plane.call("underWay")).toEqual(NOTHING);
    plane.cluster.setReady("shop", "catalog", false);
    await plane.pass(10_000);
    expect((await plane.call("underWay")).faults).toMatchObject([{ id: first, state: "not-recovered" }]);
  });

  test.each([
    ["halt", "halted"],
    ["clearAll", "cancelled"],
  ])("is cancelled and counted by %s, there and not elsewhere, and never goes off", async (route, code) => {
    const plane = await waiting();
    expect((await plane.call(route, { cluster: "far" })).cancelled).toBeUndefined();
    expect((await plane.call("clearAll", { namespace: "other" })).cancelled).toBeUndefined();
    expect(await plane.call(route)).toMatchObject({ cleared: [], cancelled: [plane.uid] });
    plane.cluster.setReady("shop", "catalog", true);
    await plane.pass(MINUTE_MS);
    expect(await plane.call("fault", { uid: plane.uid })).toMatchObject({
      outcome: "refused",
      refusal_code: code,
    });
    expect(await plane.call("clear", { uid: plane.uid })).toMatchObject({
      already: "token had cancelled it",
    });
  });
});

test("a second halt says whose stood already, and a clear says how the fault had ended", async () => {
  const plane = startPlane();
  const expired = await plane.submit("ScaleDown", "catalog");
  await plane.closed(expired);
  const halted = await plane.submit("ScaleDown", "catalog");
  expect((await plane.call("halt")).already_by).toBeUndefined();
  expect((await plane.call("halt")).already_by).toBe("token");
  expect((await plane.call("clear", { uid: halted })).already).toBe("a halt by token had ended it");
  expect((await plane.call("clear", { uid: expired })).already).toBe("it had reached its deadline");
  await plane.call("resume");
  expect((await plane.call("halt")).already_by).toBeUndefined();
});

describe("when the faults that wait cannot be read", () => {
  async function inForce(answer) {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog");
    const { store } = plane.ports;
    const query = store.query.bind(store);
    vi.spyOn(store, "query").mockImplementation((asked) =>
      asked.index === INDEXES.recordsUnderWay ? answer() : query(asked),
    );
    return { ...plane, uid };
  }
  const unreadable = () => Promise.reject(new Error("it has format 2"));

  test("a halt is still acknowledged", async () => {
    const plane = await inForce(unreadable);
    expect(await plane.call("halt")).toMatchObject({ paused: true, cleared: [plane.uid] });
  });

  test("a halt that cannot be saved says so without waiting for them", async () => {
    const plane = await inForce(() => new Promise(() => {}));
    vi.spyOn(plane.ports.store, "transact").mockRejectedValueOnce(new StoreUnavailable("it is down"));
    expect(await plane.call("halt")).toMatchObject({ paused: false });
  });

  test("clear-all fails, and still clears what is in force", async () => {
    const plane = await inForce(unreadable);
    await expect(plane.call("clearAll")).rejects.toMatchObject({ code: "internal" });
    await plane.closed(plane.uid);
    expect(await plane.call("fault", { uid: plane.uid })).toMatchObject({ cleared_by: "token" });
  });
});

test("a person's undo of a drill's action voids the run, and costs no trust", async () => {
  const healer = await drilling();
  const id = await healer.startDrill([scenario()]);
  const { incident_uid: fp } = await healer.status("success");
  expect((await healer.call("undo", { fp })).state).toBe("undone");
  expect((await healer.over(id)).runs).toMatchObject([
    { outcome: "void", err: expect.stringContaining("token undid the action") },
  ]);
  expect(await healer.trust()).toMatchObject({ drills: 0 });
  await healer.expectRestored();
});

test("the read costs three queries that find nothing, whatever has happened before", async () => {
  const plane = startPlane();
  for (const name of ["catalog", "payments"]) await plane.closed(await plane.submit("ScaleDown", name));
  const [get, query] = ["get", "query"].map((name) => vi.spyOn(plane.ports.store, name));
  expect(await plane.client.call("underWay", {})).toEqual(NOTHING);
  expect([get.mock.calls, query.mock.settledResults.map(({ value }) => value)]).toEqual([[], [[], [], []]]);
});

test("an assessment and a cycle are listed while they may inject more", async () => {
  const plane = startPlane();
  const { id } = await plane.call("startAssessment", { namespace: "shop" });
  expect((await plane.call("underWay")).runs).toMatchObject([
    { kind: "assessment", id, arenas: ["shop"], requested_by: "token", stopping: false },
  ]);
  await plane.call("stopAssessment", { id });
  await underWay(plane, ({ runs }) => runs.length === 0);

  await plane.baseline();
  await plane.call("configure", { enabled: true, namespaces: ["shop"], max_faults_per_cycle: 3 });
  const { runs } = await underWay(plane, ({ in_force }) => in_force.length > 0);
  expect(runs).toMatchObject([{ kind: "cycle", doing: expect.stringMatching(/reached 1 of \d planned/) }]);
  await plane.call("halt");
  expect((await plane.cycles(1)).map(describeOutcome)).toEqual(["ended early"]);
  expect(await plane.call("underWay")).toEqual(NOTHING);
});

test("a drill is listed with its preparation, its fault and the healer's answer, and a stop leaves none", async () => {
  const healer = await drilling();
  const id = await healer.startDrill([scenario({ restore: { steps: [scale(1)] } })]);
  const all = await underWay(healer, ({ changes }) => changes.length === 2);
  expect(all).toMatchObject({
    in_force: [{ manifest: { source: "drill", spec: { change: expect.stringContaining("broken to on") } } }],
    changes: [
      { by: "drill", owner: id },
      { by: "healer", action: "mend" },
    ],
    runs: [{ kind: "drill", id, stopping: false }],
  });
  expect((await healer.call("stopDrill", { id })).stopped_by).toBe("token");
  await healer.over(id);
  expect(await healer.call("underWay")).toEqual(NOTHING);
});

test("a scheduled drill that an earlier release stored is listed after the upgrade's first tick", async () => {
  const healer = await drilling();
  const { store } = healer.ports;
  const id = await healer.startDrill([scenario()], { schedule: { cron: "0 3 * * 0" } });
  const {
    fields: { underWay: _marked, ...fields },
    body,
  } = await store.get("records", `${id}:drill`);
  const writes = [{ collection: "records", id: `${id}:drill`, document: { fields, body } }];
  await store.transact(async () => ({ writes, result: undefined }));
  expect((await healer.call("underWay")).runs).toEqual([]);
  await transact(healer.ports, (tx) => updateInstallation(tx, healer.ports, { configured: "as it was" }));
  await healer.pass(MINUTE_MS);
  expect((await healer.call("underWay")).runs).toMatchObject([
    { id, doing: expect.stringContaining("next round") },
  ]);
});

describe("the healer's change", () => {
  async function kept(options) {
    const healer = await healing(options);
    const { changes } = await underWay(healer, (all) => all.changes[0]?.state === "kept");
    await healer.pass(1000);
    return { ...healer, change: changes[0], fp: changes[0].id };
  }

  test("stays listed after a success and a halt; its undo is audited, and the healer does not overrule it", async () => {
    const healer = await kept();
    const { fp } = healer;
    await healer.call("halt");
    expect((await healer.call("underWay")).changes).toMatchObject([
      {
        by: "healer",
        steps: ["set the flag broken to off in shop/flags"],
        undo_steps: ["set the flag broken to on in shop/flags"],
      },
    ]);
    expect(await healer.call("undo", { fp })).toEqual({ action: "mend", state: "undone", left: [] });
    expect(healer.document()).toBe(flagsWith("on"));
    expect(await healer.call("underWay")).toEqual(NOTHING);
    const incident = await healer.ended(fp);
    expect(incident).toMatchObject({ result: "success", undo: "applied", undone_by: "token" });
    expect(incident.events.slice(-4).map(({ event }) => event)).toEqual([
      "incident.undo_requested",
      "lease.registered",
      "lease.cleared",
      "incident.reverted",
    ]);
    expect(incidentRows(await healer.events())).toEqual(await healer.call("incidents"));
    expect((await healer.call("undo", { fp })).already_by).toBe("token");
    await expect(healer.call("keep", { fp })).rejects.toThrow("token has had mend undone");

    await healer.call("resume");
    await healer.call("arm");
    expect((await healer.status("waiting")).reasons).toEqual(["reverted_before"]);
    expect([healer.flag(), errorsOf(healer)]).toEqual(["on", []]);
  });

  test("is undone while it is still watched, even if it would be held on a miss", async () => {
    const healer = await healing({ domain: { actions: [action({ reversal: { holdOnMiss: true } })] } });
    await healer.status("watching");
    expect((await healer.call("underWay")).changes).toMatchObject([{ state: "in-force" }]);
    await expect(healer.call("keep", { fp: FP })).rejects.toThrow("still being judged");
    expect((await healer.call("undo", { fp: FP })).state).toBe("undone");
    expect(await healer.ended()).toMatchObject({
      detail: "token undid it before it could be judged",
      undo: "applied",
    });
    expect([healer.flag(), await healer.call("underWay")]).toEqual(["on", NOTHING]);
  });

  test("is not undone under a fault on its target, and a value that somebody has set since stays", async () => {
    const healer = await kept({ domain: { actions: [action({ forward: [setFlag("off"), scale(2)] })] } });
    const uid = await healer.submit("ScaleDown", "payments");
    await expect(healer.call("undo", { fp: healer.fp })).rejects.toThrow(`is under fault ${uid}`);
    await healer.closed(uid);
    await healer.run(healer.cluster.patch(PAYMENTS, { spec: { replicas: 5 } }));
    expect((await healer.call("undo", { fp: healer.fp })).left).toEqual([
      expect.stringMatching(/has since set .* to 5, which stays/),
    ]);
    expect([healer.flag(), healer.replicas("payments")]).toEqual(["on", 5]);
  });

  test("whose undo fails is listed as that, until a retry works", async () => {
    const healer = await kept();
    const patch = vi
      .spyOn(healer.cluster, "patch")
      .mockRejectedValue(new ClusterError("unreachable", "no answer"));
    expect((await healer.call("undo", { fp: healer.fp })).state).toBe("undoing");
    expect((await healer.call("underWay")).changes).toMatchObject([
      { state: "undoing", undo_error: "no answer" },
    ]);
    patch.mockRestore();
    await underWay(healer, ({ changes }) => changes.length === 0);
    expect(healer.flag()).toBe("on");
  });

  test("whose reverse command fails stays listed, until somebody takes it over", async () => {
    const steps = { forward: [setFlag("off"), exec("true")], reverse: [exec("false")] };
    const healer = await kept({ domain: { actions: [action(steps)] }, remediation: { allow_exec: true } });
    vi.spyOn(healer.cluster, "exec").mockResolvedValue({ exitCode: 1, output: "it broke" });
    expect(await healer.call("undo", { fp: healer.fp })).toMatchObject({ state: "failed" });
    expect((await healer.call("underWay")).changes).toMatchObject([
      { state: "undo-failed", undo_error: expect.stringContaining("it broke") },
    ]);
    await healer.ended(healer.fp);
    await healer.call("keep", { fp: healer.fp });
    expect((await healer.call("underWay")).changes).toEqual([]);
  });

  test("gives way to a later one that found it overwritten", async () => {
    const healer = await kept();
    await healer.pass(15 * MINUTE_MS);
    await healer.run(healer.cluster.patch(FLAGS, { data: { "flags.json": flagsWith("on") } }));
    const { changes } = await underWay(healer, (all) =>
      all.changes.some(({ id, state }) => id !== healer.fp && state === "kept"),
    );
    expect(changes).toHaveLength(1);
    await expect(healer.call("undo", { fp: healer.fp })).rejects.toThrow("still in place");
  });

  /** Two incidents, each answered by its own edition of the action. */
  async function twoKept(first, second) {
    const domainWith = (steps) => ({ actions: [action(steps)] });
    const healer = await kept({ domain: domainWith(first), remediation: { allow_exec: true } });
    await healer.pass(15 * MINUTE_MS);
    await healer.call("applyDomain", {
      cluster: "test",
      name: "shop",
      files: domainFiles(domainWith(second)),
    });
    await healer.run(healer.cluster.patch(FLAGS, { data: { "flags.json": flagsWith("on") } }));
    const { incident_uid: later } = await healer.when(
      ({ incident_uid: uid, status }) => uid !== healer.fp && status === "success",
    );
    await healer.pass(1000);
    return { ...healer, later };
  }
  const scaling = (replicas) => ({ forward: [setFlag("off"), scale(replicas)] });

  test("is undone only after a later one of the same field, and both then go back to the start", async () => {
    const healer = await twoKept(scaling(2), scaling(3));
    await expect(healer.call("undo", { fp: healer.fp })).rejects.toThrow(`${healer.later}; undo that first`);
    expect((await healer.call("undo", { fp: healer.later })).left).toEqual([]);
    expect(healer.replicas("payments")).toBe(2);
    expect((await healer.call("undo", { fp: healer.fp })).left).toEqual([]);
    expect(healer.replicas("payments")).toBe(1);
  });

  test("leaves the list with a later one that replaced it and is kept for good", async () => {
    const healer = await twoKept(scaling(2), scaling(3));
    await healer.call("keep", { fp: healer.later });
    expect((await healer.call("underWay")).changes).toEqual([]);
  });

  test("that ran a command is not replaced by another command in the same pods", async () => {
    const running = (name) => ({ forward: [setFlag("off"), exec(name)], reverse: [exec(`un${name}`)] });
    const healer = await twoKept(running("drain"), running("freeze"));
    expect((await healer.call("underWay")).changes.map(({ id }) => id)).toEqual([healer.fp, healer.later]);
  });

  test("is not called undone if it is a restart, or if its cluster was given up", async () => {
    const restart = { verb: "restart", namespace: "shop", deployment: "payments" };
    const restarted = await healing({ domain: { actions: [action({ forward: [restart] })] } });
    await restarted.status("watching");
    await expect(restarted.call("undo", { fp: FP })).rejects.toThrow("no steps that reverse it");
    expect((await restarted.call("incident", { fp: FP })).status).toBe("watching");

    const healer = await healing();
    await healer.status("watching");
    const config = { ...healer.ports.config, clusters: [] };
    await healer.run(forgetCluster({ ...healer.ports, config }, "test", "ann"));
    await expect(healer.call("undo", { fp: FP })).rejects.toThrow("mend may still be in force");
  });

  test("whose lease has expired with the history is not said never to have been made", async () => {
    const healer = await kept();
    const writes = [{ collection: "records", id: `${healer.fp}:lease`, document: null }];
    await healer.ports.store.transact(async () => ({ writes, result: undefined }));
    await expect(healer.call("undo", { fp: healer.fp })).rejects.toThrow("has expired");
  });

  test("that is kept for good while its incident keeps cycles away does not keep them away for ever", async () => {
    const { ports, fp, call, pass } = await kept();
    await transact(ports, async (tx) => {
      const clearsBy = tx.now + MINUTE_MS;
      await engage(tx, "test", { id: fp, kind: "incident", arenas: ["shop"], clearing: true });
      const state = { ...(await readState(tx, INCIDENT, fp)), clearsBy };
      await writeRecord(tx, INCIDENT, fp, { state, dueAt: clearsBy });
    });
    await call("keep", { fp });
    await pass(2 * MINUTE_MS);
    expect((await readLedger(reader(ports.store), "test")).engagements).toEqual([]);
  });

  test("is listed by `simian incidents`, and once kept for good is neither listed nor undone", async () => {
    const healer = aimAt(await kept());
    const run = (line) => healer.run(simian(`incidents ${line}`));
    expect((await run("--changes")).stdout).toMatch(
      new RegExp(`${healer.fp} +test +kept .* set the flag broken to off`),
    );
    expect((await run("--undo")).stderr).toContain("name the incident");
    expect((await run(`${healer.fp} --keep`)).stdout).toContain("Kept mend for good.");
    expect((await run("--changes")).stdout).toContain("no change in place");
    expect((await run(`${healer.fp} --undo`)).stderr).toContain("token has kept mend for good");
    expect(healer.flag()).toBe("off");
  });

  test.each([
    [2, 0],
    [5, 1],
  ])("is undone by `--undo`, which with %i replicas found exits %i", async (replicas, status) => {
    const healer = aimAt(await kept({ domain: { actions: [action(scaling(2))] } }));
    await healer.run(healer.cluster.patch(PAYMENTS, { spec: { replicas } }));
    expect(await healer.run(simian(`incidents ${FP} --undo`))).toMatchObject({ status });
    expect(healer.flag()).toBe("on");
  });
});

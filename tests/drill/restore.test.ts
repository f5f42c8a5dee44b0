// What a drill may touch, and that it leaves nothing behind or says that it has.
import { expect, test } from "vitest";
import { action, drilling, exec, scale, scenario, setFlag, withBrowsing } from "../support/drill.ts";

const MINUTE = 60_000;
const remediation = { allow_exec: true };
const ran = (healer) => healer.cluster.commands().map((each) => /cmd-(\w+)/.exec(JSON.stringify(each))[1]);
const staged = {
  preconditions: [{ name: "set", steps: [exec("cmd-set")] }],
  restore: { steps: [exec("cmd-unset")] },
};

test("a precondition is restored though the fault is refused", async () => {
  const healer = await drilling({ remediation });
  const { runs } = await healer.drill([scenario({ ...staged, fault: { steps: [scale(0, "loadgen")] } })]);
  expect(runs).toMatchObject([{ outcome: "void", err: expect.stringContaining("excluded") }]);
  expect(ran(healer)).toEqual(["set", "unset"]);
});

test("a halt takes the preconditions away while the action is still watched", async () => {
  const healer = await drilling({ domain: { actions: [action({ success: { window: 600e9 } })] } });
  await healer.startDrill([scenario({ preconditions: [{ name: "none", steps: [scale(0, "catalog")] }] })]);
  await healer.status("watching");
  await healer.call("halt");
  await healer.pass(10_000);
  expect(healer.replicas("catalog")).toBe(3);
  expect(await healer.call("incidents")).toMatchObject([{ status: "watching" }]);
});

test("an action's reverse does not inject the fault again", async () => {
  const actions = [action({ forward: [exec("cmd-mend")], reverse: [exec("cmd-break")] })];
  const healer = await drilling({ remediation, domain: { actions } });
  healer.metrics.errors = () => (ran(healer).at(-1) === "break" ? 0.4 : 0);
  healer.metrics.burn = () => 100 * healer.metrics.errors();
  const commands = { fault: { steps: [exec("cmd-break")] }, restore: { steps: [exec("cmd-restore")] } };
  expect((await healer.drill([scenario(commands)])).runs).toMatchObject([{ outcome: "passed" }]);
  expect(ran(healer)).toEqual(["break", "mend", "restore"]);
});

test("a restore that fails ends the drill and its schedule, and people are told", async () => {
  const healer = await drilling({ remediation });
  healer.cluster.onExec(() => ({ exitCode: Number(ran(healer).at(-1) === "unset"), output: "boom" }));
  const drill = await healer.drill([scenario(staged)], { repeat: 2, schedule: { cron: "* * * * *" } });
  expect(drill).toMatchObject({ graded: 1, detail: expect.stringMatching(/may not have been undone.*boom/) });
  expect(healer.slack).toEqual([expect.stringContaining("may not have been undone")]);
});

test("an action that needs no trust still may not leave the arena's bounds in a drill", async () => {
  const healer = await drilling({
    domain: { actions: [action({ forward: [setFlag("off"), scale(0, "loadgen")] })] },
  });
  expect((await healer.drill()).runs).toMatchObject([{ outcome: "void", actualVerdict: "held" }]);
  expect((await healer.events()).filter(({ event }) => event === "incident.applied")).toEqual([]);
});

test.each([
  ["a service that the drill did not harm", "browsing", "catalog", MINUTE],
  ["the drill's own service", "", "frontend", 12 * MINUTE],
])("a real burn of %s does not wait for a long settleWindow", async (_, slo, service, withinMs) => {
  const healer = await drilling({ files: withBrowsing() });
  healer.metrics.burn = (query) => (query.includes("browsing") ? 0 : 40 * (healer.flag() === "on"));
  const id = await healer.startDrill([scenario({ settleWindow: "2h" })]);
  await healer.drillWhen(id, ({ phase, detail }) => phase === "clearing" && detail === "the SLO to recover");
  const before = (await healer.call("incidents")).length;
  healer.metrics.burn = (query) => 50 * query.includes(slo);
  await healer.pass(withinMs);
  expect((await healer.call("incidents")).slice(0, -before).map((each) => each.service)).toContain(service);
});

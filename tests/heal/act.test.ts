// From an approved decision to its outcome, on the in-memory cluster.
import { describe, expect, test, vi } from "vitest";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { AUTOSCALERS, CONFIG_MAPS, CONTROLLERS } from "../../shared/kube/objects.ts";
import { incidentRows } from "../../shared/views/export.ts";
import {
  action,
  domainFiles,
  exec,
  FLAGS,
  flagsWith,
  FP,
  healing,
  PAYMENTS,
  scale,
  setFlag,
  startHealer,
} from "../support/heal.ts";
import { manifest } from "../support/plane.ts";

const only = (options) => ({ domain: { actions: [action(options)] } });
const WRONG = { forward: [scale(4)] };
const notesIn = ({ cluster }) =>
  JSON.stringify([CONTROLLERS.Deployment, CONFIG_MAPS].map((kind) => cluster.peek(kind, "shop"))).match(
    /simian\.chaos\/\w+/g,
  );

test("a burn goes through all five stages, and only the flag's value changes", async () => {
  const healer = await healing();
  const incident = await healer.when(({ events }) => events.at(-1).event === "lease.cleared");
  expect(incident).toMatchObject({
    stage: "settled",
    status: "success",
    action: "mend",
    citations: ["errors", "kube-1"],
    confidence: 0.9,
  });
  expect(incident.events.map(({ event }) => event)).toEqual([
    "incident.detected",
    "incident.proposed",
    "incident.decided",
    "lease.registered",
    "driver.applied",
    "incident.applied",
    "incident.settled",
    "lease.cleared",
  ]);
  expect(incident.events.every(({ signalRef }) => signalRef === FP)).toBe(true);
  expect(incident.outcomes.map(({ result, observedSeverity }) => [result, observedSeverity])).toEqual([
    ["applied", undefined],
    ["success", 0],
  ]);
  const windowEnd = Date.parse(incident.outcomes[0].executedAt) + 60_000;
  expect(incident.readings.filter(({ at }) => Date.parse(at) >= windowEnd)).toHaveLength(3);
  expect(healer.document()).toBe(flagsWith("off"));
  expect(notesIn(healer)).toBeNull();
  expect((await healer.call("cases")).cases).toMatchObject([
    { contractRef: "mend", result: "success", mode: "live", confidence: 0.9 },
  ]);
  expect(incidentRows(await healer.events())).toEqual(await healer.call("incidents"));
  expect([healer.logs, healer.slack]).toEqual([[], []]);
});

test("by default it is a dry run, which touches nothing and is not repeated within the dedupe window", async () => {
  const healer = await startHealer({ remediation: { executor: undefined } });
  const before = healer.footprint();
  await healer.start();
  expect((await healer.ended()).outcomes).toMatchObject([{ mode: "dry_run", result: "rendered" }]);
  await healer.pass(59 * 60_000);
  expect(await healer.call("incidents")).toHaveLength(1);
  await healer.pass(2 * 60_000);
  expect(await healer.call("incidents")).toHaveLength(2);
  expect(healer.footprint()).toBe(before);
});

describe("a miss", () => {
  test("goes back to what was there, after its window", async () => {
    const healer = await healing(only(WRONG));
    await healer.status("watching");
    await healer.pass(55_000);
    expect(healer.replicas("payments")).toBe(4);
    const incident = await healer.ended();
    expect(incident).toMatchObject({
      status: "partial_non_converging",
      undo: "applied",
      detail: expect.stringContaining("errors = 0.4 misses"),
    });
    expect(incident.orders.map(({ kind }) => kind)).toEqual(["forward", "reversal"]);
    expect([healer.replicas("payments"), notesIn(healer)]).toEqual([1, null]);
  });

  test("runs an authored reverse as written, of which the decision has warned", async () => {
    const healer = await healing(only({ ...WRONG, reverse: [scale(2)] }));
    expect((await healer.ended()).warnings).toEqual([
      "its reverse would scale shop/payments to 2, where there is now 1",
    ]);
    expect(healer.replicas("payments")).toBe(2);
  });

  test("stays under holdOnMiss, and names the fallback", async () => {
    const healer = await healing(only({ ...WRONG, reversal: { holdOnMiss: true } }));
    expect((await healer.ended()).detail).toContain("the change stays; its fallback is page-oncall");
    await healer.pass(1000);
    expect([healer.replicas("payments"), notesIn(healer), healer.slack.length]).toEqual([4, null, 1]);
  });

  test.each([
    ["no data", { errors: () => undefined }, "errors has no data"],
    ["NaN", { errors: () => NaN }, "errors has no data"],
    ["traffic that fell to nothing", { traffic: () => 0 }, "traffic has fallen to nothing"],
    [
      "a backend that stays down",
      {
        errors: () => {
          throw new Error("down");
        },
      },
      "tried for another 1m: down",
    ],
  ])("is what %s gives", async (_, metrics, said) => {
    const healer = await healing();
    await healer.status("watching");
    Object.assign(healer.metrics, metrics);
    expect(await healer.ended()).toMatchObject({
      status: "partial_non_converging",
      detail: expect.stringContaining(said),
    });
    expect(healer.flag()).toBe("on");
  });

  test("is what two good readings and then a bad one give", async () => {
    const healer = await healing();
    const { applied_at } = await healer.status("watching");
    healer.metrics.errors = () => (Date.now() - Date.parse(applied_at) < 75_000 ? 0 : 0.2);
    expect((await healer.ended()).status).toBe("partial_non_converging");
  });

  test.each([
    ["previous", 1, []],
    [[scale(0)], 1, [expect.stringContaining("its undo puts back 1 instead")]],
    [[scale(3)], 3, [expect.stringContaining("where there is now 1")]],
  ])(
    "never goes back to the value of a fault that has since ended, by the reverse %j",
    async (reverse, left, warnings) => {
      // The burn comes before the fault, so the incident is a real one, and takes the authored reverse.
      const domain = { actions: [action({ ...WRONG, reverse })], query: { debounce: "10s" } };
      const healer = await healing({ domain, armed: false });
      await healer.status("blocked");
      await healer.submit("ScaleDown", "payments", { duration: "50s" });
      await healer.call("arm", { cluster: "test" });
      await healer.status("watching");
      expect(await healer.ended()).toMatchObject({ undo: "applied", warnings });
      expect(healer.replicas("payments")).toBe(left);
    },
  );
});

test("a backend that is back within one more window still gives a success, which says so", async () => {
  const healer = await healing();
  const { applied_at } = await healer.status("watching");
  healer.metrics.errors = () => {
    if (Date.now() - Date.parse(applied_at) < 90_000) throw new Error("down");
    return 0;
  };
  expect((await healer.ended()).outcomes.at(-1)).toMatchObject({
    result: "success",
    notes: [expect.stringContaining("could not be read (down)")],
  });
});

test("an abort condition starts the undo at once, even under holdOnMiss", async () => {
  const healer = await healing(
    only({
      success: { abortConditions: ["latency > 2"] },
      reversal: { holdOnMiss: true },
    }),
  );
  const { applied_at } = await healer.status("watching");
  healer.metrics.latency = () => 3;
  expect((await healer.ended()).detail).toContain('"latency > 2" holds, at 3');
  expect([healer.flag(), Date.now() - Date.parse(applied_at) < 20_000]).toEqual(["on", true]);
});

test("restoreOnSuccess undoes an action that worked", async () => {
  const healer = await healing(
    only({ forward: [setFlag("off"), scale(3)], reversal: { restoreOnSuccess: true } }),
  );
  expect(await healer.ended()).toMatchObject({ status: "success", undo: "applied" });
  expect([healer.flag(), healer.replicas("payments")]).toEqual(["on", 1]);
});

test("a restart rolls the pods once", async () => {
  const healer = await startHealer(
    only({ forward: [{ verb: "restart", namespace: "shop", deployment: "payments" }] }),
  );
  const patch = vi.spyOn(healer.cluster, "patch");
  await healer.start();
  await healer.ended();
  const restarts = patch.mock.calls.filter(([, change, options]) => change.spec && !options?.dryRun);
  expect(restarts.map(([, change]) => Object.keys(change.spec.template.metadata.annotations))).toEqual([
    ["kubectl.kubernetes.io/restartedAt"],
  ]);
});

describe("other owners", () => {
  const autoscaler = {
    kind: "HorizontalPodAutoscaler",
    metadata: { namespace: "shop", name: "pay-hpa" },
    spec: { scaleTargetRef: { kind: "Deployment", name: "payments" } },
  };

  test("scaling a workload that has an HPA is declined by its name, and replicas are never written", async () => {
    const healer = await startHealer(only(WRONG));
    healer.cluster.add(AUTOSCALERS, autoscaler);
    const before = healer.footprint();
    await healer.start();
    expect(await healer.ended()).toMatchObject({
      status: "declined",
      reasons: ["unfit"],
      detail: expect.stringContaining("HorizontalPodAutoscaler pay-hpa"),
    });
    await healer.pass(30 * 60_000);
    expect(healer.footprint()).toBe(before);
  });

  test("a candidate that cannot work, or would change nothing, gives way to the next", async () => {
    const actions = [
      action({ ...WRONG, name: "grow" }),
      action({ name: "idle", forward: [scale(3, "catalog")] }),
      action(),
    ];
    const healer = await startHealer({ domain: { actions } });
    healer.cluster.add(AUTOSCALERS, autoscaler);
    await healer.start();
    const { status, action: taken, set } = await healer.ended();
    expect([status, taken, set.unfit.map(({ contractRef }) => contractRef)]).toEqual([
      "success",
      "mend",
      ["grow", "idle"],
    ]);
  });

  test("a fix that Argo CD takes back after 10 s is a failure that names it, gives the patch, and is not retried", async () => {
    const healer = await healing(only({ reverse: [setFlag("on")] }));
    await healer.status("watching");
    await healer.pass(10_000);
    healer.cluster.patchAs("argocd-controller", FLAGS, { data: { "flags.json": flagsWith("on") } });
    const { outcomes, status } = await healer.ended();
    expect([status, outcomes[1].error]).toEqual([
      "failure",
      expect.stringMatching(/^reverted by argocd-controller/),
    ]);
    expect(outcomes[1].notes[0]).toContain('flags.broken.defaultVariant in flags.json: "off"');
    const after = healer.footprint();
    expect((await healer.status("waiting")).reasons).toEqual(["reverted_before"]);
    expect(healer.footprint()).toBe(after);
  });

  test("an undo leaves a value that somebody has set since", async () => {
    const healer = await healing(
      only({ forward: [scale(4), scale(5, "catalog")], reverse: [scale(3, "catalog"), scale(1)] }),
    );
    await healer.status("watching");
    healer.cluster.patchAs("kubectl", PAYMENTS, { spec: { replicas: 7 } });
    expect((await healer.ended()).outcomes.at(-1).notes).toEqual([
      "kubectl has since set Deployment shop/payments to 7, which stays",
    ]);
    expect([healer.replicas("payments"), healer.replicas("catalog")]).toEqual([7, 3]);
  });

  test("a remedy keeps new faults off its target", async () => {
    const healer = await healing(only(WRONG));
    await healer.status("watching");
    await expect(healer.call("submit", { manifest: manifest("PodKill", "payments") })).rejects.toThrow(
      /target-busy.*under remedy/,
    );
  });
});

describe("the kill switch", () => {
  test("blocks until it is armed, and then the next detection goes through", async () => {
    const healer = await startHealer({ armed: false });
    const before = healer.footprint();
    await healer.start();
    expect(await healer.ended()).toMatchObject({
      status: "blocked",
      detail: expect.stringContaining("never been armed"),
    });
    await healer.pass(30 * 60_000);
    expect([healer.footprint(), (await healer.call("incidents")).length]).toEqual([before, 1]);
    await healer.call("arm");
    await healer.status("success");
  });

  test.each(["disarm", "halt"])(
    "after %s, an applied action finishes its watch and is undone",
    async (route) => {
      const healer = await healing(only(WRONG));
      await healer.status("watching");
      await healer.call(route);
      await healer.pass(30_000);
      expect(healer.replicas("payments")).toBe(4);
      await healer.ended();
      expect(healer.replicas("payments")).toBe(1);
      await healer.status("blocked");
    },
  );

  test("a halt disarms it, nobody arms it under one, and resuming does not arm it", async () => {
    const healer = await startHealer();
    const state = async () => (await healer.call("remediation")).kill_switch;
    await healer.call("halt");
    await expect(healer.call("arm")).rejects.toMatchObject({ code: "halted" });
    await healer.call("resume");
    expect(await state()).toMatchObject({ armed: false, why: expect.stringContaining("a halt disarmed it") });
    await healer.call("arm");
    await healer.pass(60_000);
    expect((await state()).armed).toBe(true);
  });

  test("a file arms it with no more ado, and the store cannot overrule a file that does not", async () => {
    let problem;
    const healer = await startHealer({ armed: false, services: { killSwitchFile: async () => problem } });
    expect((await healer.call("remediation")).kill_switch.armed).toBe(true);
    problem = "the file is malformed";
    expect(await healer.call("arm")).toMatchObject({ armed: false, why: problem });
    await healer.start();
    expect((await healer.ended()).status).toBe("blocked");
  });
});

describe("exec", () => {
  const tuning = (more) => ({
    ...only({
      forward: [scale(0, "loadgen"), exec("tune", "a b; c")],
      reverse: [exec("untune"), scale(1, "loadgen")],
    }),
    remediation: { allow_exec: true },
    ...more,
  });
  const ran = ({ cluster }) => cluster.commands().map(({ command }) => command);

  test("is blocked unless the installation allows it, even in a reverse alone", async () => {
    const healer = await startHealer(only({ ...WRONG, reverse: [exec("untune")] }));
    const before = healer.footprint();
    await healer.start();
    expect(await healer.ended()).toMatchObject({
      status: "blocked",
      detail: expect.stringContaining("--allow-exec"),
    });
    expect(healer.footprint()).toBe(before);
  });

  test("runs its argv once each way", async () => {
    const healer = await healing(tuning());
    await healer.ended();
    await healer.pass(120_000);
    expect([ran(healer), healer.replicas("loadgen")]).toEqual([[["tune", "a b; c"], ["untune"]], 1]);
  });

  test.each([
    [
      "fails",
      () => ({ exitCode: 2, output: "no; password=hunter2" }),
      "failure",
      "exited with 2: no; password=[masked]",
    ],
    [
      "may have run",
      () => {
        throw new ClusterError("unreachable", "cut off");
      },
      "unknown",
      "it is unknown whether",
    ],
  ])(
    "that %s is not repeated, a person is told, and the steps before it are still undone",
    async (_, answer, result, said) => {
      const healer = await startHealer(tuning());
      healer.cluster.onExec(answer);
      await healer.start();
      expect(await healer.ended()).toMatchObject({
        status: result,
        undo: result,
        detail: expect.stringContaining(said),
      });
      await healer.pass(120_000);
      expect([ran(healer).length, healer.replicas("loadgen")]).toEqual([2, 1]);
      expect(healer.slack.join()).toContain("needs a person");
    },
  );
});

describe("a forward that fails", () => {
  function failing(healer, name, { dryRuns = false } = {}) {
    const patch = healer.cluster.patch.bind(healer.cluster);
    vi.spyOn(healer.cluster, "patch").mockImplementation((ref, change, options) =>
      ref.name === name && change.spec && (dryRuns || !options?.dryRun)
        ? Promise.reject(new ClusterError("forbidden", "no"))
        : patch(ref, change, options),
    );
  }
  const TWO = only({ forward: [scale(4), scale(5, "catalog")], reverse: [scale(9, "catalog"), scale(2)] });

  test("midway is reversed, as far as it came", async () => {
    const healer = await startHealer(TWO);
    failing(healer, "catalog");
    await healer.start();
    expect((await healer.ended()).status).toBe("failure");
    await healer.pass(60_000);
    expect([healer.replicas("payments"), healer.replicas("catalog"), notesIn(healer)]).toEqual([2, 3, null]);
  });

  test("at its first step runs none of its reverse", async () => {
    const healer = await startHealer(TWO);
    failing(healer, "payments");
    await healer.start();
    expect((await healer.ended()).outcomes.at(-1).notes).toEqual(["there was nothing to take back"]);
    expect([healer.replicas("payments"), healer.replicas("catalog")]).toEqual([1, 3]);
  });

  test.each([
    [
      "an unknown flag",
      only({ forward: [scale(4), { ...setFlag("off"), flag: "brokn" }] }),
      'did you mean "broken"?',
    ],
    ["an unknown variant", only({ forward: [setFlag("of")] }), 'did you mean "o'],
    [
      "a missing Deployment",
      only({ forward: [setFlag("off"), scale(1, "nothing")] }),
      "there is no Deployment shop/nothing",
    ],
    ["a missing permission", TWO, "no", "failure"],
  ])("on %s is found before its first step", async (_, options, said, status = "declined") => {
    const healer = await startHealer(options);
    failing(healer, "catalog", { dryRuns: true });
    const before = healer.footprint();
    await healer.start();
    expect(await healer.ended()).toMatchObject({ status, detail: expect.stringContaining(said) });
    expect(healer.footprint()).toBe(before);
  });
});

test("a fix that is taken back after its watch is repeated once, and then a person is asked", async () => {
  const healer = await healing();
  for (let count = 1; count <= 2; count++) {
    await healer.until(async () => (await healer.call("cases")).cases.length === count);
    healer.cluster.patchAs("flux", FLAGS, { data: { "flags.json": flagsWith("on") } });
  }
  expect((await healer.status("waiting")).reasons).toEqual(["recurring"]);
});

test("a command of the undo that has no pod delays no value, and people are told once", async () => {
  const reverse = [{ ...exec("untune"), selector: "app=nothing" }, scale(1)];
  const healer = await healing({ ...only({ ...WRONG, reverse }), remediation: { allow_exec: true } });
  await healer.status("partial_non_converging");
  await healer.pass(10 * 60_000);
  expect([
    healer.replicas("payments"),
    healer.slack.filter((text) => text.includes("keeps failing")).length,
  ]).toEqual([1, 1]);
});

test("a reverse that names no variant is found before the first step", async () => {
  const healer = await healing(only({ reverse: [setFlag("onn")] }));
  expect([(await healer.ended()).detail, healer.flag()]).toEqual([
    expect.stringContaining('no variant "onn"'),
    "on",
  ]);
});

test("pods that were restarted to read a flag are restarted again once it is back", async () => {
  const healer = await startHealer(
    only({ forward: [setFlag("off"), { verb: "restart", namespace: "shop", deployment: "payments" }] }),
  );
  healer.metrics.errors = () => 1;
  const patch = vi.spyOn(healer.cluster, "patch");
  await healer.start();
  await healer.ended();
  const writes = patch.mock.calls.filter(
    ([, change, options]) => (change.spec ?? change.data) && !options?.dryRun,
  );
  expect(writes.map(([{ name }]) => name)).toEqual(["flags", "payments", "flags", "payments"]);
});

describe("a target that is met", () => {
  const { "rattle/traffic-queries.yaml": _, ...withoutTraffic } = domainFiles();
  const fails = () => {
    throw new Error("parse error");
  };

  test.each([
    ["has no traffic query", { files: withoutTraffic }, () => 10],
    ["traffic query has no data", {}, () => undefined],
    ["traffic query fails (parse error)", {}, fails],
  ])("is kept, but is no success, if its SLO %s", async (said, options, traffic) => {
    const healer = await startHealer(options);
    healer.metrics.traffic = traffic;
    await healer.start();
    const { status, detail, undo } = await healer.ended();
    expect([status, undo, healer.flag()]).toEqual(["unverified", undefined, "off"]);
    expect(detail).toContain(said);
    await healer.until(() => healer.slack.some((text) => text.includes("is unverified")));
    expect((await healer.call("calibration")).all.cases).toBe(0);
  });

  test.each([
    [0, 10, "success"],
    [undefined, 10, "success"],
    [0, 0, "partial_non_converging"],
    [10, undefined, "partial_non_converging"],
  ])("with traffic %s at detection and %s afterwards is %s", async (before, after, status) => {
    const healer = await startHealer();
    healer.metrics.traffic = () => (healer.flag() === "on" ? before : after);
    await healer.start();
    expect((await healer.ended()).status).toBe(status);
  });
});

// How an incident ends without acting, when an approval no longer holds, and when the next incident may open.
import { describe, expect, test, vi } from "vitest";
import { hasEnded, nextCalm } from "../../shared/heal/detect/calm.ts";
import { whySuppressed } from "../../shared/heal/detect/suppression.ts";
import { DEFAULTS } from "../../shared/heal/domain/schema.ts";
import { requestName } from "../../shared/heal/govern/approval-request.ts";
import { NAMESPACES } from "../../shared/kube/objects.ts";
import { readLedger } from "../../shared/lease/ledger.ts";
import { reader } from "../../shared/runtime/collection.ts";
import {
  action,
  domainFiles,
  FLAGS,
  flagsWith,
  FP,
  healing,
  PAYMENTS,
  scale,
  startHealer,
} from "../support/heal.ts";
import { scriptedModel } from "../support/plane.ts";

const MINUTE_MS = 60_000;
const HELD = [action({ blastTier: "high" })];

const setFlag = ({ cluster }, variant) =>
  cluster.patchAs("someone", FLAGS, { data: { "flags.json": flagsWith(variant) } });
const statuses = async ({ call }) => (await call("incidents")).map(({ status }) => status);
const suppressed = async ({ call }) => (await call("domains"))[0].slos[0].suppressed;
const engagements = async ({ ports }) => (await readLedger(reader(ports.store), "test")).engagements;
const next = (healer, { incident_uid: uid }, status) =>
  healer.when((each) => each.incident_uid !== uid && each.status === status);

async function held({ actions = HELD, ...domain } = {}, options = {}) {
  const healer = await healing({ domain: { actions, ...domain }, ...options });
  return [healer, await healer.status("waiting")];
}

test.each([
  ["three good samples", [0, 0, 0], true],
  ["a bad one between two polls", [0, 5, 0], false],
  ["a gap", [0, undefined, 0], false],
  ["good samples that have stopped coming", [0, 0, undefined], false],
])("whether %s end a burn", (_, values, expected) => {
  const points = values.flatMap((value, at) => (value === undefined ? [] : { atMs: at * MINUTE_MS, value }));
  const poll = { points, isDetected: false, now: 2 * MINUTE_MS, previousAt: 0 };
  expect(hasEnded(nextCalm({ slo: "a", since: 0 }, poll, DEFAULTS.query))).toBe(expected);
});

describe("a held action", () => {
  test("is withdrawn once its burn has ended, and the next outage is a new incident", async () => {
    const [healer, first] = await held();
    setFlag(healer, "off");
    await healer.pass(MINUTE_MS);
    const detail = "the burn has ended: frontend has been within its SLO for 30s";
    expect(await healer.call("incident", { fp: FP })).toMatchObject({
      status: "withdrawn",
      open: false,
      detail,
    });
    expect(healer.slack).toEqual([
      expect.stringContaining(`${first.cause.replace("<", "&lt;")}\nSimian`),
      expect.stringContaining(`mend for frontend in test is withdrawn, and has not run: ${detail}`),
    ]);
    expect(await engagements(healer)).toEqual([]);
    await expect(healer.answer("approve", first)).rejects.toThrow(detail);

    setFlag(healer, "on");
    await healer.pass(20_000);
    expect(await statuses(healer)).toEqual(["waiting", "withdrawn"]);
    expect((await healer.call("incident", { fp: FP })).replaces).toBeUndefined();
  });

  test("has its ApprovalRequest marked as processed when it is withdrawn", async () => {
    const [healer] = await held({}, { remediation: { approval_requests: true } });
    healer.cluster.add(NAMESPACES, { kind: "Namespace", metadata: { name: "simian" } });
    // The cluster in memory keeps no status that a client writes.
    const patch = vi.spyOn(healer.ports.cluster("test"), "patch");
    await healer.pass(MINUTE_MS);
    expect(patch).not.toHaveBeenCalled();
    setFlag(healer, "off");
    await healer.pass(MINUTE_MS);
    expect(patch.mock.calls).toMatchObject([[{ name: requestName(FP) }, { status: { phase: "Processed" } }]]);
  });

  test.each([
    ["has no data", () => undefined],
    ["flaps", () => (Math.floor(Date.now() / 20_000) % 2) * 40],
  ])("still waits while its burn %s", async (_, burn) => {
    const [healer] = await held();
    healer.metrics.burn = burn;
    await healer.pass(15 * MINUTE_MS);
    expect(await statuses(healer)).toEqual(["waiting"]);
  });

  test.each([
    ["the domain shop has been removed", "removeDomain", {}],
    [
      "the SLO availability has been removed from the domain shop",
      "applyDomain",
      { files: domainFiles({ actions: HELD, service: "cart" }) },
    ],
  ])("is withdrawn when %s", async (detail, route, input) => {
    const [healer, { incident_uid: fp }] = await held();
    healer.metrics.burn = () => undefined;
    await healer.call(route, { name: "shop", ...input });
    await healer.pass(2000);
    expect(await healer.call("incident", { fp })).toMatchObject({ status: "withdrawn", detail });
    expect(await engagements(healer)).toEqual([]);
  });
});

describe("an approval", () => {
  const template = (change) => ({ spec: { template: change } });
  const scaling = { actions: [action({ blastTier: "high", forward: [scale(4)] })] };

  test.each([
    [
      "approve",
      "has had a new release",
      template({ spec: { containers: [{ name: "app", image: "payments:2" }] } }),
    ],
    ["force", "has had a new release", template({ metadata: { annotations: { "checksum/config": "2" } } })],
    ["approve", "to 9", { spec: { replicas: 9 } }],
  ])(
    "by %s does not run once its target has changed (%s), and the burn is investigated afresh",
    async (verb, said, patch) => {
      const [healer, first] = await held(scaling);
      healer.cluster.patchAs("someone", PAYMENTS, patch);
      await expect(healer.answer(verb, first)).rejects.toMatchObject({
        code: "decision-withdrawn",
        message: expect.stringContaining(said),
      });
      await healer.pass(20_000);
      expect(await statuses(healer)).toEqual(["waiting", "withdrawn"]);
      expect((await healer.call("incident", { fp: FP })).replaces).toBe(first.decision_id);
      expect((await healer.events()).map(({ event }) => event)).not.toContain("lease.registered");
    },
  );

  test("of a rollback runs on the release that was blamed, and on no later one", async () => {
    const rollback = { verb: "rollback", namespace: "shop", deployment: "payments" };
    const healer = await startHealer({
      // The series are flat, so a burn would otherwise seem older than any release.
      domain: {
        actions: [action({ blastTier: "high", forward: [rollback] })],
        limits: { changeLookback: "0s" },
      },
    });
    const release = (image) =>
      healer.cluster.patchAs("ci", PAYMENTS, template({ spec: { containers: [{ name: "app", image }] } }));
    await healer.pass(10 * MINUTE_MS);
    release("payments:2");
    await healer.pass(MINUTE_MS);
    await healer.start();
    const first = await healer.status("waiting");
    release("payments:3");
    await expect(healer.answer("approve", first)).rejects.toThrow(
      "Deployment shop/payments has had a new release",
    );
    await healer.answer("approve", await next(healer, first, "waiting"));
    await healer.status("watching");
  });

  test("still runs after a restart, and with the burn rate unmeasured", async () => {
    const [healer, incident] = await held(scaling);
    const annotations = { "kubectl.kubernetes.io/restartedAt": "2030-01-01T10:00:05Z" };
    healer.cluster.patchAs("kubectl", PAYMENTS, template({ metadata: { annotations } }));
    healer.metrics.burn = () => undefined;
    await healer.answer("approve", incident);
    await healer.status("watching");
    expect(healer.replicas("payments")).toBe(4);
  });

  test.each(["live", "dry"])(
    "does not run, %s, if the burn has stopped since the last poll",
    async (executor) => {
      const [healer, incident] = await held({ query: { pollInterval: "1h" } }, { remediation: { executor } });
      healer.metrics.burn = () => 0;
      await expect(healer.answer("approve", incident)).rejects.toThrow("frontend is no longer burning");
      expect([await statuses(healer), healer.flag()]).toEqual([["withdrawn"], "on"]);
    },
  );

  test("is refused in a lull, and taken once the burn is back", async () => {
    const [healer, incident] = await held();
    healer.metrics.burn = () => 0;
    await healer.pass(11_000);
    await expect(healer.answer("approve", incident)).rejects.toMatchObject({ code: "not-burning" });
    delete healer.metrics.burn;
    await healer.pass(11_000);
    await healer.answer("approve", incident);
    expect((await healer.ended()).status).toBe("success");
  });

  test("is asked for again if the policy now holds more against the action", async () => {
    const [healer, first] = await held();
    const policy = { version: "v2", floors: { "tier-1": { service_failure: 0.99 } } };
    await healer.call("applyDomain", { name: "shop", files: domainFiles({ actions: HELD, policy }) });
    await expect(healer.answer("approve", first)).rejects.toMatchObject({
      code: "policy-changed",
      message: expect.stringContaining("its confidence is below the policy's minimum"),
    });
    expect([(await next(healer, first, "waiting")).reasons, healer.flag()]).toEqual([
      ["confidence_floor"],
      "on",
    ]);
  });
});

describe("a new outage", () => {
  test("is not muted by a denial, which mutes only the burn that it was about, at no cost in writes", async () => {
    const [healer, first] = await held();
    await healer.pass(20_000);
    expect(await suppressed(healer)).toMatchObject({ reason: "waiting", incident: first.incident_uid });
    await healer.answer("deny", first);
    await healer.pass(MINUTE_MS);
    const written = new Set();
    const { store } = healer.ports;
    const transact = store.transact.bind(store);
    vi.spyOn(store, "transact").mockImplementation((change) =>
      transact(async (read) => {
        const done = await change(read);
        for (const { collection, id } of done.writes) written.add(`${collection}/${id}`);
        return done;
      }),
    );
    await healer.pass(15 * MINUTE_MS);
    expect([...written]).toEqual(["records/test:shop:watch"]);
    expect(await suppressed(healer)).toMatchObject({
      reason: "dedupe",
      until: expect.stringContaining("T11:00:2"),
    });

    setFlag(healer, "off");
    await healer.pass(MINUTE_MS);
    expect(await suppressed(healer)).toBeUndefined();
    setFlag(healer, "on");
    await healer.pass(20_000);
    expect(await statuses(healer)).toEqual(["waiting", "denied"]);
  });

  test("soon after a success is healed too, until the same fix has been needed twice", async () => {
    const healer = await healing();
    for (let left = 2; left > 0; left--) {
      await healer.pass(2 * MINUTE_MS);
      setFlag(healer, "on");
    }
    await healer.pass(20_000);
    expect(await healer.call("incidents")).toMatchObject([
      { status: "waiting", reasons: ["recurring"] },
      { status: "success" },
      { status: "success" },
    ]);
  });

  test.each([
    ["is still fading", [40, 30, 20, 10], "debounce"],
    ["has climbed again", [40, 30, 10, 25], undefined],
  ])("after a success, with a slow burn rate that %s", (_, values, reason) => {
    const signal = { firedAt: 0, successes: [{ action: "mend", at: MINUTE_MS }] };
    const points = values.map((value, at) => ({ atMs: at * MINUTE_MS, value }));
    const settings = { now: 3 * MINUTE_MS, debounceMs: 10 * MINUTE_MS };
    expect(whySuppressed(signal, { slo: "a", points, calms: [], faults: [] }, settings)?.reason).toBe(reason);
  });
});

describe("a burn that was declined while a dependency was unwell", () => {
  const declines = { calls: [{ tool: "insufficient", args: { reason: "payments is unwell" } }] };
  const subjects = (files) => ({
    ...files,
    "whir/evidence-queries.yaml": `${files["whir/evidence-queries.yaml"]}  - { subject: payments, namespace: shop, labels: { app: payments } }\n`,
  });
  const BY = {
    "its state query": (healer, isWell) => (healer.metrics.payments_up = () => Number(isWell)),
    "its pods": ({ cluster }, isWell) =>
      cluster.patchAs("someone", PAYMENTS, { spec: { replicas: isWell ? 2 : 0 } }),
  };

  test.each(Object.keys(BY))("by %s is investigated again once that is back", async (by) => {
    const healer = await startHealer({
      files: subjects(domainFiles()),
      model: scriptedModel(declines, declines),
    });
    BY[by](healer, false);
    await healer.pass(MINUTE_MS);
    await healer.start();
    expect((await healer.status("declined")).cause).toBe("payments is unwell");
    await healer.pass(3 * MINUTE_MS);
    expect(await suppressed(healer)).toMatchObject({
      reason: "dependency",
      detail: expect.stringContaining("while payments was unwell"),
    });
    expect(await statuses(healer)).toHaveLength(1);
    BY[by](healer, true);
    await healer.pass(2 * MINUTE_MS);
    expect(await statuses(healer)).toHaveLength(2);
    expect(await suppressed(healer)).toMatchObject({ reason: "debounce" });
  });
});

// `maintenanceRelease`, on a forge in memory. The GitHub adapter has its own tests.
import { expect, test } from "vitest";
import { readDomainFolder } from "../../infra/files/domain-folder.ts";
import { addApp } from "../../emulators/memory-cluster/index.ts";
import { ForgeError } from "../../shared/ports/forge.ts";
import { CONFIG_MAPS } from "../../shared/kube/objects.ts";
import { loadDomain } from "../../shared/heal/domain/load.ts";
import { Operations } from "../../shared/lease/drivers/operations/change.ts";
import { operationsDriver } from "../../shared/lease/drivers/operations/index.ts";
import { journalOn } from "../../shared/lease/journal.ts";
import { action, flagsWith, healing, prometheusOf, startHealer } from "../support/heal.ts";

function forgeInMemory() {
  const requests = [];
  const open = (key) => requests.find((each) => each.key === key && each.state === "open");
  const forge = {
    text: flagsWith("on"),
    requests,
    read: async () => forge.text,
    propose: async (proposal) =>
      open(proposal.key) ??
      requests[
        requests.push({
          ...proposal,
          number: requests.length + 1,
          url: `pr/${requests.length + 1}`,
          state: "open",
        }) - 1
      ],
    status: async (number) => requests[number - 1],
    close: async (key) => void Object.assign(open(key) ?? {}, { state: "closed" }),
    merge: () => void (forge.text = Object.assign(requests.at(-1), { state: "merged" }).text),
  };
  return forge;
}

const domain = {
  actions: [
    action({ forward: [{ verb: "maintenanceRelease", path: "flags.json", flag: "broken", variant: "off" }] }),
  ],
};

async function proposed(reversal?) {
  const forge = forgeInMemory();
  const actions = [action({ forward: domain.actions[0].execution.forward, reversal })];
  const healer = await healing({ domain: { actions }, services: { forge } });
  await healer.answer("approve", await healer.status("waiting"));
  await healer.status("awaiting-merge");
  return {
    healer,
    forge,
    states: () => forge.requests.map(({ key, state }) => `${key.replace(/-.*\w{12}/, "")} ${state}`),
  };
}

test("a merged request starts the watch", async () => {
  const { healer, forge, states } = await proposed();
  forge.merge();
  healer.metrics.errors = () => 0;
  expect((await healer.ended()).outcomes.map(({ result }) => result)).toEqual([
    "proposed",
    "applied",
    "success",
  ]);
  expect([states(), forge.text]).toEqual([["mend merged"], flagsWith("off")]);
});

test("its branch is named after the cluster and the incident too, so no other's request is reused", async () => {
  const { healer, forge } = await proposed();
  const { cluster, incident_uid: uid } = await healer.status("awaiting-merge");
  expect(forge.requests[0].key).toBe(`mend-${cluster}-${uid.slice(-12).toLowerCase()}`);
});

test("a lease that was stored with no branch closes the request that its action names", async () => {
  const forge = forgeInMemory();
  await forge.propose({ key: "mend" });
  const forward = [{ at: 0, step: domain.actions[0].execution.forward[0] }];
  const change = Operations.parse({
    type: "steps",
    action: "mend",
    forward,
    reverse: "previous",
    holds: false,
  });
  await operationsDriver.undo(change, {
    forge,
    journal: journalOn({ "forward.0": { state: "done", number: 1 } }),
  });
  expect(forge.requests).toMatchObject([{ key: "mend", state: "closed" }]);
});

test("its body has the catalog's and the repository's text only as code", async () => {
  const { forge } = await proposed();
  expect(forge.requests[0].body).toContain(
    "action ` mend ` has one step here: ` open a pull request that sets the flag broken to off in flags.json `. It was ` on `.",
  );
});

test("one that does not help is taken back by another, which a person is asked to merge", async () => {
  const { healer, forge, states } = await proposed();
  forge.merge();
  expect(await healer.ended()).toMatchObject({ status: "partial_non_converging", undo: "proposed" });
  await healer.pass(1000);
  expect([states(), forge.requests[1].text]).toEqual([["mend merged", "mend:revert open"], flagsWith("on")]);
  expect(healer.slack.at(-1)).toContain("merge pr/2");
});

test("one that is not merged in its window is closed, and nothing is reverted", async () => {
  const { healer, states } = await proposed();
  expect((await healer.ended()).detail).toBe("pr/1 was not merged within 1m");
  expect(states()).toEqual(["mend closed"]);
});

test("one that was never merged is no change in place, even if its action holds on a miss", async () => {
  const { healer, states } = await proposed({ holdOnMiss: true });
  await healer.ended();
  await healer.pass(1000);
  expect([states(), (await healer.call("underWay")).changes]).toEqual([["mend closed"], []]);
});

test("a person's undo of one that worked opens another, and says that it has to be merged", async () => {
  const { healer, forge, states } = await proposed();
  forge.merge();
  healer.metrics.errors = () => 0;
  const { incident_uid: fp } = await healer.ended();
  await healer.pass(1000);
  expect((await healer.call("undo", { fp })).left).toEqual(["pr/2 has to be merged"]);
  expect(await healer.ended(fp)).toMatchObject({ status: "success", undo: "proposed" });
  expect(states()).toEqual(["mend merged", "mend:revert open"]);
});

test("a forge that is down is a failure, and the request is closed once it is back", async () => {
  const { healer, forge, states } = await proposed();
  const { status, close } = forge;
  forge.status = forge.close = () => Promise.reject(new ForgeError("GitHub is down"));
  expect(await healer.status("failure")).toMatchObject({ detail: "GitHub is down", undo: "pending" });
  Object.assign(forge, { status, close });
  await healer.ended();
  expect(states()).toEqual(["mend closed"]);
});

test("with no forge it is blocked", async () => {
  const healer = await healing({ domain });
  await healer.answer("approve", await healer.status("waiting"));
  expect(await healer.ended()).toMatchObject({
    status: "blocked",
    detail: expect.stringContaining("--github-repository"),
  });
});

test("a second domain, which is only YAML, passes through all five stages", async () => {
  const files = await readDomainFolder("examples/domains/otel-demo");
  const { actions, evidenceQueries, slos, subjects } = loadDomain(files).domain;
  const {
    name,
    execution: {
      forward: [step],
    },
    successCriteria,
  } = actions.find(({ execution }) => execution.forward[0].verb === "flagVariant");
  const metric = evidenceQueries.find((each) => each.name === successCriteria.metric);
  const slo = slos.find(({ object }) => object === metric.subject);
  const { labels } = subjects.find(
    ({ subject, plane = "kube", labels }) => subject === slo.object && plane === "kube" && labels,
  );

  const variant = () =>
    JSON.parse(healer.cluster.peek(CONFIG_MAPS, step.namespace)[0].data[step.dataKey]).flags[step.flag]
      .defaultVariant;
  const read = (query) =>
    query === metric.query || query.includes(`{sloth_id="${slo.id}"}`)
      ? Number(variant() !== step.variant)
      : query.startsWith("slo:")
        ? 0
        : 1e-4;
  const healer = await startHealer({ files, prometheus: prometheusOf(read) });
  addApp(healer.cluster, step.namespace, { annotations: {}, workloads: [] });
  healer.cluster.add(
    { apiVersion: "v1", plural: "pods" },
    {
      kind: "Pod",
      metadata: { namespace: step.namespace, name: slo.object, labels },
      spec: { containers: [{ name: "c", image: "i" }] },
    },
  );
  const data = { [step.dataKey]: JSON.stringify({ flags: { [step.flag]: { defaultVariant: "on" } } }) };
  healer.cluster.add(CONFIG_MAPS, {
    kind: "ConfigMap",
    metadata: { namespace: step.namespace, name: step.configMap },
    data,
  });
  await healer.start();
  expect(await healer.ended(`slo_burn:${slo.object}`)).toMatchObject({
    stage: "settled",
    status: "success",
    action: name,
    verdict: "approved",
  });
  expect([variant(), (await healer.call("cases")).cases.length]).toEqual([step.variant, 1]);
});

// The commands that people use during an incident, against the in-memory shop.
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { describe, expect, test } from "vitest";
import { rescueAll } from "../../cli/commands/stop/rescue.ts";
import { createMcpServer } from "../../functions/mcp/server.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { aimAt, captured, json, simian } from "../support/commands.ts";
import { action, exec, FLAGS, flagsWith, FP, healing, PAYMENTS, scale, setFlag } from "../support/heal.ts";
import { connectAgent } from "../support/mcp.ts";

async function holding(options = {}) {
  const held = action({ blastTier: "high", action: { description: "Mends\u001B[2J it.\nNext: forged" } });
  const healer = aimAt(await healing({ domain: { actions: [held] }, ...options }));
  return { ...healer, waiting: await healer.status("waiting") };
}

test("a held incident is listed, watched and explained, with what to type next", async () => {
  const { waiting } = await holding();
  const row = new RegExp(
    `${waiting.incident_uid} .* ${FP} +decided +waiting +mend +0.90 +- +errors = 0.4.* · it is riskier than the policy`,
  );
  expect(await simian("incidents --open")).toMatchObject({
    stdout: expect.stringMatching(row),
    stderr: expect.stringContaining(`simian incidents ${waiting.incident_uid}`),
  });
  expect((await simian("watch --once")).stdout).toMatch(row);
  const { stdout } = await simian(`incidents ${FP}`);
  expect(stdout.split("\n")[0]).toBe(waiting.set.hypotheses[0].name);
  for (const part of [
    /grounding +x 1 +live, coherent citations of 2 tools/,
    /computed += 1 /,
    /ceiling +0.9 +the model's own figure, which lowers it/,
    "Because it is riskier than the policy lets run unattended",
    "mend: Mends [2J it. Next: forged",
    `simian approve ${FP} --cluster test --decision ${waiting.decision_id}`,
  ])
    expect(stdout).toMatch(part);
  const [decision] = (await json(`incidents ${FP}`)).decisions;
  expect([decision.verdict, "forced" in decision]).toEqual(["hold", false]);
});

test("approve says what it answers, under the verified identity, and a second one is harmless", async () => {
  const healer = await holding();
  expect(await simian(`approve ${FP} --decision dec:other:1`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`the decision that waits is ${healer.waiting.decision_id}`),
  });
  expect(await healer.run(simian(`approve ${FP} --approver ann`))).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /^errors = 0.4[^\n]*\ndec:\S+ waits in test: mend.*Does: .*\nApproved by token/s,
    ),
  });
  const { decisions, events, status } = await healer.ended();
  expect([status, decisions[1].approver]).toEqual(["success", "token"]);
  expect(events.find(({ event }) => event === "incident.approved").payload.on_behalf_of).toBe("ann");
  expect(await simian(`approve ${FP}`)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^No change: token has already approved mend/),
  });
  for (const verb of ["deny", "force"])
    expect(await simian(`${verb} ${FP}`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("token has already approved mend; nothing waits"),
    });
});

test("a second denial, or an approval after it, is told who denied it, and nothing runs", async () => {
  const healer = await holding();
  await simian(`deny ${FP} --note later`);
  const message = 'token has already denied mend, with the note "later"';
  for (const verb of ["deny", "approve", "force"])
    await expect(healer.answer(verb, healer.waiting)).rejects.toMatchObject({ code: "no-decision", message });
  expect((await simian(`deny ${FP}`)).stderr).toContain(message);
  expect((await simian("incidents")).stdout).toContain("denied by token: later");
  const { events, orders } = await healer.ended();
  expect([events.filter(({ event }) => event === "incident.denied").length, orders]).toEqual([1, []]);
});

test("of two approvals at once, one runs the action and the other is told of it", async () => {
  const healer = await holding();
  const both = await Promise.allSettled([1, 2].map(() => healer.answer("approve", healer.waiting)));
  expect(both.flatMap(({ reason }) => reason?.message ?? [])).toEqual(["token has already approved mend"]);
  expect((await healer.ended()).orders).toHaveLength(1);
});

test("a person is asked for only while an incident waits, and a new one is told from the one that they approved", async () => {
  const healer = await holding();
  const first = healer.waiting.incident_uid;
  expect((await simian("incidents")).stderr).toContain(
    "A person is needed to approve or deny mend for frontend",
  );
  await healer.pass(11_000);
  expect((await simian("incidents")).stderr).toContain(`${first} waits for a person`);
  // The watch has not polled since.
  await healer.answer("approve", healer.waiting);
  for (const line of ["incidents", `incidents ${FP}`, "domain list"])
    expect(JSON.stringify(await simian(line))).not.toContain("a person");
  await healer.ended();
  await healer.pass(120_000);
  await healer.run(healer.cluster.patch(FLAGS, { data: { "flags.json": flagsWith("on") } }));
  const { incident_uid: second } = await healer.status("waiting");
  expect((await simian("incidents")).stderr).toContain(
    `This is another incident than ${first}, in which token approved it. Start with: simian incidents ${second}`,
  );
});

test("a decision that has replaced another is shown, and answered only by its id", async () => {
  const healer = await holding({ domain: { policy: { floors: { "tier-1": { service_failure: 0.95 } } } } });
  const { decision_id } = await healer.when(({ replaces }) => replaces === healer.waiting.decision_id);
  for (const verb of ["approve", "deny", "force"])
    expect(await simian(`${verb} ${FP}`)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`${decision_id} waits in test: mend`),
      stderr: expect.stringContaining(`simian ${verb} ${FP} --cluster test --decision ${decision_id}`),
    });
  expect((await healer.run(simian(`approve ${FP} --decision ${decision_id}`))).status).toBe(0);
  expect((await healer.ended()).status).toBe("success");
});

test("a burn that opens no incident says why, and until when", async () => {
  const healer = await holding();
  await simian(`deny ${FP}`);
  await healer.pass(20_000);
  const said = new RegExp(
    `availability is burning, but the action of ${healer.waiting.incident_uid} was denied, so no new incident opens until 2030-01-01T11:00:\\d\\dZ, or until the burn has ended`,
  );
  expect((await simian("incidents")).stderr).toMatch(said);
  expect((await simian(`incidents ${FP}`)).stdout).toMatch(said);
  expect((await simian("domain list")).stdout).toMatch(said);
});

test("a mistyped fingerprint names what does wait, and a mistyped cluster fails", async () => {
  await holding();
  expect((await simian("approve slo_burn:frontnd")).stdout).toMatch(
    `there is no such incident; nothing waits for slo_burn:frontnd, but these do: ${FP}`,
  );
  expect(await simian(`approve ${FP} --cluster tset`)).toMatchObject({ status: 1, stdout: "" });
});

test("deny keeps its note, and changes nothing", async () => {
  const healer = await holding();
  expect((await json(`deny ${FP} --note later`)).incident).toMatchObject({
    status: "denied",
    detail: "later",
  });
  expect(healer.flag()).toBe("on");
});

test("a forced incident shows as forced everywhere, and the kill switch still blocks it", async () => {
  const healer = await holding({ armed: false });
  expect((await healer.run(simian(`force ${FP} --operator bo`))).stdout).toMatch(
    /FORCED by token.*\n.*disarmed.*never been armed/,
  );
  await healer.ended();
  for (const line of ["incidents", `incidents ${FP}`, "audit export --incidents --url http://127.0.0.1:8082"])
    expect((await simian(line)).stdout).toMatch("blocked,FORCED");
  expect((await simian(`incidents --render ${FP}`)).stdout).toMatch(
    /FORCED by token, past the policy.*Orders.*incident.forced .*said to be for bo.*simian arm --cluster test/s,
  );
});

test("arm says when nothing would run all the same", async () => {
  const file = { problem: undefined };
  aimAt(
    await healing({
      remediation: { executor: "dry" },
      services: { killSwitchFile: async () => file.problem },
    }),
  );
  expect(await simian("arm")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Armed test.*\nThe executor is dry/),
  });
  file.problem = "switch.yaml says armed: false";
  expect(await simian("arm")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/still DISARMED.*switch.yaml/),
  });
  expect(await json("disarm")).toMatchObject([{ cluster: "test", armed: false }]);
});

test.each([
  ["live", /^The halt is lifted.*\nRemediation stays disarmed until: simian arm --cluster test\n?$/],
  ["dry", /^The halt is lifted for the fleet.\n?$/],
])("resume says what a %s executor still waits for", async (executor, said) => {
  aimAt(await healing({ remediation: { executor } }));
  await simian("halt");
  expect((await simian("resume")).stdout).toMatch(said);
  expect((await simian("resume")).stdout).not.toMatch("disarmed");
});

test.each([
  "approve",
  "deny a/b",
  `force ${FP} --decision=`,
  "arm --cluster=",
  `incidents ${FP} --open`,
  "replay --jsonl run.jsonl",
  "transcript --out runs",
  "transcript --out runs --all --run-id x",
  "probe --detection d.yaml --floor 75",
  "corpus audit.jsonl --url http://127.0.0.1:8082",
  "unseal",
  "unseal --key secret file",
])("simian %s is bad usage", async (line) => {
  expect(await simian(line)).toMatchObject({ status: 2, stdout: "" });
});

test("probe compares each run with the floor, and publishes nothing", async () => {
  const healer = aimAt(await healing({ remediation: { executor: "dry" } }));
  const { detection } = await healer.ended();
  const probe = (more) =>
    healer.run(
      simian(
        `probe --detection ${healer.file("d.json", JSON.stringify({ ...detection, Name: null, Traffic: null }))} ${more}`,
      ),
    );
  // The burn stops, so that only a probe could add an incident.
  healer.metrics.burn = () => 0;
  expect(await probe("--runs 2")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("2 of 2 runs reached the floor of 0.75"),
  });
  expect(await probe("--floor 0.95")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("mend at 0.9 is UNDER"),
  });
  healer.metrics.errors = () => 0;
  expect(await probe("--domain shop")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("DECLINED"),
  });
  expect(await healer.call("incidents")).toHaveLength(1);
  const partial = healer.file("d.yaml", "Fingerprint: slo_burn:frontend\n");
  expect((await simian(`probe --detection ${partial}`)).stderr).toMatch(
    /is not a detection: OriginService: is missing/,
  );
});

describe("rescue", () => {
  async function remedied() {
    const forward = [setFlag("off"), scale(4), exec("true")];
    const healer = aimAt(
      await healing({
        domain: { actions: [action({ forward, reverse: [scale(9)] })] },
        remediation: { allow_exec: true },
      }),
    );
    await healer.status("watching");
    const rescue = (flags, cluster = healer.cluster) => captured(() => rescueAll(cluster, flags, "shop"));
    return { ...healer, rescue, state: () => [healer.flag(), healer.replicas("payments")] };
  }

  test("lists a remedy and leaves it, until --remedies puts back what was there", async () => {
    const { rescue, state } = await remedied();
    expect((await rescue({})).stdout).toMatch(
      /REMEDY.*\n\S+ +\S+ +no +action mend.*\nRemedies are left in force.*\n.*command or changed Git/,
    );
    await rescue({ remedies: true, dryRun: true });
    expect(state()).toEqual(["off", 4]);
    expect(JSON.parse((await rescue({ remedies: true, json: true })).stdout)).toMatchObject([
      { remedy: true, undone: true, left: [] },
    ]);
    expect([state(), (await rescue({})).stdout]).toEqual([["on", 1], "No fault is in force in shop.\n"]);
  });

  test("keeps a value that someone has set since, and says so", async () => {
    const { rescue, state, cluster } = await remedied();
    await cluster.patch(PAYMENTS, { spec: { replicas: 6 } });
    expect((await rescue({ remedies: true })).stdout).toMatch(
      /has since set Deployment shop\/payments to 6, which stays/,
    );
    expect(state()).toEqual(["on", 6]);
  });

  test("undoes what it finds without leave to list ConfigMaps, and fails, since one may hold a drill's flag", async () => {
    const healer = await remedied();
    await healer.submit("ScaleDown", "catalog", { duration: "5m" });
    const list = (resource, ...rest) =>
      resource.plural === "configmaps"
        ? Promise.reject(new ClusterError("forbidden", "may not list"))
        : healer.cluster.list(resource, ...rest);
    const rescue = (flags) => healer.run(healer.rescue(flags, { ...healer.cluster, list }));
    expect(await rescue({})).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("search of configmaps"),
      stderr: expect.stringContaining("configmaps were not searched for remedies"),
    });
    expect(healer.replicas("catalog")).toBe(3);
  });
});

test("over MCP a viewer reads incidents, and no tool answers one", async () => {
  const { ports, waiting } = await holding();
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await createMcpServer(ports, {
    email: "viewer",
    can_write: false,
    can_admin: false,
    auth: "iap",
  }).server.connect(theirs);
  const { call, client } = await connectAgent(ours);
  expect(await call("list_incidents", { open: true })).toMatchObject([
    { incident_uid: waiting.incident_uid },
  ]);
  expect(await call("get_incident", { fingerprint: FP })).toMatchObject({
    evidence: waiting.evidence,
    decisions: waiting.decisions,
  });
  expect((await client.listTools()).tools.filter(({ name }) => /approve|deny|force|arm/.test(name))).toEqual(
    [],
  );
});

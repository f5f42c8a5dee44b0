// The commands as a user runs them, against a control plane on an in-memory cluster.
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startHost } from "../../functions/local/host.ts";
import { loadProgram } from "../../cli/program.ts";
import { addApp, createMemoryCluster, SHOP } from "../../emulators/memory-cluster/index.ts";
import { tokenHolderIsAdmin } from "../../functions/api/auth.ts";
import { openAuditFile } from "../../infra/local/audit-file.ts";
import { ROOT } from "../../infra/local/root.ts";
import { openSqliteStore } from "../../infra/sqlite/index.ts";
import { Config } from "../../shared/config/config.ts";
import { captured } from "../support/commands.ts";
import { manifest, TOKEN } from "../support/plane.ts";
import { commandPath } from "../support/built.ts";

const dir = mkdtempSync(join(tmpdir(), "simian-"));
let host;

beforeAll(async () => {
  const cluster = createMemoryCluster({ now: Date.now });
  addApp(cluster, "shop", SHOP);
  host = await startHost({
    config: Config.parse({ clusters: [{ name: "test" }] }),
    store: openSqliteStore(":memory:"),
    clusters: new Map([["test", cluster]]),
    model: { provider: "rules" },
    log: () => {},
    api: { identify: tokenHolderIsAdmin(TOKEN), address: { host: "127.0.0.1", port: 0 } },
    tickEveryMs: 30_000,
    auditFile: openAuditFile(join(dir, "audit.jsonl"), 1e9),
    onEvent: () => {},
  });
});
afterAll(async () => {
  await host.stop();
  rmSync(dir, { recursive: true });
});

function simian(args, { input = "", env = {} } = {}) {
  const own = {
    PATH: process.env.PATH,
    HOME: dir,
    METADATA_SERVER_DETECTION: "none",
    SIMIAN_URL: host.url,
    SIMIAN_TOKEN: TOKEN,
    ...env,
  };
  return new Promise((done) => {
    const words = Array.isArray(args) ? args : args.split(" ");
    const child = execFile(commandPath(), words, { cwd: dir, env: own }, (error, stdout, stderr) =>
      done({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}
const json = async (args, options) => JSON.parse((await simian(`${args} --json`, options)).stdout);

function file(name, content) {
  writeFileSync(join(dir, name), content);
  return name;
}

test("every command has help with an example", async () => {
  const listed = [...(await simian("--help")).stdout.matchAll(/^ {2}([a-z-]+) {2,}\w/gm)].map(
    ([, name]) => name,
  );
  const { commands } = await loadProgram(() => true);
  expect(listed).toHaveLength(52);
  expect(listed.pop()).toBe("help");
  expect(commands.map((command) => command.name())).toEqual(listed);
  const example = /\nExamples?:\n {2}(simian|npm) /;
  for (const command of commands)
    expect((await captured(() => command.outputHelp())).stdout, `${command.name()} --help`).toMatch(example);
  expect((await simian("chaos --help")).stdout).toMatch(example);
});

test("both commands, and every subcommand, load from source as well", async () => {
  const run = (...args) => promisify(execFile)(args[0], args.slice(1), { cwd: ROOT });
  const loadAll = 'await (await import("./cli/program.ts")).loadProgram(() => true)';
  expect(await run(process.execPath, "--input-type=module", "-e", loadAll)).toEqual({
    stdout: "",
    stderr: "",
  });
  for (const name of ["simian", "simian-eval"])
    expect((await run(`bin/${name}`, "--help")).stdout).toContain(`Usage: ${name} `);
});

test.each([
  ["chaos", 2, /say what to do/],
  ["choas", 2, /Did you mean chaos/],
  [
    "chaos --kind PodKill --namespace shop --workload payments --duration 30",
    2,
    /30 has no unit; write "30s"/,
  ],
  ["chaos --kind PodKill --namespace shop --workload payments --duration=-5s", 1, /not positive/],
  ["chaos --kind PodKill --namespace shop --workload paymnts", 1, /no-pods.*did you mean "payments"/],
  ["chaos --kind ScaleDown --namespace shop --workload=", 1, /workload: is blank/],
  ["chaos --kind PodKill --spec {} --stdin-spec", 2, /cannot be used with/],
  ["chaos --manifest missing.yaml", 1, /cannot read missing.yaml/],
  ["chaos --intent explode", 1, /it understands "kill one payments pod"/],
  ["chaos --list-active --url 127.0.0.1", 2, /not a plain URL/],
  ["baseline show --namespace shop", 1, /simian baseline establish/],
  ["audit export --since yesterday", 2, /such as 24h/],
  ["serve", 1, /GEMINI_API_KEY.*--llm-provider rules/],
  ["serve --llm-provider stub", 1, /there is no kubeconfig/],
  ["serve --permitted-tiers namespace,galaxy", 2, /--permitted-tiers.*"galaxy".*namespace, node, external/],
  ["serve --ui-controllers prod", 2, /NAME=ORIGIN/],
])("simian %s exits %i with one line", async (args, expected, message) => {
  const { status, stdout, stderr } = await simian(args);
  expect({ status, stdout, stderr }).toEqual({
    status: expected,
    stdout: "",
    stderr: expect.stringMatching(/^simian: [^\n]+\n$/),
  });
  expect(stderr).toMatch(message);
});

test("a wrong token is named as the cause", async () => {
  expect((await simian("halt", { env: { SIMIAN_TOKEN: "wrong" } })).stderr).toMatch(
    /not this control plane's token; set SIMIAN_TOKEN/,
  );
});

describe("a manifest file", () => {
  const text = JSON.stringify(manifest("ScaleDown", "payments"), undefined, "\t");

  test.each([
    ["JSON with tabs", text],
    ["a BOM and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    [
      "YAML between separators",
      "---\nengine: native\napi_version: simian.chaos/v1\nresource_kind: ScaleDown # down\nspec:\ntargets: [{namespace: shop, name: payments}]\nduration: 30s\n---\n",
    ],
  ])("may be %s", async (_, content) => {
    expect((await json(`chaos --preview --manifest ${file("m", content)}`)).workloads).toEqual([
      "shop/Deployment/payments",
    ]);
  });

  test.each([
    ["cut off", text.slice(0, -20), /line \d+, is not valid JSON or YAML/],
    ["empty", "\n", /is empty/],
    ["UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le"), /save it as UTF-8/],
    ["curly", text.replace('"30s"', "“30s”"), /curly quotes/],
    ["two in one", `${text}\n---\n${text}`, /holds 2 documents/],
    ["ambiguous", text.replace("{", '{"duration": "1s",'), /has this key twice/],
    ["huge", " ".repeat(200_000), /over 128 KiB/],
  ])("that is %s is refused", async (_, content, message) => {
    expect(await simian(`chaos --manifest ${file("m", content)}`)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(message),
    });
  });

  const yaml = [
    "# Takes payments away.",
    "engine: native",
    "api_version: simian.chaos/v1",
    "resource_kind: PodKill",
    "spec:",
    "  count: 1",
    "targets:",
    "  - namespace: shop",
    "    name: payments",
    "duration: 30s",
  ].join("\r\n");
  const podChaos = [
    "apiVersion: chaos-mesh.org/v1alpha1",
    "metadata: {namespace: shop}",
    "kind: PodChaos",
    "spec:",
    "  action: pod-kill",
    "  mode: one",
    "  selector: {labelSelectors: {app: payments}}",
    "  duration: 99h",
  ].join("\n");

  test.each([
    ["--manifest", yaml.replace("name: pay", "nmae: pay"), /: m:9: .*unknown field "nmae"/],
    ["--preview --manifest", yaml.replace("count: 1", "count: many"), /: m:6: spec.count: /],
    ["--manifest", yaml.replace("duration", "lasts"), /: m:10: unknown field "lasts"/],
    ["--manifest", yaml.replace("native", "nativ"), /: m:2: PodKill is not in engine "nativ"/],
    ["--manifest", yaml.replace("spec:\r\n  count: 1\r\n", ""), /: m:2: spec: is missing; add it, as \{\}/],
    ["--manifest", yaml.replace("/v1", "/v2"), /: m:3: PodKill is not in engine "native"/],
    ["--manifest", podChaos.replace("99h", "30s"), /\]: PodChaos is not in this cluster's catalog/],
    ["--manifest", yaml.replace("name: payments", "labels: {app: none}"), /no-pods\]: (?!m:)/],
    [
      "--manifest",
      yaml.replace("name: payments", "kind: Pod\r\n    name: gone"),
      /: m:7: no workload in shop/,
    ],
    ["--manifest", yaml.replace("PodKill", "PodKil"), /: m:4: the catalog has no kind/],
    ["--manifest", yaml.replace("name: payments", "name: paymnts"), /: m:7: shop has no workload/],
    [
      "--kind PodKill --namespace shop --workload payments --spec-file",
      "# One.\n\ncuont: 1",
      /: m:3: spec: unknown field "cuont"/,
    ],
    ["--manifest", yaml.replace("30s", "99h"), /duration-over-ceiling\]: m:10: /],
    ["--manifest", podChaos, /duration-over-ceiling\]: m:8: /],
    ["--duration 98h --manifest", podChaos, /duration-over-ceiling\]: (?!m:)/],
    ["--manifest", podChaos.replace("PodChaos", "PodKaos"), /: m:3: the catalog has no kind/],
  ])("given to %s has its mistake's line named, if the mistake is there", async (flags, content, message) => {
    expect((await simian(`chaos ${flags} ${file("m", content)}`)).stderr).toMatch(message);
  });
});

test("the examples are valid, and what `checks list` prints can be applied", async () => {
  expect(
    (await simian(["checks", "apply", "--namespace", "shop", join(ROOT, "examples/checks.yaml")])).status,
  ).toBe(0);
  const listed = await json("checks list --namespace shop");
  expect(listed.checks).toMatchObject([{ name: "checkout", stop: true }, { stop: false }, { stop: false }]);
  expect(await json("checks apply --namespace shop", { input: JSON.stringify(listed) })).toEqual(listed);
  expect(await json("checks apply --namespace shop", { input: "[]" })).toEqual({ checks: [] });
  const input = readFileSync(join(ROOT, "examples/network-block.yaml"), "utf8").replace(
    "name: recommendations",
    "name: catalog",
  );
  expect((await json("chaos --preview --manifest -", { input })).pods).toHaveLength(3);
});

test("a fault is applied, listed, cleared and exported, from the file and the API alike", async () => {
  const { fault_uid, state } = await json(
    "chaos --kind ScaleDown --namespace shop --workload catalog --stdin-spec",
    { input: "replicas: 1" },
  );
  expect(state).toBe("applied");
  expect((await simian("watch --once")).stdout).toMatch(
    new RegExp(`${fault_uid} +ScaleDown +shop/catalog +directed +active +(1m|2m)`),
  );
  expect(await json(`chaos --clear ${fault_uid}`)).toEqual({ cleared: true });
  const waited = await simian(
    "chaos --kind PodKill --namespace shop --workload catalog --duration 4s --wait --json",
  );
  expect([waited.status, JSON.parse(waited.stdout)]).toMatchObject([
    3,
    { efficacy: true, recovered: true, verdict: "unverified" },
  ]);

  const exported = async (source) => (await simian(`audit export --format json ${source}`)).stdout;
  const rows = await exported(`--url ${host.url}`);
  expect(
    rows
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .slice(-2),
  ).toMatchObject([
    { fault_uid, outcome: "cleared", duration: "2m" },
    { fault_uid: JSON.parse(waited.stdout).fault_uid, outcome: "expired" },
  ]);
  expect(await exported("audit.jsonl audit.jsonl")).toBe(rows);
  expect(await exported("audit.jsonl --since 2999-01-01")).toBe("");
  for (const source of ["audit.jsonl", `--url ${host.url}`]) {
    const filters =
      "--workload catalog --kind PodKill --verdict unverified --person token --until 2999-01-01";
    expect(JSON.parse(await exported(`${source} ${filters}`))).toEqual(
      JSON.parse(rows.trim().split("\n").at(-1)),
    );
  }
  expect(await exported("audit.jsonl --until 2001-01-01")).toBe("");
});

test("plan applies nothing unless told to", async () => {
  const count = async () => (await json("watch --once --recent 500")).faults.length;
  const before = await count();
  const plan = await json("plan --namespace shop --max-faults-per-cycle 2 --out plan.json");
  expect([
    plan.steps.length,
    JSON.parse(readFileSync(join(dir, "plan.json"), "utf8")),
    await count(),
  ]).toEqual([2, plan, before]);
});

test("settings, pause, halt and resume", async () => {
  expect((await json("autonomous on --namespace shop --interval 10m")).settings).toMatchObject({
    enabled: true,
    interval: "10m",
  });
  expect((await json("pause")).settings.paused).toEqual(["*"]);
  expect((await json("pause --off --namespace shop")).settings.paused).toEqual([]);
  expect((await json("autonomous reset")).settings.enabled).toBe(false);
  expect(await json("halt")).toEqual({ cleared: [], failed: {}, paused: true });
  expect((await simian("autonomous show")).stdout).toMatch(/^HALTED by token/);
  expect(await json("resume")).toEqual({ resumed: ["*"] });
});

describe("audit export", () => {
  const line = (second, event, more) =>
    JSON.stringify({ component: "audit", ts: `2030-01-01T10:00:${second}+01:00`, event, ...more });
  const fault = { fault_uid: "f-1", mode: "directed" };
  const shop = { payload: { namespace: "shop" } };
  const log = [
    line("09", "lease.expired", { ...fault, reason: "deadline-reached" }),
    "starting up",
    `2030-01-01T09:00:01Z ${line("01", "executor.received", { ...fault, payload: { kind: "Pod\u001B[2JChaos", targets: [{ namespace: "shop" }] } })}`,
    line("02", "cycle.started", shop),
    line("03", "cycle.started", shop),
    line("04", "cycle.skipped", { ...shop, reason: "health-gate" }),
    line("05", "fault.recovered", fault).slice(0, -9),
  ].join("\r\n");

  test("sorts, skips other lines, says what is damaged, and shows what was not measured as -", async () => {
    const { stdout, stderr } = await simian("audit export", { input: `\uFEFF${log}` });
    expect(stdout.split("\n")[1].split(/ {2,}/).join("|")).toBe(
      "f-1|2030-01-01T09:00:01Z|directed|Pod [2JChaos|shop/*|expired|deadline-reached|2030-01-01T09:00:09Z|-|-|-|-|-|-",
    );
    expect(stderr).toBe("standard input: skipped 1 damaged audit line (7)\n");
  });

  test("tells a cycle that was abandoned", async () => {
    expect((await simian("audit export --cycles", { input: log })).stdout).toMatch(
      /shop +unfinished.*\n.*shop +skipped +health-gate/,
    );
  });

  test("refuses a log that is not UTF-8", async () => {
    expect(await simian("audit export", { input: Buffer.from(log, "utf16le") })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("UTF-8"),
    });
  });
});

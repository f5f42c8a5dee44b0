// The SDK's own clients, old and new, and a tour that calls every tool with one.
import * as newest from "@modelcontextprotocol/client";
import { StdioClientTransport as NewestStdio } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished } from "vitest";
import { waitFor } from "./cluster.ts";
import { manifest } from "./plane.ts";

/** The names and arguments that agents rely on. "?" marks one that is optional. */
const PROMISED = {
  submit_fault: "intent default_namespace? default_duration?",
  submit_manifest: "manifest",
  clear_fault: "fault_uid",
  list_active_faults: "namespace?",
  list_fault_catalog: "",
  get_topology: "namespace",
  get_resilience: "namespace?",
  preview_assessment: "namespace checks? budget? prove_fixes? only?",
  start_assessment: "namespace checks? budget? prove_fixes? only?",
  get_assessment: "assessment_id wait?",
  list_assessments: "namespace",
  stop_assessment: "assessment_id",
  get_recent_faults: "namespace? workload? kind? verdict? person? since? until? before? limit?",
  get_recent_cycles: "namespace? limit?",
  list_gate_runs: "namespace? limit?",
  get_baseline: "namespace",
  establish_baseline: "namespace sut? window?",
  get_metrics: "query namespace?",
  agent_responses: "incident_id status message?",
  list_incidents: "open? before? limit?",
  get_incident: "fingerprint",
};

export const NEWEST = "2026-07-28";

const bearing = (token) => ({ requestInit: { headers: { Authorization: `Bearer ${token}` } } });
export const OVER = {
  "Streamable HTTP": (url, token, more = {}) =>
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { ...bearing(token), ...more }),
  SSE: (url, token) => new SSEClientTransport(new URL(`${url}/sse`), bearing(token)),
  [`HTTP of ${NEWEST}`]: (url, token, more = {}) =>
    new newest.StreamableHTTPClientTransport(new URL(`${url}/mcp`), { ...bearing(token), ...more }),
};
export const STDIO = { stdio: StdioClientTransport, [`stdio of ${NEWEST}`]: NewestStdio };

/** A transport of the new SDK gets a client that speaks the newest revision and no other. */
export async function connectAgent(transport) {
  const isNewest = [newest.StreamableHTTPClientTransport, NewestStdio].includes(transport.constructor);
  const about = { name: "test", version: "0" };
  const client = isNewest
    ? new newest.Client(about, { versionNegotiation: { mode: { pin: NEWEST } } })
    : new Client(about);
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(transport);
  onTestFinished(() => client.close());
  if (isNewest) expect(client.getNegotiatedProtocolVersion()).toBe(NEWEST);
  const answered = new Set();

  /** A tool error rejects with its text, code and path. */
  async function call(name, given = {}) {
    const [asked, patient] = [{ name, arguments: given }, { timeout: 170_000 }];
    const { content, isError, _meta } = await (isNewest
      ? client.callTool(asked, patient)
      : client.callTool(asked, undefined, patient));
    if (isError) throw Object.assign(new Error(content[0].text), _meta["simian/error"]);
    answered.add(name);
    return JSON.parse(content[0].text);
  }
  return { client, call, answered, errors };
}

/** The arena has the Deployments catalog and payments. `pages` gives the bodies that the pager has posted. */
export async function tour(
  { client, call, answered, errors },
  { namespace = "shop", cluster, pages, metrics },
) {
  const { tools } = await client.listTools();
  const argumentsOf = ({ properties, required = [] }) =>
    Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
  expect(Object.fromEntries(tools.map(({ name, inputSchema }) => [name, argumentsOf(inputSchema)]))).toEqual(
    Object.fromEntries(
      Object.entries(PROMISED).map(([name, taken]) => [name, `${taken} cluster?`.trim().split(" ")]),
    ),
  );
  const here = { namespace, cluster };

  expect(await call("list_fault_catalog", { cluster })).toContainEqual(
    expect.objectContaining({ engine: "native", resource_kind: "ScaleDown" }),
  );
  expect((await call("get_topology", here)).workloads.map(({ name }) => name)).toContain("payments");
  expect(await call("get_resilience", here)).toMatchObject({ score: null, coverage: 0, weaknesses: [] });
  expect(await call("get_metrics", { ...here, query: "up" })).toEqual(metrics ?? { configured: false });
  expect(await call("get_recent_cycles", here)).toEqual({ enabled: true, cycles: [] });
  expect(await call("list_gate_runs", here)).toEqual({ runs: [] });

  expect(await call("get_baseline", here)).toEqual({ exists: false });
  const established = await call("establish_baseline", { ...here, sut: "shop", window: "1s" });
  expect(established).toEqual({
    established: true,
    baseline: expect.objectContaining({ namespace, sut: "shop" }),
  });
  expect(await call("get_baseline", here)).toMatchObject({ exists: true, baseline: established.baseline });

  const asked = manifest("ScaleDown", "", { targets: [{ namespace, name: "payments" }], duration: "10m" });
  const { fault_uid: first } = await call("submit_manifest", { cluster, manifest: asked });
  const page = await waitFor("its page", () => pages().find((each) => each.source_fault_uid === first));
  expect(await call("agent_responses", { cluster, incident_id: page.incident_id, status: "seen" })).toEqual({
    recorded: true,
  });
  expect(await call("list_active_faults", here)).toMatchObject([{ fault_uid: first, manifest: asked }]);
  expect(await call("clear_fault", { cluster, fault_uid: first })).toEqual({ cleared: true });

  const intent = { intent: "scale down catalog", default_namespace: namespace, default_duration: "9m" };
  const second = await call("submit_fault", { cluster, ...intent });
  expect(second).toMatchObject({ engine: "native", resource_kind: "ScaleDown" });
  await waitFor("its page", () => pages().find((each) => each.source_fault_uid === second.fault_uid));
  await call("clear_fault", { cluster, fault_uid: second.fault_uid });
  const over = {
    applied_at: expect.any(String),
    cleared_at: expect.any(String),
    clear_reason: "explicit-clear",
  };
  expect(await call("get_recent_faults", here)).toMatchObject({
    enabled: true,
    recent: [
      { fault_uid: second.fault_uid, manifest: { duration: "9m" }, ...over },
      { fault_uid: first, manifest: asked, ...over },
    ],
  });
  expect(await call("list_active_faults", here)).toEqual([]);

  expect((await call("preview_assessment", here)).workloads.map(({ name }) => name)).toContain("payments");
  const { id } = await call("start_assessment", { ...here, budget: "1m" });
  const stopped = await call("stop_assessment", { cluster, assessment_id: id });
  expect(stopped).toMatchObject({ id, phase: "ended", budget: "1m" });
  expect(await call("get_assessment", { cluster, assessment_id: id })).toEqual(stopped);
  expect(await call("list_assessments", here)).toMatchObject([{ id }]);

  expect(await call("list_incidents", { cluster, open: true })).toEqual([]);
  await expect(call("get_incident", { cluster, fingerprint: "slo_burn:none" })).rejects.toThrow(
    /no incident/,
  );

  expect([new Set([...answered, "get_incident"]), errors]).toEqual([new Set(Object.keys(PROMISED)), []]);
}

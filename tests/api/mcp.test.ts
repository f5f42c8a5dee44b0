// MCP on an in-memory cluster. tests/slow/mcp.test.ts has stdio, and the built functions.
import { describe, expect, test } from "vitest";
import { anyoneReads } from "../../functions/api/auth.ts";
import { ADMIN, CONSOLE, startBehindIap, VIEWER, WRITER } from "../support/iap.ts";
import { connectAgent, NEWEST, OVER, tour } from "../support/mcp.ts";
import { addDeployment, addNode } from "../support/owners.ts";
import { manifest, scriptedModel, startPlane, TOKEN } from "../support/plane.ts";
import { eventsAfter, START_OF_LOG } from "../../shared/runtime/event-log.ts";

const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
const JSON_RPC = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };

async function behindIap() {
  const pages = [];
  const { iap, host } = await startBehindIap({
    pager: { send: async (body) => (pages.push(JSON.parse(body)), { ok: true }) },
  });
  const { url } = await iap.proxy(host.url);
  const send = async (email, path, { headers, ...init } = {}) =>
    fetch(url + path, {
      ...init,
      headers: { ...JSON_RPC, Authorization: `Bearer ${await iap.oauth.idToken(email)}`, ...headers },
    });
  return {
    url,
    pages,
    send,
    post: (email, path, headers = {}, body = PING) => send(email, path, { method: "POST", headers, body }),
    agent: async (over, email) => connectAgent(over(url, await iap.oauth.idToken(email))),
    events: async () => (await eventsAfter(host.ports.store, START_OF_LOG, 1000)).map(({ event }) => event),
  };
}

describe.each(Object.entries(OVER))("over %s, behind IAP", (_, over) => {
  test("a writer calls every tool, and each write is audited under their name", async () => {
    const { agent, pages, events } = await behindIap();
    await tour(await agent(over, WRITER), { pages: () => pages });
    const named = (await events()).filter(({ payload }) => payload?.actor === WRITER);
    expect(named.map(({ event }) => event)).toEqual(
      expect.arrayContaining([
        "assessment.requested",
        "baseline.requested",
        "executor.received",
        "agent.response_received",
        "lease.cleared",
        "planner.asked",
      ]),
    );
  });

  test("a viewer reads, and every tool that is not marked read-only refuses them", async () => {
    const { agent, events } = await behindIap();
    const { client, call } = await agent(over, VIEWER);
    const writes = {
      submit_fault: { intent: "kill one catalog pod" },
      submit_manifest: { manifest: manifest("PodKill", "catalog") },
      clear_fault: { fault_uid: "f-1" },
      preview_assessment: { namespace: "shop" },
      start_assessment: { namespace: "shop" },
      stop_assessment: { assessment_id: `a-${"0".repeat(26)}` },
      establish_baseline: { namespace: "shop" },
      agent_responses: { incident_id: `inc-${"0".repeat(26)}`, status: "seen" },
    };
    const { tools } = await client.listTools();
    expect(tools.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name)).toEqual(
      Object.keys(writes),
    );
    for (const [name, given] of Object.entries(writes))
      await expect(call(name, given)).rejects.toMatchObject({
        code: "role-missing",
        message: expect.stringContaining(VIEWER),
      });
    expect([await call("list_active_faults"), await events()]).toEqual([[], []]);
    await expect(agent(over, "stranger@example.com")).rejects.toThrow(/403|has no role/);
  });
});

test("an SSE session takes posts only from whoever opened it, and only while it is open", async () => {
  const { url, send, post } = await behindIap();
  const stream = (await send(ADMIN, "/sse")).body.pipeThrough(new TextDecoderStream()).getReader();
  const [, path] = /data: (.+)/.exec((await stream.read()).value);
  expect((await fetch(url + path, { method: "POST", body: PING })).status).toBe(401);
  expect((await post(VIEWER, path)).status).toBe(404);
  expect((await post(ADMIN, path, {}, "{")).status).toBe(400);
  expect((await post(ADMIN, path)).status).toBe(202);
  expect((await stream.read()).value).toContain('"id":1');
  await stream.cancel();
  await expect.poll(async () => (await post(ADMIN, path)).status, { timeout: 30_000 }).toBe(404);
});

test("a page may use MCP only from a listed origin, which the server's own is not", async () => {
  const { url, send, post } = await behindIap();
  for (const Origin of ["https://other.example.com", "null", url]) {
    const answers = [post(ADMIN, "/mcp", { Origin }), post(ADMIN, "/message", { Origin })];
    for (const answer of [...answers, send(ADMIN, "/sse", { headers: { Origin } })])
      expect((await answer).status).toBe(403);
  }
  const { status, headers } = await post(ADMIN, "/mcp", { Origin: CONSOLE });
  expect([status, headers.get("access-control-allow-origin"), headers.get("cache-control")]).toEqual([
    200,
    CONSOLE,
    "no-store",
  ]);
  expect((await post(ADMIN, "/mcp", { "Content-Type": "text/plain" })).status).toBe(415);
  expect((await post(ADMIN, "/mcp", {}, " ".repeat(300_000))).status).toBe(413);
  expect((await send(ADMIN, "/mcp")).status).toBe(405);
});

test.each(["Streamable HTTP", `HTTP of ${NEWEST}`])(
  "over %s each reply is whole JSON, and a page may send each header",
  async (over) => {
    const { app } = startPlane({ api: { allowedOrigins: [CONSOLE] } });
    const [types, sent] = [new Set(), new Set()];
    async function fetch(url, init) {
      const response = await app.request(url, init);
      for (const name of new Headers(init.headers).keys()) if (name !== "accept") sent.add(name);
      if (response.status === 200) types.add(response.headers.get("content-type"));
      return response;
    }
    const { call } = await connectAgent(OVER[over]("http://plane", TOKEN, { fetch }));
    expect([await call("list_active_faults"), [...types]]).toEqual([[], ["application/json"]]);
    const { headers } = await app.request("/mcp", {
      method: "OPTIONS",
      headers: { Origin: CONSOLE, "Access-Control-Request-Method": "POST" },
    });
    expect(headers.get("access-control-allow-headers").toLowerCase().split(",")).toEqual(
      expect.arrayContaining([...sent]),
    );
  },
);

describe("the tools", () => {
  async function start(options, token = TOKEN) {
    const plane = startPlane(options);
    const fetch = async (url, init) => plane.app.request(url, init);
    const { call, client } = await connectAgent(OVER["Streamable HTTP"]("http://plane", token, { fetch }));
    return { plane, client, call: (name, given) => plane.run(call(name, given)) };
  }

  test("take a node or a zone, in a manifest or a sentence", async () => {
    const { plane, call } = await start();
    for (const name of ["a", "b"]) {
      addNode(plane.cluster, `${name}1`, name);
      addDeployment(plane.cluster, `in-${name}`, 1, { nodeName: `${name}1` });
    }
    const targets = [{ namespace: "shop", node: "a1" }];
    await call("submit_manifest", { manifest: manifest("NetworkBlock", "", { targets }) });
    await call("submit_fault", { intent: "cut off zone b", default_namespace: "shop" });
    const { recent } = await call("get_recent_faults");
    expect(recent.map((each) => each.manifest.targets)).toEqual([
      [{ namespace: "shop", zone: "b" }],
      targets,
    ]);
  });

  test("need the token, and only read under auth none", async () => {
    await expect(start({}, "wrong")).rejects.toThrow("not this control plane's token");
    const { call } = await start({ api: { identify: anyoneReads } });
    expect(await call("list_active_faults")).toEqual([]);
    await expect(call("submit_fault", { intent: "kill one catalog pod" })).rejects.toThrow("read-only");
  });

  test.each([
    [
      "submit_manifest",
      { manifest: manifest("PodKill", "loadgen") },
      /^executor\[safety:workload-excluded\]: .+$/,
    ],
    ["submit_manifest", { manifest: {} }, /^executor\[schema:schema-invalid\]: .+$/],
    ["submit_manifest", { manifest: "kind: PodKill" }, /^manifest: is not JSON .+$/],
    [
      "submit_fault",
      { intent: "kill catalog", default_duration: 30 },
      /^default_duration: 30 has no unit.+$/,
    ],
    ["get_topology", { namespce: "shop" }, /^unknown field "namespce" \(did you mean "namespace"\?\).+$/],
    ["get_topology", { namespace: "shop", cluster: "tset" }, /^there is no cluster "tset".+$/],
    ["get_recent_faults", { limit: 0 }, /^limit: .+$/],
    ["clear_fault", { fault_uid: "f-1" }, /^there is no fault "f-1".+$/],
    ["establish_baseline", { namespace: "kube-system" }, /^.*kube-system.*$/],
  ])("%s refuses %j in one line", async (name, given, line) => {
    await expect((await start()).call(name, given)).rejects.toThrow(line);
  });

  test("one that does not exist is a protocol error", async () => {
    await expect((await start()).call("clear_faults")).rejects.toThrow(/-32602.*did you mean "clear_fault"/);
  });

  test("take a manifest as text, a cluster's name, and a blank only where it widens nothing", async () => {
    const { plane, call } = await start({ others: [{ name: "west" }] });
    const text = `\uFEFF${JSON.stringify(manifest("ScaleDown", "catalog"), undefined, 2)}\r\n`;
    await expect(call("submit_manifest", { manifest: text })).rejects.toMatchObject({
      code: "input",
      path: ["cluster"],
    });
    expect(await call("submit_manifest", { manifest: text, cluster: "west" })).toEqual({
      fault_uid: expect.stringMatching(/^f-/),
    });
    expect([plane.replicas("catalog", "west"), plane.replicas("catalog")]).toEqual([0, 3]);
    expect(await call("get_recent_faults", { cluster: "west", limit: null })).toMatchObject({ recent: [{}] });
    for (const given of [{ namespace: "" }, { cluster: null }])
      await expect(call("list_active_faults", given)).rejects.toMatchObject({
        code: "input",
        path: Object.keys(given),
      });
  });

  test("take a blank cluster while there is only one, and never a blank arena", async () => {
    const { call } = await start();
    expect(await call("list_active_faults", { cluster: "" })).toEqual([]);
    const asked = { intent: "kill one catalog pod", cluster: null, default_namespace: "" };
    await expect(call("submit_fault", asked)).rejects.toMatchObject({
      code: "input",
      path: ["default_namespace"],
    });
  });

  test("list recent faults past any refusals, with their verdicts, and recent cycles", async () => {
    const { plane, call } = await start();
    const { fault_uid, verdict } = await plane.closed(await plane.submit("PodKill", "catalog"));
    for (const name of ["loadgen", "nothing"]) await plane.submit("PodKill", name).catch(() => {});
    expect((await call("get_recent_faults", { limit: 1 })).recent).toMatchObject([{ fault_uid, verdict }]);
    await plane.closed(await plane.submit("ScaleDown", "payments"));
    const { next: before } = await call("get_recent_faults", { limit: 1 });
    for (const asked of [{ before }, { workload: "catalog", since: "1h" }])
      expect((await call("get_recent_faults", asked)).recent).toMatchObject([{ fault_uid, cluster: "test" }]);
    await plane.call("configure", { enabled: true, namespaces: ["shop"], interval: "1m" });
    await plane.cycles(12);
    const { cycles } = await call("get_recent_cycles");
    expect(cycles).toEqual(await plane.call("cycles", { limit: 10 }));
  });

  test("establish a baseline within a client's minute, or say how to follow it", async () => {
    const { plane, call } = await start();
    const namespace = "shop";
    expect(await call("establish_baseline", { namespace })).toMatchObject({
      established: true,
      baseline: { stability_window: "30s" },
    });
    plane.cluster.setReady(namespace, "payments", false);
    const asked = Date.now();
    expect(await call("establish_baseline", { namespace })).toEqual({
      established: false,
      attempt: {
        state: "watching",
        by: "token",
        started_at: expect.any(String),
        window: "30s",
        problem: expect.stringContaining("payments"),
      },
      next: expect.stringContaining("get_baseline"),
    });
    expect(Date.now() - asked).toBeLessThan(60_000);
    plane.cluster.setReady(namespace, "payments", true);
    await plane.until(
      async () => (await call("get_baseline", { namespace })).attempt.state === "established",
    );
  });

  test("bound a query's samples, keep those of the namespace, and pass on its failure", async () => {
    const many = (length, label) => Array.from({ length }, (_, value) => ({ labels: { label }, value }));
    const results = {
      odd: [
        { labels: { namespace: "shop" }, value: NaN },
        { labels: { namespace: "bank" }, value: 1 },
        { labels: {}, value: -Infinity },
      ],
      many: many(5000, "a"),
      wide: many(100, "a".repeat(20_000)),
    };
    const query = async (promql) =>
      results[promql] ?? Promise.reject(new Error("parse error; correct the query"));
    const { call } = await start({ prometheus: { query } });
    expect(await call("get_metrics", { query: "odd", namespace: "shop" })).toEqual({
      configured: true,
      samples: [
        { labels: { namespace: "shop" }, value: "NaN" },
        { labels: {}, value: "-Inf" },
      ],
      total: 2,
      truncated: false,
    });
    for (const [name, kept] of Object.entries({ many: 200, wide: 3 })) {
      const { samples, total, truncated } = await call("get_metrics", { query: name });
      expect([samples.length, total, truncated]).toEqual([kept, results[name].length, true]);
    }
    await expect(call("get_metrics", { query: "(" })).rejects.toMatchObject({
      code: "upstream",
      message: expect.stringContaining("parse error"),
    });
  });

  test("audit who asked the planner, once, even when its reply is useless", async () => {
    const { plane, call } = await start({ model: scriptedModel("no") });
    await expect(call("submit_fault", { intent: "anything" })).rejects.toThrow("twice gave a reply");
    await expect(plane.call("plan", { namespace: "shop" })).rejects.toThrow("twice gave a reply");
    expect(await plane.events()).toMatchObject([
      {
        event: "planner.asked",
        cluster: "test",
        payload: { actor: "token", purpose: "submit", intent: "anything" },
      },
      { event: "planner.asked", arena: "shop", payload: { actor: "token", purpose: "plan" } },
    ]);
  });
});

import { describe, expect, test, vi } from "vitest";
import { anyoneReads, tokenHolderIsAdmin } from "../../functions/api/auth.ts";
import { errorIn } from "../../shared/api/error-headers.ts";
import { ROUTES } from "../../shared/api/routes.ts";
import { ClusterError } from "../../shared/ports/cluster.ts";
import { StoreUnavailable } from "../../shared/ports/store.ts";
import { httpCheck, manifest, startPlane, TOKEN } from "../support/plane.ts";

const BEARER = { Authorization: `Bearer ${TOKEN}` };
const send = (plane, method, path, { headers = BEARER, body } = {}) =>
  plane.run(
    plane.app.request(path, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body,
    }),
  );
const routes = Object.values(ROUTES);
const FORM = { namespace: "shop", workload: "catalog", kind: "PodKill", duration: "30s" };

describe("who may call", () => {
  test("every route needs the token, except health and the OpenAPI document", async () => {
    const plane = startPlane();
    for (const { method, path } of [...routes, { method: "GET", path: "/api/events" }]) {
      for (const headers of [{}, { Authorization: "Bearer wrong" }, { Cookie: "simian_token=wrong" }]) {
        expect([path, (await send(plane, method, path, { headers })).status]).toEqual([path, 401]);
      }
    }
    for (const path of ["/healthz", "/health", "/api/openapi.json"])
      expect((await send(plane, "GET", path, { headers: {} })).status).toBe(200);
  });

  test("a stranger is turned away before the body is judged", async () => {
    const response = await send(startPlane(), "POST", "/api/faults", {
      headers: {},
      body: "x".repeat(300_000),
    });
    expect(response.status).toBe(401);
  });

  test("a cookie reads, and writes only with the header", async () => {
    const plane = startPlane();
    const Cookie = `simian_token=${TOKEN}`;
    expect(await (await send(plane, "GET", "/api/me", { headers: { Cookie } })).json()).toMatchObject({
      can_admin: true,
      auth: "token",
    });
    const bare = await send(plane, "POST", "/api/admin/halt", { headers: { Cookie } });
    expect([bare.status, errorIn(bare, "").code]).toEqual([403, "header-missing"]);
    expect(
      (await send(plane, "POST", "/api/admin/halt", { headers: { Cookie, "X-Simian-UI": "1" } })).status,
    ).toBe(200);
  });

  test("the agents' token applies faults, and cannot approve, arm or administer", async () => {
    const plane = startPlane({ api: { identify: tokenHolderIsAdmin("the admin's", TOKEN) } });
    const uid = await plane.submit("ScaleDown", "catalog");
    expect(await plane.call("fault", { uid })).toMatchObject({ requested_by: "agent" });
    const barred = [];
    for (const [name, { method, path }] of Object.entries(ROUTES))
      if (method === "POST" && (await send(plane, method, path)).status === 403) barred.push(name);
    const admins = Object.keys(ROUTES).filter((name) => ROUTES[name].role === "admin");
    expect(new Set(barred)).toEqual(new Set(["approve", "deny", "force", "arm", "resume", ...admins]));
  });

  test("auth none is read-only", async () => {
    const plane = startPlane({ api: { identify: anyoneReads } });
    expect(await plane.call("arenas")).toEqual(["shop"]);
    for (const { path } of routes.filter(({ method }) => method === "POST")) {
      expect([
        path,
        (await send(plane, "POST", path, { headers: { ...BEARER, "X-Simian-UI": "1" } })).status,
      ]).toEqual([path, 403]);
    }
  });

  test("only an allowed origin may use its credentials", async () => {
    const plane = startPlane({ api: { allowedOrigins: ["https://console.example"] } });
    const allowed = async (Origin) =>
      (await send(plane, "GET", "/api/me", { headers: { ...BEARER, Origin } })).headers.get(
        "access-control-allow-origin",
      );
    expect([await allowed("https://console.example"), await allowed("https://other.example")]).toEqual([
      "https://console.example",
      null,
    ]);
  });
});

test.each([
  ["POST", "/api/faults", "{not json", 400, /not a JSON object/],
  ["POST", "/api/faults", "[]", 400, /not a JSON object/],
  ["POST", "/api/faults", { ...FORM, duration: undefined }, 400, /duration: is missing/],
  ["POST", "/api/faults", { ...FORM, duration: 30 }, 400, /30 has no unit/],
  ["POST", "/api/faults", { ...FORM, spec: "{count" }, 400, /spec: is not JSON/],
  ["POST", "/api/faults", { ...FORM, worklod: "x" }, 400, /did you mean "workload"/],
  ["POST", "/api/faults", { ...FORM, manifest: manifest("PodKill", "catalog") }, 400, /send it alone/],
  ["POST", "/api/faults", { intent: "x".repeat(300_000) }, 413, /over 256 KiB/],
  ["POST", "/api/faults", { ...FORM, workload: "loadgen" }, 422, /^executor\[safety:workload-excluded\]/],
  ["POST", "/api/faults", { ...FORM, cluster: "tset" }, 404, /did you mean "test"/],
  ["POST", "/api/faults/f-nope/clear", undefined, 404, /no fault "f-nope"/],
  ["GET", "/api/faults/..%2Fx", undefined, 404, /no fault/],
  ["GET", "/api/faults?limit=501", undefined, 400, /limit/],
  ["GET", "/api/topology", undefined, 400, /namespace: is missing/],
  ["GET", "/api/topology?namespace=kube-system", undefined, 422, /not an arena/],
  ["GET", "/api/events?after=x", undefined, 400, /not a cursor/],
  ["GET", "/api/<b>", undefined, 404, /openapi/],
])("%s %s with bad input answers in one line of text (%#)", async (method, path, body, status, message) => {
  const response = await send(startPlane(), method, path, { body });
  const text = await response.text();
  expect([response.status, response.headers.get("content-type"), text.trim().includes("\n")]).toEqual([
    status,
    expect.stringContaining("text/plain"),
    false,
  ]);
  expect(text).toMatch(message);
});

test("a form's blanks are left out, and its spec may be text", async () => {
  const plane = startPlane();
  const body = {
    ...FORM,
    mode: "manifest",
    engine: "",
    intent: "",
    workload: "deployment/catalog",
    spec: '{"count": 2}',
  };
  const response = await send(plane, "POST", "/api/faults", { body });
  expect([response.status, await response.json()]).toMatchObject([
    200,
    { engine: "native", kind: "PodKill", state: "applied" },
  ]);
  expect((await plane.call("faults"))[0].pods).toHaveLength(2);
});

describe("a blank never widens a request", () => {
  test.each(["", null])("no route takes %j for a cluster or an arena", async (blank) => {
    const plane = startPlane({ others: [{ name: "west" }] });
    const streams = [
      { method: "GET", path: "/api/events", input: { shape: { cluster: 1, namespace: 1 } } },
      { method: "POST", path: "/alerts?cluster=", input: { shape: { cluster: 1 } } },
    ];
    for (const { method, path, input } of [...routes, ...streams]) {
      for (const key of ["cluster", "namespace"].filter((each) => each in input.shape)) {
        const response = await (method === "GET"
          ? send(plane, method, `${path}?${key}=`)
          : send(plane, method, path, { body: { [key]: blank } }));
        expect([path, response.status, errorIn(response, await response.text())]).toMatchObject([
          path,
          400,
          { path: [key], message: expect.stringContaining("blank") },
        ]);
      }
    }
    expect(await plane.events()).toEqual([]);
  });

  test.each([
    ["submit", { ...FORM, kind: "ScaleDown", spec: "" }, "spec: is blank"],
    ["submit", { ...FORM, workload: "" }, "workload: is blank"],
    [
      "submit",
      { manifest: manifest("PodKill", "", { targets: [{ namespace: "shop", labels: null }] }) },
      "targets[0].name: is empty",
    ],
    ["startDrill", { scenarios: [], schedule: null }, "schedule: is blank"],
    ["configure", { enabled: true, namespaces: null }, "namespaces: is blank"],
    ["resume", { fleet_only: "" }, "fleet_only: is blank"],
    ["resume", { clutser: "" }, 'did you mean "cluster"'],
  ])("%s refuses %j", async (route, input, message) => {
    await expect(startPlane().call(route, input)).rejects.toThrow(message);
  });

  test("a halt is not refused for a blank that it does not read, nor an intent for what it says itself", async () => {
    const plane = startPlane();
    const form = { namespace: "shop", workload: "", kind: "", spec: "", duration: "" };
    expect(await plane.call("translate", { ...form, intent: "kill one catalog pod" })).toMatchObject({
      workload: "catalog",
    });
    expect(await plane.call("halt", { namespace: "" })).toMatchObject({ paused: true });
  });
});

test.each(["autonomous", "drill"])(
  "a caller's fault is directed, though it claims to be %s",
  async (source) => {
    const plane = startPlane();
    const uid = await plane.submit("ScaleDown", "catalog", { source });
    expect(await plane.call("active")).toMatchObject([{ manifest: { source: "directed" } }]);
    const { source: shown, events } = await plane.call("fault", { uid });
    expect(new Set([shown, ...events.map(({ mode }) => mode)])).toEqual(new Set(["directed"]));
  },
);

test("a slow apply answers 202 after 15 s, and goes on", async () => {
  const plane = startPlane();
  await plane.check(httpCheck("frontend"));
  const slow = {
    name: "slow",
    type: "k8s",
    mode: "SOT",
    spec: { resource: "pods", jsonpath: "{.status.phase}", expect_contains: "Running", dwell: "20s" },
  };
  const started = Date.now();
  const response = await send(plane, "POST", "/api/faults", {
    body: { manifest: manifest("PodKill", "catalog", { probes: [slow] }) },
  });
  const { fault_uid, state } = await response.json();
  expect([response.status, state, Math.round((Date.now() - started) / 1000)]).toEqual([202, "applying", 15]);
  expect((await plane.closed(fault_uid)).verdict).toBe("survived");
});

test("with the cluster out of reach, reads of it are 502 and the configuration still shows", async () => {
  const plane = startPlane();
  plane.cluster.list = () => Promise.reject(new ClusterError("unreachable", "no answer"));
  expect((await send(plane, "GET", "/api/catalog")).status).toBe(502);
  expect(await plane.call("config")).toMatchObject({
    arenas_error: "no answer",
    executor: { duration_ceiling: "15m", llm: "rules" },
  });
});

describe("with the store out", () => {
  const outage = () => Promise.reject(new StoreUnavailable("the store does not answer"));

  test("reads, writes and the event stream are 503, with Retry-After", async () => {
    const plane = startPlane();
    Object.assign(plane.ports.store, { get: outage, query: outage, transact: outage });
    for (const [method, path] of [
      ["GET", "/api/faults"],
      ["GET", "/api/events"],
      ["POST", "/api/admin/pause"],
    ]) {
      const response = await send(plane, method, path);
      expect([path, response.status, response.headers.get("retry-after"), await response.text()]).toEqual([
        path,
        503,
        "2",
        "the store does not answer\n",
      ]);
    }
    await expect(plane.call("faults")).rejects.toMatchObject({
      code: "unavailable",
      failure: "upstream",
    });
  });

  test("the client asks again for a GET, after Retry-After, and never for a POST", async () => {
    const plane = startPlane();
    await plane.pass(1000);
    vi.spyOn(plane.ports.store, "query").mockImplementationOnce(outage).mockImplementationOnce(outage);
    const started = Date.now();
    expect([await plane.call("cycles"), Date.now() - started]).toEqual([[], 4000]);

    vi.spyOn(plane.ports.store, "transact").mockImplementationOnce(outage);
    await expect(plane.call("pause")).rejects.toMatchObject({ failure: "upstream" });
    expect(await plane.events()).toEqual([]);
  });
});

test("the topology route gives ready against wanted", async () => {
  const plane = startPlane();
  plane.cluster.setReady("shop", "catalog", false);
  expect((await plane.call("replicas", { namespace: "shop" }))[0]).toMatchObject({
    kind: "Deployment",
    name: "catalog",
    desired: 3,
    ready: 0,
  });
});

describe("the event stream", () => {
  async function listen(plane, headers = {}) {
    const stream = (await send(plane, "GET", "/api/events", { headers: { ...BEARER, ...headers } })).body
      .pipeThrough(new TextDecoderStream())
      .getReader();
    let text = "";
    return async (enough) => {
      while (!enough(text)) text += (await plane.run(stream.read())).value;
      return [...text.matchAll(/^data: (.*)\nid: (.*)$/gm)].map(([, data, id]) => ({
        id,
        hint: JSON.parse(data).payload.after.hypothesis,
      }));
    };
  }

  test("replays 200, follows, keeps alive, and resumes where it left off", async () => {
    const plane = startPlane();
    for (let count = 1; count <= 205; count++) await plane.call("configure", { hypothesis: `h${count}` });
    const readUntil = await listen(plane);
    const replayed = await readUntil((text) => text.includes(": keepalive"));
    expect([replayed.length, replayed[0].hint]).toEqual([200, "h6"]);

    await plane.call("configure", { hypothesis: "live" });
    expect((await readUntil((text) => text.includes('live",')))[200].hint).toBe("live");
    const resumed = await (
      await listen(plane, { "Last-Event-ID": replayed[198].id })
    )((text) => text.includes(": keepalive"));
    expect(resumed.map(({ hint }) => hint)).toEqual(["h205", "live"]);
  });
});

test("the OpenAPI document has every route that is served, with its parameters", async () => {
  const plane = startPlane();
  const { paths } = await (await send(plane, "GET", "/api/openapi.json")).json();
  const documented = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  const served = plane.app.routes
    .filter(({ method, path }) => method !== "ALL" && path.startsWith("/api/") && !path.endsWith(".json"))
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`);
  expect(new Set(documented)).toEqual(new Set(served));
  expect(paths["/api/faults/{uid}/clear"].post.parameters).toMatchObject([
    { name: "uid", in: "path", required: true },
    { name: "X-Simian-UI", in: "header" },
  ]);
  expect(
    paths["/api/faults"].post.requestBody.content["application/json"].schema.properties.duration.type,
  ).toBe("string");
});

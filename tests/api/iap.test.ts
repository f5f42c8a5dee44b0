// The API as it is reached from behind IAP. The routes come from their table, so a new one is covered.
import { expect, test, vi } from "vitest";
import { clientFor } from "../../cli/connect.ts";
import { awaitApplied, establishBaseline } from "../../shared/api/follow.ts";
import { ASSESS_ROUTES } from "../../shared/api/assess-routes.ts";
import { HEAL_ROUTES } from "../../shared/api/heal-routes.ts";
import { EVENTS_PATH, ROUTES } from "../../shared/api/routes.ts";
import { clusterWithShop } from "../../bench/memory-fleet.ts";
import { addApp, SHOP } from "../../emulators/memory-cluster/index.ts";
import { action, domainFiles, FP, scenario } from "../support/heal-shop.ts";
import { brokenShop, watchShop } from "../support/held-incident.ts";
import { ADMIN, CONSOLE, startBehindIap, VIEWER, WRITER } from "../support/iap.ts";
import { manifest } from "../support/plane.ts";
import { systemClock } from "../../infra/local/clock.ts";

const ASSERTION = "X-Goog-IAP-JWT-Assertion";
const routes = Object.values(ROUTES);
const postsOf = (table) =>
  Object.keys(table)
    .filter((name) => table[name].method === "POST")
    .sort();
const posts = routes.filter(({ method }) => method === "POST");
const everyPath = [
  ...routes,
  ...[
    EVENTS_PATH,
    "/api/openapi.json",
    "/metrics",
    "/mcp",
    "/sse",
    "/",
    "/ui/",
    "/api/nope",
    "/health/x",
  ].map((path) => ({
    method: "GET",
    path,
  })),
  ...["/mcp", "/message"].map((path) => ({ method: "POST", path })),
  ...["POST", "OPTIONS", "DELETE"].map((method) => ({ method, path: "/api/me" })),
];
const now = () => Math.floor(Date.now() / 1000);

/** Straight to the control plane, as one who has got round IAP would. */
const send = ({ host }, { method, path }, headers, body?) =>
  fetch(host.url + path, { method, headers: { "X-Simian-UI": "1", ...headers }, body });
const as = async ({ iap }, email) => ({ [ASSERTION]: await iap.sign({ email }) });

const BAD = [
  ["forged", () => [{}, { forged: true }], /not signed by IAP/],
  ["unsigned", () => [{}, { alg: "none" }], /not signed by IAP/],
  ["HS256", () => [{}, { alg: "HS256" }], /not signed by IAP/],
  ["ES384", () => [{}, { alg: "ES384" }], /not signed by IAP/],
  ["unknown-key", () => [{}, { kid: "nope" }], /not signed by IAP/],
  ["keyless", () => [{}, { kid: null }], /not signed by IAP/],
  ["expired", () => [{ iat: now() - 640, exp: now() - 40 }], /has expired/],
  ["endless", () => [{ exp: undefined }], /"exp"/],
  ["long-lived", () => [{ exp: now() + 3600 }], /"exp"/],
  ["future", () => [{ iat: now() + 300 }], /"iat"/],
  ["not-yet-valid", () => [{ nbf: now() + 300 }], /"nbf"/],
  ["wrong-issuer", () => [{ iss: "https://accounts.google.com" }], /"iss"/],
  ["wrong-audience", () => [{ aud: "/projects/9/global/backendServices/4567" }], /is for \/projects\/9\//],
  ["audience-less", () => [{ aud: undefined }], /"aud"/],
  ["email-less", () => [{ email: undefined }], /"email"/],
  ["look-alike-email", () => [{ email: "\u212Aube@example.com" }], /"email"/],
];

test.each(BAD)("a %s assertion gets 401 on every path, and is not repeated", async (_, corrupt, cause) => {
  const plane = await startBehindIap();
  const [claims, options] = corrupt();
  const assertion = await plane.iap.sign({ email: ADMIN, ...claims }, options);
  for (const route of everyPath) {
    const response = await send(plane, route, { [ASSERTION]: assertion });
    const text = await response.text();
    expect([route.path, response.status, text]).toEqual([route.path, 401, expect.stringMatching(cause)]);
    expect(text + JSON.stringify(plane.logs)).not.toContain(assertion.split(".")[1].slice(0, 20));
  }
});

test("with no assertion only health answers, whatever else is claimed or sent", async () => {
  const plane = await startBehindIap();
  const claims = {
    Authorization: `Bearer ${await plane.iap.sign({ email: ADMIN })}`,
    "X-Goog-Authenticated-User-Email": `accounts.google.com:${ADMIN}`,
  };
  for (const route of everyPath) {
    for (const headers of [{}, claims, { [ASSERTION]: "a.b.c" }])
      expect([route.path, (await send(plane, route, headers)).status]).toEqual([route.path, 401]);
  }
  for (const body of ["{not json", "x".repeat(300_000)])
    expect((await send(plane, ROUTES.submit, {}, body)).status).toBe(401);
  for (const path of ["/health", "/healthz"])
    expect((await send(plane, { method: "GET", path }, {})).status).toBe(200);
});

test("each route needs its role, and someone with none gets 403 on every path", async () => {
  const plane = await startBehindIap();
  for (const [email, allowed] of [
    [VIEWER, ["read"]],
    [WRITER, ["read", "write"]],
    [ADMIN, ["read", "write", "admin"]],
  ]) {
    const headers = await as(plane, email);
    for (const route of routes) {
      // Past the role a bad body is a 400, so nothing is carried out.
      const { status } = await send(plane, route, headers, route.method === "POST" ? "[" : undefined);
      const may = route.method === "POST" ? [400] : [200, 400, 404];
      expect(allowed.includes(route.role) ? may : [403], `${String(email)} ${route.path}`).toContain(status);
    }
    for (const path of [EVENTS_PATH, "/api/openapi.json", "/metrics"])
      expect((await send(plane, { method: "GET", path }, headers)).status).toBe(200);
  }
  expect(posts.filter(({ role }) => role === "read")).toEqual([]);
  const stranger = await as(plane, "other@example.com");
  for (const route of everyPath)
    expect([route.path, (await send(plane, route, stranger)).status]).toEqual([route.path, 403]);
});

test("a bearer header does not stand in for X-Simian-UI", async () => {
  const plane = await startBehindIap();
  const headers = { ...(await as(plane, ADMIN)), Authorization: "Bearer anything" };
  for (const { path } of posts) {
    const response = await fetch(plane.host.url + path, { method: "POST", headers });
    expect([path, response.status, await response.text()]).toEqual([
      path,
      403,
      "a POST needs the header X-Simian-UI; add it\n",
    ]);
  }
});

test("without the keys the API answers 503, logs it, and recovers", async () => {
  const plane = await startBehindIap();
  plane.iap.keysOutage = 500;
  const response = await send(plane, ROUTES.me, await as(plane, ADMIN));
  expect([response.status, response.headers.get("retry-after")]).toEqual([503, "2"]);
  expect(JSON.stringify(plane.logs)).toMatch(/IAP's keys answered 500 after 3 attempts/);
  plane.iap.keysOutage = undefined;
  expect((await send(plane, ROUTES.me, await as(plane, ADMIN))).status).toBe(200);
});

test("only a listed origin's preflight passes both IAP and the API", async () => {
  const plane = await startBehindIap();
  const { url } = await plane.iap.proxy(plane.host.url);
  const preflight = (path, Origin) =>
    fetch(url + path, { method: "OPTIONS", headers: { Origin, "Access-Control-Request-Method": "POST" } });
  for (const { path } of [...routes, { path: EVENTS_PATH }]) {
    const { status, headers } = await preflight(path, CONSOLE);
    expect({ status, ...Object.fromEntries(headers) }).toMatchObject({
      status: 204,
      "access-control-allow-origin": CONSOLE,
      "access-control-allow-credentials": "true",
      "access-control-allow-headers": expect.stringMatching(/X-Requested-With,X-Simian-UI/),
    });
  }
  for (const origin of ["https://other.example.com", `${CONSOLE}.example.net`, "null"]) {
    const { status, headers } = await preflight("/api/faults", origin);
    expect([status, headers.has("access-control-allow-origin")]).toEqual([401, false]);
  }
  // The origin proves nothing, and its page can read why it was refused.
  const { status, headers } = await send(plane, ROUTES.me, { Origin: CONSOLE });
  expect([status, headers.get("access-control-allow-origin")]).toEqual([401, CONSOLE]);
});

test("every write through IAP is audited under the caller's name", async () => {
  const paged = Promise.withResolvers();
  const pager = { send: async (body) => (paged.resolve(JSON.parse(body)), { ok: true }) };
  const cluster = clusterWithShop();
  addApp(cluster, "till", SHOP);
  const { iap, host } = await startBehindIap({ pager, clusters: { test: cluster } });
  const { url } = await iap.proxy(host.url);
  const [admin, writer] = await Promise.all(
    [ADMIN, WRITER].map(async (email) => clientFor(url, await iap.oauth.idToken(email))),
  );
  const namespace = "shop";
  const fault = (workload) => ({ namespace, workload, kind: "ScaleDown", duration: "5m" });
  const applied = async (workload) =>
    (await awaitApplied(systemClock, writer, (await writer.call("submit", fault(workload))).fault_uid))
      .fault_uid;
  let ofGate;
  const writes = {
    establishBaseline: () => establishBaseline(systemClock, admin, { namespace, window: "1s" }),
    plan: () => admin.call("plan", { namespace }),
    checkModel: () => admin.call("checkModel", {}),
    tryCluster: () => admin.call("tryCluster", {}),
    translate: () => admin.call("translate", { namespace, intent: "kill one catalog pod" }),
    preview: () => admin.call("preview", { namespace, intent: "kill one catalog pod" }),
    async submit() {
      const sent = manifest("ScaleDown", "catalog", { duration: "5m", plan_id: "gate-1" });
      ofGate = (await admin.call("submit", { manifest: sent })).fault_uid;
    },
    clear: async () => admin.call("clear", { uid: await applied("payments") }),
    respond: async () =>
      admin.call("respond", { incident_id: (await paged.promise).incident_id, status: "seen" }),
    recordGateRun() {
      const results = [{ name: "a", fault: "b", outcome: "not-run", detail: "", seconds: 0 }];
      return admin.call("recordGateRun", { namespace, file: "gate.yaml", results });
    },
    stopGate: () => admin.call("stopGate", { uid: ofGate }),
    async clearAll() {
      await writer.call("submit", { ...fault("catalog"), namespace: "till" });
      await admin.call("clearAll", {});
    },
    applyChecks: () => admin.call("applyChecks", { namespace, checks: [] }),
    configure: () => admin.call("configure", { hypothesis: "payments" }),
    pause: () => admin.call("pause", {}),
    reset: () => admin.call("reset", {}),
    halt: () => admin.call("halt", {}),
    resume: () => admin.call("resume", {}),
    async forget() {
      await applied("frontend");
      host.ports.config.clusters[0].name = "another";
      await admin.call("forget", { cluster: "test" });
    },
  };
  const chaosPosts = postsOf(ROUTES).filter((name) => !(name in HEAL_ROUTES || name in ASSESS_ROUTES));
  expect(Object.keys(writes).sort()).toEqual(chaosPosts);
  expect(await unauditedOf(admin, writes)).toEqual([]);
});

test("so is every write of remediation", async () => {
  const verbs = ["approve", "deny", "force", "undo", "keep"];
  const clusters = Object.fromEntries(verbs.map((verb) => [verb, brokenShop()]));
  const { iap, host } = await startBehindIap({ clusters, remediation: { executor: "live" } });
  const admin = clientFor((await iap.proxy(host.url)).url, await iap.oauth.idToken(ADMIN));
  for (const name of ["approve", "deny", "force"]) await watchShop(host, name);
  const files = domainFiles({
    actions: [action({ success: { window: 1e9 } })],
    query: { step: "1s", pollInterval: "2s" },
  });
  for (const name of ["undo", "keep"]) {
    await admin.call("arm", { cluster: name });
    await admin.call("applyDomain", { cluster: name, name: "shop", files });
  }
  const takeBack = (verb) => async () => {
    const isClosed = async () =>
      (await admin.call("incidents", { cluster: verb, open: "true" })).length === 0;
    const { owner } = await vi.waitUntil(
      async () =>
        (await admin.call("underWay", { cluster: verb })).changes.find(({ state }) => state === "kept"),
      { timeout: 50_000 },
    );
    await vi.waitUntil(isClosed, { timeout: 50_000 });
    await admin.call(verb, { fp: owner });
  };
  const answer = (verb) => async () => {
    const { decision_id } = await vi.waitUntil(
      async () =>
        (await admin.call("incidents", { cluster: verb })).find(({ status }) => status === "waiting"),
      { timeout: 50_000 },
    );
    await admin.call(verb, { cluster: verb, fp: FP, decision_id });
  };
  const cluster = "deny";
  const detection = {
    Fingerprint: FP,
    OriginService: "frontend",
    ServiceTier: "tier-1",
    Divergence: { Confidence: 1 },
  };
  const writes = {
    approve: answer("approve"),
    deny: answer("deny"),
    force: answer("force"),
    undo: takeBack("undo"),
    keep: takeBack("keep"),
    startProbe: () => admin.call("startProbe", { cluster, detection }),
    arm: () => admin.call("arm", { cluster }),
    disarm: () => admin.call("disarm", { cluster }),
    applyDomain: () => admin.call("applyDomain", { cluster, name: "shop", files: domainFiles() }),
    async startDrill() {
      await admin.call("startDrill", { cluster, scenarios: [scenario()], schedule: { cron: "@yearly" } });
    },
    stopDrill: async () =>
      admin.call("stopDrill", { id: (await admin.call("drills", { cluster })).drills[0].drill_id }),
    removeDomain: () => admin.call("removeDomain", { cluster, name: "shop" }),
  };
  expect(Object.keys(writes).sort()).toEqual(postsOf(HEAL_ROUTES));
  expect(await unauditedOf(admin, writes)).toEqual([]);
});

/** Those of the writes that left no event in the admin's name. */
async function unauditedOf(admin, writes) {
  const named = async () =>
    (await admin.call("audit", {})).events.filter(({ payload }) => payload?.actor === ADMIN).length;
  const unaudited = [];
  for (const [name, write] of Object.entries(writes)) {
    const before = await named();
    await write();
    if ((await named()) === before) unaudited.push(name);
  }
  return unaudited;
}

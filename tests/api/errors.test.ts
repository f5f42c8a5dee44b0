import { expect, test } from "vitest";
import { withLine } from "../../cli/fault-file.ts";
import { openApiDocument } from "../../shared/api/openapi.ts";
import {
  ERROR_CODES,
  FaultRefused,
  formatError,
  receivedError,
  SentError,
} from "../../shared/core/errors.ts";
import { Refusal, REFUSAL_REASONS, refusal } from "../../shared/core/refusal.ts";
import { parseDocuments } from "../../shared/input/read.ts";
import { failureFromResponse } from "../../web/deployments/connection.ts";
import { manifest, startPlane, TOKEN } from "../support/plane.ts";

const Authorization = `Bearer ${TOKEN}`;
const kill = (more) => manifest("PodKill", "payments", more);

// A preview refuses a target in `step`, and answers through an inquiry. A submission answers through the fault's record.
test.each([
  [kill({ spec: { cont: 1 } }), "schema-invalid", ["spec", "cont"]],
  [kill({ targets: [{ namespace: 1 }] }), "schema-invalid", ["targets", 0, "namespace"]],
  [kill({ duration: "16m" }), "duration-over-ceiling", ["duration"]],
  [kill({ engine: "chaos-mesh" }), "unknown-gvk", ["engine"]],
  [kill({ api_version: "v9" }), "unknown-gvk", ["api_version"]],
  [kill({ resource_kind: "Podkill" }), "unknown-gvk", ["resource_kind"]],
  [manifest("PodKill", "paymnets"), "no-pods", ["targets"]],
  [manifest("NetworkBlock", "frontend", { spec: { peer: "payment" } }), "schema-invalid", ["spec", "peer"]],
  [manifest("PodKill", "loadgen"), "workload-excluded", undefined],
])("a refusal's code and path reach the client (%#)", async (sent, code, path) => {
  const plane = startPlane();
  for (const route of ["preview", "submit"]) {
    const error = await plane.call(route, { manifest: sent }).catch((caught) => caught);
    expect(error).toBeInstanceOf(FaultRefused);
    expect([error.code, error.path]).toEqual([code, path]);
    expect(formatError(error)).toBe(error.refusal.message);
  }
  const [{ fault_uid: uid }] = await plane.call("faults");
  expect(await plane.call("fault", { uid })).toMatchObject({ refusal_code: code });
});

test("a fault that `step` refused keeps the path", async () => {
  const plane = startPlane();
  await plane.submit("PodKill", "paymnets").catch(() => undefined);
  const [{ fault_uid: uid }] = await plane.call("faults");
  expect(await plane.call("fault", { uid })).toMatchObject({ refusal_path: ["targets"] });
});

test.each([
  ["a key that no header could hold", "né\r\n🙂", ["né\r\n🙂"]],
  ["a key too long for a header", "k".repeat(20_000), undefined],
])("%s is still an input error", async (_, key, path) => {
  await expect(startPlane().call("pause", { [key]: 1 })).rejects.toMatchObject({ code: "input", path });
});

test("a console on another origin may read the headers, and tells a missing token from a wrong one", async () => {
  const Origin = "https://console.example";
  const plane = startPlane({ api: { allowedOrigins: [Origin] } });
  const get = (path, headers) => plane.run(plane.app.request(path, { headers: { Origin, ...headers } }));
  expect(Object.fromEntries((await get("/api/topology", { Authorization })).headers)).toMatchObject({
    "access-control-expose-headers": "Retry-After,X-Simian-Error-Code,X-Simian-Error-Path",
    "x-simian-error-code": "input",
    "x-simian-error-path": '["namespace"]',
  });
  const missing = await failureFromResponse(await get("/api/me", {}));
  const wrong = await failureFromResponse(await get("/api/me", { Authorization: "Bearer wrong" }));
  expect([missing, wrong]).toMatchObject([{ by: "token" }, { by: "token" }]);
  expect(missing.detail).not.toBe(wrong.detail);
  const uncoded = new Response("this needs a token; set SIMIAN_TOKEN to what its token file holds", {
    status: 401,
  });
  expect(await failureFromResponse(uncoded)).toEqual(missing);
});

test("what was stored without a code or path is read, and so is a code of a later release", () => {
  expect(Refusal.parse({ reason: "halted", message: "m" })).toEqual(refusal("halted", "m"));
  for (const more of [{}, { code: "not-invented-yet" }])
    expect(receivedError(SentError.parse({ failure: "not-found", message: "m", ...more })).code).toBe(
      "not-found",
    );
});

test("OpenAPI lists each code once", () => {
  const listed = Object.values(openApiDocument().components.responses).flatMap(
    ({ headers }) => headers["X-Simian-Error-Code"].schema.enum,
  );
  const codes = [...Object.keys(ERROR_CODES), ...REFUSAL_REASONS];
  expect([listed.length, new Set(listed)]).toEqual([codes.length, new Set(codes)]);
});

const MANIFEST = "engine: native\nduration: 1m\nspec:\n  count: 0\n";
const PLAIN = "apiVersion: chaos-mesh.org/v1alpha1\nkind: PodChaos\nspec:\n  mode: one\n  duration: 1m\n";

test.each([
  [MANIFEST, {}, ["spec", "count"], "f:4: "],
  [MANIFEST, {}, ["spec", "absent"], "f:3: "],
  [MANIFEST, {}, undefined, ""],
  [MANIFEST, { overridden: "duration" }, ["duration"], ""],
  [PLAIN, {}, ["duration"], "f:5: "],
  [PLAIN, {}, ["targets"], ""],
  ["percent: 1\ncount: 0\n", { holds: "spec" }, ["spec", "count"], "f:2: "],
  ["percent: 1\ncount: 0\n", { holds: "spec" }, ["duration"], ""],
])("the command finds a refusal's line by its path, whatever it says (%#)", (text, more, path, place) => {
  const file = { path: "f", located: parseDocuments(text, "f")[0], holds: "manifest", ...more };
  const error = new FaultRefused(refusal("schema-invalid", "reworded", path));
  expect(withLine(error, file).message).toBe(`executor[schema:schema-invalid]: ${place}reworded`);
});

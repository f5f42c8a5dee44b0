// The shop's domain on a local cluster, with a Prometheus that the test scripts.
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { listenOnLoopback } from "../../emulators/cluster/sockets.ts";
import { apiGet } from "./api-server.ts";
import { kubectl, kubectlApply } from "./cluster.ts";
import { domainFiles, flagsWith, metricName } from "./heal-shop.ts";

export const QUICK = { window: 3e9 };

export function writeDomain(dir, domain) {
  // Readings of success are a step apart.
  const files = domainFiles({ ...domain, query: { step: "1s", ...domain.query } });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return files;
}

/** The shop is broken, and is no arena. */
export async function addShop(cluster) {
  const metadata = { namespace: "shop", name: "flags" };
  await kubectlApply(
    cluster,
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
    { apiVersion: "v1", kind: "ConfigMap", metadata, data: { "flags.json": flagsWith("on"), other: "1" } },
  );
  for (const name of ["frontend", "payments"])
    await kubectl(cluster, ["create", "deployment", name, "-n", "shop", "--image=example.com/app"]);
}

export const flagOn = async (cluster) =>
  JSON.parse((await apiGet(cluster, "configmap/flags", { namespace: "shop" })).data["flags.json"]).flags
    .broken.defaultVariant;

/** The shop's metrics at the error ratio that `errors` gives. Each series is flat. */
export async function startPrometheus(errors) {
  const headers = [];
  async function answer(request) {
    headers.push(request.headers);
    const { query, start, end, step } = Object.fromEntries(new URLSearchParams(await text(request)));
    const name = metricName(query);
    const scale = { errors: 1, burn: 100, affected: 10 }[name];
    const value = String(scale ? scale * (await errors()) : name === "traffic" ? 10 : 1);
    if (!step) return { resultType: "vector", result: [{ metric: {}, value: [Date.now() / 1000, value] }] };
    const values = Array.from({ length: Math.round((end - start) / step) + 1 }, (_, at) => [
      Number(start) + at * step,
      value,
    ]);
    return { resultType: "matrix", result: [{ metric: {}, values }] };
  }
  const server = createServer((request, response) => {
    answer(request).then(
      (data) => response.end(JSON.stringify({ status: "success", data })),
      () => response.destroy(),
    );
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  return { url, headers, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

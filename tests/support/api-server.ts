// Reads from an API server with nothing of Simian's. Tests poll it, and a kubectl for each look would take most of a core.
import { readFileSync } from "node:fs";
import { Agent, request } from "undici";
import { parse } from "yaml";

const DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

function connect(kubeconfig: string) {
  const { clusters, users } = parse(kubeconfig);
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  const dispatcher = new Agent({ connect: { ca: Buffer.from(ca, "base64") } });

  async function read(path: string, accept = "application/json") {
    const headers = { accept, authorization: `Bearer ${users[0].user.token}` };
    const signal = AbortSignal.timeout(60_000);
    const { statusCode, body } = await request(server + path, { dispatcher, headers, signal });
    const answer = await body.json();
    if (statusCode !== 200) throw new Error(`GET ${path}: ${answer.reason}: ${answer.message}`);
    return answer;
  }

  async function discover() {
    const lists = await Promise.all(["/api", "/apis"].map((path) => read(path, DISCOVERY)));
    return lists
      .flatMap(({ items }) => items)
      .flatMap(({ metadata: { name: group }, versions: [{ version, resources = [] }] }) =>
        resources.map((each) => ({ ...each, base: group ? `/apis/${group}/${version}` : `/api/${version}` })),
      );
  }

  let known = [];
  const find = (type: string) =>
    known.find((each) => [each.resource, each.singularResource, ...(each.shortNames ?? [])].includes(type));

  async function pathOf(type: string, namespace: string): Promise<string> {
    if (!find(type)) known = await discover();
    const found = find(type);
    if (!found) throw new Error(`${server} has no resource "${type}"`);
    const within = namespace && found.scope === "Namespaced" ? `/namespaces/${namespace}` : "";
    return `${found.base}${within}/${found.resource}`;
  }
  return { read, pathOf };
}

const connections = new Map<string, ReturnType<typeof connect>>();

/** `what` is as for `kubectl get`: "deploy/web", or "pods,jobs" for a list. An empty `namespace` means all. */
export async function apiGet({ kubeconfig }, what: string, { namespace = "default", labels = "" } = {}) {
  const config = readFileSync(kubeconfig, "utf8");
  if (!connections.has(config)) connections.set(config, connect(config));
  const { read, pathOf } = connections.get(config);

  const [types, name] = what.split("/");
  if (name) return read(`${await pathOf(types, namespace)}/${name}`);
  const items = [];
  for (const type of types.split(",")) {
    const list = await read(`${await pathOf(type, namespace)}?labelSelector=${encodeURIComponent(labels)}`);
    items.push(...list.items.map((item) => ({ kind: list.kind.replace(/List$/, ""), ...item })));
  }
  return { items };
}

// tcp and http probes. They dial from the probe pod, because the control plane has no route to pods.
import type { Dial, DialResult } from "../../core/cluster.ts";
import { formatDuration } from "../../core/duration.ts";
import { oneLine } from "../../core/text.ts";
import type { Pod } from "../../fleet/kube.ts";
import { firstPort } from "../../fleet/workloads.ts";
import { valuesAt } from "./jsonpath.ts";
import { type Observation, seen, type Vantage } from "./probe.ts";
import { type DialSpec, REQUEST_TIMEOUT_MS } from "./specs.ts";
import { podsOf } from "./subjects.ts";

export function dialExpectation(spec: DialSpec): string {
  if (spec.expect_unreachable) return "unreachable";
  if (spec.expect_timeout) return "a timeout";
  return [
    spec.expect_status === undefined ? "reachable" : `status ${spec.expect_status}`,
    spec.min_latency && `in at least ${formatDuration(spec.min_latency)}`,
    spec.max_latency && `in at most ${formatDuration(spec.max_latency)}`,
    spec.expect_contains && `containing ${JSON.stringify(spec.expect_contains)}`,
    spec.expect_equals !== undefined && `equal to ${JSON.stringify(spec.expect_equals)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function textOf(body: string, jsonpath: string | undefined): string | undefined {
  if (jsonpath === undefined) return body;
  try {
    return valuesAt(jsonpath, JSON.parse(body)).join(" ");
  } catch {
    return undefined;
  }
}

export function judgeDial(spec: DialSpec, result: DialResult): Observation {
  const {
    min_latency: min = 0,
    max_latency: max = Infinity,
    expect_contains: part,
    expect_equals: whole,
  } = spec;
  const readsBody = part !== undefined || whole !== undefined;
  const elapsed = formatDuration(Math.round(result.elapsedMs));
  if (result.outcome !== "answered") {
    const onlySlow =
      min > 0 && max === Infinity && !spec.expect_reachable && !spec.expect_status && !readsBody;
    const timedOut = result.outcome === "timeout";
    return seen(
      spec.expect_unreachable === true || ((onlySlow || spec.expect_timeout === true) && timedOut),
      timedOut ? `timed out after ${elapsed}` : result.error,
    );
  }
  const text = textOf(result.body ?? "", spec.jsonpath);
  const bodyHolds =
    !readsBody ||
    (text !== undefined && text.includes(part ?? "") && (whole === undefined || text.trim() === whole));
  const passed =
    !spec.expect_unreachable &&
    !spec.expect_timeout &&
    result.elapsedMs >= min &&
    result.elapsedMs <= max &&
    (spec.expect_status === undefined || result.status === spec.expect_status) &&
    bodyHolds;
  const answer = `${result.status === undefined ? "connected" : `status ${result.status}`} in ${elapsed}`;
  if (bodyHolds) return seen(passed, answer);
  return seen(
    false,
    `${answer}, ${text === undefined ? "not JSON" : `with ${JSON.stringify(oneLine(text, 80))}`}`,
  );
}

const requestTo = (
  url: string,
  { method = "GET", request_timeout: timeoutMs = REQUEST_TIMEOUT_MS }: DialSpec,
): Dial => ({
  protocol: "http",
  url,
  method,
  timeoutMs,
});

function dialTo(pod: Pod, protocol: Dial["protocol"], spec: DialSpec): Dial | undefined {
  const host = pod.status.podIP;
  const {
    port = firstPort(pod),
    scheme = "http",
    path = "/",
    request_timeout: timeoutMs = REQUEST_TIMEOUT_MS,
  } = spec;
  if (host === undefined || port === undefined) return undefined;
  if (protocol === "tcp") return { protocol, host, port, timeoutMs };
  return requestTo(`${scheme}://${host.includes(":") ? `[${host}]` : host}:${port}${path}`, spec);
}

/** Every pod must pass, and having no pods fails. */
export async function observeDial(
  protocol: Dial["protocol"],
  spec: DialSpec,
  vantage: Vantage,
): Promise<Observation> {
  const ends: { label: string; dial: Dial }[] = [];
  if (spec.url !== undefined) {
    const { host, pathname } = new URL(spec.url);
    ends.push({ label: host + pathname, dial: requestTo(spec.url, spec) });
  } else {
    for (const pod of await podsOf(spec, vantage)) {
      const label = `pod ${pod.metadata.name}`;
      const dial = dialTo(pod, protocol, spec);
      if (pod.status.podIP === undefined) return seen(false, `${label} has no address yet`);
      if (!dial) return { state: "unreadable", observed: `${label} declares no port; set the probe's port` };
      ends.push({ label, dial });
    }
  }
  if (ends.length === 0) return seen(false, "no pods");

  const results = await vantage.cluster.dial(
    vantage.prober,
    ends.map(({ dial }) => dial),
  );
  const judged = results.map((result, position) => ({
    ...judgeDial(spec, result),
    label: ends[position]?.label,
  }));
  const shown = judged.find(({ state }) => state !== "passed") ?? judged[0];
  if (!shown) return { state: "unreadable", observed: "the probe pod gave no result" };
  const others =
    shown.state === "passed" && judged.length > 1 ? ` (and ${judged.length - 1} more alike)` : "";
  return { state: shown.state, observed: `${shown.label}: ${shown.observed}${others}` };
}

// A stored check, in a line.
import type { Received } from "../../../shared/api/routes.ts";

export type WrittenCheck = Received<"checks">["checks"][number];

export const TYPE_NAMES: Record<WrittenCheck["type"], string> = {
  http: "HTTP request",
  tcp: "TCP connection",
  exec: "Command in a pod",
  k8s: "Kubernetes objects",
  prometheus: "Prometheus query",
};

const words = (...parts: (string | number | false | undefined)[]): string =>
  parts.filter((part) => part !== undefined && part !== false).join(" ");

/** Headers and bodies are left out, since they may hold credentials. */
export function targetOf({ type, spec }: WrittenCheck): string {
  if (type === "prometheus") return spec.query;
  if (type === "exec") return `${spec.name}: ${spec.command.join(" ")}`;
  const subject = spec.name ?? spec.label_selector;
  if (type === "k8s") return words(spec.resource, subject, spec.jsonpath);
  const port = spec.port === undefined ? "" : `:${spec.port}`;
  if (type === "tcp") return `${spec.host ?? subject}${port}`;
  return words(spec.method ?? "GET", spec.url ?? `${subject}${port}${spec.path ?? "/"}`);
}

const EXPECTATIONS: Record<string, (value: string) => string> = {
  expect_status: (value) => `status ${value}`,
  expect_contains: (value) => `contains “${value}”`,
  expect_equals: (value) => `equals “${value}”`,
  expect_empty: () => "is empty",
  expect_at_least: (value) => `at least ${value}`,
  expect_unreachable: () => "no answer",
  expect_timeout: () => "a timeout",
  expect_refused: () => "a refused connection",
  min: (value) => `at least ${value}`,
  max: (value) => `at most ${value}`,
  max_latency: (value) => `each within ${value}`,
  max_p95: (value) => `95% within ${value}`,
  max_error_ratio: (value) => `at most ${Number((100 * Number(value)).toPrecision(6))}% failing`,
  interval: (value) => `asked every ${value}`,
};

export const expectationsOf = ({ spec }: WrittenCheck): string[] =>
  Object.entries(spec).flatMap(([key, value]) =>
    value === false || typeof value === "object" ? [] : (EXPECTATIONS[key]?.(String(value)) ?? []),
  );

/** Only these measure what users get. */
export const sendsRequests = ({ type }: WrittenCheck): boolean => ["http", "tcp", "exec"].includes(type);

// The fields that the form has for each type of check.
import { RESOURCE_NAMES } from "../../../shared/chaos/probes/resources.ts";
import { HttpFields } from "../../../shared/chaos/probes/specs.ts";
import type { WrittenCheck } from "./describe.ts";

export type CheckField = {
  key: string;
  label: string;
  input?: "number" | "lines" | "area" | "flag" | "headers" | "body" | "workload";
  hint?: string;
  placeholder?: string;
  choices?: string[];
  suggestions?: string[];
  isRequired?: boolean;
};

/** One way to say what is asked. Its first field, if it has any, tells it from the others. */
export type Address = { label: string; fields: CheckField[] };

/** `more` is folded away. */
export type Layout = { addresses: Address[]; main: CheckField[]; more: CheckField[] };

const workload: CheckField = { key: "name", label: "Workload", input: "workload", isRequired: true };
const selector: CheckField = {
  key: "label_selector",
  label: "Label selector",
  placeholder: "app=frontend",
  isRequired: true,
};
const port: CheckField = {
  key: "port",
  label: "Port",
  input: "number",
  hint: "By default, the one that its Service leads to",
};
const onPods: CheckField[] = [
  port,
  { key: "path", label: "Path", placeholder: "/" },
  { key: "scheme", label: "Scheme", choices: ["http", "https"], placeholder: "http" },
];
const contains = (label: string): CheckField => ({ key: "expect_contains", label });
const interval = (usual: string): CheckField => ({ key: "interval", label: "Interval", placeholder: usual });
const timeout = (usual: string): CheckField => ({
  key: "request_timeout",
  label: "Timeout",
  placeholder: usual,
});
const latency: CheckField = { key: "max_latency", label: "Slowest answer allowed", hint: "Such as 500ms" };
const objectives: CheckField[] = [
  {
    key: "max_error_ratio",
    label: "Share that may fail",
    input: "number",
    placeholder: "0",
    hint: "0.01 is 1%",
  },
  { key: "max_p95", label: "95th percentile at most", hint: "Such as 300ms" },
];

export const FORMS: Record<WrittenCheck["type"], Layout> = {
  http: {
    addresses: [
      {
        label: "a URL",
        fields: [
          {
            key: "url",
            label: "URL",
            placeholder: "http://frontend:8080/",
            hint: "As a pod in the arena would call it",
            isRequired: true,
          },
        ],
      },
      { label: "a workload", fields: [workload, ...onPods] },
      { label: "labels", fields: [selector, ...onPods] },
    ],
    main: [
      {
        key: "method",
        label: "Method",
        choices: HttpFields.shape.method.unwrap().options,
        placeholder: "GET",
      },
      { key: "expect_status", label: "Expected status", input: "number", hint: "By default, any under 400" },
      contains("Answer contains"),
    ],
    more: [
      { key: "expect_equals", label: "Answer equals" },
      { key: "jsonpath", label: "Part of the answer", placeholder: "{.status}", hint: "As a JSONPath" },
      latency,
      ...objectives,
      { ...interval("100ms"), hint: "By default 500ms for a method that writes" },
      timeout("3s"),
      { key: "headers", label: "Headers", input: "headers" },
      { key: "body", label: "Body", input: "body" },
    ],
  },
  tcp: {
    addresses: [
      {
        label: "a host",
        fields: [
          { key: "host", label: "Host", placeholder: "postgres", isRequired: true },
          { ...port, hint: "", isRequired: true },
        ],
      },
      { label: "a workload", fields: [workload, port] },
      { label: "labels", fields: [selector, port] },
    ],
    main: [],
    more: [latency, ...objectives, interval("100ms"), timeout("3s")],
  },
  exec: {
    addresses: [],
    main: [
      workload,
      {
        key: "command",
        label: "Command",
        input: "lines",
        placeholder: "redis-cli\nping",
        hint: "One word a line, with no shell. It passes on exit code 0",
        isRequired: true,
      },
      contains("Output contains"),
    ],
    more: [{ key: "container", label: "Container" }, ...objectives, interval("1s"), timeout("5s")],
  },
  k8s: {
    addresses: [
      { label: "all of that resource", fields: [] },
      { label: "a name", fields: [{ ...workload, label: "Object's name" }] },
      { label: "labels", fields: [selector] },
    ],
    main: [
      {
        key: "resource",
        label: "Resource",
        suggestions: RESOURCE_NAMES,
        placeholder: "deployments",
        isRequired: true,
      },
      {
        key: "jsonpath",
        label: "Value to read",
        placeholder: "{.status.readyReplicas}",
        hint: "As a JSONPath",
        isRequired: true,
      },
      { key: "expect_at_least", label: "Value at least", input: "number" },
      contains("Value contains"),
      { key: "expect_empty", label: "Value is empty", input: "flag" },
    ],
    more: [interval("10s")],
  },
  prometheus: {
    addresses: [],
    main: [
      {
        key: "query",
        label: "Query",
        input: "area",
        hint: "Keep its range well under five minutes",
        isRequired: true,
      },
      { key: "min", label: "Lowest value allowed", input: "number" },
      { key: "max", label: "Highest value allowed", input: "number" },
    ],
    more: [interval("10s")],
  },
};

export const everyField = ({ addresses, main, more }: Layout): CheckField[] => [
  ...addresses.flatMap(({ fields }) => fields),
  ...main,
  ...more,
];

// A rule as its form holds it.
import { RequestError } from "../../shared/core/errors.ts";
import { DELAY_MAX_MS, type ErrorType, type Rule, type RuleDraft } from "../../shared/traffic/rule.ts";
import { parseUpstream } from "../../shared/traffic/upstream.ts";

type Text = "name" | "upstream" | "read" | "write" | "jitter" | "after" | "percentage" | "priority";
export type TypedRule = Record<Text, string> & { effect: "latency" | ErrorType };

export const BLANK: TypedRule = {
  name: "",
  upstream: "",
  effect: "latency",
  read: "200",
  write: "",
  jitter: "",
  after: "",
  percentage: "100",
  priority: "0",
};

const TEXT_MAX_LENGTH = 1000;
const PRIORITY_MAX = 2 ** 32 - 1;

export function typedOf({
  name = "",
  priority,
  selector: { upstream, percentage, effect },
}: Rule): TypedRule {
  const delays = "latency" in effect ? effect.latency : {};
  const error = "connection_error" in effect ? effect.connection_error : undefined;
  return {
    name,
    upstream,
    effect: error?.error_type ?? "latency",
    read: String(delays.read_ms ?? ""),
    write: String(delays.write_ms ?? ""),
    jitter: String(delays.jitter_ms ?? ""),
    after: String(error?.after_ms || ""),
    percentage: String(percentage),
    priority: String(priority),
  };
}

const refuse = (field: Text, problem: string): never => {
  throw new RequestError("input", problem, [field]);
};

/** It reads only the fields that the form shows for its effect. An error's path is the field to blame. */
export function draftOf(typed: TypedRule): RuleDraft {
  function text(field: Text): string {
    const value = typed[field].trim();
    return value.length > TEXT_MAX_LENGTH ? refuse(field, `Keep to ${TEXT_MAX_LENGTH} characters.`) : value;
  }
  function count(field: Text, most: number): number | undefined {
    const value = text(field);
    if (!/^\d*$/.test(value)) refuse(field, "Write a whole number, with no sign or unit.");
    if (Number(value) > most) refuse(field, `The most is ${most.toLocaleString("en")}.`);
    return value === "" ? undefined : Number(value);
  }
  const delay = (field: Text): number | undefined => count(field, DELAY_MAX_MS) || undefined;
  function effectOf(type: TypedRule["effect"]): Rule["selector"]["effect"] {
    if (type !== "latency")
      return {
        connection_error: { error_type: type, after_ms: type === "refused" ? 0 : (delay("after") ?? 0) },
      };
    const latency = { read_ms: delay("read"), write_ms: delay("write"), jitter_ms: delay("jitter") };
    if (!latency.read_ms && !latency.write_ms) refuse("read", "Give a read delay or a write delay above 0.");
    return { latency };
  }

  const upstream =
    parseUpstream(text("upstream"))?.text ??
    refuse("upstream", "Write it like db.internal:5432, :5432 or 10.0.0.0/24, with no scheme and no *.");
  const effect = effectOf(typed.effect);
  return {
    selector: { type: "tcp", upstream, percentage: count("percentage", 100) ?? 100, effect },
    priority: count("priority", PRIORITY_MAX) ?? 0,
    name: text("name") || undefined,
  };
}

// A halt, a pause or a change of settings, told in one sentence.
import { z } from "zod";
import { listed, plural } from "../core/text.ts";
import { spelledOut } from "../core/words.ts";
import type { AuditEvent } from "../runtime/audit.ts";
import { lenient } from "./lenient.ts";

const Values = z.record(z.string(), z.unknown());
const Payload = lenient({ actor: z.string(), action: z.string(), before: Values, after: Values });

export const isHalting = (payload: AuditEvent["payload"]): boolean =>
  "halted" in (Payload(payload).after ?? {});

const itemsIn = (value: unknown): string[] => (Array.isArray(value) ? value.map(String) : []);
const arenasIn = (names: string[]): string => (names.includes("*") ? "every arena" : listed(names));

function changeOf(key: string, value: unknown): string {
  const items = itemsIn(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  switch (key) {
    case "enabled":
      return `autonomous mode is ${value ? "on" : "off"}`;
    case "namespaces":
      return `cycles are for ${arenasIn(items) || "no arena"}`;
    case "paused":
      return `${arenasIn(items) || "no arena"} is paused`;
    case "interval":
      return `a cycle starts every ${text}`;
    case "max_faults_per_cycle":
      return `a cycle has at most ${plural(Number(value), "fault")}`;
    case "max_severity_per_cycle":
      return `a cycle's widest blast radius is ${text}`;
    case "hypothesis":
      return text ? `the hypothesis is “${text}”` : "there is no hypothesis";
    case "windows":
    case "blackouts":
      return `it has ${items.length > 0 ? plural(items.length, key.slice(0, -1)) : `no ${key}`}`;
    default:
      return `${spelledOut(key)} is ${text}`;
  }
}

export function settingsSentenceOf({ cluster, payload }: AuditEvent): string {
  const { actor, action, before = {}, after = {} } = Payload(payload);
  const where = cluster ?? "the fleet";
  if ("halted" in after) return `${actor} ${after.halted ? "halted" : "lifted the halt on"} ${where}`;
  const [were, are] = [itemsIn(before.paused), itemsIn(after.paused)];
  const [from, to] = action === "resume" ? [are, were] : [were, are];
  const toggled = to.filter((arena) => !from.includes(arena));
  if ((action === "pause" || action === "resume") && toggled.length > 0)
    return `${actor} ${action}d cycles in ${arenasIn(toggled)} of ${where}`;
  const changes = Object.entries(after)
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]))
    .map(([key, value]) => changeOf(key, value));
  return `${actor} ${action === "reset" ? "reverted" : "changed"} the settings of ${where}: ${changes.join("; ") || "nothing differs"}`;
}

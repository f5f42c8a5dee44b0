import { EVERY_ARENA } from "../../../shared/config/config.ts";
import type { WrittenSpan } from "../../../shared/config/windows.ts";

export type Value = string | number | boolean | string[] | WrittenSpan[] | undefined;

export function textOf(value: Value): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  if (!Array.isArray(value)) return String(value ?? "") || "none";
  // Windows and blackouts have panels of their own.
  if (!value.every((each) => typeof each === "string")) return String(value.length);
  return value.map((each) => (each === EVERY_ARENA ? "every arena" : each)).join(", ") || "none";
}

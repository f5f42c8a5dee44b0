// A check while it is being typed. What is not typed over stays exactly as it was stored.
import { Check } from "../../../shared/chaos/checks.ts";
import { RequestError } from "../../../shared/core/errors.ts";
import { type FieldPath, messageOf, pathOf, wording } from "../../../shared/core/text.ts";
import type { WrittenCheck } from "./describe.ts";
import { type CheckField, everyField, FORMS } from "./fields.ts";

/** With `secret`, the value is that key of the Secret, after `text`. */
export type HeaderRow = { name: string; text: string; secret?: string | undefined };

export type CheckDraft = {
  name: string;
  type: WrittenCheck["type"];
  stop: boolean;
  /** Which of its type's addresses. */
  address: number;
  stored: Record<string, unknown>;
  typed: Record<string, string>;
  headers?: HeaderRow[];
  isBodyJson: boolean;
  /** Stored fields that the form lacks, and that the user has given up. */
  dropped: string[];
};

export function draftOf(check: WrittenCheck | undefined, type = check?.type ?? "http"): CheckDraft {
  const stored: Record<string, unknown> = check?.type === type ? check.spec : {};
  const address = FORMS[type].addresses.findIndex(({ fields: [first] }) => first && first.key in stored);
  const { name = "", stop = false } = check ?? {};
  return {
    name,
    type,
    stop,
    address: Math.max(0, address),
    stored,
    typed: {},
    isBodyJson: typeof stored.body === "object",
    dropped: [],
  };
}

export function textIn({ stored, typed }: CheckDraft, { key, input }: CheckField): string {
  const value = typed[key] ?? stored[key] ?? "";
  if (typeof value === "string") return value;
  return input === "lines" && Array.isArray(value) ? value.join("\n") : JSON.stringify(value, null, 2);
}

type StoredHeaders = Record<string, string | number | boolean | { secret: string; prefix?: string }>;

export const headersIn = ({ headers, stored }: CheckDraft): HeaderRow[] =>
  headers ??
  Object.entries((stored.headers ?? {}) as StoredHeaders).map(([name, value]) =>
    typeof value === "object"
      ? { name, text: value.prefix ?? "", secret: value.secret }
      : { name, text: String(value) },
  );

export function unshownIn({ type, stored }: CheckDraft): string[] {
  const shown = everyField(FORMS[type]).map(({ key }) => key);
  return Object.keys(stored).filter((key) => !shown.includes(key));
}

function headersOf(rows: HeaderRow[]): StoredHeaders | undefined {
  const filled = rows.filter(({ name, text, secret }) => name || text || secret);
  const names = filled.map(({ name }) => name.trim().toLowerCase());
  if (new Set(names).size < names.length)
    throw new RequestError("input", "Two headers have the same name; keep one");
  const entries = filled.map(({ name, text, secret }) => [
    name.trim(),
    secret === undefined ? text : { secret: secret.trim(), ...(text && { prefix: text }) },
  ]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function valueOf(draft: CheckDraft, field: CheckField): unknown {
  const { key, label, input } = field;
  if (input === "headers") return draft.headers ? headersOf(draft.headers) : draft.stored[key];
  const text = draft.typed[key];
  if (text === undefined) return draft.stored[key];
  if (text.trim() === "") return undefined;
  const invalid = (problem: string): RequestError =>
    new RequestError("input", `${label} ${problem}`, ["spec", key]);
  switch (input) {
    case "flag":
      return true;
    case "lines":
      return text.replace(/\n+$/, "").split("\n");
    case "number":
      if (!Number.isFinite(Number(text))) throw invalid("is not a number; write it like 2 or 0.5");
      return Number(text);
    case "body":
      try {
        return draft.isBodyJson ? JSON.parse(text) : text;
      } catch (error) {
        throw invalid(`is not JSON (${messageOf(error)}); correct it, or send it as text`);
      }
    default:
      // A space may be a part of what an answer is expected to hold.
      return key.startsWith("expect_") ? text : text.trim();
  }
}

/** The schema's messages name fields as a file does. */
function inFormWords(message: string, path: FieldPath, fields: CheckField[]): string {
  const [first, key, within] = path;
  const labelOf = (name: unknown): string | undefined => fields.find((field) => field.key === name)?.label;
  const subject = first === "name" ? "Name" : (labelOf(key) ?? "The check");
  const text = message.replace(key === undefined ? /\b(\w+_\w+|min|max)\b/g : /\b\w+_\w+\b/g, (name) => {
    const label = labelOf(name);
    return label === undefined ? `\`${name}\`` : `“${label}”`;
  });
  const named = within === undefined ? subject : `${subject}: “${within}”`;
  return `${named}${/^(is|has|must|does|cannot) /.test(text) ? "" : ":"} ${text}`;
}

/** It throws for a check that the server would refuse. `taken` are the other checks' names. */
export function checkOf(draft: CheckDraft, taken: string[]): WrittenCheck {
  const { type, stop, stored, dropped } = draft;
  const name = draft.name.trim();
  if (taken.includes(name))
    throw new RequestError("input", "Another check has that name; choose another", ["name"]);
  const { addresses, main, more } = FORMS[type];
  const fields = [...(addresses[draft.address]?.fields ?? []), ...main, ...more];
  const entries = [
    ...unshownIn(draft).flatMap((key) => (dropped.includes(key) ? [] : [[key, stored[key]]])),
    ...fields.map((field) => [field.key, valueOf(draft, field)]),
  ];
  const check = {
    name,
    type,
    stop,
    spec: Object.fromEntries(entries.filter(([, value]) => value !== undefined)),
  };
  const [issue] = Check.safeParse(check, { error: wording }).error?.issues ?? [];
  if (issue)
    throw new RequestError("input", inFormWords(issue.message, pathOf(issue), fields), pathOf(issue));
  return check as WrittenCheck;
}

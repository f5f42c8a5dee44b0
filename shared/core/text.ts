// Wording that errors and reports share.
import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";

/** One bounded line with no control characters, so that it is safe in a terminal and a record. */
export function oneLine(text: string, maxLength = 1000): string {
  const line = text.replace(/[\p{Cc}\p{Bidi_Control}\s]+/gu, " ").trim();
  return line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line;
}

export const messageOf = (error: unknown): string =>
  oneLine(error instanceof Error ? error.message : String(error));

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Splits at whatever cannot be in a name. */
export const wordsOf = (text: string): string[] => text.toLowerCase().split(/[^a-z0-9-]+/);

/** Every word is somewhere in the text, in any case. */
export function hasWords(text: string, search: string): boolean {
  const lower = text.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}

/** `total` is for items that are only the first of so many. */
export function listed(items: readonly string[], most = 8, total = items.length): string {
  const rest = total - Math.min(most, items.length);
  return items.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** The hint for a name that matches nothing: the likely one, or else the choices. */
export function suggest(name: string, choices: readonly string[]): string {
  if (choices.length === 0) return "there are none";
  const near =
    choices.find((choice) => choice.toLowerCase() === name.toLowerCase()) ?? closest(name, choices);
  return distance(name.toLowerCase(), near.toLowerCase()) <= Math.max(2, name.length / 3)
    ? `did you mean "${near}"?`
    : `choose from ${listed(choices)}`;
}

/** Undefined for text that is not JSON of that shape. */
export function parseJson<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** The keys and indexes that lead to a field of what someone wrote. */
export const FieldPath = z.array(z.union([z.string(), z.int()]));
export type FieldPath = z.infer<typeof FieldPath>;

/** `path` is the field to blame for the problem, or for the first of several. */
export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string; path?: FieldPath | undefined };

const PROBLEMS_SHOWN = 3;

export const fieldAt = (path: PropertyKey[]): string =>
  path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .replace(/^\./, "");

/** An unknown key is itself to blame, where zod names the object that holds it. */
export const pathOf = (issue: z.core.$ZodIssue): FieldPath =>
  [...issue.path, ...(issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [])].map((key) =>
    typeof key === "number" ? key : String(key),
  );

/** Parses what someone wrote, and says in one line what is wrong with it. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown, at: FieldPath = []): Parsed<T> {
  const result = schema.safeParse(input, { error: wording });
  if (result.success) return { ok: true, value: result.data };
  // A mistyped key also leaves a field missing; the typo is the cause, so it comes first.
  const issues = result.error.issues.toSorted(
    (a, b) => Number(b.code === "unrecognized_keys") - Number(a.code === "unrecognized_keys"),
  );
  const problems = issues.slice(0, PROBLEMS_SHOWN).map(({ path, message }) => {
    const field = fieldAt([...at, ...path]);
    return field ? `${field}: ${message}` : message;
  });
  const more = issues.length - problems.length;
  const problem = oneLine(problems.join("; ") + (more > 0 ? `; and ${more} more` : ""));
  return { ok: false, problem, path: [...at, ...issues.slice(0, 1).flatMap(pathOf)] };
}

export const quoted = (value: unknown): string =>
  oneLine(typeof value === "number" ? String(value) : (JSON.stringify(value) ?? "missing"), 80);

export const childOf = (value: unknown, key: PropertyKey): unknown =>
  typeof value === "object" && value !== null && Object.hasOwn(value, key)
    ? Reflect.get(value, key)
    : undefined;

const WANTED: Record<string, string> = {
  string: "text, in quotes",
  number: "a number, such as 2 or 0.75",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
};

const FORMATS: Record<string, string> = {
  url: "a URL; write one such as https://example.com/path",
  email: "an email address",
  datetime: "a time; write one such as `2030-01-31T09:00:00Z`",
  date: "a date; write one such as 2030-01-31",
};

const found = (input: unknown): string =>
  Array.isArray(input) ? "a list" : typeof input === "object" && input ? "keys and values" : quoted(input);

const choice = (input: unknown, choices: string[]): string =>
  `is ${found(input)}; ${typeof input === "string" ? suggest(input, choices) : `choose from ${listed(choices)}`}`;

/** For issues that the schema has no words of its own for. */
export function wording(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  switch (issue.code) {
    case "invalid_type":
      if (input === undefined) return "is missing; add it";
      // It is not quoted, since it may be the whole of a wrong file, such as a key.
      if (["object", "record"].includes(issue.expected)) return "is not an object; write keys and values";
      return `is ${found(input)}; write ${WANTED[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return choice(input, issue.values.map(String));
    case "invalid_union":
      return Array.isArray(issue.options)
        ? choice(childOf(input, String(issue.discriminator)), issue.options.map(String))
        : `is ${input === undefined ? "missing; add it" : "not in a form that this field takes"}`;
    case "invalid_format":
      return `is not ${FORMATS[issue.format] ?? "in the form that this field takes"}`;
    case "not_multiple_of":
      return `is ${quoted(input)}; it must be a multiple of ${issue.divisor}`;
    case "invalid_key":
    case "invalid_element":
      return issue.issues[0]?.message;
    case "too_small":
      if (Array.isArray(input))
        return `${input.length === 0 ? "is empty" : `has only ${input.length}`}; give at least ${issue.minimum}`;
      if (issue.origin === "string")
        return input === ""
          ? "is empty; fill it in"
          : `is too short; give at least ${issue.minimum} characters`;
      return `is ${quoted(input)}; it must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      if (issue.origin === "array") return `has too many entries; keep to ${issue.maximum}`;
      if (issue.origin === "string") return `is too long; keep to ${issue.maximum} characters`;
      return `is ${quoted(input)}; it must be ${issue.inclusive ? "at most" : "below"} ${issue.maximum}`;
    case "unrecognized_keys": {
      const [key = ""] = issue.keys;
      const known = issue.inst && "shape" in issue.inst ? Object.keys(issue.inst.shape as object) : [];
      return `unknown field "${key}" (${known.length > 0 ? suggest(key, known) : "remove it"})`;
    }
    default:
      return "is not a value that this field takes";
  }
}

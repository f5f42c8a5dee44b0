// A message of Simian's, for a page. Messages are written for a terminal and the audit trail.
import { withoutLabels } from "../core/refusal.ts";
import type { Markup } from "./markup.ts";
import { code, time } from "./parts.ts";

const CODE_OR_TIME = /`([^`]+)`|(?<![\w-])(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))/;

function timeIn(text: string): Markup {
  const at = Date.parse(text);
  return Number.isNaN(at) ? text : time(new Date(at).toISOString());
}

export const sentence = (text: string): Markup =>
  withoutLabels(text)
    .split(CODE_OR_TIME)
    .map(
      (part: string | undefined, at) =>
        part && (at % 3 === 0 ? part : at % 3 === 1 ? code(part) : timeIn(part)),
    );

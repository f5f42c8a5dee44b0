import { RequestError } from "../core/errors.ts";
import { listed, quoted } from "../core/text.ts";
import type { Rule } from "./rule.ts";

/** Names such as "db" are hexadecimal too, and must not stand for the id of some other rule. */
const PREFIX_MIN_LENGTH = 4;

/** By its id, or else its name, or else the start of its id. */
export function findRule(rules: Rule[], named: string): Rule {
  const lower = named.toLowerCase();
  const [rule, ...others] =
    [
      rules.filter(({ id }) => id === lower),
      // An empty one is an unset variable.
      rules.filter(({ name }) => named !== "" && name === named),
      rules.filter(({ id }) => named.length >= PREFIX_MIN_LENGTH && id.startsWith(lower)),
    ].find((found) => found.length > 0) ?? [];
  if (!rule)
    throw new RequestError(
      "not-found",
      `the session has no rule ${quoted(named)}; give a name from \`simian rules list\`, or at least ${PREFIX_MIN_LENGTH} characters of an id`,
    );
  if (others.length > 0)
    throw new RequestError(
      "input",
      `${quoted(named)} fits ${others.length + 1} rules; choose from ${listed([rule, ...others].map(({ id }) => id))}`,
    );
  return rule;
}

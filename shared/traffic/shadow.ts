// Rules that cannot fire, because only the first rule that matches a connection applies to it.
import { oneLine } from "../core/text.ts";
import { describeEffect, type RuleDraft } from "./rule.ts";
import { covers, parseUpstream } from "./upstream.ts";

/** For each rule that cannot fire, the one that takes all of its connections. `rules` are oldest first. */
export function shadowsIn<R extends RuleDraft>(rules: R[]): Map<R, R> {
  const ranked = rules
    .toSorted((a, b) => b.priority - a.priority)
    .flatMap((rule) => {
      const upstream = parseUpstream(rule.selector.upstream);
      return upstream ? { rule, upstream } : [];
    });
  const shadows = new Map<R, R>();
  for (const { rule, upstream } of ranked) {
    // A rule covers itself, so the search ends there at the latest.
    const first = ranked.find((each) => covers(each.upstream, upstream));
    if (first && first.rule !== rule) shadows.set(rule, first.rule);
  }
  return shadows;
}

export const titleOf = (rule: RuleDraft): string =>
  `"${oneLine(rule.name || describeEffect(rule).replace("_", " "), 80)}" on ${rule.selector.upstream}`;

export const whyShadowed = (by: RuleDraft): string =>
  `the rule ${titleOf(by)} takes all of its connections first; change that rule, or give this one a priority above ${by.priority}`;

// What each action has earned in drills, and what it still lacks.
import type { Trust } from "../heal/schemas.ts";
import { describeClass, percentAgainst } from "../heal/words.ts";
import { h, type Markup } from "./markup.ts";
import { message } from "./message.ts";
import { badge, type Column, empty, meter, muted, note, small, table, time, type Tone } from "./parts.ts";

const TONES: Record<Trust["state"], Tone> = { trusted: "good", unproven: "warn", "not-required": "plain" };

function detailOf({ missing, expires_at: until }: Trust): Markup {
  if (missing) return ["It waits for a person, because ", message(missing), "."];
  return until
    ? ["Trusted until ", time(until), ", unless it is drilled again."]
    : muted("The policy asks for no drills.");
}

const COLUMNS: Column<Trust>[] = [
  ["Action", ({ action, domain }) => [h("strong", {}, action), " ", small(domain)]],
  ["Failure class", ({ failure_class }) => describeClass(failure_class)],
  ["Trust", ({ state }) => badge(TONES[state], state.replace("-", " "))],
  [
    "Drills passed",
    ({ passes, drills, streak, required }) => [
      drills > 0 ? `${passes} of ${drills} ` : "none lately ",
      required && small(`${streak} in a row, needs ${required.minDrills}`),
    ],
  ],
  [
    "Works at least",
    ({ state, lower_bound: bound, required }) => [
      h(
        "span",
        { class: "gauge" },
        h("span", {}, bound === undefined ? "–" : percentAgainst(bound, required?.minSuccessLowerBound)),
        meter(TONES[state], bound ?? 0, required?.minSuccessLowerBound),
      ),
      required &&
        small(`needs ${percentAgainst(required.minSuccessLowerBound, required.minSuccessLowerBound)}`),
    ],
  ],
  ["Detail", detailOf, "prose"],
];

const ORDER: Trust["state"][] = ["unproven", "trusted", "not-required"];

export function trustTable(all: Trust[]): Markup {
  if (all.length === 0)
    return empty(message("There is no action. They come with a domain, so run `simian domain apply`."));
  return [
    table(
      COLUMNS,
      all.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state)),
    ),
    note(
      "Trust is what an action earns by passing drills. Where the policy asks for it, an unproven action runs only once a person approves. “Works at least” is the lowest success rate that its recent drills leave likely, at 95% confidence, so it is low until there are many.",
    ),
  ];
}

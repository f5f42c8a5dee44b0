// The report in a few sentences, for somebody who reads no further.
import { WORDING } from "../chaos/findings/wording.ts";
import {
  type ArenaSummary,
  hasAppChanged,
  type ScorePoint,
  type Weakness,
} from "../chaos/resilience/schemas.ts";
import { plural } from "../core/text.ts";
import { withFieldsMarked } from "./field-names.ts";
import { describeGates, failingGates } from "./gates.ts";
import { describeIncidents } from "./incidents.ts";
import { dayOf, inWords } from "./prose.ts";
import type { Report } from "./report.ts";
import { arenaName, worstFirst } from "./score.ts";

const WEAKNESSES_NAMED = 3;
const STEPS_MAX = 3;

type Sentences = (string | false | undefined)[];
type Placed = { arena: ArenaSummary; weakness: Weakness };

const joined = (sentences: Sentences): string => sentences.filter(Boolean).join(" ");

const mayBeFixed = ({ weakness }: Placed): boolean => hasAppChanged(weakness.changed);

const unreadPlaces = ({ unread }: Report): string[] =>
  unread.flatMap(({ what, isPlace }) => (isPlace ? what : []));

/** What did not recover, and then each arena's worst before any arena's second. */
function worstWeaknesses({ arenas }: Report): Placed[] {
  const isStuck = ({ weakness }: Placed): number => Number(weakness.evidence.verdict === "not-recovered");
  return worstFirst(arenas)
    .flatMap((arena) => arena.weaknesses.map((weakness, rank) => ({ arena, weakness, rank })))
    .sort((a, b) => isStuck(b) - isStuck(a) || a.rank - b.rank);
}

function standing(report: Report): Sentences {
  const { subject, overall, arenas } = report;
  const { score, coverage, cells, passed, weak } = overall;
  const unread = unreadPlaces(report);
  const caveat =
    unread.length > 0 &&
    `${inWords(unread)} could not be read, so what is said here may be incomplete or out of date.`;
  if (coverage === null)
    return [
      caveat || `Simian knows of no app to test in ${subject}.`,
      caveat && "Nothing is known of the apps.",
    ];
  if (passed + weak === 0)
    return [`The resilience of ${subject} is unknown: no failure scenario has a current result.`, caveat];
  const tested = `${passed + weak} of ${plural(cells, "failure scenario")} (${coverage}%) ${passed + weak === 1 ? "has" : "have"} a current result: ${passed} passed and ${weak} failed.`;
  const scored = worstFirst(arenas).filter((arena) => arena.score !== null);
  const [weakest] = scored;
  const unscored = arenas.filter((arena) => arena.score === null).map(arenaName);
  return [
    score === null
      ? `Too little of ${subject} has been tested to give it a score.`
      : `The resilience score of ${subject} is ${score} out of 100.`,
    tested,
    arenas.length > 1 &&
      weakest &&
      weakest.weak > 0 &&
      `${scored.length > 1 ? "The lowest score is that of" : "The only app with a score is"} ${arenaName(weakest)}, at ${weakest.score}.`,
    scored.length > 0 && unscored.length > 0 && `Too little is known of ${inWords(unscored)}.`,
    caveat,
  ];
}

function claimOf({ arena, weakness: { finding, summary } }: Placed, isNamed: boolean): string {
  const claim = finding
    ? WORDING[finding.kind](finding.workload, finding.dependency ?? "").claim
    : summary.replace(/^./, (first) => first.toLowerCase());
  return isNamed ? `${claim} (${arenaName(arena)})` : claim;
}

function weaknesses(report: Report): Sentences {
  const all = worstWeaknesses(report);
  if (all.length === 0)
    return [
      report.overall.coverage
        ? "None was found in what has been tested."
        : "They are unknown, since there is no current result.",
    ];
  const claims = all.slice(0, WEAKNESSES_NAMED).map((each) => claimOf(each, report.arenas.length > 1));
  const lead =
    all.length === 1
      ? "One is open"
      : `${all.length} are open${all.length > WEAKNESSES_NAMED ? ". The worst" : ""}`;
  return [`${lead}: ${claims.join("; ")}.`];
}

function movement(what: string, from: number | null, to: number | null, unit = ""): string[] {
  if (from === to) return [];
  if (from === null) return [`${what} is now known`];
  if (to === null) return [`${what} is no longer known (it was ${from}${unit})`];
  return [`${what} ${to > from ? "rose" : "fell"} from ${from}${unit} to ${to}${unit}`];
}

function changes(report: Report): Sentences {
  const { overall, since } = report;
  const before: ScorePoint | undefined = overall.series.findLast(({ at }) => at <= since);
  const [first] = overall.series;
  if (!first) return ["There is no earlier result to compare with."];
  const moved =
    before &&
    [
      movement("the score", before.score, overall.score),
      movement("the share with a current result", before.coverage, overall.coverage, "%"),
      movement("failed scenarios", before.weak, overall.weak),
    ].flat();
  const stale = worstWeaknesses(report).filter(mayBeFixed).length;
  return [
    !moved && `Testing began on ${dayOf(first.at)}, so every result is new in this period.`,
    moved && `Since ${dayOf(since)}, ${moved.length > 0 ? inWords(moved) : "the figures are the same"}.`,
    stale > 0 &&
      `${stale === 1 ? "One weakness" : `${stale} weaknesses`} may be fixed already: the app has changed since the test.`,
  ];
}

function nextSteps(report: Report): Sentences {
  const { incidents, gates, clusters = [], unread, arenas } = report;
  const { rows = [] } = incidents ?? {};
  const waiting = rows.flatMap(({ status, action, service }) =>
    status === "waiting" ? `${action} for ${service}` : [],
  );
  const stuck = rows.flatMap(({ undo, action, service }) =>
    undo === "failure" || undo === "unknown" ? `${action} for ${service}` : [],
  );
  const retest = worstWeaknesses(report).find(mayBeFixed);
  const unfixed = worstWeaknesses(report).filter((each) => !mayBeFixed(each));
  const [worst] = unfixed;
  const fix = unfixed.length > 1 ? "Fix the weaknesses, the worst first." : "Fix what is weak.";
  const failing = failingGates(gates?.rows ?? []);
  const drilled = clusters.flatMap(({ runs }) =>
    [
      ...Map.groupBy(
        runs.filter(({ outcome }) => outcome !== "void"),
        ({ scenarioName: name }) => name,
      ),
    ].flatMap(([name, [latest]]) =>
      latest?.outcome === "failed" && latest.endedAt >= report.since ? name : [],
    ),
  );
  const untested = arenas.filter(({ coverage }) => coverage !== null && coverage < 100).map(arenaName);
  const steps = [
    waiting.length > 0 && `Approve or deny ${inWords(waiting)}.`,
    stuck.length > 0 && `Check that ${inWords(stuck)} has been undone: Simian could not confirm it.`,
    unread.length > 0 && `Find out why ${inWords(unread.map(({ what }) => what))} could not be read.`,
    worst &&
      (worst.weakness.finding
        ? `${fix} ${withFieldsMarked(worst.weakness.advice)}`
        : `Find out why ${claimOf(worst, arenas.length > 1)}, and fix it.`),
    retest && `Test ${retest.weakness.workload} again, to see whether it is fixed.`,
    failing.length > 0 && `Fix what fails ${inWords(failing)} before the next release.`,
    untested.length > 0 && `Run an assessment of ${inWords(untested)}, to test what has no current result.`,
    drilled.length > 0 && `Find out why the healer failed the drill ${inWords(drilled)}.`,
    arenas.length === 0 &&
      unread.length === 0 &&
      "Make an app's namespace an arena, so that Simian may test it.",
  ].filter(Boolean);
  return steps.length > 0 ? steps.slice(0, STEPS_MAX) : ["Nothing is urgent. Test again after each release."];
}

export const summaryOf = (report: Report): [topic: string, text: string][] => [
  ["Standing", joined(standing(report))],
  ["Weaknesses", joined(weaknesses(report))],
  ["Changes", joined(changes(report))],
  ["Incidents", describeIncidents(report.incidents)],
  ["Releases", describeGates(report.gates)],
  ["Next steps", joined(nextSteps(report))],
];

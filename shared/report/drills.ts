// Drills that have not ended, and the runs that have been graded.
import { formatDuration, SECOND_MS } from "../core/duration.ts";
import { listed, plural } from "../core/text.ts";
import { type DrillRun, type DrillStatus, Grades, type HealerVerdict } from "../drill/schemas.ts";
import { h, type Markup, slot } from "./markup.ts";
import {
  badge,
  code,
  type Column,
  empty,
  muted,
  note,
  small,
  table,
  time,
  type Tone,
  whole,
} from "./parts.ts";
import { message } from "./message.ts";

export const seconds = (ms: number | undefined): string | undefined =>
  ms === undefined ? undefined : formatDuration(Math.round(ms / SECOND_MS) * SECOND_MS);

export const answered = (verdict: string | undefined, action: string | undefined): string | undefined =>
  verdict && [verdict, action].filter(Boolean).join(" ");

const PHASES: Record<DrillStatus["phase"], [string, Tone]> = {
  scheduled: ["scheduled", "plain"],
  waiting: ["waiting to start", "plain"],
  staging: ["preparing", "warn"],
  observing: ["fault in force", "warn"],
  restoring: ["undoing", "warn"],
  clearing: ["recovering", "warn"],
  ended: ["ended", "plain"],
};

/** What a drill's `detail` means depends on its phase. */
export function describeProgress({ phase, detail }: DrillStatus): string | undefined {
  if (detail === undefined) return undefined;
  if (phase === "waiting") return `Not yet started: ${detail}`;
  if (phase === "scheduled") return `Its last round ended early: ${detail}`;
  return phase === "ended" ? `It ended early: ${detail}` : `Waiting for ${detail}`;
}

function progressOf(drill: DrillStatus): Markup {
  const { drill_id: id, phase, requested_by: by, stopped_by: stopper } = drill;
  return h(
    "span",
    { class: "with-action" },
    h(
      "span",
      {},
      message(describeProgress(drill)),
      " ",
      small(`asked for by ${by}`, stopper && `, stopped by ${stopper}`),
    ),
    phase !== "ended" && !stopper && slot("stop", id),
  );
}

const DRILL_COLUMNS: Column<DrillStatus>[] = [
  [
    "Scenarios",
    ({ scenarios, repeat, drill_id }) => [
      slot("drill", drill_id, h("strong", {}, listed(scenarios, 3))),
      repeat > 1 && ` × ${repeat}`,
      " ",
      small(whole(drill_id)),
    ],
  ],
  ["Phase", ({ phase }) => badge(PHASES[phase][1], PHASES[phase][0])],
  ["Now or next", ({ scenario, next_at: next }) => scenario ?? (next ? time(next) : muted("–"))],
  [
    "Schedule",
    ({ schedule }) =>
      schedule ? [whole(code(schedule.cron)), " ", small(schedule.time_zone)] : muted("once"),
  ],
  ["Graded", ({ graded }) => whole(plural(graded, "run"))],
  ["Detail", progressOf, "prose"],
];

export const drillTable = (drills: DrillStatus[]): Markup =>
  drills.length > 0 ? table(DRILL_COLUMNS, drills) : empty("None is running or scheduled.");

const TONES: Record<DrillRun["outcome"], Tone> = { passed: "good", failed: "bad", void: "plain" };

function gradesOf({ grades, err, alsoBurned }: DrillRun): Markup {
  const marks = Grades.keyof().options.map((name) => {
    const passed = grades[name];
    return (
      passed !== undefined &&
      h(
        "li",
        { class: passed ? "good" : "bad" },
        name,
        h("span", { class: "unseen" }, passed ? " passed" : " failed"),
      )
    );
  });
  return [
    marks.some(Boolean) && h("ul", { class: "grades" }, marks),
    err && small(message(err)),
    alsoBurned.length > 0 && small(`${listed(alsoBurned)} also burned`),
  ];
}

const ANSWERS: Record<HealerVerdict, (action: string) => string> = {
  approved: (action) => `run ${action}`,
  held: (action) => `hold ${action} for a person`,
  declined: (action) => `escalate ${action} to a person`,
  refused: () => "take no action",
};

function answerOf(run: DrillRun): Markup {
  const actual = run.actualVerdict ? ANSWERS[run.actualVerdict](run.actualContract ?? "") : "no answer";
  const expected = ANSWERS[run.expectedVerdict](run.expectedContract);
  return [
    run.incident_uid ? slot("incident", run.incident_uid, actual) : actual,
    " ",
    actual !== expected && small(`expected: ${expected}`),
  ];
}

const RUN_COLUMNS: Column<DrillRun>[] = [
  [
    "Scenario",
    ({ scenarioName: name, fault_uid: uid, endedAt }) => [
      slot("fault", uid, h("strong", {}, name)),
      " ",
      small(time(endedAt)),
    ],
  ],
  ["Outcome", ({ outcome }) => badge(TONES[outcome], outcome)],
  ["Healer's answer", answerOf],
  ["Detected in", ({ detectedAfterMs: ms }) => seconds(ms) ?? muted("–")],
  ["Recovered in", ({ recoveredAfterMs: ms }) => seconds(ms) ?? muted("–")],
  ["Grades", gradesOf, "prose"],
];

export function runTable(runs: DrillRun[]): Markup {
  if (runs.length === 0) return empty("No run has been graded yet.");
  const counts = Object.entries(Object.groupBy(runs, ({ outcome }) => outcome)).map(
    ([outcome, some]) => `${some.length} ${outcome}`,
  );
  const providers = listed([
    ...new Set(runs.map(({ provider }) => (provider === "rules" ? "its built-in rules" : provider))),
  ]);
  return [
    h(
      "p",
      { class: "lead" },
      runs.length > 1 && `Of the latest ${runs.length} runs: ${counts.join(", ")}. `,
      muted(`The healer investigated with ${providers}.`),
    ),
    table(RUN_COLUMNS, runs),
    note(
      "A drill injects a known fault without telling the healer. It passes if the healer detects it, names the right class of failure, takes the expected action, recovers the service and harms no other. A void run says nothing of the healer, as when the fault had no effect, and counts neither way.",
    ),
  ];
}

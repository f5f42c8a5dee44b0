// A period's incidents: in a sentence, and as a table.
import { listed, plural } from "../core/text.ts";
import { explainReasons } from "../heal/govern/reasons.ts";
import { serviceOf } from "../heal/words.ts";
import { answeredOf } from "../views/incident-answer.ts";
import type { IncidentRow } from "../views/incident-row.ts";
import { incidentBadges } from "./incident-status.ts";
import { h, type Markup } from "./markup.ts";
import { type Column, empty, muted, note, small, table, time } from "./parts.ts";
import { type Count, describeTally, inWords } from "./prose.ts";
import type { Incidents } from "./report.ts";
import { sentence } from "./sentence.ts";

const ROWS_SHOWN = 25;

/** Each incident is counted once, by the first that fits. */
const FATES: [one: string, many: string, fits: (row: IncidentRow) => boolean][] = [
  ["waits for a person", "wait for a person", ({ status }) => status === "waiting"],
  ["is still open", "are still open", ({ open }) => open],
  [
    "had its fix taken back by a person",
    "had their fix taken back by a person",
    ({ undone_by: by }) => by !== undefined,
  ],
  [
    "was fixed by the healer",
    "were fixed by the healer",
    ({ status, answered_by: by }) => status === "success" && !by,
  ],
  [
    "was fixed once a person approved",
    "were fixed once a person approved",
    ({ status }) => status === "success",
  ],
  [
    "had a fix that could not be confirmed",
    "had a fix that could not be confirmed",
    ({ status }) => ["unverified", "unknown", "temporary"].includes(status),
  ],
  [
    "had a fix that did not work",
    "had a fix that did not work",
    ({ status }) => ["failure", "partial_non_converging"].includes(status),
  ],
  ["had its fix denied", "had their fix denied", ({ status }) => status === "denied"],
  ["had its fix blocked", "had their fix blocked", ({ status }) => status === "blocked"],
  ["had only a dry run of a fix", "had only a dry run of a fix", ({ status }) => status === "rendered"],
  ["closed with no action taken", "closed with no action taken", () => true],
];

function fatesOf(rows: IncidentRow[]): Count[] {
  const byFate = Map.groupBy(rows, (row) => FATES.find(([, , fits]) => fits(row)));
  return FATES.map((fate) => [byFate.get(fate)?.length ?? 0, fate[0], fate[1]]);
}

export function describeIncidents(incidents: Incidents | undefined): string {
  if (!incidents) return "The incidents could not be read.";
  const { rows, isCut, domains } = incidents;
  const real = rows.filter(({ faults }) => !faults);
  const unmeasured = domains.flatMap(({ slos, measured_at: at, name }) =>
    at ? slos.flatMap(({ id, burn }) => (burn === undefined ? id : [])) : name,
  );
  const own = rows.length - real.length;
  return [
    real.length > 0 && `Simian recorded ${describeTally("incident", fatesOf(real), isCut)}.`,
    real.length === 0 &&
      isCut &&
      "There were too many incidents to read, so those that matter here are unknown.",
    real.length === 0 &&
      !isCut &&
      domains.length > 0 &&
      "Simian recorded no real incident in the services that it watches.",
    own > 0 && `Its own test faults caused ${real.length > 0 ? `${own} more` : plural(own, "incident")}.`,
    domains.length === 0 && "Simian watches no service here, so it would not see an outage.",
    unmeasured.length > 0 &&
      `It cannot measure ${inWords(unmeasured)} now, so it would miss an outage there.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function accountOf(row: IncidentRow): Markup {
  const { cause, detail, status, reasons = [] } = row;
  const answered = answeredOf(row);
  const more =
    status === "waiting" ? `Waits because ${explainReasons(reasons)}` : status !== "denied" && detail;
  return [
    cause,
    answered && small(`${answered.verb} by ${answered.by}${answered.note ? `: “${answered.note}”` : ""}`),
    more && more !== cause && small(sentence(more)),
  ];
}

const COLUMNS: Column<IncidentRow>[] = [
  [
    "Service",
    ({ service, signalRef, cluster, namespaces = [] }) => [
      h("strong", {}, service ?? serviceOf(signalRef)),
      " ",
      small(cluster, namespaces.length > 0 && `/${listed(namespaces, 2)}`),
    ],
  ],
  ["Detected", ({ detected_at: at }) => time(at)],
  ["Outcome", incidentBadges],
  ["Fix", ({ action }) => action ?? muted("–")],
  ["What happened", accountOf, "prose"],
];

export function incidentList(incidents: Incidents | undefined, isOfArena: boolean): Markup {
  if (!incidents?.rows.length) return empty(describeIncidents(incidents));
  const { rows } = incidents;
  const unplaced = isOfArena ? rows.filter(({ namespaces }) => !namespaces?.length).length : 0;
  return [
    h("p", { class: "lead" }, describeIncidents(incidents)),
    table(COLUMNS, rows.toSorted((a, b) => Number(b.open) - Number(a.open)).slice(0, ROWS_SHOWN)),
    note(
      "An incident opens when a service fails more requests than its objective (SLO) allows. The healer is the part of Simian that then looks for the cause, and tries a fix. One outage can open several. Those of drills are left out.",
      rows.length > ROWS_SHOWN && ` ${ROWS_SHOWN} are listed: the open ones, and then the newest.`,
      unplaced > 0 && ` The namespace of ${unplaced} is not recorded, and may be another in the cluster.`,
    ),
  ];
}

// Incidents as text.
import { type Received } from "../../shared/api/routes.ts";
import { formatDuration, HOUR_MS } from "../../shared/core/duration.ts";
import { oneLine } from "../../shared/core/text.ts";
import {
  type Decision,
  fromNs,
  type Node,
  type Order,
  type Outcome,
  recommendedOf,
} from "../../shared/heal/formats.ts";
import { explainReason, explainReasons } from "../../shared/heal/govern/reasons.ts";
import type { IncidentDetail, Suppression } from "../../shared/heal/schemas.ts";
import { describeBand, describeDetector, describeResult } from "../../shared/heal/words.ts";
import { healSentenceOf } from "../../shared/views/heal-sentences.ts";
import { answeredOf } from "../../shared/views/incident-answer.ts";
import type { IncidentRow } from "../../shared/views/incident-row.ts";
import { table } from "../output.ts";
import { fleetTable, toSecond } from "../tables.ts";
import { evidenceLines, figure, indented, safeLines, section, setLines } from "./set-lines.ts";

const DETAIL_MAX_LENGTH = 120;

/** Every view of a status goes through this, so that a forced incident never passes for an approved one, nor a drill's or a fault's for a real one. */
const incidentStatus = ({ status, forced, drill_id, drill_run, faults }: IncidentRow): string =>
  [
    status,
    drill_id && "drill",
    drill_run?.outcome === "failed" && "DRILL-FAILED",
    faults && "fault",
    forced && "FORCED",
  ]
    .filter(Boolean)
    .join(",");

function detailOf(row: IncidentRow): string | undefined {
  const { status, reasons = [], detail, drill_run: run, answered_by: by } = row;
  if (status === "denied") return `denied by ${by}${detail ? `: ${detail}` : ""}`;
  if (run?.outcome === "failed") return run.why;
  return status === "waiting" ? explainReasons(reasons) : detail;
}

export const incidentTable = (rows: IncidentRow[]): string[] =>
  fleetTable(rows, {
    INCIDENT: (row) => row.incident_uid,
    DETECTED: (row) => toSecond(row.detected_at),
    FINGERPRINT: (row) => row.signalRef,
    STAGE: (row) => row.stage,
    STATUS: incidentStatus,
    ACTION: (row) => row.action,
    CONFIDENCE: (row) => row.confidence?.toFixed(2),
    UNDO: (row) => row.undo,
    DETAIL: (row) =>
      [...new Set([row.cause, detailOf(row)])]
        .flatMap((text) => (text ? oneLine(text, DETAIL_MAX_LENGTH) : []))
        .join(" · "),
  });

function describeSuppression(slo: string, { detail, until, ends_when }: Suppression): string {
  const ends = until === undefined ? ends_when : `${toSecond(until)}, or until ${ends_when}`;
  return `${slo} is burning, but ${detail}, so no new incident opens until ${ends}`;
}

/** One for each SLO that burns and opens no incident. */
export const suppressionLines = (domains: Received<"domains">): string[] =>
  safeLines(
    ...domains.flatMap(({ cluster, name, slos }) =>
      slos.map(
        ({ id, suppressed }) => suppressed && `${cluster}/${name}: ${describeSuppression(id, suppressed)}`,
      ),
    ),
  );

/** Each is named, since an action that has just been approved may wait again, in a new incident. A drill needs no answer. */
export function waitingHints(rows: IncidentRow[]): string[] {
  const waiting = rows.filter(({ status, drill_id }) => status === "waiting" && !drill_id);
  return safeLines(
    ...waiting.map((row) => {
      const { incident_uid: uid, action, service, cluster, detected_at: at } = row;
      const earlier = rows.find(
        (each) =>
          each.answered_by &&
          each.action === action &&
          each.cluster === cluster &&
          Date.parse(at) - Date.parse(each.updated_at ?? "") < HOUR_MS,
      );
      const answered = earlier && answeredOf(earlier);
      const other = answered
        ? ` This is another incident than ${earlier.incident_uid}, in which ${answered.by} ${answered.verb} it.`
        : "";
      return `A person is needed to approve or deny ${action} for ${service}, detected ${toSecond(at)}.${other} Start with: simian incidents ${uid}`;
    }),
  );
}

export const showCommand = ({ incident_uid }: IncidentRow): string => `simian incidents ${incident_uid}`;

/** What a person would be agreeing to. */
export const actionLines = ({ action, steps, warnings }: IncidentDetail): string[] =>
  safeLines(
    steps && `${action}: ${steps.description}`,
    steps && `Does: ${steps.forward.join("; ")}`,
    steps && `Undo: ${steps.reverse.join("; ")}`,
    ...warnings.map((warning) => `WARNING: ${warning}`),
  );

export const reasonLines = (reasons: string[]): string[] =>
  safeLines(...reasons.map((reason) => `Because ${explainReason(reason)}`));

function decisionLines(decision: Decision): string[] {
  const { id, verdict, forced, operator, approver, policyVersion, floorApplied, riskBand } = decision;
  const by = forced
    ? `FORCED by ${operator}, past the policy`
    : approver
      ? `approved by ${approver}`
      : verdict;
  const terms = [
    `policy ${policyVersion}`,
    `minimum confidence ${floorApplied}`,
    describeBand(riskBand || decision.requestedBand),
  ];
  return [...safeLines(`${id}: ${by} (${terms.join(", ")})`), ...indented(reasonLines(decision.reasons))];
}

function orderLine({ id, kind, description, parameters, success }: Order): string {
  if (kind === "reversal") return `${id}: ${description}`;
  const values = Object.entries(parameters).map(([name, value]) => `, ${name} ${value}`);
  return `${id}: needs ${success.target} after ${formatDuration(fromNs(success.window))}${values.join("")}`;
}

const outcomeLines = ({ executedAt, mode, result, error, notes, observedSeverity }: Outcome): string[] => [
  ...safeLines(
    `${executedAt} ${mode} ${result}${observedSeverity === undefined ? "" : `, severity ${figure(observedSeverity)}`}`,
  ),
  ...indented(safeLines(error, ...notes)),
];

function signalLines({ detection, set }: IncidentDetail, full: boolean): string[] {
  const { OriginService, ServiceTier, DetectorType, SLORef, Divergence, Impact } = detection;
  const nodes = (title: string, found: Node[] = []): string | false =>
    full &&
    found.length > 0 &&
    `${title}: ${found.map(({ name, state }) => `${name} (${state})`).join(", ")}`;
  return safeLines(
    `${OriginService} (${ServiceTier}) burns ${SLORef || "its SLO"}: ${describeDetector(DetectorType)}, observed ${figure(Divergence.Observed)}`,
    `Degradation ${figure(Impact.Severity.DegradationPct)}, traffic affected ${figure(Impact.BlastRadius.AffectedPct)}, ${Divergence.Trajectory}`,
    nodes("Upstream", set?.saoSnapshot.topology.upstream),
    nodes("Downstream", set?.saoSnapshot.topology.downstream),
  );
}

function nextLines(incident: IncidentDetail): string[] {
  const { signalRef, cluster, decision_id, expires_at, status, open, undo, suppressed, slo = "" } = incident;
  const target = `${signalRef} --cluster ${cluster} --decision ${decision_id}`;
  const muted = suppressed && describeSuppression(slo, suppressed);
  if (status === "waiting")
    return safeLines(
      incident.obstacle && `It cannot be approved now: ${incident.obstacle.message}`,
      `It waits for a person until ${expires_at}:`,
      `simian approve ${target}`,
      `simian deny ${target}`,
      muted,
    );
  if (open) return safeLines(`It is under way. Look again with: ${showCommand(incident)}`, muted);
  return safeLines(
    muted,
    status === "blocked" && `Nothing ran. To let the next one run: simian arm --cluster ${cluster}`,
    status === "rendered" && "It was a dry run. Actions run only under: simian serve --executor live",
    undo !== undefined && undo !== "applied" && `Its undo ${describeResult(undo)}, so look at the target.`,
  );
}

function eventLine(event: IncidentDetail["events"][number]): string[] {
  const claimed = event.payload?.on_behalf_of;
  const sentence = healSentenceOf(event) ?? event.reason ?? "";
  return [
    event.ts,
    event.event,
    typeof claimed === "string" ? `${sentence} (said to be for ${claimed})` : sentence,
  ];
}

/** `full` is the full audit record. */
export function incidentLines(incident: IncidentDetail, full: boolean): string[] {
  const { set, evidence, decisions, orders, outcomes, readings, events, drill_run: run, detail } = incident;
  const answered = answeredOf(incident);
  const cited = (set && recommendedOf(set)?.citations) ?? [];
  const read = readings.map(({ at, value, error }) => `${at} ${value ?? error ?? "no data"}`);
  return [
    ...safeLines(
      incident.cause,
      `${incident.signalRef} in ${incident.cluster}: ${incidentStatus(incident)}${answered ? ` (${answered.verb} by ${answered.by})` : ""}`,
      detail !== set?.status.reason && detail,
      run?.outcome === "failed" &&
        `The drill ${run.scenario} FAILED: ${run.why}. See: simian drill --show ${incident.drill_id}`,
      `Incident ${incident.incident_uid}, detected ${incident.detected_at}, domain ${incident.domain} version ${incident.domain_version}`,
      full && `Run ${incident.run_id}`,
    ),
    ...section("Signal", signalLines(incident, full)),
    ...section("Evidence", evidenceLines(evidence, cited)),
    ...section("Proposal", set ? setLines(set, full) : []),
    ...section("Decision", decisions.flatMap(decisionLines)),
    ...section("Action", actionLines(incident)),
    ...section("Orders", full ? safeLines(...orders.map(orderLine)) : []),
    ...section("Readings", safeLines(...(full ? read : read.slice(-3)))),
    ...section("Outcome", outcomes.flatMap(outcomeLines)),
    ...section("Events", full ? table(["TIME", "EVENT", "TELLS"], events.map(eventLine)) : []),
    ...section("Next", nextLines(incident)),
  ];
}

export const DRY_RUN_NOTICE =
  "The executor is dry: orders are rendered, and nothing is touched. Actions run only under --executor live.";

/** Why an approved action would not really run. */
export const blockerLines = ({ executor, kill_switch }: Received<"remediation">): string[] =>
  executor === "dry"
    ? [DRY_RUN_NOTICE]
    : safeLines(
        !kill_switch.armed && `Remediation is disarmed, so the action is blocked: ${kill_switch.why}`,
      );

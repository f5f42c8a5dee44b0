import type { ReactNode } from "react";
import { Link } from "wouter";
import { explainReasons } from "../../../shared/heal/govern/reasons.ts";
import { serviceOf } from "../../../shared/heal/words.ts";
import { incidentBadges } from "../../../shared/report/incident-status.ts";
import { answeredOf } from "../../../shared/views/incident-answer.ts";
import type { IncidentRow } from "../../../shared/views/incident-row.ts";
import { None } from "../../parts/badges.tsx";
import { elementsOf } from "../../parts/elements.ts";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { clusterPath, drillPath, incidentPath } from "../../paths.ts";

export const IncidentStatus = (row: IncidentRow): ReactNode =>
  elementsOf(incidentBadges(row), { drill: (id, badge) => <Link href={drillPath(id)}>{badge}</Link> });

function Detail(row: IncidentRow): ReactNode {
  const { cause, status, reasons = [], detail, drill_run: run } = row;
  const answered = answeredOf(row);
  const why = status === "waiting" ? `Waits because ${explainReasons(reasons)}` : (run?.why ?? detail);
  const more = status !== "denied" && why !== cause && why;
  if (!cause && !more && !answered) return <None />;
  return (
    <>
      {cause && <span className="clamp">{cause}</span>}
      {answered && (
        <span className="clamp muted">
          {answered.verb} by {answered.by}
          {answered.note && (
            <>
              : <q>{answered.note}</q>
            </>
          )}
        </span>
      )}
      {more && (
        <span className="clamp muted">
          <Sentence text={more} />
        </span>
      )}
    </>
  );
}

const COLUMNS: Column<IncidentRow>[] = [
  [
    "Service",
    ({ incident_uid: uid, service, signalRef }) => (
      <Link href={incidentPath(uid)}>
        <strong>{service ?? serviceOf(signalRef)}</strong>
      </Link>
    ),
  ],
  ["Cluster", ({ cluster = "" }) => <Link href={clusterPath(cluster)}>{cluster}</Link>],
  ["Detected", ({ detected_at: at }) => <ClockTime at={at} />],
  ["Status", (row) => <IncidentStatus {...row} />],
  [
    "Action",
    ({ action, confidence }) =>
      action ? (
        <>
          {action} <div className="muted">confidence {confidence?.toFixed(2)}</div>
        </>
      ) : (
        <None />
      ),
  ],
  ["Cause", (row) => <Detail {...row} />, "prose"],
];

export const IncidentTable = ({ rows }: { rows: IncidentRow[] }): ReactNode => (
  <Table columns={COLUMNS} rows={rows} keyOf={({ incident_uid }) => incident_uid} />
);

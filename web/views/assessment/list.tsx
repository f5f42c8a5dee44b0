import type { ReactNode } from "react";
import { Link } from "wouter";
import type { AssessmentSummary } from "../../../shared/assess/schemas.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { describeResult } from "../../../shared/views/assessment.ts";
import { useRead } from "../../deployments/hooks.ts";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { assessmentPath } from "../../paths.ts";
import { POLL_MS, StatusBadge, StopAssessment } from "./status.tsx";

const COLUMNS: Column<AssessmentSummary>[] = [
  [
    "Started",
    ({ id, started_at: at }) => (
      <Link href={assessmentPath(id)}>
        <ClockTime at={at} />
      </Link>
    ),
  ],
  ["Result", (row) => <Link href={assessmentPath(row.id)}>{describeResult(row)}</Link>],
  ["Asked for by", ({ by }) => by],
  [
    "State",
    (row) => (
      <span className="row">
        <StatusBadge {...row} />
        <StopAssessment {...row} />
      </span>
    ),
  ],
];

export function Assessments(arena: Arena): ReactNode {
  const query = useRead("assessments", arena, (known) =>
    known?.some(({ phase }) => phase !== "ended") ? POLL_MS : false,
  );
  return (
    <ReadPanel title="Assessments" query={query}>
      {(rows) =>
        rows.length > 0 ? (
          <Table columns={COLUMNS} rows={rows} keyOf={({ id }) => id} />
        ) : (
          <Empty>
            None yet. An assessment breaks each call and each workload in turn, and names what has to change.
          </Empty>
        )
      }
    </ReadPanel>
  );
}

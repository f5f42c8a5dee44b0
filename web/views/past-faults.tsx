import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Sent } from "../../shared/api/routes.ts";
import { type FaultRow, nameOfWorkload, titleOf } from "../../shared/views/fault-row.ts";
import { valuesOf } from "../../shared/views/search.ts";
import { useRead } from "../deployments/hooks.ts";
import type { Place } from "../deployments/under-way.ts";
import { YesNo, None, VerdictBadge } from "../parts/badges.tsx";
import { OLDER_ROWS } from "../parts/more.tsx";
import { Panel, Stale } from "../parts/panel.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { ClockTime } from "../parts/time.tsx";
import { faultPath } from "../paths.ts";
import { HistoryFilters } from "./history-filters.tsx";
import { HistoryResults } from "./history-results.tsx";
import { FILTERS, type Search, useSearch } from "./history-search.ts";
import { endingOf, requesterOf } from "./wording.ts";

const FIRST_ROWS = 10;

const COLUMNS: Column<FaultRow>[] = [
  ["Fault", (row) => <Link href={faultPath(row.fault_uid)}>{titleOf(row)}</Link>],
  ["When", ({ received_at: at }) => <ClockTime at={at} />],
  ["Asked for by", requesterOf],
  ["Ending", endingOf],
  ["Cleared by", ({ cleared_by: by }) => by ?? <None />],
  ["Injected", ({ injected }) => <YesNo value={injected} />],
  ["Effect", ({ efficacy }) => <YesNo value={efficacy} />],
  ["Recovered", ({ recovered }) => <YesNo value={recovered} />],
  ["Verdict", (row) => <VerdictBadge {...row} />],
];

const columnsIn = ({ cluster, namespace }: Place): Column<FaultRow>[] =>
  namespace
    ? COLUMNS
    : COLUMNS.toSpliced(1, 0, [
        "Arena",
        (row) => (
          <span className="whole">
            {[!cluster && row.cluster, row.arena].filter(Boolean).join("/") || <None />}
          </span>
        ),
      ]);

/** `place` is the view's own, which the search cannot leave. */
export function FaultSearch({ search, place = {} }: { search: Search; place?: Place }): ReactNode {
  const limit = place.cluster && !search.asked.before ? FIRST_ROWS : OLDER_ROWS;
  const asked = { ...search.asked, ...place, only: "ended", limit } as Sent<"searchFaults">;
  const query = useRead("searchFaults", asked);
  const rows = query.data?.faults ?? [];
  return (
    <Panel title="Past faults" actions={<Stale query={query} />}>
      <HistoryFilters
        search={search}
        workloads={rows.flatMap((row) => valuesOf("workload", row)).map(nameOfWorkload)}
        people={rows.flatMap((row) => valuesOf("person", row))}
      />
      <HistoryResults
        search={search}
        query={query}
        rest={query.data}
        noun="fault"
        isEmpty={rows.length === 0}
        nothingYet="No fault has ended here yet. Each one that does is listed with its verdict."
      >
        <Table columns={columnsIn(place)} rows={rows} keyOf={({ fault_uid }) => fault_uid} />
      </HistoryResults>
    </Panel>
  );
}

export const PastFaults = (place: { cluster: string; namespace?: string }): ReactNode => (
  <FaultSearch search={useSearch(FILTERS, "faults.")} place={place} />
);

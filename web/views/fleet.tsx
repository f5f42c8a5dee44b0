import { type ReactNode, useDeferredValue, useMemo } from "react";
import { Link } from "wouter";
import { hasWords, plural } from "../../shared/core/text.ts";
import type { ClusterRow, Fleet } from "../deployments/fleet-reader.ts";
import { useFleet, useReach, useUnderWay } from "../deployments/hooks.ts";
import { type Count, countsOf, type UnderWay, within } from "../deployments/under-way.ts";
import { type Mode, modeOf } from "../modes.ts";
import { Badge, LabelList, ModeBadge, None, ReachBadge } from "../parts/badges.tsx";
import { Page } from "../parts/page.tsx";
import { Empty, ReadPanel } from "../parts/panel.tsx";
import { SearchBox, useParam } from "../parts/search.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { arenaPath, clusterPath, PAST_FAULTS_PATH } from "../paths.ts";
import { OpenIncidents } from "./incidents/open.tsx";
import { LatestTrouble } from "./trouble.tsx";
import { UnderWayPanel } from "./under-way/index.tsx";

const ARENAS_SHOWN = 4;

/** `counts` is absent until they have been read. */
type Row = ClusterRow & { mode: Mode; counts?: Count[] };

const Arenas = ({ name, arenas }: Row): ReactNode =>
  arenas.length === 0 ? (
    <None />
  ) : (
    <span className="row">
      {arenas.slice(0, ARENAS_SHOWN).map((namespace) => (
        <Link key={namespace} href={arenaPath(name, namespace)}>
          {namespace}
        </Link>
      ))}
      {arenas.length > ARENAS_SHOWN && (
        <Link href={clusterPath(name)}>{arenas.length - ARENAS_SHOWN} more</Link>
      )}
    </span>
  );

const COLUMNS: Column<Row>[] = [
  [
    "Cluster",
    ({ name, labels }) => (
      <span className="row">
        <Link href={clusterPath(name)}>
          <strong>{name}</strong>
        </Link>
        <LabelList labels={labels} />
      </span>
    ),
  ],
  ["Reach", (row) => <ReachBadge reach={row.reach} />],
  [
    "Under way",
    ({ counts }) =>
      counts?.length ? (
        <span className="row">
          {counts.map(({ words, tone }) => (
            <Badge key={words} tone={tone}>
              {words}
            </Badge>
          ))}
        </span>
      ) : (
        <None>{counts ? "nothing" : "?"}</None>
      ),
  ],
  ["Mode", ({ mode, name }) => <ModeBadge mode={mode} cluster={name} />],
  ["Arenas", (row) => <Arenas {...row} />],
  ["Latest trouble", (row) => <LatestTrouble cluster={row} />, "prose"],
];

function urgencyOf({ counts = [], halted, reach }: Row): number {
  if (counts.some(({ tone }) => tone !== "info")) return 4;
  return halted ? 3 : reach.error ? 2 : counts.length > 0 ? 1 : 0;
}

const textOf = ({ name, labels, arenas, mode, reach, counts = [] }: Row): string =>
  [
    name,
    ...Object.entries(labels).map((label) => label.join("=")),
    ...arenas,
    mode,
    reach.error && "unreachable",
    ...counts.map(({ words }) => words),
  ]
    .filter(Boolean)
    .join(" ");

function Clusters({
  fleet,
  underWay,
  search,
}: {
  fleet: Fleet;
  underWay?: UnderWay;
  search: string;
}): ReactNode {
  return useMemo(() => {
    const rows = fleet.clusters
      .map((row) => ({
        ...row,
        mode: modeOf(fleet, row),
        counts: underWay && countsOf(within(underWay, { cluster: row.name })),
      }))
      .filter((row) => hasWords(textOf(row), search))
      .sort((a, b) => urgencyOf(b) - urgencyOf(a) || a.name.localeCompare(b.name, "en", { numeric: true }));
    if (rows.length > 0) return <Table columns={COLUMNS} rows={rows} keyOf={({ name }) => name} />;
    return (
      <Empty>
        No cluster matches. Search by name, label, arena or mode, or for “unreachable” or “running”.
      </Empty>
    );
  }, [fleet, underWay, search]);
}

export function FleetView(): ReactNode {
  const query = useFleet();
  const { data, isError } = useUnderWay();
  const underWay = isError ? undefined : data;
  useReach();
  const [search, setSearch] = useParam("q");
  const settled = useDeferredValue(search);
  const clusters = query.data?.clusters;
  const unreachable = clusters?.filter(({ reach }) => reach.error).length;
  const status = clusters && (
    <>
      <span className="muted">{plural(clusters.length, "cluster")}</span>
      {!!unreachable && <Badge tone="bad">{unreachable} unreachable</Badge>}
    </>
  );
  return (
    <Page
      title="Fleet"
      status={status}
      actions={
        <Link className="button" href={PAST_FAULTS_PATH}>
          Past faults
        </Link>
      }
    >
      <OpenIncidents />
      <UnderWayPanel hint="Open an arena to inject a fault." />
      <ReadPanel
        title="Clusters"
        query={query}
        actions={<SearchBox label="Search clusters" value={search} onChange={setSearch} />}
      >
        {(fleet) => <Clusters fleet={fleet} underWay={underWay} search={settled} />}
      </ReadPanel>
    </Page>
  );
}

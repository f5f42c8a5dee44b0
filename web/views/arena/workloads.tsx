// The dependency graph, and ready against wanted replicas.
import { lazy, type ReactNode } from "react";
import type { Arena } from "../../../shared/core/names.ts";
import { hasWords, listed, plural } from "../../../shared/core/text.ts";
import { useRead, useUnderWay } from "../../deployments/hooks.ts";
import { activeIn } from "../../deployments/under-way.ts";
import { Badge, None } from "../../parts/badges.tsx";
import { Deferred } from "../../parts/boundary.tsx";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { useParam } from "../../parts/search.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { callsAmongWorkloads, visibleWorkloads, unhealthyFirst } from "./visible.ts";
import type { GraphNode } from "./graph.tsx";
import { type WorkloadHealth, workloadHealthOf } from "./health.ts";

const Graph = lazy(async () => ({ default: (await import("./graph.tsx")).Graph }));

/** Pods turn Ready with no event of Simian's. */
const POLL_MS = { unhealthy: 3000, healthy: 30_000 };
/** A longer table has a search, and starts with the workloads that are unhealthy. */
const ROWS_SHOWN = 50;

function State({ state, why, excluded, restarts }: WorkloadHealth): ReactNode {
  const notes = [excluded && "excluded", restarts > 0 && plural(restarts, "restart")].filter(Boolean);
  if (state === "healthy") return <None>{notes.join(", ") || undefined}</None>;
  return <Badge tone={state === "faulted" ? "warn" : "bad"}>{why}</Badge>;
}

const COLUMNS: Column<WorkloadHealth>[] = [
  ["Workload", ({ kind, name }) => <span title={kind}>{name}</span>],
  [
    "Ready",
    ({ ready, wanted }) => (
      <span className={`dot ${ready < wanted ? "bad" : wanted === 0 ? "plain" : "good"}`}>
        {ready} of {wanted}
      </span>
    ),
  ],
  ["State", (workload) => <State {...workload} />],
];

const nodeOf = ({ kind, name, state, ready, wanted, why }: WorkloadHealth): GraphNode => ({
  name,
  state,
  caption: `${ready}/${wanted} ${state === "healthy" ? "ready" : `· ${state}`}`,
  title: why ?? kind,
});

export function Workloads(arena: Arena): ReactNode {
  const faults = activeIn(useUnderWay().data, arena);
  const query = useRead("topology", arena, (known) =>
    known && workloadHealthOf(known, faults).some(({ state }) => state !== "healthy")
      ? POLL_MS.unhealthy
      : POLL_MS.healthy,
  );
  const workloads = query.data ? workloadHealthOf(query.data, faults) : [];
  const [search, setSearch] = useParam("workload");
  const isLong = workloads.length > ROWS_SHOWN;
  const found = isLong ? unhealthyFirst(workloads).filter(({ name }) => hasWords(name, search)) : workloads;
  const preferred = search ? found : found.filter(({ state }) => state !== "healthy");
  const calls = query.data ? callsAmongWorkloads(query.data) : {};
  const drawn = visibleWorkloads(workloads, preferred, calls);
  const empty = workloads.length === 0 && (
    <Empty>
      The arena has no workloads. Deploy one, or try{" "}
      <code>simian sut deploy --sut shop --namespace {arena.namespace}</code>.
    </Empty>
  );
  const asOf = query.data && (
    <span className="muted">
      as of <ClockTime at={query.data.discovered_at} />
    </span>
  );
  return (
    <div className="columns uneven">
      <ReadPanel title="Dependencies" query={query}>
        {({ dependency_groups: groups = [], dependencies }) =>
          empty || (
            <>
              <Deferred what="the graph">
                <Graph nodes={drawn.map(nodeOf)} calls={calls} />
              </Deferred>
              {drawn.length < workloads.length && (
                <p className="note">
                  {drawn.length} of {workloads.length} workloads are drawn: those that are unhealthy or that
                  you search for, and their neighbours first.
                </p>
              )}
              {groups.map(({ from, to, via }, at) => (
                <p key={at} className="note">
                  Not drawn: by {listed(via, 3)}, each of {listed(from, 3)} may call each of {listed(to, 3)}.
                </p>
              ))}
              <p className="note">{dependencies.note && <Sentence text={dependencies.note} />}</p>
            </>
          )
        }
      </ReadPanel>
      <ReadPanel title="Replicas" query={query} actions={asOf}>
        {() =>
          empty || (
            <>
              {isLong && (
                <input
                  type="search"
                  aria-label="Find a workload"
                  placeholder="Find a workload"
                  value={search}
                  onChange={({ target }) => setSearch(target.value)}
                />
              )}
              <Table
                compact
                columns={COLUMNS}
                rows={found.slice(0, ROWS_SHOWN)}
                keyOf={({ kind, name }) => `${kind}/${name}`}
              />
              {isLong && (
                <p className="note">
                  {Math.min(found.length, ROWS_SHOWN)} of {workloads.length} workloads are listed. Search for
                  any other.
                </p>
              )}
            </>
          )
        }
      </ReadPanel>
    </div>
  );
}

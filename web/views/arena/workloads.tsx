// The dependency graph, and ready against wanted replicas.
import { lazy, type ReactNode } from "react";
import type { Arena } from "../../../shared/core/names.ts";
import { plural } from "../../../shared/core/text.ts";
import { useActive, useRead } from "../../deployments/hooks.ts";
import { Badge, None } from "../../parts/badges.tsx";
import { Deferred } from "../../parts/boundary.tsx";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Clock } from "../../parts/time.tsx";
import { activeIn } from "../running.tsx";
import { type Standing, standingsOf } from "./standing.ts";

const Graph = lazy(async () => ({ default: (await import("./graph.tsx")).Graph }));

/** Pods turn Ready with no event of Simian's. */
const POLL_MS = { troubled: 3000, well: 30_000 };

function State({ state, why, excluded, restarts }: Standing): ReactNode {
  const notes = [excluded && "excluded", restarts > 0 && plural(restarts, "restart")].filter(Boolean);
  if (state === "well") return <None>{notes.join(", ") || undefined}</None>;
  return <Badge tone={state === "faulted" ? "warn" : "bad"}>{why}</Badge>;
}

const COLUMNS: Column<Standing>[] = [
  ["Workload", ({ kind, name }) => <span title={kind}>{name}</span>],
  [
    "Ready",
    ({ ready, wanted }) => (
      <span className={`dot ${ready < wanted ? "bad" : wanted === 0 ? "plain" : "good"}`}>
        {ready} of {wanted}
      </span>
    ),
  ],
  ["State", (standing) => <State {...standing} />],
];

export function Workloads(arena: Arena): ReactNode {
  const faults = activeIn(useActive().data ?? [], arena);
  const query = useRead("topology", arena, (known) =>
    known && standingsOf(known, faults).some(({ state }) => state !== "well")
      ? POLL_MS.troubled
      : POLL_MS.well,
  );
  const standings = query.data ? standingsOf(query.data, faults) : [];
  const empty = standings.length === 0 && (
    <Empty>
      The arena has no workloads. Deploy one, or try{" "}
      <code>simian sut deploy --sut shop --namespace {arena.namespace}</code>.
    </Empty>
  );
  const asOf = query.data && (
    <span className="muted">
      as of <Clock at={query.data.discovered_at} />
    </span>
  );
  return (
    <div className="columns uneven">
      <ReadPanel title="Dependencies" query={query}>
        {({ dependency_graph: calls, dependencies }) =>
          empty || (
            <>
              <Deferred what="the graph">
                <Graph standings={standings} calls={calls} />
              </Deferred>
              <p className="note">{dependencies.note}</p>
            </>
          )
        }
      </ReadPanel>
      <ReadPanel title="Replicas" query={query} actions={asOf}>
        {() =>
          empty || (
            <Table compact columns={COLUMNS} rows={standings} keyOf={({ kind, name }) => `${kind}/${name}`} />
          )
        }
      </ReadPanel>
    </div>
  );
}

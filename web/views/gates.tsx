// The runs of `simian gate`: a list, and one run with its experiments.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { countsOf, gateStatusOf } from "../../shared/gate/result.ts";
import type { GateRun, GateStatus } from "../../shared/gate/schemas.ts";
import { formatMs } from "../../shared/views/impact.ts";
import { spelledOut } from "../../shared/core/words.ts";
import { useRead } from "../deployments/hooks.ts";
import { Badge, None, type Tone } from "../parts/badges.tsx";
import { usePages } from "../parts/more.tsx";
import { Facts, Page } from "../parts/page.tsx";
import { Empty, Loaded, Panel, ReadPanel } from "../parts/panel.tsx";
import { Sentence } from "../parts/sentence.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { ClockTime } from "../parts/time.tsx";
import { faultPath, gateRunPath } from "../paths.ts";
import { useClusterInView } from "../shell/halt.tsx";
import { crumbsTo } from "./in-cluster.tsx";

const TONES: Record<GateStatus, Tone> = { passed: "good", failed: "bad", unjudged: "plain" };

const Standing = ({ standing }: GateRun): ReactNode => <Badge tone={TONES[standing]}>{standing}</Badge>;

const ARENA: Column<GateRun> = ["Arena", ({ namespace }) => namespace];
const RUN_COLUMNS: Column<GateRun>[] = [
  ["File", ({ run_id, file }) => <Link href={gateRunPath(run_id)}>{file}</Link>],
  ["When", ({ started_at: at }) => <ClockTime at={at} />],
  ["Run by", ({ requested_by: by }) => by],
  ["Outcome", (run) => <Standing {...run} />],
  ["Experiments", ({ results }) => countsOf(results)],
];

export function GateRuns(place: { cluster: string; namespace?: string }): ReactNode {
  const { page, pager } = usePages("gates", 5);
  const query = useRead("gateRuns", { ...place, ...page });
  const columns = place.namespace ? RUN_COLUMNS : RUN_COLUMNS.toSpliced(1, 0, ARENA);
  return (
    <ReadPanel title="Gate runs" query={query}>
      {(runs) =>
        runs.length === 0 && !page.before ? (
          <Empty>
            No gate has run here. Each run of <code>simian gate</code> through this deployment is listed.
          </Empty>
        ) : (
          <>
            <Table columns={columns} rows={runs} keyOf={({ run_id }) => run_id} />
            {pager(
              runs.map(({ run_id }) => run_id),
              query,
            )}
          </>
        )
      }
    </ReadPanel>
  );
}

const time = (ms: number | undefined): ReactNode => (ms === undefined ? <None /> : formatMs(ms));

const EXPERIMENT_COLUMNS: Column<GateRun["results"][number]>[] = [
  ["Experiment", ({ name }) => name, "prose"],
  [
    "Fault",
    ({ fault, fault_uid: uid }) => (uid ? <Link href={faultPath(uid)}>{fault}</Link> : fault),
    "prose",
  ],
  ["Verdict", (result) => <Badge tone={TONES[gateStatusOf(result)]}>{spelledOut(result.outcome)}</Badge>],
  ["Longest outage", ({ impact }) => time(impact?.longest_outage_ms)],
  ["Recovery", ({ impact }) => time(impact?.recovery_ms)],
  ["Detail", ({ detail }) => <Sentence text={detail} />, "prose"],
];

export function GateRunView({ id }: { id: string }): ReactNode {
  const query = useRead("gateRun", { run_id: id });
  const { data } = query;
  useClusterInView(data?.cluster);
  return (
    <Page
      title="Gate run"
      crumbs={crumbsTo(data?.cluster, data?.namespace)}
      status={data && <Standing {...data} />}
    >
      <Loaded query={query} what="the run">
        {({ file, requested_by: by, started_at, ended_at, results }) => (
          <Panel title="Experiments">
            <Facts
              facts={[
                ["File", file],
                ["Run by", by],
                ["Started", <ClockTime key="started" at={started_at} />],
                ["Ended", <ClockTime key="ended" at={ended_at} />],
              ]}
            />
            <Table columns={EXPERIMENT_COLUMNS} rows={results} />
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}

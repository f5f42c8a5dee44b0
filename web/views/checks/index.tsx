// What an arena's faults are judged by: its checks, and its baseline.
import "../../styles/settings.css";
import type { ReactNode } from "react";
import type { Arena } from "../../../shared/core/names.ts";
import type { Baseline } from "../../../shared/fleet/schemas.ts";
import { Page } from "../../parts/page.tsx";
import { ReadPanel } from "../../parts/panel.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { type ArenaProps, crumbsTo } from "../in-cluster.tsx";
import { CheckList } from "./list.tsx";
import { MakeBaseline, useBaseline } from "./make-baseline.tsx";

const COLUMNS: Column<Baseline["workloads"][number]>[] = [
  ["Workload", ({ name }) => name],
  ["Kind", ({ kind }) => kind],
  ["Ready then", ({ ready_replicas: ready, desired_replicas: wanted }) => `${ready} of ${wanted}`],
];

const BaselinePanel = (arena: Arena): ReactNode => (
  <ReadPanel title="Baseline" query={useBaseline(arena)}>
    {({ baseline }) => (
      <>
        <div className="stack">
          {baseline ? (
            <p>
              Made at <ClockTime at={baseline.established_at} />, after {baseline.stability_window} of staying
              Ready. A cycle starts only while these workloads are Ready. Make a new one after you remove a
              workload, or scale one to zero.
            </p>
          ) : (
            <p>
              There is none, so no cycle can run here. A baseline lists the workloads that must be Ready
              before each cycle. Making one changes nothing in the cluster.
            </p>
          )}
          <MakeBaseline {...arena} />
        </div>
        {baseline && <Table columns={COLUMNS} rows={baseline.workloads} compact />}
      </>
    )}
  </ReadPanel>
);

export const ChecksView = ({ cluster, namespace }: ArenaProps): ReactNode => (
  <Page title="Checks and baseline" crumbs={crumbsTo(cluster.name, namespace)}>
    <CheckList cluster={cluster.name} namespace={namespace} />
    <BaselinePanel cluster={cluster.name} namespace={namespace} />
  </Page>
);

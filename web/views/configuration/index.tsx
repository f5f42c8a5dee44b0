import "../../styles/settings.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { Limits } from "../../../shared/config/config.ts";
import { MINUTE_MS } from "../../../shared/core/duration.ts";
import { ELIGIBLE_ANNOTATION, EXCLUDE_ANNOTATION } from "../../../shared/fleet/arenas.ts";
import { useFleet, useRead } from "../../deployments/hooks.ts";
import { Page } from "../../parts/page.tsx";
import { Panel, Stale } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { clusterCheckPath } from "../../paths.ts";
import { ArenaTable } from "../arena-table.tsx";
import { ClearAllButton } from "../controls.tsx";
import { type ClusterProps, crumbsTo } from "../in-cluster.tsx";
import { Autonomous } from "./autonomous.tsx";
import { Calendar } from "./calendar.tsx";
import { CyclesPanel } from "./cycles.tsx";
import { ARENA_NAMES, LIMIT_NAMES, PLANNER_NAMES } from "./names.ts";
import { RemediationPanel } from "./remediation.tsx";
import { Rows } from "./rows.tsx";

export function ConfigurationView({ fleet, cluster }: ClusterProps): ReactNode {
  // This route waits for the cluster, and the rest of the page must not.
  const planner = useRead("config", { cluster: cluster.name }).data?.executor.llm;
  const query = useFleet();
  // Windows and blackouts come and go with no event.
  const autonomy = useRead("autonomy", { cluster: cluster.name }, () => MINUTE_MS);
  const limits = Limits.keyof().options.map((key) => ({ ...LIMIT_NAMES[key], value: cluster.limits[key] }));
  return (
    <Page
      title="Configuration"
      crumbs={crumbsTo(cluster.name)}
      status={<span className="muted">Simian {fleet.version}</span>}
      actions={
        <>
          <Link className="button" href={clusterCheckPath(cluster.name)}>
            Check the cluster
          </Link>
          <Needs role="admin" to="clear all faults">
            <ClearAllButton cluster={cluster.name} />
          </Needs>
        </>
      }
    >
      <CyclesPanel fleet={fleet} cluster={cluster} />
      <Autonomous cluster={cluster} query={autonomy} />
      <Calendar cluster={cluster.name} list="windows" query={autonomy} />
      <Calendar cluster={cluster.name} list="blackouts" query={autonomy} />
      <ArenaTable fleet={fleet} cluster={cluster}>
        <p className="note">
          Arenas are set by <code>arenas</code> in the variable <code>{ARENA_NAMES.variable}</code>, by{" "}
          <code>{ARENA_NAMES.flag}</code>, or else by the annotation <code>{ELIGIBLE_ANNOTATION}</code>.
          Exclusions are the namespace's annotation <code>{EXCLUDE_ANNOTATION}</code>.
        </p>
      </ArenaTable>
      <RemediationPanel cluster={cluster.name} />
      <Panel title="Limits" actions={<Stale query={query} />}>
        <Rows rows={[...limits, { ...PLANNER_NAMES, value: planner ?? "…" }]} />
        <p className="note">
          Nobody can change these while Simian runs. A cluster's entry in <code>clusters</code> or{" "}
          <code>--clusters</code> may set its own.
        </p>
      </Panel>
    </Page>
  );
}

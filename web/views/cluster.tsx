import type { ReactNode } from "react";
import { Link } from "wouter";
import { modeOf } from "../modes.ts";
import { LabelList, ModeBadge, ReachBadge } from "../parts/badges.tsx";
import { Page } from "../parts/page.tsx";
import { Sentence } from "../parts/sentence.tsx";
import { clusterCheckPath, configPath } from "../paths.ts";
import { ArenaTable } from "./arena-table.tsx";
import { type ClusterProps, crumbsTo } from "./in-cluster.tsx";
import { OpenIncidents } from "./incidents/open.tsx";
import { GateRuns } from "./gates.tsx";
import { PastFaults } from "./past-faults.tsx";
import { UnderWayPanel } from "./under-way/index.tsx";

export function ClusterView({ fleet, cluster }: ClusterProps): ReactNode {
  const { name, labels, reach } = cluster;
  return (
    <Page
      title={name}
      crumbs={crumbsTo()}
      status={
        <>
          <ReachBadge reach={reach} />
          <ModeBadge mode={modeOf(fleet, cluster)} cluster={name} />
          <LabelList labels={labels} />
        </>
      }
      actions={
        <Link className="button" href={configPath(name)}>
          Configuration
        </Link>
      }
    >
      {reach.error && (
        <div className="banner bad">
          <p>
            <strong>Simian cannot reach this cluster:</strong> <Sentence text={reach.error} />.{" "}
            <Link href={clusterCheckPath(name)}>Check the cluster</Link> for more.
          </p>
        </div>
      )}
      <OpenIncidents cluster={name} />
      <UnderWayPanel cluster={name} hint="Open an arena to inject a fault." />
      <ArenaTable fleet={fleet} cluster={cluster} />
      <PastFaults cluster={name} />
      <GateRuns cluster={name} />
    </Page>
  );
}

import { lazy, type ReactNode } from "react";
import { Link } from "wouter";
import { isAutonomous, isPaused } from "../../../shared/fleet/settings.ts";
import { modeOf } from "../../modes.ts";
import { ModeBadge, ReachBadge } from "../../parts/badges.tsx";
import { Deferred } from "../../parts/boundary.tsx";
import { Page } from "../../parts/page.tsx";
import { Needs, useWhyNot } from "../../parts/role.tsx";
import { assessPath, checksPath, configPath, injectPath, resiliencePath } from "../../paths.ts";
import { PauseButton } from "../controls.tsx";
import { ArenaFeed } from "../feed.tsx";
import { GateRuns } from "../gates.tsx";
import { type ArenaProps, crumbsTo } from "../in-cluster.tsx";
import { PastFaults } from "../past-faults.tsx";
import { UnderWayPanel } from "../under-way/index.tsx";
import { Cycles } from "./cycles.tsx";
import { Workloads } from "./workloads.tsx";

const Assessments = lazy(async () => ({ default: (await import("../assessment/list.tsx")).Assessments }));

export function ArenaView({ fleet, cluster, namespace }: ArenaProps): ReactNode {
  const { name, autonomous, reach } = cluster;
  const arena = { cluster: name, namespace };
  const isAdmin = !useWhyNot("admin");
  return (
    <Page
      title={namespace}
      crumbs={crumbsTo(name)}
      status={
        <>
          <ModeBadge mode={modeOf(fleet, cluster, namespace)} cluster={name} />
          {reach.error && <ReachBadge reach={reach} />}
        </>
      }
      actions={
        <>
          <Link className="button" href={resiliencePath(name, namespace)}>
            Score
          </Link>
          <Link className="button" href={checksPath(name, namespace)}>
            Checks and baseline
          </Link>
          <Link className="button" href={configPath(name)}>
            Configuration
          </Link>
          {isAdmin && isAutonomous(autonomous, namespace) && (
            <PauseButton {...arena} isPaused={isPaused(autonomous, namespace)} />
          )}
          <Needs role="writer" to="inject a fault">
            <Link className="button" href={assessPath(name, namespace)}>
              Assess
            </Link>
            <Link className="button primary" href={injectPath(name, namespace)}>
              Inject a fault
            </Link>
          </Needs>
        </>
      }
    >
      <UnderWayPanel {...arena} />
      <Workloads {...arena} />
      <Deferred what="assessments">
        <Assessments {...arena} />
      </Deferred>
      <Cycles {...arena} />
      <PastFaults {...arena} />
      <GateRuns {...arena} />
      <ArenaFeed {...arena} />
    </Page>
  );
}

// A cluster's arenas, with their exclusions and their cycles.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { EVERY_ARENA } from "../../shared/config/config.ts";
import { isAutonomous, isPaused } from "../../shared/fleet/settings.ts";
import { useFleet } from "../deployments/hooks.ts";
import { modeOf } from "../modes.ts";
import { ModeBadge, None } from "../parts/badges.tsx";
import { Empty, Panel, Stale } from "../parts/panel.tsx";
import { Needs, useWhyNot } from "../parts/role.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { arenaPath } from "../paths.ts";
import { PauseButton } from "./controls.tsx";
import type { ClusterProps } from "./in-cluster.tsx";

export function ArenaTable({ fleet, cluster, children }: ClusterProps & { children?: ReactNode }): ReactNode {
  const { name, arenas, autonomous, reach } = cluster;
  const query = useFleet();
  const isAdmin = !useWhyNot("admin");
  const cycling = arenas.filter((namespace) => isAutonomous(autonomous, namespace));
  const pause = (namespace: string, paused: boolean): ReactNode => (
    <PauseButton cluster={name} namespace={namespace} isPaused={paused} />
  );
  function exclusionsOf(namespace: string): ReactNode {
    const rules = reach.arenas.find((arena) => arena.name === namespace);
    if (rules) return rules.excluded.join(", ") || <None>none</None>;
    return (
      <None>{reach.at === undefined || reach.error ? "not known" : "the cluster has no such arena"}</None>
    );
  }
  const columns: Column<string>[] = [
    ["Arena", (namespace) => <Link href={arenaPath(name, namespace)}>{namespace}</Link>],
    ["Mode", (namespace) => <ModeBadge mode={modeOf(fleet, cluster, namespace)} cluster={name} />],
    ["Excluded workloads", exclusionsOf, "prose"],
  ];
  if (isAdmin && cycling.length > 0)
    columns.push([
      "Cycles",
      (each) => cycling.includes(each) && pause(each, isPaused(autonomous, each)),
      "end",
    ]);
  const areAllPaused = cycling.every((namespace) => isPaused(autonomous, namespace));
  return (
    <Panel
      title="Arenas"
      actions={
        <>
          <Stale query={query} />
          {cycling.length > 0 && (
            <Needs role="admin" to="pause cycles">
              {pause(EVERY_ARENA, areAllPaused)}
            </Needs>
          )}
        </>
      }
    >
      {arenas.length > 0 ? (
        <Table columns={columns} rows={arenas} keyOf={String} />
      ) : (
        <Empty>
          {reach.at === undefined ? "Asking the cluster. " : "None is known. "}
          Make one with <code>simian arena create NAME</code>.
        </Empty>
      )}
      {children}
    </Panel>
  );
}

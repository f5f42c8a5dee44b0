// The row of what may inject more: an assessment, a drill, a gate or a cycle.
import type { ReactNode } from "react";
import type { Run } from "../../../shared/api/under-way-routes.ts";
import { isPaused } from "../../../shared/fleet/settings.ts";
import { useFleet } from "../../deployments/hooks.ts";
import { Badge } from "../../parts/badges.tsx";
import { useWhyNot } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { StopButton } from "../../parts/stop.tsx";
import { arenaPath, assessmentPath, drillPath, faultPath } from "../../paths.ts";
import { PauseButton } from "../controls.tsx";
import { Row } from "./row.tsx";

const KINDS: Record<Run["kind"], [title: string, path: (run: Run) => string]> = {
  assessment: ["An assessment", ({ id }) => assessmentPath(id)],
  drill: ["A drill", ({ id }) => drillPath(id)],
  gate: ["A gate run", ({ id }) => faultPath(id)],
  cycle: ["A cycle", ({ cluster, arenas: [arena = ""] }) => arenaPath(cluster, arena)],
};

export function RunRow(run: Run): ReactNode {
  const { kind, cluster, arenas, requested_by: by, doing } = run;
  const [namespace = ""] = arenas;
  const [title, pathOf] = KINDS[kind];
  const autonomous = useFleet().data?.clusters.find(({ name }) => name === cluster)?.autonomous;
  const isCycle = kind === "cycle";
  // A cycle learns of a pause only at its next step.
  const isStopping = run.stopping || (isCycle && autonomous !== undefined && isPaused(autonomous, namespace));
  const canStop = !useWhyNot(isCycle ? "admin" : "writer") && !isStopping;
  return (
    <Row
      {...{ title, cluster, arenas }}
      href={pathOf(run)}
      tone="plain"
      badges={
        <Badge tone={isStopping ? "plain" : "warn"}>{isStopping ? "finishing" : "may inject more"}</Badge>
      }
      origin={by && `asked for by ${by}`}
      detail={
        <p className={isStopping ? undefined : "why"}>
          <Sentence text={doing} />.
        </p>
      }
    >
      {canStop &&
        (isCycle ? (
          <PauseButton {...{ cluster, namespace }} isPaused={false} label="Pause cycles" />
        ) : (
          <StopButton kind={kind} id={run.id} />
        ))}
    </Row>
  );
}

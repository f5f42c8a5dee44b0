// For each arena in autonomous mode: when its next cycle runs, or why none does and how to mend that.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { CycleObstacle, CycleOutlook } from "../../../shared/chaos/schemas.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { useFleet } from "../../deployments/hooks.ts";
import { modeOf } from "../../modes.ts";
import { ArenaInView } from "../../parts/advice.ts";
import { ModeBadge } from "../../parts/badges.tsx";
import { Panel, Stale } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { arenaPath, assessmentPath, checksPath, incidentPath } from "../../paths.ts";
import { MakeBaseline } from "../checks/make-baseline.tsx";
import { PauseButton } from "../controls.tsx";
import type { ClusterProps } from "../in-cluster.tsx";

function Closed({ reason, detail, until }: CycleObstacle): ReactNode {
  const list = reason === "blackout" || detail.includes("blackouts[") ? "blackouts" : "windows";
  return (
    <p>
      No cycle starts, because <Sentence text={detail} />.{" "}
      {until && (
        <>
          They can again at <ClockTime at={until} />.{" "}
        </>
      )}
      {!until && reason !== "invalid-setting" && "The windows and blackouts leave no opening in sight. "}
      <a href={`#${list}`}>Go to the {list}</a>
    </p>
  );
}

function Obstacle({ arena, obstacle }: { arena: Arena; obstacle: CycleObstacle }): ReactNode {
  const { reason, id = "" } = obstacle;
  switch (reason) {
    case "halted":
      return <p>No cycle starts until an admin lifts the halt, at the top of this page.</p>;
    case "paused":
      return (
        <p className="row">
          Its cycles are paused.
          <Needs role="admin" to="resume them">
            <PauseButton {...arena} isPaused />
          </Needs>
        </p>
      );
    case "no-baseline":
      return (
        <>
          <p>
            No cycle runs, because it has no baseline: the list of workloads that must be Ready before each
            one.
          </p>
          <MakeBaseline {...arena} />
        </>
      );
    case "blackout":
    case "outside-window":
    case "invalid-setting":
      return <Closed {...obstacle} />;
    case "incident":
    case "drill":
    case "assessment":
      return (
        <p>
          No cycle starts until{" "}
          <Link
            href={{ incident: incidentPath(id), drill: "/drills", assessment: assessmentPath(id) }[reason]}
          >
            its {reason}
          </Link>{" "}
          is over.
        </p>
      );
  }
}

function Progress({ cluster, outlook }: { cluster: string; outlook: CycleOutlook }): ReactNode {
  const { namespace, running, obstacles, due_at: dueAt, last_skip: skip } = outlook;
  if (running) return <p>A cycle is under way.</p>;
  if (obstacles.length > 0) return null;
  return (
    <>
      {skip && (
        <p>
          The last cycle was skipped, at <ClockTime at={skip.at} />: <Sentence text={skip.detail} />.{" "}
          <Link href={arenaPath(cluster, namespace)}>See the arena</Link>
          {skip.reason === "health-gate" && (
            <>
              , or <Link href={checksPath(cluster, namespace)}>its baseline</Link>
            </>
          )}
        </p>
      )}
      <p>
        {dueAt ? (
          <>
            The next cycle starts at <ClockTime at={dueAt} />.
          </>
        ) : (
          "The next cycle is due, and starts once the cluster has room for a fault."
        )}
      </p>
    </>
  );
}

export function CyclesPanel({ fleet, cluster }: ClusterProps): ReactNode {
  const { name, cycles = [] } = cluster;
  const query = useFleet();
  if (cycles.length === 0) return null;
  return (
    <Panel title="Cycles" actions={<Stale query={query} />}>
      <ul className="entries">
        {cycles.map((outlook) => {
          const arena = { cluster: name, namespace: outlook.namespace };
          return (
            <li key={arena.namespace}>
              <div className="stack">
                <p className="row">
                  <strong>{arena.namespace}</strong>
                  <ModeBadge mode={modeOf(fleet, cluster, arena.namespace)} />
                </p>
                <ArenaInView value={arena}>
                  {outlook.obstacles.map((obstacle) => (
                    <Obstacle key={obstacle.id ?? obstacle.reason} {...{ arena, obstacle }} />
                  ))}
                  <Progress cluster={name} outlook={outlook} />
                </ArenaInView>
              </div>
            </li>
          );
        })}
      </ul>
    </Panel>
  );
}

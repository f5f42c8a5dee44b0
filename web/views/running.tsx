// What is injected now: where, who asked for it, when it ends, and how to stop it.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Received } from "../../shared/api/routes.ts";
import { SECOND_MS } from "../../shared/core/duration.ts";
import { listed } from "../../shared/core/text.ts";
import { nameOfWorkload } from "../../shared/views/fault-row.ts";
import { useActive, useDeployment } from "../deployments/hooks.ts";
import { Badge } from "../parts/badges.tsx";
import { Empty, ReadPanel } from "../parts/panel.tsx";
import { Needs, useWhyNot } from "../parts/role.tsx";
import { clockTime, stopwatch, useTime } from "../parts/time.tsx";
import { arenaPath, clusterPath, faultPath } from "../paths.ts";
import { useAtom } from "../state/atom.ts";
import { ClearAllButton, ClearButton, type Place } from "./controls.tsx";
import { requesterOf } from "./wording.ts";

export type Active = Received<"active">[number];

export const activeIn = (faults: Active[], { cluster, namespace }: Place): Active[] =>
  faults.filter(
    (fault) =>
      (cluster ?? fault.cluster) === fault.cluster &&
      fault.manifest.targets.some((target) => (namespace ?? target.namespace) === target.namespace),
  );

function Countdown({ state, applied_at: start, deadline }: Active): ReactNode {
  const totalS = Math.round((Date.parse(deadline) - Date.parse(start)) / SECOND_MS);
  const leftS = useTime((nowMs) => Math.max(0, Math.ceil((Date.parse(deadline) - nowMs) / SECOND_MS)));
  const isOver = state === "ending" || leftS === 0;
  return (
    <div className="countdown">
      <p>
        <strong role="timer">{isOver ? "ending…" : stopwatch(Math.min(leftS, totalS))}</strong>
        {!isOver && <span className="muted"> left, until {clockTime(deadline)}</span>}
      </p>
      <progress aria-hidden max={totalS} value={isOver ? totalS : totalS - leftS} />
    </div>
  );
}

function RunningFault({ fault, canClear }: { fault: Active; canClear: boolean }): ReactNode {
  const { fault_uid: uid, cluster, manifest, workloads = [], failing_checks: failing = [] } = fault;
  const isUnreachable = useAtom(useDeployment().status).state === "not-reachable";
  const arenas = [...new Set(manifest.targets.map(({ namespace }) => namespace))];
  const what = `${manifest.resource_kind} ${workloads.length > 0 ? "on" : "in"} ${listed(workloads.length > 0 ? workloads.map(nameOfWorkload) : arenas, 3)}`;
  return (
    <li>
      <div className="what">
        <p className="row">
          <Link href={faultPath(uid)}>
            <strong>{what}</strong>
          </Link>
          {fault.state === "applying" && <Badge tone="info">applying</Badge>}
          {failing.length > 0 && (
            <Badge tone="bad">
              failing:{" "}
              {listed(
                failing.map(({ name }) => name),
                2,
              )}
            </Badge>
          )}
          {!fault.ends_in_cluster && (
            <Badge tone={isUnreachable ? "bad" : "plain"}>
              {isUnreachable ? "may not end by itself: run simian rescue" : "needs Simian to end it"}
            </Badge>
          )}
        </p>
        <p className="muted">
          <Link href={clusterPath(cluster)}>{cluster}</Link>
          {arenas.map((namespace) => (
            <span key={namespace}>
              {" / "}
              <Link href={arenaPath(cluster, namespace)}>{namespace}</Link>
            </span>
          ))}
          {" · asked for by "}
          {requesterOf({ requested_by: fault.requested_by, source: manifest.source })}
        </p>
        {fault.undo_error && (
          <p className="bad-text">Its undo failed, and is being retried: {fault.undo_error}</p>
        )}
      </div>
      <Countdown {...fault} />
      {canClear && <ClearButton uid={uid} what={what} />}
    </li>
  );
}

export function RunningList({ faults }: { faults: Active[] }): ReactNode {
  const canClear = !useWhyNot("writer");
  return (
    <>
      <ul className="running">
        {faults
          .toSorted((a, b) => a.deadline.localeCompare(b.deadline))
          .map((fault) => (
            <RunningFault key={fault.fault_uid} fault={fault} canClear={canClear} />
          ))}
      </ul>
      <Needs role="writer" to="clear a fault">
        {null}
      </Needs>
    </>
  );
}

/** `hint` says what to do while there is none. */
export function RunningFaults({ hint, ...place }: Place & { hint: ReactNode }): ReactNode {
  const query = useActive();
  const isAdmin = !useWhyNot("admin");
  const faults = activeIn(query.data ?? [], place);
  const clearAll = isAdmin && faults.length > 1 && <ClearAllButton {...place} count={faults.length} />;
  return (
    <ReadPanel title="Running faults" query={query} actions={clearAll}>
      {() =>
        faults.length > 0 ? <RunningList faults={faults} /> : <Empty>Nothing is injected. {hint}</Empty>
      }
    </ReadPanel>
  );
}

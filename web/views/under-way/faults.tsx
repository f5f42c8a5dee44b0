// A fault's row: where it is, who asked for it, when it ends, and how to stop it.
import type { ReactNode } from "react";
import type { IdleFault } from "../../../shared/api/under-way-routes.ts";
import { SECOND_MS } from "../../../shared/core/duration.ts";
import { listed } from "../../../shared/core/text.ts";
import { nameOfWorkload } from "../../../shared/views/fault-row.ts";
import { useDeployment } from "../../deployments/hooks.ts";
import { type Active, arenasOf } from "../../deployments/under-way.ts";
import { Badge, type Tone } from "../../parts/badges.tsx";
import { useWhyNot } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { clockTime, stopwatch, useTime } from "../../parts/time.tsx";
import { faultPath } from "../../paths.ts";
import { useAtom } from "../../state/atom.ts";
import { ClearButton } from "../controls.tsx";
import { requesterOf } from "../wording.ts";
import { Row, UndoError } from "./row.tsx";

const titleOf = (kind: string, workloads: string[], arenas: string[]): string =>
  workloads.length > 0 ? `${kind} on ${listed(workloads, 3)}` : `${kind} in ${listed(arenas, 3)}`;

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

export function RunningFault(fault: Active): ReactNode {
  const { fault_uid: uid, cluster, manifest, state, workloads = [], failing_checks: failing = [] } = fault;
  const isUnreachable = useAtom(useDeployment().status).state === "not-reachable";
  const canClear = !useWhyNot("writer");
  const arenas = arenasOf(fault);
  const title = titleOf(manifest.resource_kind, workloads.map(nameOfWorkload), arenas);
  // A drill's steps, and a change that the sweep has found, say nothing by their kind.
  const change = manifest.api_version === "unknown" && String(manifest.spec?.change);
  const badges = (
    <>
      {state === "applying" && <Badge tone="info">applying</Badge>}
      {fault.undo_error && <Badge tone="bad">not cleared yet</Badge>}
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
    </>
  );
  return (
    <Row
      {...{ title, cluster, arenas, badges }}
      href={faultPath(uid)}
      tone={fault.undo_error ? "bad" : "warn"}
      origin={`asked for by ${requesterOf({ requested_by: fault.requested_by, source: manifest.source })}`}
      detail={
        <>
          {change && <p>It is the {change}.</p>}
          <UndoError error={fault.undo_error} />
        </>
      }
    >
      <Countdown {...fault} />
      {canClear && <ClearButton uid={uid} what={title} />}
    </Row>
  );
}

const STATES: Record<IdleFault["state"], { label: string; tone: Tone; after?: string }> = {
  waiting: {
    label: "waiting",
    tone: "warn",
    after: "It starts as soon as that passes, and is refused if it has not by",
  },
  recovering: { label: "recovering", tone: "info", after: "It gives its verdict then, or at the latest at" },
  "not-recovered": { label: "not recovered", tone: "bad" },
};

export function IdleFaultRow(fault: IdleFault): ReactNode {
  const { id, cluster, arenas, state, kind = "A fault", workloads, why, until } = fault;
  const canClear = !useWhyNot("writer") && state === "waiting";
  const title = titleOf(kind, workloads, arenas);
  const { label, tone, after } = STATES[state];
  return (
    <Row
      {...{ title, cluster, arenas, tone }}
      href={faultPath(id)}
      badges={<Badge tone={tone}>{label}</Badge>}
      origin={`asked for by ${requesterOf(fault)}`}
      detail={
        <p className="why">
          <Sentence text={why} />. {until && after && `${after} ${clockTime(until)}.`}
        </p>
      }
    >
      {canClear && <ClearButton uid={id} what={title} />}
    </Row>
  );
}

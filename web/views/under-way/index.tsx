// Everything that Simian has under way or in place, with the way to stop or undo each.
import type { ReactNode } from "react";
import { useUnderWay } from "../../deployments/hooks.ts";
import { clearableIn, countsOf, type Place, type UnderWay, within } from "../../deployments/under-way.ts";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { Needs, useWhyNot } from "../../parts/role.tsx";
import { ClearAllButton } from "../controls.tsx";
import { ChangeRow } from "./changes.tsx";
import { IdleFaultRow, RunningFault } from "./faults.tsx";
import { RunRow } from "./runs.tsx";

export function UnderWayList(here: UnderWay): ReactNode {
  const { in_force: inForce, faults, changes, runs } = here;
  const waiting = faults.filter(({ state }) => state === "waiting");
  const ended = faults.filter(({ state }) => state !== "waiting");
  return (
    <>
      <ul className="running">
        {inForce
          .toSorted((a, b) => a.deadline.localeCompare(b.deadline))
          .map((fault) => (
            <RunningFault key={fault.fault_uid} {...fault} />
          ))}
        {waiting.map((fault) => (
          <IdleFaultRow key={fault.id} {...fault} />
        ))}
        {runs.map((run) => (
          <RunRow key={run.id} {...run} />
        ))}
        {changes.map((change) => (
          <ChangeRow key={change.id} {...change} />
        ))}
        {ended.map((fault) => (
          <IdleFaultRow key={fault.id} {...fault} />
        ))}
      </ul>
      {clearableIn(here) > 0 && (
        <Needs role="writer" to="clear a fault">
          {null}
        </Needs>
      )}
    </>
  );
}

/** `hint` says what to do while there is nothing. */
export function UnderWayPanel({ hint, ...place }: Place & { hint?: ReactNode }): ReactNode {
  const query = useUnderWay();
  const isAdmin = !useWhyNot("admin");
  const here = query.data && within(query.data, place);
  const count = here ? clearableIn(here) : 0;
  return (
    <ReadPanel
      title="Under way"
      query={query}
      actions={isAdmin && count > 1 && <ClearAllButton {...place} count={count} />}
    >
      {() =>
        here && countsOf(here).length > 0 ? (
          <UnderWayList {...here} />
        ) : (
          <Empty>
            Nothing is injected, waiting or recovering, and the healer has no change in place. {hint}
          </Empty>
        )
      }
    </ReadPanel>
  );
}

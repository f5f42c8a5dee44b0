// The row of a change that is no fault: the healer's, a drill's or an assessment's.
import type { ReactNode } from "react";
import type { OwnChange } from "../../../shared/api/under-way-routes.ts";
import { describeUndo } from "../../../shared/views/undo.ts";
import { useAction, useUnderWay } from "../../deployments/hooks.ts";
import { Badge } from "../../parts/badges.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { Panel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { Ago } from "../../parts/time.tsx";
import { assessmentPath, drillPath, incidentPath } from "../../paths.ts";
import { notify } from "../../state/notices.ts";
import { Row, UndoError } from "./row.tsx";

const LABELS: Record<OwnChange["state"], string> = {
  applying: "applying",
  "in-force": "in force",
  undoing: "being undone",
  kept: "kept",
  "undo-failed": "its undo failed",
};
const OWNERS: Record<OwnChange["by"], [title: string, path: (id: string) => string]> = {
  healer: ["The healer's change", incidentPath],
  drill: ["A drill's preparation", drillPath],
  assessment: ["An assessment's change", assessmentPath],
};

function Answers({ id: fp, action = "it", state, undo_steps: steps }: OwnChange): ReactNode {
  const undo = useAction("undo", {
    failure: `${action} is not undone`,
    done(reply) {
      // The row shows an undo that has failed or not finished, for as long as that is so.
      if (reply.state === "undone") notify(reply.left.length === 0 ? "good" : "bad", describeUndo(reply));
    },
  });
  const keep = useAction("keep", {
    failure: `${action} is not kept for good`,
    done: ({ already_by: already }) =>
      notify(
        "good",
        already ? `${already} had kept ${action} for good already.` : `Kept ${action} for good.`,
      ),
  });
  const busy = undo.isPending || keep.isPending;
  return (
    <span className="row">
      {steps.length > 0 && state !== "undo-failed" && (
        <Confirm
          label="Undo…"
          question={`Simian will ${steps.join(", and ")}. The trouble that it answered may come back.`}
          answer={`Undo ${action}`}
          busy={busy}
          onConfirm={() => undo.mutate({ fp })}
        />
      )}
      {state === "kept" && (
        <Confirm
          label="Keep for good…"
          question="Simian will stop listing it, and can then no longer undo it."
          answer={`Keep ${action}`}
          busy={busy}
          onConfirm={() => keep.mutate({ fp })}
        />
      )}
      {state === "undo-failed" && (
        <Confirm
          label="Take it over…"
          question="Simian will stop listing it. Whatever is left of it is then yours."
          answer={`Take ${action} over`}
          busy={busy}
          onConfirm={() => keep.mutate({ fp })}
        />
      )}
    </span>
  );
}

export function ChangeRow(change: OwnChange): ReactNode {
  const { cluster, arenas, by, owner, state, action, steps, since, undo_error: error } = change;
  const [whose, pathOf] = OWNERS[by];
  const tone = error || state === "undo-failed" ? "bad" : "info";
  return (
    <Row
      {...{ cluster, arenas, tone }}
      title={action ? `${whose}: ${action}` : whose}
      href={pathOf(owner)}
      badges={<Badge tone={tone}>{LABELS[state]}</Badge>}
      origin={
        <>
          made <Ago at={since} />
        </>
      }
      detail={
        <>
          <p>
            {steps.length > 0 ? `Its steps: ${steps.join("; ")}.` : "It has only steps that run afterwards."}{" "}
            {by !== "healer" && `Stop the ${by} to end it.`}
            {state === "kept" && "Simian has left it so, and does not watch whether somebody changes it."}
          </p>
          {state === "undo-failed" ? (
            <p className="bad-text why">
              <Sentence text={error ?? "nobody knows how its undo went"} />. Simian tries no more, so reverse
              it by hand.
            </p>
          ) : (
            <UndoError error={error} />
          )}
        </>
      }
    >
      {by === "healer" && state !== "undoing" && (
        <Needs role="admin" to="undo it">
          <Answers {...change} />
        </Needs>
      )}
    </Row>
  );
}

/** For an incident's page. It takes no room once the change has gone. */
export function ChangeInPlace({ uid }: { uid: string }): ReactNode {
  const change = useUnderWay().data?.changes.find(({ id }) => id === uid);
  return (
    change && (
      <Panel title="In place">
        <ul className="running">
          <ChangeRow {...change} />
        </ul>
      </Panel>
    )
  );
}

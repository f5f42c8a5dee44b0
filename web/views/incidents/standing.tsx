// What a reader must know first of an incident that no longer waits: how its drill went, who answered, and what went wrong.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { incidentTone } from "../../../shared/report/incident-status.ts";
import { answeredOf } from "../../../shared/views/incident-answer.ts";
import type { IncidentRow } from "../../../shared/views/incident-row.ts";
import { Sentence } from "../../parts/sentence.tsx";
import { drillPath } from "../../paths.ts";

const GRADED = { passed: ["good", "passed"], failed: ["bad", "failed"], void: ["plain", "is void"] };

export function DrillBanner({ drill_id: id, drill_run: run }: IncidentRow): ReactNode {
  if (!id) return null;
  const [tone, outcome] = run ? GRADED[run.outcome] : ["plain"];
  return (
    <section className={`banner ${tone}`} aria-label="Drill">
      <p>
        <strong>{run ? `The drill ${run.scenario} ${outcome}` : "A drill caused this incident"}</strong>
        {run?.why && <Sentence text={`: ${run.why}`} />}.
      </p>
      <Link href={drillPath(id)}>See the drill</Link>
    </section>
  );
}

export function Standing(row: IncidentRow): ReactNode {
  const { action, cause, status, detail } = row;
  const answered = answeredOf(row);
  const isTrouble = incidentTone(row) === "bad" || row.undo === "failure";
  return (
    <>
      {answered && (
        <section className="banner plain" aria-label="Answer">
          <p role="status">
            <strong>
              {answered.by} {answered.verb} {action}
            </strong>
            {answered.note ? (
              <>
                : <q>{answered.note}</q>
              </>
            ) : (
              "."
            )}
          </p>
        </section>
      )}
      {detail && detail !== cause && status !== "denied" && (
        <div className={`banner ${isTrouble ? "bad" : "plain"}`}>
          <p>
            <Sentence text={detail} />
          </p>
        </div>
      )}
    </>
  );
}

import "../../styles/assessment.css";
import { lazy, type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { AssessmentView as Assessment, ExperimentRun } from "../../../shared/assess/schemas.ts";
import {
  describeChecks,
  describeCulprit,
  describeEarlyEnd,
  describeResult,
  describeRun,
  isMapped,
  progressOf,
  standingOf,
} from "../../../shared/views/assessment.ts";
import { useRead } from "../../deployments/hooks.ts";
import { None, type Tone } from "../../parts/badges.tsx";
import { ArenaInView } from "../../parts/advice.ts";
import { Deferred } from "../../parts/boundary.tsx";
import { Facts, Page } from "../../parts/page.tsx";
import { Empty, Loaded, Panel, Stale } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { faultPath } from "../../paths.ts";
import { useClusterInView } from "../../shell/halt.tsx";
import { crumbsTo } from "../in-cluster.tsx";
import { Edges } from "./edges.tsx";
import { FindingItem } from "./finding.tsx";
import { POLL_MS, StatusBadge, StopAssessment } from "./status.tsx";
import { UntriedList } from "./untried.tsx";

const Files = lazy(async () => ({ default: (await import("./files.tsx")).Files }));

const TONES: Record<ExperimentRun["state"], Tone> = {
  waiting: "plain",
  running: "warn",
  answered: "info",
  untried: "plain",
};

const COLUMNS: Column<ExperimentRun>[] = [
  [
    "Experiment",
    (run) =>
      run.fault_uid ? <Link href={faultPath(run.fault_uid)}>{describeRun(run)}</Link> : describeRun(run),
  ],
  ["State", ({ state }) => <span className={`dot ${TONES[state]}`}>{state}</span>],
  ["Answer", ({ answer }) => (answer ? <Sentence text={answer} /> : <None />), "prose"],
];

function Summary(assessment: Assessment): ReactNode {
  const { phase, activity, notes, started_at: started, ended_at: ended } = assessment;
  const earlyEnd = describeEarlyEnd(assessment);
  const { done, planned } = progressOf(assessment);
  const untried = assessment.experiments.filter(({ state }) => state === "untried").length;
  return (
    <Panel title="Summary">
      <p className="lead result">
        {describeResult(assessment)}
        {phase === "ended" && untried > 0 && `, with ${untried} left untried`}
      </p>
      {earlyEnd && (
        <p className="lead bad-text">
          <Sentence text={earlyEnd} />
        </p>
      )}
      {phase !== "ended" && (
        <p className="lead row" role="status">
          {planned > 0 && (
            <>
              <progress value={done} max={planned} aria-label="Experiments done" />
              {done} of {planned}
            </>
          )}
          <span className="muted">{activity && <Sentence text={activity} />}</span>
        </p>
      )}
      <Facts
        facts={[
          ["Asked for by", assessment.by],
          ["Started", <ClockTime key="started" at={started} />],
          ["Ended", ended && <ClockTime at={ended} />],
          ["Budget", assessment.budget],
          ["Checks", isMapped(assessment) && describeChecks(assessment)],
        ]}
      />
      {notes.length > 0 && (
        <ul className="bullets" aria-label="Notes">
          {notes.map((note, at) => (
            <li key={at}>
              <Sentence text={note} />
            </li>
          ))}
        </ul>
      )}
    </Panel>
  );
}

function Findings(assessment: Assessment): ReactNode {
  const { phase, findings } = assessment;
  const [showsFiles, setShowsFiles] = useState(false);
  if (findings.length === 0) {
    if (phase !== "ended") return <Empty>None so far.</Empty>;
    return (
      <Empty>
        {standingOf(assessment) === "passed"
          ? "No experiment showed a weakness."
          : "None, but too little was judged for that to be a pass."}
      </Empty>
    );
  }
  return (
    <>
      <ol className="findings">
        {findings.map((finding) => (
          <FindingItem key={describeCulprit(finding)} {...finding} />
        ))}
      </ol>
      <details onToggle={({ currentTarget }) => setShowsFiles(currentTarget.open)}>
        <summary>Download them as patches, gates and a page for each team</summary>
        <Deferred what="the files">{showsFiles && <Files {...assessment} />}</Deferred>
      </details>
    </>
  );
}

export function AssessmentView({ id }: { id: string }): ReactNode {
  const query = useRead("assessment", { id }, (known) => (known?.phase === "ended" ? false : POLL_MS));
  const { data } = query;
  useClusterInView(data?.cluster);
  return (
    <Page
      title={data ? `Assessment of ${data.namespace}` : "Assessment"}
      crumbs={crumbsTo(data?.cluster, data?.namespace)}
      status={
        <>
          {data && <StatusBadge {...data} />}
          <Stale query={query} />
        </>
      }
      actions={data && <StopAssessment {...data} />}
    >
      <Loaded query={query} what="the assessment">
        {(assessment) => (
          <ArenaInView value={assessment}>
            <Summary {...assessment} />
            <Panel title="Dependencies">
              <Edges {...assessment} />
            </Panel>
            <Panel title="Findings">
              <Findings {...assessment} />
            </Panel>
            {assessment.experiments.length > 0 && (
              <Panel title="Experiments">
                <Table columns={COLUMNS} rows={assessment.experiments} />
              </Panel>
            )}
            {assessment.untried.length > 0 && (
              <Panel title="Untried">
                <UntriedList untried={assessment.untried} />
              </Panel>
            )}
          </ArenaInView>
        )}
      </Loaded>
    </Page>
  );
}

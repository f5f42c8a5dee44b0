// One scenario: what was broken, what is true, and what each subject said.
import type { ReactNode } from "react";
import { plural } from "../../../shared/core/text.ts";
import {
  type CardFault,
  type CardRun,
  type CardScenario,
  cellOf,
  type Scorecard,
  type Trial,
} from "../../../shared/eval/scorecard.ts";
import { type Score, valueOf } from "../../../shared/eval/summary.ts";
import { Badge, YesNo, None } from "../../parts/badges.tsx";
import { Facts } from "../../parts/page.tsx";
import { Empty, Panel } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { fullTime } from "../../parts/time.tsx";
import { CellFlags, nameOfMeasure, Pair, RunFlags, MeasureValue } from "./parts.tsx";

const FAULT_COLUMNS: Column<CardFault>[] = [
  ["Kind", ({ kind }) => kind],
  ["Targets", ({ targets }) => targets.join(", ")],
  ["For", ({ duration }) => duration],
  ["Spec", ({ spec }) => (spec ? <code>{JSON.stringify(spec, null, 1)}</code> : <None />), "prose"],
];

const PROBE_COLUMNS: Column<Trial["faults"][number]["efficacy"][number]>[] = [
  ["Probe", ({ probe }) => probe],
  ["Passed", ({ passed }) => <YesNo value={passed} />],
  ["Observed", ({ observed }) => observed, "prose"],
];

const TRUTH_COLUMNS: Column<CardScenario["ground_truth"]["expect"][number]>[] = [
  [
    "Object",
    ({ kind, also_accept_kinds, name, root }) => (
      <>
        {[kind, ...also_accept_kinds].join(" or ")} {name} {root && <Badge tone="info">root cause</Badge>}
      </>
    ),
  ],
  ["Reasons", ({ reasons }) => reasons.join(", ") || <None>any</None>, "prose"],
  ["At least", ({ min_severity }) => min_severity ?? <None />],
];

const FINDING_COLUMNS: Column<NonNullable<Trial["report"]>["findings"][number]>[] = [
  ["Finding", ({ kind, resource_name }) => `${kind} ${resource_name}`],
  ["Namespace", ({ namespace }) => namespace ?? <None />],
  ["Severity", ({ severity }) => severity],
  ["Reason", ({ reason }) => reason, "prose"],
];

const SCORE_COLUMNS: Column<Score>[] = [
  ["Measure", ({ name }) => nameOfMeasure(name)],
  ["Value", ({ value, unit }) => <MeasureValue value={value} unit={unit} />],
  ["Why", ({ comment }) => comment && <Sentence text={comment} />, "prose"],
];

const Problem = ({ label, text }: { label: string; text?: string }): ReactNode =>
  text && (
    <p className="failed">
      {label}: <Sentence text={text} />
    </p>
  );

function TrialView({ trial }: { trial: Trial }): ReactNode {
  const { manifested, report, findings_omitted: omitted, faults } = trial;
  const drawn = Object.values(trial.names ?? {}).flatMap((names) => Object.entries(names));
  const time = (at?: string | null): ReactNode => at && fullTime(at);
  return (
    <>
      {!manifested && (
        <Problem
          label="NOT SCORED"
          text={trial.cannot_run ?? trial.inject_error ?? "the fault never showed"}
        />
      )}
      <Problem label="Subject error" text={trial.subject_error} />
      <Problem label="Left behind" text={trial.teardown_error} />
      {manifested && (
        <>
          <Facts
            facts={[
              ["Overall severity", report ? report.overall_severity || "none given" : "no report"],
              [
                "Names drawn",
                drawn.map(([written, name]) => `${name} for ${written}`).join(", ") || undefined,
              ],
              ["Fault showed", time(trial.injected_at)],
              ["Reported", report && time(trial.detected_at)],
              ["Fixed", time(trial.cleared_at)],
            ]}
          />
          {report?.findings.length === 0 && <Empty>It reported no finding.</Empty>}
          {!!report?.findings.length && <Table columns={FINDING_COLUMNS} rows={report.findings} />}
          {!!omitted && <p className="note">Its run.json has {plural(omitted, "more finding")}.</p>}
          <Table compact columns={SCORE_COLUMNS} rows={trial.scores.filter(({ skipped }) => !skipped)} />
        </>
      )}
      {faults.length > 0 && (
        <details>
          <summary>Injected here: {faults.map(({ kind }) => kind).join(", ")}</summary>
          <Table columns={FAULT_COLUMNS} rows={faults} />
          <Table columns={PROBE_COLUMNS} rows={faults.flatMap(({ efficacy }) => efficacy)} />
        </details>
      )}
    </>
  );
}

function RunPanel({ scenario, run }: { scenario: CardScenario; run: CardRun }): ReactNode {
  const cell = cellOf(scenario, run);
  const flags = (
    <>
      <RunFlags run={run} />
      {cell && <CellFlags cell={cell} />}
    </>
  );
  return (
    <Panel title={run.label} actions={flags}>
      {!cell && <Empty>This scenario is absent from the run.</Empty>}
      {cell?.below_floor && (
        <p className="lead">
          Its {nameOfMeasure(scenario.headline)} is under the floor's{" "}
          <MeasureValue value={cell.floor_value ?? undefined} />.
        </p>
      )}
      {cell && !cell.repeats && <TrialView trial={cell} />}
      {cell?.repeats && (
        <Facts
          facts={cell.scores.map(({ name, value, unit, skipped }) => [
            `Mean ${nameOfMeasure(name)}`,
            !skipped && <MeasureValue key={name} value={value} unit={unit} spread={cell.spread?.[name]} />,
          ])}
        />
      )}
      {cell?.repeats?.map((trial, at) => (
        <details key={at} open={at === 0}>
          <summary>
            Repeat {trial.repeat ?? at + 1}{" "}
            <Pair read={(name) => valueOf(trial.scores, name)} control={scenario.control} />
          </summary>
          <TrialView trial={trial} />
        </details>
      ))}
    </Panel>
  );
}

type Props = { card: Scorecard; scenario: CardScenario; first: string | null };

/** `first` is the run whose square was followed. */
export function ScenarioView({ card, scenario, first }: Props): ReactNode {
  const { id, pack, prompt, control, faults, ground_truth: truth } = scenario;
  const runs = card.runs.toSorted((a, b) => Number(b.id === first) - Number(a.id === first));
  return (
    <div className="drill">
      <div className="columns">
        <Panel title="Fault">
          <Facts
            facts={[
              ["Scenario", id],
              ["Pack", pack],
              ["Prompt", prompt],
            ]}
          />
          {faults.length > 0 ? <Table columns={FAULT_COLUMNS} rows={faults} /> : <Empty>None.</Empty>}
        </Panel>
        <Panel title="Ground truth">
          <Facts
            facts={[
              ["Severity", truth.severity ?? "not judged"],
              ["Also true", truth.also_true.join(", ")],
            ]}
          />
          {control ? (
            <Empty>Nothing is wrong. Any failure that a subject claims is invented.</Empty>
          ) : (
            <Table columns={TRUTH_COLUMNS} rows={truth.expect} />
          )}
        </Panel>
      </div>
      {runs.map((run) => (
        <RunPanel key={run.id} scenario={scenario} run={run} />
      ))}
    </div>
  );
}

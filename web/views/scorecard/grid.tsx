// Scenarios by runs, and each run's means.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type CardRun, type CardScenario, cellOf, type Scorecard } from "../../../shared/eval/scorecard.ts";
import { valueOf } from "../../../shared/eval/summary.ts";
import { Badge, None } from "../../parts/badges.tsx";
import { Facts } from "../../parts/page.tsx";
import { Panel } from "../../parts/panel.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { fullTime } from "../../parts/time.tsx";
import { CellFlags, hrefWith, nameOfMeasure, Pair, RunFlags, MeasureValue } from "./parts.tsx";

function Square({ scenario, run }: { scenario: CardScenario; run: CardRun }): ReactNode {
  const cell = cellOf(scenario, run);
  if (!cell)
    return (
      <td className="absent">
        <None>absent</None>
      </td>
    );
  // By the worse of the two, so that claiming everything does not look like success.
  const worst = Math.min(cell.value ?? 0, valueOf(cell.scores, "hallucinated_fault") ?? 1);
  const tone = cell.value === null ? "plain" : worst === 1 ? "good" : worst >= 0.5 ? "warn" : "bad";
  return (
    <td>
      <Link className={`square ${tone}`} href={hrefWith({ scenario: scenario.id, run: run.id })}>
        {cell.value === null ? (
          <>
            <strong>not measured</strong>
            <None>{cell.cannot_run ? "it cannot run there" : "the fault never showed"}</None>
          </>
        ) : (
          <Pair read={(name) => valueOf(cell.scores, name)} spread={cell.spread} control={scenario.control} />
        )}
        <span className="row">
          <CellFlags cell={cell} />
        </span>
      </Link>
    </td>
  );
}

const Grid = ({ card: { runs, scenarios } }: { card: Scorecard }): ReactNode => (
  <div className="table grid" tabIndex={0}>
    <table>
      <thead>
        <tr>
          <th scope="col">Scenario</th>
          {runs.map((run) => (
            <th key={run.id} scope="col">
              <span className="row">
                <strong>{run.label}</strong> <RunFlags run={run} />
              </span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        <tr>
          <th scope="row">
            <strong>Mean</strong>
          </th>
          {runs.map(({ id, means, spread }) => (
            <td key={id}>
              <span className="square">
                <Pair read={(name) => means[name]} spread={spread} />
              </span>
            </td>
          ))}
        </tr>
        {scenarios.map((scenario) => (
          <tr key={scenario.id}>
            <th scope="row">
              <span className="row">
                <Link href={hrefWith({ scenario: scenario.id })}>{scenario.id}</Link>
                {scenario.control && <Badge tone="plain">control</Badge>}
              </span>
            </th>
            {runs.map((run) => (
              <Square key={run.id} scenario={scenario} run={run} />
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);

const columnsOf = ({ measures, runs }: Scorecard): Column<CardRun>[] => [
  ["Run", ({ label }) => label],
  ["Pack", ({ pack }) => pack],
  ["Cluster", ({ cluster }) => cluster ?? <None />],
  ["Scored", ({ manifested, scenarios }) => `${manifested} of ${scenarios}`],
  ["Efficacy", ({ efficacy_rate }) => <MeasureValue value={efficacy_rate ?? undefined} />],
  ...measures
    .filter(
      ({ name }) =>
        !["recall", "hallucinated_fault"].includes(name) && runs.some(({ means }) => name in means),
    )
    .map(({ name, unit }): Column<CardRun> => [
      nameOfMeasure(name),
      ({ means, spread }) => <MeasureValue value={means[name]} unit={unit} spread={spread?.[name]} />,
    ]),
];

export function Overview({ card, source }: { card: Scorecard; source?: string }): ReactNode {
  const weak = card.runs.filter((run) => run.below_min_efficacy).map(({ label }) => label);
  return (
    <>
      {card.mixed_packs && (
        <p className="banner warn">
          These runs are of different packs ({card.packs.join("; ")}). Compare them by scenario, not by their
          means.
        </p>
      )}
      {weak.length > 0 && (
        <p className="banner warn">
          Too few faults showed for {weak.join(", ")}. The scores cover only those that did.
        </p>
      )}
      <Panel title="Scenarios by runs">
        <Facts
          facts={[
            ["From", source],
            ["Made", `${fullTime(card.generated_at)}, by ${card.generator}`],
            ["Floor", card.floor.subjects.join(", ") || "none"],
          ]}
        />
        <Grid card={card} />
        <p className="note">
          1.00 is best, also for <em>hallucinated fault</em>, where it means that nothing was invented. ± is
          the standard deviation over repeats. <em>Not measured</em> counts in no mean; <em>absent</em> was
          not part of that run.
        </p>
      </Panel>
      <Panel title="Runs">
        <Table columns={columnsOf(card)} rows={card.runs} keyOf={({ id }) => id} />
      </Panel>
    </>
  );
}

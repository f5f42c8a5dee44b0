// The newest plan, and the cycles so far.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Arena } from "../../../shared/core/names.ts";
import { plural } from "../../../shared/core/text.ts";
import { isAutonomous } from "../../../shared/fleet/settings.ts";
import { type CycleRow, describeOutcome, describeRefused } from "../../../shared/views/cycle-row.ts";
import { capitalized, reasonInWords } from "../../../shared/views/reasons.ts";
import { useFleet, useRead } from "../../deployments/hooks.ts";
import { Badge, type Tone } from "../../parts/badges.tsx";
import { usePages } from "../../parts/more.tsx";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Ago, ClockTime } from "../../parts/time.tsx";
import { configPath, faultPath } from "../../paths.ts";

/** So that a run of skips does not push the last plan out of sight. */
const CYCLES_READ = 50;
const CYCLES_SHOWN = 5;

const TONES: Record<CycleRow["outcome"], Tone> = {
  completed: "good",
  skipped: "plain",
  unfinished: "warn",
  open: "info",
};

function Plan({ hypothesis, steps, refused, provider, started_at: at }: CycleRow): ReactNode {
  return (
    <div className="plan">
      <blockquote>{hypothesis}</blockquote>
      <ol>
        {steps.map(({ order, kind, target, duration, rationale, duration_rationale: whyThatLong }) => {
          const refusal = refused.find((each) => each.order === order);
          return (
            <li key={order}>
              <strong>
                {kind} on {target}, for {duration}
              </strong>
              <dl>
                <dt>Why</dt>
                <dd>{rationale || "The planner gave no reason."}</dd>
                <dt>Why that long</dt>
                <dd>{whyThatLong || "The planner gave no reason."}</dd>
                {refusal && (
                  <>
                    <dt>Skipped</dt>
                    <dd className="bad-text">
                      <Sentence text={refusal.error ?? "It was not applied."} />
                    </dd>
                  </>
                )}
              </dl>
            </li>
          );
        })}
      </ol>
      <p className="muted">
        Planned by {provider ?? "the planner"}, <Ago at={at} />.
      </p>
    </div>
  );
}

function CycleDetail({ outcome, reason = "", detail, hypothesis, applied, refused }: CycleRow): ReactNode {
  const cause =
    outcome === "skipped" && [capitalized(reasonInWords(reason)), detail].filter(Boolean).join(": ");
  return (
    <>
      <span>{cause ? <Sentence text={cause} /> : hypothesis || "Planning…"}</span>
      <span className="row">
        {applied.map((uid, at) => (
          <Link key={uid} href={faultPath(uid)}>
            fault {at + 1}
          </Link>
        ))}
      </span>
      {refused.length > 0 && reason !== "no-fault-applied" && (
        <span className="muted">
          {plural(refused.length, "step")} skipped: <Sentence text={describeRefused(refused)} />
        </span>
      )}
    </>
  );
}

const COLUMNS: Column<CycleRow>[] = [
  ["Started", ({ started_at: at }) => <ClockTime at={at} />],
  ["Outcome", (row) => <Badge tone={TONES[row.outcome]}>{describeOutcome(row)}</Badge>],
  ["Hypothesis, or cause", (row) => <CycleDetail {...row} />, "prose"],
];

export function Cycles(arena: Arena): ReactNode {
  const { page, pager } = usePages("cycles", CYCLES_SHOWN);
  const query = useRead("cycles", { ...arena, limit: CYCLES_READ });
  const history = useRead("cycles", { ...arena, ...(page.before ? page : { limit: CYCLES_READ }) });
  const mode = useFleet().data?.clusters.find(({ name }) => name === arena.cluster)?.autonomous;
  const isOn = mode && isAutonomous(mode, arena.namespace);
  const next = (
    <Link href={configPath(arena.cluster)}>{isOn ? "See when one will" : "Turn autonomous mode on"}</Link>
  );
  return (
    <div className="columns">
      <ReadPanel title="Newest plan" query={query}>
        {(cycles) => {
          const planned = cycles.find(({ hypothesis }) => hypothesis !== undefined);
          if (planned) return <Plan {...planned} />;
          if (cycles.length > 0)
            return <Empty>No recent cycle has come as far as a plan. The history says why.</Empty>;
          return <Empty>No plan yet. Each cycle forms a hypothesis to test.</Empty>;
        }}
      </ReadPanel>
      <ReadPanel title="Cycle history" query={history}>
        {(cycles) =>
          cycles.length === 0 && !page.before ? (
            <Empty>No cycle has run here. {next}.</Empty>
          ) : (
            <>
              <Table
                columns={COLUMNS}
                rows={cycles.slice(0, page.limit)}
                keyOf={(row) => row.cycle_id ?? row.started_at}
              />
              {pager(
                cycles.map(({ cycle_id }) => cycle_id),
                history,
              )}
            </>
          )
        }
      </ReadPanel>
    </div>
  );
}

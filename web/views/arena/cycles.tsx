// The newest plan, and the cycles so far.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Arena } from "../../../shared/core/names.ts";
import { plural } from "../../../shared/core/text.ts";
import { isAutonomous } from "../../../shared/fleet/settings.ts";
import type { CycleRow, CycleSkip } from "../../../shared/views/cycle-row.ts";
import { useFleet, useRead } from "../../deployments/hooks.ts";
import { Badge, type Tone } from "../../parts/badges.tsx";
import { usePages } from "../../parts/more.tsx";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Ago, ClockTime } from "../../parts/time.tsx";
import { configPath, faultPath } from "../../paths.ts";

/** So that a run of skips does not push the last plan out of sight. */
const CYCLES_READ = 50;
const CYCLES_SHOWN = 5;

const SKIPS: Record<CycleSkip, string> = {
  paused: "Cycles were paused or halted",
  "budget-full": "As many faults were running as the limits allow",
  "health-gate": "The arena was not healthy enough",
  "llm-unavailable": "The planner did not answer",
  "no-valid-plan": "The planner gave no plan that passed the limits",
  "plan-layering-failed": "The plan's steps could not be put in order",
  "open-incident": "The arena had an open incident",
  assessment: "The arena was being assessed",
  drill: "A drill was running in the arena",
  "no-fault-applied": "Every step of the plan was refused or skipped",
  interrupted: "It was interrupted",
};
const OUTCOMES: Record<CycleRow["outcome"], [string, Tone]> = {
  completed: ["completed", "good"],
  skipped: ["skipped", "plain"],
  unfinished: ["unfinished", "warn"],
  open: ["running", "info"],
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
                    <dd className="bad-text">{refusal.error ?? refusal.reason}</dd>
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
    outcome === "skipped" && [SKIPS[reason as CycleSkip] ?? reason, detail].filter(Boolean).join(": ");
  const text = cause || hypothesis || "Planning…";
  return (
    <>
      <span className="clamp" title={text}>
        {text}
      </span>
      <span className="row">
        {applied.map((uid, at) => (
          <Link key={uid} href={faultPath(uid)}>
            fault {at + 1}
          </Link>
        ))}
        {refused.length > 0 && (
          <span className="muted" title={refused.map(({ error }) => error).join("\n")}>
            {plural(refused.length, "step")} skipped: {refused.map((step) => step.reason).join(", ")}
          </span>
        )}
      </span>
    </>
  );
}

const COLUMNS: Column<CycleRow>[] = [
  ["Started", ({ started_at: at }) => <ClockTime at={at} />],
  ["Outcome", ({ outcome }) => <Badge tone={OUTCOMES[outcome][1]}>{OUTCOMES[outcome][0]}</Badge>],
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
              {pager(cycles.map(({ cycle_id }) => cycle_id))}
            </>
          )
        }
      </ReadPanel>
    </div>
  );
}

// What was decided, what was done, and how it went.
import type { ReactNode } from "react";
import { z } from "zod";
import { formatDuration } from "../../../shared/core/duration.ts";
import { type Decision, fromNs, type Outcome, recommendedOf } from "../../../shared/heal/formats.ts";
import { explainReasons } from "../../../shared/heal/govern/reasons.ts";
import type { IncidentDetail } from "../../../shared/heal/schemas.ts";
import { against, describeBand, describeBlast, describeResultIn } from "../../../shared/heal/words.ts";
import type { AuditEvent } from "../../../shared/runtime/audit.ts";
import { lenient } from "../../../shared/views/lenient.ts";
import { Badge, None, type Tone } from "../../parts/badges.tsx";
import { Facts } from "../../parts/page.tsx";
import { Empty } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";

const READINGS_SHOWN = 6;

const VERDICTS: Record<Decision["verdict"], string> = {
  approved: "approved",
  hold: "held",
  escalate: "escalated",
  rejected: "rejected",
};

function Ruling({ decision, confidence }: { decision: Decision; confidence: number | undefined }): ReactNode {
  const { id, verdict, reasons, floorApplied: least, riskBand, requestedBand } = decision;
  return (
    <li>
      <p className="lead">
        <Badge tone={verdict === "approved" ? "good" : "info"}>{VERDICTS[verdict]}</Badge> by the policy, at{" "}
        <ClockTime at={decision.evaluatedAt} />
        {reasons.length > 0 && `, because ${explainReasons(reasons)}`}
      </p>
      <Facts
        facts={[
          ["Confidence", confidence !== undefined && against(confidence, least)],
          ["Policy's minimum", least > 0 && String(least)],
          ["Risk", describeBand(riskBand || requestedBand)],
          ["Policy's version", decision.policyVersion],
          ["Decision", <code key="id">{id}</code>],
        ]}
      />
    </li>
  );
}

const ANSWERS = new Map<string, [string, Tone]>([
  ["incident.approved", ["approved", "good"]],
  ["incident.denied", ["denied", "plain"]],
  ["incident.forced", ["forced", "bad"]],
]);
const Given = lenient({ actor: z.string(), on_behalf_of: z.string(), note: z.string() });

/** A denial makes no decision of its own, so a person's answer is read from its event. */
function Answer({ event, ts, payload }: AuditEvent): ReactNode {
  const [verb, tone] = ANSWERS.get(event) ?? [];
  const { actor, on_behalf_of: claimed, note } = Given(payload);
  return (
    tone && (
      <li className="lead">
        <Badge tone={tone}>{verb}</Badge> by <strong>{actor}</strong>
        {claimed && claimed !== actor && ` (said to be for ${claimed})`}, at <ClockTime at={ts} />
        {note && (
          <>
            : <q>{note}</q>
          </>
        )}
      </li>
    )
  );
}

export const Decisions = ({ decisions: [first], confidence, events }: IncidentDetail): ReactNode => (
  <ol className="decisions">
    {first && <Ruling decision={first} confidence={confidence} />}
    {events.map((event, at) => (
      <Answer key={at} {...event} />
    ))}
  </ol>
);

export function ActionFacts({ steps, set, orders: [order], warnings }: IncidentDetail): ReactNode {
  const candidate = set && recommendedOf(set);
  const target = candidate?.reversalPath?.trigger ?? order?.success.target;
  return (
    <>
      {steps?.description && <p className="lead">{steps.description}</p>}
      {warnings.map((warning) => (
        <p key={warning} className="lead bad-text">
          Note that <Sentence text={warning} />.
        </p>
      ))}
      <Facts
        facts={[
          ["Steps", steps?.forward.join(", then ")],
          ["Undo", steps?.reverse.join(", then ")],
          ["Blast radius", describeBlast(candidate?.blastTier)],
          ["Works if", target && <code key="target">{target}</code>],
          ["Judged after", order && formatDuration(fromNs(order.success.window))],
        ]}
      />
    </>
  );
}

const columnsIn = (drill: string | undefined): Column<Outcome>[] => [
  [
    "Result",
    ({ id, result }) =>
      `${id.includes(":rev:") ? "The undo" : "The action"} ${describeResultIn(drill, result)}`,
  ],
  ["When", ({ executedAt: at }) => <ClockTime at={at} />],
  [
    "Severity after",
    ({ observedSeverity: severity }) =>
      severity === undefined ? <None /> : `${Math.round(severity * 100)}%`,
  ],
  [
    "Detail",
    ({ error, notes }) =>
      error || notes.length > 0 ? <Sentence text={[error, ...notes].filter(Boolean).join("; ")} /> : <None />,
    "prose",
  ],
];

export function Outcomes({ outcomes, readings, orders: [order], open, drill_id }: IncidentDetail): ReactNode {
  if (outcomes.length === 0)
    return <Empty>{open ? "Nothing has been done yet." : "Nothing was done."}</Empty>;
  const latest = readings
    .slice(-READINGS_SHOWN)
    .map(({ value, error }) =>
      value === undefined ? (error ? "unreadable" : "no data") : Number(value.toPrecision(3)),
    );
  return (
    <>
      <Table columns={columnsIn(drill_id)} rows={outcomes} keyOf={({ id }) => id} />
      {latest.length > 0 && (
        <p className="note">
          The latest readings of <code>{order?.success.metric}</code>: {latest.join(" → ")}
        </p>
      )}
    </>
  );
}

// An incident's signal, evidence and confidence.
import type { ReactNode } from "react";
import { formatDuration } from "../../../shared/core/duration.ts";
import { plural } from "../../../shared/core/text.ts";
import {
  type Candidate,
  type Evidence,
  fromNs,
  type ProposalSet,
  recommendedOf,
} from "../../../shared/heal/formats.ts";
import type { IncidentDetail } from "../../../shared/heal/schemas.ts";
import { describeClass, describeDetector } from "../../../shared/heal/words.ts";
import { Badge, None } from "../../parts/badges.tsx";
import { Facts } from "../../parts/page.tsx";
import { Empty } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";

const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** Rounded down, so that an SLO which is within its budget never shows 1.0×. */
export const burnRate = (burn: number): string => `${(Math.floor(10 * burn + 1e-9) / 10).toFixed(1)}×`;

export function SignalFacts({
  detection,
  set,
  domain,
  domain_version: version,
  detected_at: at,
}: IncidentDetail): ReactNode {
  const { Severity, BlastRadius } = detection.Impact;
  // What the other detectors observe is not a burn rate.
  const rate = detection.DetectorType === "sustained_burn" && burnRate(detection.Divergence.Observed);
  const { topology, change } = set?.saoSnapshot ?? {};
  const nodes = (list: { name: string; state: string }[] = []): string =>
    list.map(({ name, state }) => `${name} (${state})`).join(", ");
  const changes = change?.events.map(
    ({ id, age }) => `${id}, ${formatDuration(Math.round(fromNs(age) / 1000) * 1000)} before`,
  );
  return (
    <Facts
      facts={[
        ["SLO", `${detection.SLORef}, ${detection.ServiceTier}`],
        ["Detected", <ClockTime key="at" at={at} />],
        ["Seen as", describeDetector(detection.DetectorType)],
        ["Burn rate then", rate],
        ["Error rate then", `${percent(Severity.DegradationPct)}, ${Severity.Trajectory}`],
        ["Requests affected", BlastRadius.AffectedPct > 0 && percent(BlastRadius.AffectedPct)],
        ["Domain", `${domain}, version ${version}`],
        ["Depends on", nodes(topology?.upstream)],
        ["Called by", nodes(topology?.downstream)],
        ["Recent changes", changes?.slice(0, 5).join("; ")],
      ]}
    />
  );
}

export function EvidenceTable({ evidence, citations = [], open }: IncidentDetail): ReactNode {
  if (evidence.length === 0)
    return <Empty>{open ? "None yet. It appears as it is gathered." : "None was gathered."}</Empty>;
  const columns: Column<Evidence>[] = [
    [
      "Name",
      ({ key, query }) => (
        <span className="row">
          <code title={query}>{key}</code>
          {citations.includes(key) && <Badge tone="info">cited</Badge>}
        </span>
      ),
    ],
    ["Source", ({ tool }) => tool],
    ["About", ({ subject }) => subject || <None />],
    [
      "Data",
      ({ live }) => <span className={`dot ${live ? "good" : "plain"}`}>{live ? "live" : "none"}</span>,
    ],
    ["Answer", ({ summary }) => <code>{summary}</code>, "prose"],
  ];
  return <Table columns={columns} rows={evidence} />;
}

type Term = [name: string, value: string, from: string];

function termsOf({
  terms,
  confidence,
  computedConfidence: computed = confidence,
  confidenceCeilingBound: isBound,
}: Candidate): Term[] {
  const { signalConfidence, grounding, corroborated, alignment, likelihood, unlifted, selfReported } = terms;
  const two = (value: number): string => value.toFixed(2);
  return [
    ["Detection", two(signalConfidence), "how far the detection is trusted"],
    ["Evidence", `× ${two(grounding)}`, `it cites live evidence from ${plural(corroborated, "source")}`],
    [
      "History",
      `× ${two(alignment === undefined ? 1 : 0.5 + 0.5 * alignment)}`,
      alignment === undefined
        ? "it has run too seldom to tell"
        : `${percent(alignment)} of past actions worked`,
    ],
    [
      "Change",
      `× ${two(unlifted ? computed / unlifted : 1)}`,
      likelihood === undefined
        ? "no neighbour has changed"
        : `a neighbour changed, with likelihood ${two(likelihood)}`,
    ],
    ["Computed", `= ${two(computed)}`, "their product, at most 1"],
    [
      "Own estimate",
      `≤ ${two(selfReported ?? 1)}`,
      isBound ? "the investigator was less sure, so this counts" : "it can only lower the confidence",
    ],
    ["Confidence", two(confidence), ""],
  ];
}

const TERMS: Column<Term>[] = [
  ["Term", ([name]) => name],
  ["Value", ([, value]) => <strong className="whole">{value}</strong>],
  ["From", ([, , from]) => <span className="muted">{from}</span>],
];

export function Confidence({ set }: { set: ProposalSet }): ReactNode {
  const candidate = recommendedOf(set);
  const unfit = set.unfit.map(({ contractRef, reason }) => `${contractRef}: ${reason}`).join("; ");
  const others = set.proposals.filter((each) => each !== candidate);
  return (
    <>
      <Facts
        facts={[
          ["Class of failure", describeClass(set.failureClass)],
          ["Hypotheses", set.hypotheses.map(({ name }) => name).join("; ")],
          [
            "Also proposed",
            others
              .map(({ contractRef, confidence }) => `${contractRef} (${confidence.toFixed(2)})`)
              .join(", "),
          ],
          ["Set aside", unfit && <Sentence key="unfit" text={unfit} />],
        ]}
      />
      {candidate ? (
        <Table compact columns={TERMS} rows={termsOf(candidate)} keyOf={([name]) => name} />
      ) : (
        <Empty>No action was proposed.</Empty>
      )}
    </>
  );
}

// One finding: its culprit, impact and fix, and the charts of the faults that show it.
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { describeExperiment, type Finding, type Fix } from "../../../shared/chaos/findings/schemas.ts";
import { withFieldsMarked } from "../../../shared/report/field-names.ts";
import { describeByCheck } from "../../../shared/views/impact.ts";
import { useRead } from "../../deployments/hooks.ts";
import { Badge } from "../../parts/badges.tsx";
import { Loaded } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { faultPath } from "../../paths.ts";
import { Chart } from "../fault/chart.tsx";
import { POLL_MS } from "./status.tsx";

function Evidence({ uid, title, observed }: { uid: string; title: string; observed: string }): ReactNode {
  const query = useRead("fault", { uid }, (known) => (known?.closed ? false : POLL_MS));
  return (
    <div className="evidence">
      <p>
        <Link href={faultPath(uid)}>{title}</Link>: <Sentence text={observed} />
      </p>
      <Loaded query={query} what="the fault">
        {(fault) => <Chart {...fault} />}
      </Loaded>
    </div>
  );
}

const ProofBadge = ({ proven }: Fix): ReactNode =>
  proven !== null && (
    <Badge tone={proven ? "good" : "warn"}>{proven ? "fix proven" : "fix did not cure it"}</Badge>
  );

export function FindingItem({
  kind,
  workload,
  dependency,
  summary,
  impact,
  evidence,
  fix,
}: Finding): ReactNode {
  // Its faults are read only once it is opened.
  const [isOpen, setOpen] = useState(false);
  const { advice, patch, resources = [], proof } = fix;
  const facts = [
    ["Impact", describeByCheck(impact)],
    ["Fix", withFieldsMarked(advice)],
    ...(proof
      ? [
          ["Without the patch", proof.before.summary],
          ["With it", proof.after.summary],
        ]
      : []),
  ];
  return (
    <li>
      <div className="row">
        <h3>{workload}</h3>
        <Badge tone="bad">{kind}</Badge>
        {dependency !== null && <span className="muted">calling {dependency}</span>}
        <ProofBadge {...fix} />
      </div>
      <p>
        <Sentence text={summary} />
      </p>
      <dl>
        {facts.map(([label, text]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              <Sentence text={text ?? ""} />
            </dd>
          </div>
        ))}
      </dl>
      {patch && (
        <details>
          <summary>Patch</summary>
          {[patch, ...resources].map((document, at) => (
            <pre key={at} tabIndex={0}>
              {JSON.stringify(document, null, 2)}
            </pre>
          ))}
        </details>
      )}
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>Evidence and chart</summary>
        {isOpen &&
          evidence.map(({ fault_uid: uid, experiment, observed }) => (
            <Evidence key={uid} uid={uid} title={describeExperiment(experiment)} observed={observed} />
          ))}
        {isOpen && proof && (
          <Evidence uid={proof.fault_uid} title="the same, with the patch" observed={proof.after.summary} />
        )}
      </details>
    </li>
  );
}

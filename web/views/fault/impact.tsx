// A verdict's impact, in figures.
import type { ReactNode } from "react";
import {
  type CheckImpact,
  type ContainerImpact,
  formatMs,
  type Impact,
} from "../../../shared/views/impact.ts";
import { None } from "../../parts/badges.tsx";
import { Panel } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";

const time = (ms: number | undefined): ReactNode => (ms === undefined ? <None /> : formatMs(ms));

const CHECKS: Column<CheckImpact>[] = [
  ["Check", ({ name }) => name],
  [
    "Failed",
    ({ failures, requests }) => (
      <span className={failures > 0 ? "bad-text" : undefined}>{`${failures} of ${requests}`}</span>
    ),
  ],
  ["Longest outage", ({ failures, longest_outage_ms: ms }) => time(failures > 0 ? ms : undefined)],
  ["p95 before", ({ p95_before_ms: ms }) => time(ms)],
  ["p95 during", ({ p95_during_ms: ms }) => time(ms)],
  ["First failure", ({ error }) => (error ? <Sentence text={error} /> : <None />), "prose"],
];

const CONTAINERS: Column<ContainerImpact>[] = [
  ["Workload", ({ workload }) => workload],
  ["Pod", ({ pod }) => <code>{pod}</code>],
  ["Container", ({ container }) => container ?? <None />],
  ["Restarts", ({ restarts, unready }) => (unready ? "none; it turned unready" : restarts)],
  ["Cause", ({ cause }) => cause, "prose"],
];

export const ImpactPanel = ({ checks, containers }: Impact): ReactNode =>
  checks.length + containers.length > 0 && (
    <Panel title="Impact">
      {checks.length > 0 && <Table columns={CHECKS} rows={checks} keyOf={({ name }) => name} />}
      {containers.length > 0 && (
        <Table columns={CONTAINERS} rows={containers} keyOf={({ pod, container }) => `${pod} ${container}`} />
      )}
    </Panel>
  );

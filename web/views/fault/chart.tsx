// Each check before, during and after the fault. A result is shown by shape as well as colour.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Received } from "../../../shared/api/routes.ts";
import { formatDuration } from "../../../shared/core/duration.ts";
import { Empty } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { along } from "../../../shared/report/parts.ts";
import { ClockTime, clockTime } from "../../parts/time.tsx";
import { checksPath } from "../../paths.ts";
import { FaultBand, RequestsLane, RestartsLane } from "./lanes.tsx";
import { type Plot, plotOf, type SamplePoint, type CheckSeries } from "./series.ts";

const LANE = { height: 64, flatHeight: 32, padding: 12 };
const MARKS: Record<SamplePoint["state"], string> = {
  passed: "M-3.5,0a3.5,3.5 0 1 0 7,0a3.5,3.5 0 1 0-7,0",
  failed: "M-4,-4L4,4M4,-4L-4,4",
  unreadable: "M0,-5L5,0L0,5L-5,0z",
};
const TONES: Record<SamplePoint["state"], string> = { passed: "good", failed: "bad", unreadable: "plain" };

function Lane({
  series: { name, points, greatest },
  during,
}: {
  series: CheckSeries;
  during: Plot["during"];
}): ReactNode {
  const height = greatest ? LANE.height : LANE.flatHeight;
  // A failure with no number, such as a refused connection, is drawn at the top.
  const yOf = ({ y = 1 }: SamplePoint): number =>
    greatest ? LANE.padding + (height - 2 * LANE.padding) * (1 - y) : height / 2;
  const failed = points.filter(({ state }) => state === "failed").length;
  const tally = `failed ${failed} of ${points.length}`;
  return (
    <div className="lane">
      <p>
        <strong>{name}</strong>
        <span className={failed > 0 ? "bad-text" : "muted"}>
          {tally}
          {greatest && ` · up to ${greatest.isTime ? formatDuration(greatest.value) : greatest.value}`}
        </span>
      </p>
      <svg height={height} role="img" aria-label={`${name} ${tally}`}>
        <FaultBand during={during} />
        {points.map((point, at) => {
          const next = points[at + 1];
          return (
            next && (
              <line key={point.at} x1={along(point.x)} y1={yOf(point)} x2={along(next.x)} y2={yOf(next)} />
            )
          );
        })}
        {points.map((point) => (
          <svg key={point.at} x={along(point.x)} y={yOf(point)} overflow="visible">
            <path className={point.state} d={MARKS[point.state]}>
              <title>{`${clockTime(point.at)} ${point.state}: ${point.observed}`}</title>
            </path>
          </svg>
        ))}
      </svg>
    </div>
  );
}

const COLUMNS: Column<SamplePoint>[] = [
  ["Time", ({ at }) => <ClockTime at={at} />],
  ["Phase", ({ phase }) => phase],
  ["Check", ({ name }) => name],
  ["Result", ({ state }) => <span className={`dot ${TONES[state]}`}>{state}</span>],
  ["Observed", ({ observed }) => <Sentence text={observed} />, "prose"],
];

export function Chart(fault: Received<"fault">): ReactNode {
  const { from, to, during, requests, series, restarts } = plotOf(fault);
  if (requests.length + series.length + restarts.length === 0) {
    if (fault.closed && fault.applied_at === undefined)
      return <Empty>It was not applied, so nothing was measured.</Empty>;
    return fault.closed ? (
      <Empty>
        No check was measured.{" "}
        {fault.cluster && fault.arena && (
          <Link href={checksPath(fault.cluster, fault.arena)}>Give the arena checks</Link>
        )}
      </Empty>
    ) : (
      <Empty>Nothing is measured yet.</Empty>
    );
  }
  const points = series.flatMap((each) => each.points).sort((a, b) => a.x - b.x);
  return (
    <>
      <div className="chart">
        <div className="lane axis" aria-hidden>
          <p />
          <div>
            <span>before</span>
            {during && <span className="during-key">during the fault</span>}
            <span>{fault.ended_at && "after"}</span>
          </div>
        </div>
        {requests.map((each) => (
          <RequestsLane key={each.name} requests={each} during={during} restarts={restarts} />
        ))}
        {series.map((each) => (
          <Lane key={each.name} series={each} during={during} />
        ))}
        {restarts.length > 0 && <RestartsLane during={during} restarts={restarts} />}
        <div className="lane axis" aria-hidden>
          <p />
          <div>
            <span>{clockTime(from)}</span>
            <span>{clockTime(to)}</span>
          </div>
        </div>
      </div>
      {requests.length > 0 && (
        <p className="chart-key muted">
          Red bars are the share of each second's requests that failed. The line is its slowest request.
        </p>
      )}
      {points.length > 0 && (
        <details>
          <summary>Every sample</summary>
          <Table columns={COLUMNS} rows={points} keyOf={({ at, name }) => `${at} ${name}`} />
        </details>
      )}
    </>
  );
}

// The chart's lanes for requests and restarts.
import type { ReactNode } from "react";
import { sum } from "../../../shared/core/arithmetic.ts";
import { plural } from "../../../shared/core/text.ts";
import { formatMs } from "../../../shared/views/impact.ts";
import { along } from "../../../shared/report/parts.ts";
import { clockTime } from "../../parts/time.tsx";
import type { Plot, Requests, Restart } from "./series.ts";

const HEIGHT = 72;
const PADDING = 6;
/** One failure in a hundred must still show. */
const LEAST_BAR = 4;

export const FaultBand = ({ during }: Pick<Plot, "during">): ReactNode =>
  during && (
    <rect className="during" x={along(during[0])} width={along(during[1] - during[0])} height="100%" />
  );

const keyOf = ({ at, pod }: Restart): string => `${at} ${pod}`;

export function RequestsLane({
  requests: { name, seconds, slowestMs },
  during,
  restarts,
}: Pick<Plot, "during" | "restarts"> & { requests: Requests }): ReactNode {
  const failures = sum(seconds.map((each) => each.failures));
  const failed = failures > 0 ? `${plural(failures, "request")} failed` : "no request failed";
  const room = HEIGHT - 2 * PADDING;
  const line = seconds.map(
    ({ x, width, slowest_ms: ms }) =>
      `${(x + width / 2).toFixed(4)},${(HEIGHT - PADDING - (room * ms) / (slowestMs || 1)).toFixed(1)}`,
  );
  return (
    <div className="lane">
      <p>
        <strong>{name}</strong>
        <span className={failures > 0 ? "bad-text" : "muted"}>
          {failed} · <span className="whole">slowest {formatMs(slowestMs)}</span>
        </span>
      </p>
      <svg height={HEIGHT} role="img" aria-label={`${name}: ${failed}`}>
        <FaultBand during={during} />
        {seconds
          .filter((each) => each.failures > 0)
          .map(({ at, x, width, ...each }) => {
            const height = Math.max(LEAST_BAR, (room * each.failures) / each.requests);
            return (
              <rect
                key={at}
                className="failures"
                x={along(x)}
                width={along(width)}
                y={HEIGHT - PADDING - height}
                height={height}
              />
            );
          })}
        <svg viewBox={`0 0 1 ${HEIGHT}`} preserveAspectRatio="none">
          <polyline className="latency" points={line.join(" ")} />
        </svg>
        {restarts.map((each) => (
          <line key={keyOf(each)} className="restart" x1={along(each.x)} x2={along(each.x)} y2="100%" />
        ))}
        {seconds.map(({ at, x, width, ...each }) => (
          <rect key={at} className="second" x={along(x)} width={along(width)} height="100%">
            <title>{`${clockTime(at)}: ${each.failures} of ${each.requests} failed, slowest ${formatMs(each.slowest_ms)}`}</title>
          </rect>
        ))}
      </svg>
    </div>
  );
}

export function RestartsLane({ during, restarts }: Pick<Plot, "during" | "restarts">): ReactNode {
  const workloads = [...new Set(restarts.map(({ workload }) => workload))].join(", ");
  return (
    <div className="lane">
      <p>
        <strong>Restarts</strong>
        <span className="bad-text">{workloads}</span>
      </p>
      <svg height={32} role="img" aria-label={`Restarts of ${workloads}`}>
        <FaultBand during={during} />
        {restarts.map((each) => (
          <svg key={keyOf(each)} x={along(each.x)} y={16} overflow="visible">
            <path className="restart" d="M0,-6L6,5L-6,5z">
              <title>{`${clockTime(each.at)}: ${each.pod} restarted (${each.cause})`}</title>
            </path>
          </svg>
        ))}
      </svg>
    </div>
  );
}

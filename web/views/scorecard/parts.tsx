// What the grid and the drill-down share.
import type { ReactNode } from "react";
import type { CardRun, Cell } from "../../../shared/eval/scorecard.ts";
import { formatValue, type Spread } from "../../../shared/eval/summary.ts";
import { Badge, None } from "../../parts/badges.tsx";

/** This page with the same source, showing another part of it. */
export function hrefWith(place: { scenario?: string; run?: string }): string {
  const scorecard = new URLSearchParams(location.search).get("scorecard");
  const search = new URLSearchParams({ ...(scorecard && { scorecard }), ...place }).toString();
  return `~${location.pathname}${search && `?${search}`}`;
}

export const nameOfMeasure = (name: string): string => name.replaceAll("_", " ");

type ValueProps = { value: number | undefined; unit?: string; spread?: Spread };

export function MeasureValue({ value, unit = "fraction", spread }: ValueProps): ReactNode {
  if (value === undefined) return <None>not measured</None>;
  return (
    <span className="whole">
      <strong>{formatValue(value, unit)}</strong>
      {spread && (
        <span
          className="muted"
          title={`From ${formatValue(spread.min, unit)} to ${formatValue(spread.max, unit)}`}
        >
          {" "}
          ±{formatValue(spread.stddev, unit)}
        </span>
      )}
    </span>
  );
}

type PairProps = {
  read: (measure: string) => number | undefined;
  spread?: Record<string, Spread>;
  control?: boolean;
};

/** Recall alone rewards claiming everything, so it never appears alone. */
export const Pair = ({ read, spread, control }: PairProps): ReactNode =>
  [...(control ? [] : ["recall"]), "hallucinated_fault"].map((name) => (
    <span key={name} className="measure">
      <span className="muted">{nameOfMeasure(name)}</span>{" "}
      <MeasureValue value={read(name)} spread={spread?.[name]} />
    </span>
  ));

export const RunFlags = ({ run }: { run: CardRun }): ReactNode => (
  <>
    {run.floor && <Badge tone="info">floor</Badge>}
    {run.null_subject && <Badge tone="plain">null subject</Badge>}
    {run.below_min_efficacy && <Badge tone="warn">low efficacy</Badge>}
  </>
);

export function CellFlags({ cell }: { cell: Cell }): ReactNode {
  const trials = cell.repeats ?? [cell];
  const scored = trials.filter(({ manifested }) => manifested).length;
  return (
    <>
      {cell.below_floor && <Badge tone="bad">below floor</Badge>}
      {trials.some(({ subject_error }) => subject_error) && <Badge tone="warn">subject error</Badge>}
      {scored > 0 && scored < trials.length && (
        <Badge tone="plain">
          {scored} of {trials.length} scored
        </Badge>
      )}
    </>
  );
}

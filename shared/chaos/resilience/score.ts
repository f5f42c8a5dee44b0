// From what is stored to cells and scores. Only a finding lowers a score: what is unknown lowers the coverage.
import { HOUR_MS, timestamp } from "../../core/duration.ts";
import { listed } from "../../core/text.ts";
import { workloadName } from "../../kube/workloads.ts";
import { describeExperiment, type Experiment } from "../findings/schemas.ts";
import type { Attempt, CellResult, Charge, Coverage, Member, Totals, Try } from "./coverage.ts";
import {
  changesSince,
  changesUnder,
  experimentsIn,
  keyOf,
  type KnownApp,
  knownApp,
  stillApplies,
} from "./known.ts";
import { type Cell, CORE_FAILURES, Failure, type ResilienceScore } from "./schemas.ts";

export const DAY_MS = 24 * HOUR_MS;
/** Data, traffic and Secrets drift without a rollout, so a pass counts only so long. */
export const EXPIRY_MS = 30 * DAY_MS;

const SAMPLED = "its pass rests on occasional samples, which can miss an outage";

export const isCore = (failure: Failure): boolean => CORE_FAILURES.some((core) => core === failure);

/** A cell, with what it was made from. Only one that is not core has a `result`. */
export type SourcedCell = { member: Member; result?: CellResult; cell: Cell };

/** The cell of its workload that an experiment is in. */
const FAILURE_OF: Record<Experiment["action"], Failure> = {
  evict: "pod-loss",
  drop: "hang",
  refuse: "outage",
  "scale-down": "outage",
  kill: "crash",
};

/** For a failure that is not core. Callers handle a slow workload, so their rollouts bear on that too. */
export const changedSince = (at: number, { name }: Member, failure: Failure, app: KnownApp): string[] =>
  changesSince(
    at,
    app,
    [name, ...((failure === "slow" && app.callers.get(name)) || [])],
    failure.endsWith("-loss") ? name : undefined,
  );

type State = Omit<Cell, "failure">;

const stateOf = (state: Cell["state"], note: string, from?: Attempt): State => ({
  state,
  credit: state === "passed" ? 1 : state === "weak" ? 0 : null,
  note,
  ...(from && { fault_uid: from.uid, at: timestamp(from.at) }),
});

function stateOfPass(pass: Attempt, note: string, changed: string[], now: number): State {
  if (changed.length > 0) return stateOf("reset", `${listed(changed)} changed after it passed`, pass);
  return now - pass.at < EXPIRY_MS
    ? stateOf("passed", note, pass)
    : stateOf("expired", "its pass is too old to count", pass);
}

function stateOfResult(member: Member, result: CellResult, app: KnownApp, now: number): State {
  const { failure, finding, pass, last } = result;
  if (finding) return stateOf("weak", `the verdict was ${finding.verdict}`, finding);
  if (!pass) return stateOf("inconclusive", last.doubt ?? "", last);
  if (!pass.continuous) return stateOf("inconclusive", SAMPLED, pass);
  return stateOfPass(pass, "the checks held", changedSince(pass.at, member, failure, app), now);
}

/** The most telling first. */
const UNKNOWN: Cell["state"][] = ["reset", "expired", "inconclusive", "untested"];

function stateOfTry({ experiment, last, answered }: Try, app: KnownApp, now: number): State {
  if (!answered) return stateOf("inconclusive", last.doubt ?? "", last);
  return stateOfPass(
    answered,
    "no finding stands against it",
    changesUnder(experiment, answered.at, app),
    now,
  );
}

/** A cell passes once each of its experiments has been answered, and expires with the oldest answer. */
function stateOfAll(experiments: Experiment[], tries: Map<string, Try>, app: KnownApp, now: number): State {
  const states = experiments.map((experiment) => {
    const { action, dependency = "" } = experiment;
    const standIns = action === "refuse" ? [{ action: "scale-down" as const, workload: dependency }] : [];
    const known = [experiment, ...standIns]
      .flatMap((each) => tries.get(keyOf(each)) ?? [])
      .sort((a, b) => b.last.at - a.last.at)
      .map((each) => stateOfTry(each, app, now));
    return (
      known.find(({ state }) => state === "passed") ??
      known[0] ??
      stateOf("untested", `it has yet to be tried: ${describeExperiment(experiment)}`)
    );
  });
  const [first] = [
    ...UNKNOWN.flatMap((unknown) => states.filter(({ state }) => state === unknown)),
    ...states.toSorted((a, b) => (a.at ?? "").localeCompare(b.at ?? "")),
  ];
  return first ?? stateOf("exempt", "");
}

/** That no manifest names a call does not show that none is made. */
function stateWithNothingToTry({ finite, replicas }: Member, areCallsUnknown: boolean): State {
  if (finite) return stateOf("exempt", "its pods do not keep running");
  if (replicas === 0) return stateOf("exempt", "it has no pods");
  return areCallsUnknown
    ? stateOf("untested", "what it calls is unknown, until an assessment has watched")
    : stateOf("exempt", "it is not known to call anything");
}

export function cellsOf(coverage: Coverage, now: number): SourcedCell[] {
  const app = knownApp(coverage);
  const resultsOf = Map.groupBy(coverage.results, ({ workload }) => workload);
  const tries = new Map(coverage.tries.map((each) => [keyOf(each.experiment), each]));
  const experiments = Map.groupBy(
    experimentsIn(app),
    ({ workload, action }) => `${workload} ${FAILURE_OF[action]}`,
  );
  const charges = Map.groupBy(
    coverage.charges.filter((charge) => stillApplies(charge, app)),
    ({ workload, failure }) => `${workload} ${failure}`,
  );
  const areCallsUnknown = !coverage.assessed && app.callers.size === 0;

  function cellOf(member: Member, failure: Failure): SourcedCell | [] {
    const key = app.members.get(member.name) === member ? `${member.name} ${failure}` : "";
    const [own = [], against = []]: [Experiment[]?, Charge[]?] = [experiments.get(key), charges.get(key)];
    const placed = (state: State, result?: CellResult) => ({ member, result, cell: { failure, ...state } });
    if (isCore(failure)) {
      if (against[0]) return placed(stateOf("weak", listed(against.map(({ claim }) => claim)), against[0]));
      return placed(
        own.length > 0 ? stateOfAll(own, tries, app, now) : stateWithNothingToTry(member, areCallsUnknown),
      );
    }
    const result = resultsOf.get(workloadName(member))?.find((each) => each.failure === failure);
    const tried = own.filter((each) => tries.has(keyOf(each)));
    if (result && (result.finding || tried.length === 0))
      return placed(stateOfResult(member, result, app, now), result);
    return tried.length > 0 ? placed(stateOfAll(tried, tries, app, now)) : [];
  }
  return coverage.members
    .filter(({ excluded }) => !excluded)
    .flatMap((member) => Failure.options.flatMap((failure) => cellOf(member, failure)));
}

export const sumOf = (parts: Totals[]): Totals =>
  parts.reduce(
    (sum, { cells, passed, weak }) => ({
      cells: sum.cells + cells,
      passed: sum.passed + passed,
      weak: sum.weak + weak,
    }),
    { cells: 0, passed: 0, weak: 0 },
  );

/** Only people try the other failures, so counting those would move a score by what was asked. */
const counted = (placed: SourcedCell[]): Cell[] =>
  placed.flatMap(({ cell }) => (isCore(cell.failure) && cell.state !== "exempt" ? cell : []));

export const totalsOf = (placed: SourcedCell[]): Totals =>
  sumOf(
    counted(placed).map(({ state }) => ({
      cells: 1,
      passed: Number(state === "passed"),
      weak: Number(state === "weak"),
    })),
  );

/** The totals at any time. Only passes age, so the cells are worked out once. */
export function totalsOverTime(coverage: Coverage): (now: number) => Totals {
  const placed = cellsOf(coverage, -Infinity);
  const totals = totalsOf(placed);
  const passes = counted(placed).flatMap(({ state, at }) => (state === "passed" && at ? Date.parse(at) : []));
  return (now) => ({ ...totals, passed: passes.filter((at) => now - at < EXPIRY_MS).length });
}

/** Rounding never makes 100 of what has a gap, or 0 of what has something. */
function percentOf(part: number, whole: number): number | null {
  if (whole === 0) return null;
  const percent = Math.round((100 * part) / whole);
  return part > 0 && part < whole ? Math.min(99, Math.max(1, percent)) : percent;
}

/** A share of what is known would move with each pass, and so with the order of the experiments. */
export const scoreOf = ({ cells, passed, weak }: Totals): ResilienceScore => ({
  score: 2 * (passed + weak) >= cells ? percentOf(cells - weak, cells) : null,
  coverage: percentOf(passed + weak, cells),
  cells,
  passed,
  weak,
});

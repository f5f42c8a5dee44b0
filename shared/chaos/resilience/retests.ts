// The faults that were run against a weakness and did not close it, with why.
import { oneLine } from "../../core/text.ts";
import { workloadName } from "../../kube/workloads.ts";
import { describeExperiment, type Experiment } from "../findings/schemas.ts";
import {
  evidenceIn,
  experimentOf,
  isRetestOf,
  type StandingFinding,
  whyStillOpen,
} from "../findings/standing.ts";
import type { CellResult, Coverage, Retest } from "./coverage.ts";
import { knownApp } from "./known.ts";
import type { Learned } from "./learn.ts";
import { caveatOnVerdict, type FaultOutcome } from "./record.ts";

const RETESTS_KEPT = 100;
const WHY_MAX_LENGTH = 400;

/** A weakness that shows again has other evidence, so what was tried before that is dropped. */
export const keyOfFinding = ({ kind, workload, dependency, evidence }: StandingFinding): string =>
  [evidence[0]?.fault_uid, kind, workload, dependency].join(" ");
export const keyOfResult = ({ workload, failure, finding }: CellResult): string =>
  [finding?.uid, failure, workload].join(" ");

export type Tried = {
  outcome: FaultOutcome;
  /** If it is one of the experiments. */
  experiment: Experiment | undefined;
  /** Cycles try all sorts on a workload, and only a person's fault is meant as a retest of whatever stands. */
  isDirected: boolean;
  /** Why it counts for nothing, whatever it showed. */
  ignored?: string;
};

const doubtOf = (outcome: FaultOutcome): string | undefined =>
  outcome.verdict === "unverified"
    ? `its verdict was unverified: ${outcome.detail}`
    : caveatOnVerdict(outcome);

const another = (shownBy: string): string =>
  `it was another fault than the one that showed the weakness (${shownBy})`;

function reasonsAfter({ coverage, stored }: Learned, tried: Tried): [key: string, why: string | undefined][] {
  const { outcome, experiment, isDirected, ignored } = tried;
  const repeats = (finding: StandingFinding): boolean =>
    experiment !== undefined && isRetestOf(finding, experiment);
  const failed = coverage.results.filter(
    ({ workload, finding }) => finding && outcome.workloads.some((each) => workloadName(each) === workload),
  );
  const isAimed = stored.findings.some(repeats) || failed.some(({ last }) => last.uid === outcome.uid);
  const isStray = isDirected && !isAimed;
  const trial = stored.trials.find(({ uid }) => uid === outcome.uid);

  function onFinding(finding: StandingFinding): string | undefined {
    if (!repeats(finding)) return another(describeExperiment(experimentOf(finding)));
    if (ignored) return ignored;
    if (!trial) return doubtOf(outcome) ?? "the fault did not stay in force";
    const why = whyStillOpen(finding, trial, evidenceIn(stored.trials, knownApp(coverage).map));
    return why !== undefined && why === trial.caveat ? (doubtOf(outcome) ?? why) : why;
  }
  const onResult = ({ last, finding }: CellResult): string | undefined =>
    last.uid === outcome.uid
      ? last.doubt && (doubtOf(outcome) ?? last.doubt)
      : (ignored ?? another(finding?.kind ?? ""));
  const isOn = (finding: StandingFinding): boolean =>
    outcome.workloads.some(({ name }) => [finding.workload, experimentOf(finding).workload].includes(name));
  return [
    ...stored.findings
      .filter((each) => each.evidence[0]?.fault_uid !== outcome.uid)
      .filter((each) => repeats(each) || (isStray && isOn(each)))
      .map((each): [string, string | undefined] => [keyOfFinding(each), onFinding(each)]),
    ...failed
      .filter(({ last }) => last.uid === outcome.uid || isStray)
      .map((each): [string, string | undefined] => [keyOfResult(each), onResult(each)]),
  ];
}

/** `after` has all else that the fault changed. It keeps the latest for each weakness that stands. */
export function withRetest(after: Learned, tried: Tried): Coverage {
  const { coverage, stored } = after;
  const { uid, at } = tried.outcome;
  const reasons = new Map(reasonsAfter(after, tried));
  if (reasons.size + coverage.retests.length === 0) return coverage;
  const standing = new Set([...stored.findings.map(keyOfFinding), ...coverage.results.map(keyOfResult)]);
  const earlier = coverage.retests.filter(({ of }) => standing.has(of) && !reasons.has(of));
  const fresh = [...reasons].flatMap(([of, why]): Retest[] =>
    why ? [{ of, uid, at, why: oneLine(why, WHY_MAX_LENGTH) }] : [],
  );
  return { ...coverage, retests: [...earlier, ...fresh].slice(-RETESTS_KEPT) };
}

// The two things that change an arena's coverage: a survey of its workloads, and a verdict.
import { byteLength } from "../../ports/store.ts";
import { HOUR_MS } from "../../core/duration.ts";
import { oneLine } from "../../core/text.ts";
import { workloadName, type WorkloadRef } from "../../kube/workloads.ts";
import type { Verdict } from "../../views/fault-row.ts";
import type { Impact } from "../../views/impact.ts";
import { classify, unusualFields } from "../catalog.ts";
import { type Classified, isShare } from "../engines/kind.ts";
import type { Coverage, WeaknessFinding, Member, CellResult, Surveyed } from "./coverage.ts";
import { digestOf } from "../../core/digest.ts";
import type { Failure } from "./schemas.ts";
import { isCore } from "./score.ts";
import { withPoint } from "./series.ts";

const DETAIL_MAX_LENGTH = 500;
const IMPACT_PARTS_KEPT = 3;
const SPEC_MAX_LENGTH = 2000;
/** As JSON. With the members, it has to fit in one transaction. */
const RESULTS_MAX_BYTES = 3 * 2 ** 20;

/** How long an inferred workload that is out of sight keeps its results. */
const MISSING_KEPT_MS = HOUR_MS;

/** In the place of a revision: whichever is seen next is the one that was there before. */
const RESTORED = "";

/** These workloads were patched since `since`, and put back as they were. That is no change, though it counts as two rollouts. */
export function withRestored(
  coverage: Coverage,
  workloads: { name: string; replicas: number }[],
  since: number,
): Coverage {
  const before = (at: number | undefined): number | undefined =>
    at === undefined ? at : Math.min(at, since);
  const members = coverage.members.map((member) => {
    const restored = workloads.find(({ name }) => name === member.name);
    if (!restored) return member;
    return {
      ...member,
      revision: RESTORED,
      single: restored.replicas === 1,
      rolledAt: before(member.rolledAt),
      resizedAt: before(member.resizedAt),
    };
  });
  return { ...coverage, members };
}

/** While `configLeased`, the ConfigMaps are not the app's own, so they are taken to be as they last were. */
export function withSurvey(
  coverage: Coverage,
  survey: Surveyed[],
  now: number,
  configLeased: boolean,
): Coverage {
  const known = new Map(coverage.members.map((member) => [workloadName(member), member]));
  const surveyed = survey.map((seen): Member => {
    const before = known.get(workloadName(seen));
    const config = configLeased ? before?.config : seen.config;
    if (!before) return { ...seen, config };
    return {
      ...seen,
      config,
      rolledAt: [seen.revision, RESTORED].includes(before.revision) ? before.rolledAt : now,
      reconfiguredAt: (before.config ?? config) === config ? before.reconfiguredAt : now,
      resizedAt: before.single === seen.single ? before.resizedAt : now,
      checksChangedAt: before.checks === seen.checks ? before.checksChangedAt : now,
    };
  });
  const inSight = new Set(survey.map(workloadName));
  const missing = coverage.members.flatMap((member) => {
    const { inferred, missingSince = now } = member;
    const isAwaited = inferred && !inSight.has(workloadName(member)) && now - missingSince < MISSING_KEPT_MS;
    return isAwaited ? { ...member, missingSince } : [];
  });
  const members = [...surveyed, ...missing];
  const present = new Set(members.map(workloadName));
  // Earlier releases kept the core cells by their verdicts.
  const results = coverage.results.filter(
    ({ workload, failure }) => present.has(workload) && !isCore(failure),
  );
  const names = new Set(members.map(({ name }) => name));
  const tries = coverage.tries.filter(({ experiment }) => names.has(experiment.workload));
  return withPoint(coverage, { ...coverage, surveyedAt: now, members, results, tries }, now);
}

/** A fault that has its verdict. */
export type FaultOutcome = Omit<WeaknessFinding, "spec" | "signature"> & {
  spec: Record<string, unknown>;
  workloads: WorkloadRef[];
  /** Those that had no pod beyond the node or zone that it struck. */
  stranded?: WorkloadRef[];
  scoredAs?: Failure;
  /** Another fault was in the arena at some time during it. */
  overlapped: boolean;
  /** A remedy may have been at work during it. */
  remedied: boolean;
  /** Set if it is one of the experiments. With `isExplained`, a finding rests on it. */
  experiment?: { isExplained: boolean };
};

const UNPROVEN: Partial<Record<Verdict, string>> = {
  "no-effect": "the fault had no effect",
  unverified: "the verdict was unverified",
  error: "the fault ended in an error",
};

/** Killing or cutting off the pods of a node or a zone is the loss of it. Any other fault there is a part of its own failure. */
function classOf({ kind, spec, place, scoredAs }: FaultOutcome): Classified {
  const own: Classified = scoredAs ? { failure: scoredAs } : classify(kind, spec);
  if (!place) return own;
  // Of the crashes, only a hard PodKill loses the pods.
  if (!isCore(own.failure) && kind !== "PodKill") return { ...own, partial: true };
  return {
    failure: place.node === undefined ? "zone-loss" : "node-loss",
    partial: own.partial === true || isShare(spec) || !place.isWhole,
  };
}

/** All of them held through the loss of a place, or else those that had no pod elsewhere are blamed, if there are any. */
function caveatOnSeveral(outcome: FaultOutcome, workload: string): string | undefined {
  const { verdict, workloads, stranded = [] } = outcome;
  if (workloads.length <= 1) return undefined;
  if (!["node-loss", "zone-loss"].includes(classOf(outcome).failure))
    return "the fault was on several workloads at once";
  return verdict === "survived" || stranded.length === 0 || stranded.map(workloadName).includes(workload)
    ? undefined
    : "other workloads lost all of their pods, which may be why checks failed";
}

/** Why the fault says nothing, if it does not. */
export function caveatOnVerdict({ verdict, overlapped, remedied }: FaultOutcome): string | undefined {
  if (overlapped) return "another fault ran at the same time, and could have caused or hidden a failure";
  // A failure still counts: it is what calls for a remedy.
  if (remedied && verdict === "unverified") return "a remedy ran during the fault, and may have saved it";
  return UNPROVEN[verdict];
}

/** The fault's row has the whole of it. */
const worstOf = ({ checks, containers, ...impact }: Impact): Impact => ({
  ...impact,
  checks: checks.toSorted((a, b) => b.failures - a.failures).slice(0, IMPACT_PARTS_KEPT),
  containers: containers.slice(0, IMPACT_PARTS_KEPT),
});

function signatureOf({ kind, spec, place }: FaultOutcome): string {
  // Nodes come and go, so any that holds the workload's pods stands for another.
  const where = place ? [place.node === undefined ? place.zone : "node", place.isWhole] : [];
  return digestOf([kind, unusualFields(kind, spec), ...where]);
}

function resultAfter(before: Omit<CellResult, "last">, outcome: FaultOutcome): CellResult {
  const { uid, at, kind, spec, place, verdict, durationMs, shownAfterMs } = outcome;
  const { workload, failure, finding } = before;
  const last = { uid, at };
  const inconclusive = (caveat: string): CellResult => ({ ...before, last: { ...last, doubt: caveat } });
  const caveat = caveatOnVerdict(outcome) ?? caveatOnSeveral(outcome, workload);
  if (caveat) return inconclusive(caveat);

  const signature = signatureOf(outcome);
  if (verdict !== "survived") {
    const kept = JSON.stringify(spec).length <= SPEC_MAX_LENGTH ? spec : undefined;
    const detail = oneLine(outcome.detail, DETAIL_MAX_LENGTH);
    const impact = outcome.impact && worstOf(outcome.impact);
    const found = {
      ...last,
      kind,
      spec: kept,
      place,
      signature,
      durationMs,
      shownAfterMs,
      verdict,
      detail,
      impact,
    };
    return { workload, failure, last, finding: found };
  }
  if (finding && (finding.signature !== signature || durationMs < finding.shownAfterMs))
    return inconclusive("it survived another fault than the one that showed the weakness, or a shorter one");
  if (!classOf(outcome).partial) return { workload, failure, last, pass: { ...last, continuous: true } };
  return { ...inconclusive("it survived a fault that was only a part of this failure"), finding: undefined };
}

/** Weaknesses are the last to go, and otherwise the longest untried goes first. */
function bounded(results: CellResult[]): CellResult[] {
  const byWorth = results.toReversed().sort((a, b) => Number(!a.finding) - Number(!b.finding));
  let bytes = 0;
  const kept = new Set(
    byWorth.filter((result) => (bytes += byteLength(JSON.stringify(result))) <= RESULTS_MAX_BYTES),
  );
  return results.filter((result) => kept.has(result));
}

/** `namespace` is the arena whose coverage this is, since a fault can span several. */
export function withOutcome(
  coverage: Coverage,
  namespace: string,
  outcome: FaultOutcome,
  now: number,
): Coverage {
  const { verdict, experiment, overlapped } = outcome;
  const tried = outcome.workloads.filter((each) => each.namespace === namespace).map(workloadName);
  let { failure } = classOf(outcome);
  // Findings judge these. But an app that stays broken is a weakness, even where no finding says whose.
  if (experiment || isCore(failure)) {
    if (verdict !== "not-recovered" || experiment?.isExplained) {
      const hasRecovered = !overlapped && (verdict === "survived" || verdict === "degraded");
      const signature = hasRecovered && signatureOf(outcome);
      const isOver = ({ workload, finding }: CellResult): boolean =>
        tried.includes(workload) && finding?.signature === signature;
      return { ...coverage, results: coverage.results.filter((each) => !isOver(each)) };
    }
    failure = "other";
  }
  const isTried = (result: CellResult): boolean =>
    result.failure === failure && tried.includes(result.workload);
  const updated = tried.map((workload) =>
    resultAfter(
      coverage.results.find((each) => isTried(each) && each.workload === workload) ?? { workload, failure },
      outcome,
    ),
  );
  const results = bounded([...coverage.results.filter((each) => !isTried(each)), ...updated]);
  return withPoint(coverage, { ...coverage, results }, now);
}

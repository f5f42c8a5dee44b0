// What a fault adds to its arenas' findings and coverage. It rides on the writes that their histories get anyway.
import type { Transaction } from "../../runtime/transaction.ts";
import { isPlace } from "../../kube/places.ts";
import { requestOfCheck } from "../checks.ts";
import type { Experiment } from "../findings/schemas.ts";
import { experimentIn, experimentsPassedBy } from "../findings/shape.ts";
import { durationAsLongAs, type KeptTrial, SHORTEST_DROP_MS } from "../findings/standing.ts";
import { failuresIn, trialOf } from "../findings/trial.ts";
import { readHistory } from "../history.ts";
import { arenasOf, type Manifest } from "../manifest.ts";
import { checksOf } from "../measure/steady-state.ts";
import { knownApp } from "../resilience/known.ts";
import { type Learned, type Lesson, withLesson } from "../resilience/learn.ts";
import { caveatOnVerdict, type FaultOutcome, withOutcome } from "../resilience/record.ts";
import { withRetest } from "../resilience/retests.ts";
import { updateCoverage, updateFindings } from "../resilience/stored.ts";
import type { Overlap } from "./overlap.ts";
import type { Closed, Recovering } from "./fault.ts";
import { countsForScore } from "./survey.ts";
import type { Judgement } from "./verdict.ts";

function placeOf({ targets: [first, another] }: Manifest): FaultOutcome["place"] {
  if (!first || !isPlace(first)) return undefined;
  const { node, zone, kind, name, labels = {} } = first;
  return { node, zone, isWhole: (another ?? kind ?? name ?? Object.keys(labels)[0]) === undefined };
}

/** Why a fault that took effect may have missed a weakness. With no checks at all, it still saw the pods. */
function caveatOn({ steady }: Recovering, outcome: FaultOutcome, cutShort: boolean): string | undefined {
  if (steady.simulated) return "the node is simulated";
  if (cutShort) return "the fault was ended early";
  if (outcome.impact?.partial) return "requests were measured only in part";
  return outcome.remedied || steady.checks.length > 0 ? caveatOnVerdict(outcome) : undefined;
}

function lessonOf(experiment: Experiment, fault: Recovering, closed: Closed, outcome: FaultOutcome): Lesson {
  const { uid, at, kind, verdict, durationMs } = outcome;
  const trial = trialOf(experiment, closed);
  // Requests that failed under such a verdict may have had another cause.
  if (!trial || (verdict === "unverified" && failuresIn(trial) > 0)) {
    const doubt = caveatOnVerdict(outcome) ?? "the fault did not stay in force";
    return { fresh: [], attempts: [{ experiment, uid, at, doubt }] };
  }
  const checks = checksOf(fault.steady);
  const kept: KeptTrial = {
    ...trial,
    at,
    faultKind: kind,
    verdict,
    durationMs: trial.cutShort ? Math.min(durationMs, durationAsLongAs(trial)) : durationMs,
    checkedBy: checks.length > 0 ? "arena" : "none",
    asked: checks.map((check) => ({ name: check.name, request: requestOfCheck(check) })),
    caveat: caveatOn(fault, outcome, trial.cutShort),
  };
  return { fresh: [kept], attempts: [] };
}

function withFault(
  before: Learned,
  fault: Recovering,
  closed: Closed,
  outcome: FaultOutcome,
  now: number,
): Learned {
  const { uid, manifest } = fault;
  const { at, verdict } = outcome;
  const [first = ""] = arenasOf(manifest);
  const { map } = knownApp(before.coverage);
  const experiment = experimentIn(fault, map);
  if (experiment) {
    const after = withLesson(before, lessonOf(experiment, fault, closed, outcome), now);
    const isExplained = after.stored.findings.some(({ evidence }) =>
      evidence.some(({ fault_uid }) => fault_uid === uid),
    );
    const coverage = withOutcome(after.coverage, first, { ...outcome, experiment: { isExplained } }, now);
    return { ...after, coverage };
  }
  const hasPassed = verdict === "survived" && !outcome.overlapped && manifest.duration >= SHORTEST_DROP_MS;
  const attempts = (hasPassed ? experimentsPassedBy(fault, map) : []).map((each) => ({
    experiment: each,
    uid,
    at,
  }));
  const after = attempts.length > 0 ? withLesson(before, { fresh: [], attempts }, now) : before;
  return { ...after, coverage: withOutcome(after.coverage, first, outcome, now) };
}

/** `closed` is the fault as it is about to be stored. */
export async function noteOutcome(
  tx: Transaction,
  fault: Recovering,
  closed: Closed,
  { verdict, detail, impact, failedAt }: Judgement,
  { overlappedAt, remedied }: Overlap,
): Promise<void> {
  const { uid, cluster, manifest, injection } = fault;
  const [first = ""] = arenasOf(manifest);
  const arena = { cluster, namespace: first };
  const own = (await readHistory(tx, arena)).faults.find((each) => each.uid === uid);
  const isDirected = fault.subject.mode === "directed" && fault.subject.scenario_id === undefined;
  const counts = countsForScore(fault);
  if (!own || !(counts || isDirected)) return;

  const { at } = own;
  const outcome: FaultOutcome = {
    uid,
    at,
    kind: manifest.resource_kind,
    spec: manifest.spec,
    workloads: injection.workloads,
    place: placeOf(manifest),
    stranded: injection.stranded,
    scoredAs: injection.scoredAs,
    durationMs: manifest.duration,
    shownAfterMs: Math.max(0, Math.min(manifest.duration, (failedAt ?? Infinity) - at)),
    verdict,
    detail,
    impact,
    overlapped: overlappedAt !== undefined,
    remedied,
  };
  await updateFindings(tx, arena, (before) => {
    const after = counts ? withFault(before, fault, closed, outcome, tx.now) : before;
    const experiment = experimentIn(fault, knownApp(before.coverage).map);
    const ignored = counts ? undefined : "it brought checks of its own, and only the arena's count";
    return { ...after, coverage: withRetest(after, { outcome, experiment, isDirected, ignored }) };
  });
  for (const namespace of counts ? arenasOf(manifest).slice(1) : [])
    await updateCoverage(tx, { cluster, namespace }, (coverage) =>
      withOutcome(coverage, namespace, outcome, tx.now),
    );
}

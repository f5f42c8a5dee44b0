// The third phase: each finding gets its fix. If asked, a patch is applied under a lease, the experiment that showed
// the finding is repeated, and the patch is undone.
import { answerOf } from "../chaos/findings/conclude.ts";
import { isSign, trialsOf } from "../chaos/findings/rules/evidence.ts";
import { seenIn } from "../chaos/findings/rules/index.ts";
import { type Finding, type Fix, isSameFinding } from "../chaos/findings/schemas.ts";
import { failuresIn, NOTHING_WATCHED, takesPod, type Trial } from "../chaos/findings/trial.ts";
import type { AppMap } from "../chaos/findings/app-map.ts";
import { clusterNamed } from "../config/config.ts";
import { MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { refOf, type Workload } from "../kube/workloads.ts";
import { endLease, isOpen, LEASE } from "../lease/lease.ts";
import { reader } from "../runtime/collection.ts";
import { newId } from "../runtime/ids.ts";
import { readState } from "../runtime/record.ts";
import {
  type Assessment,
  evidenceOf,
  expiryOf,
  type Move,
  type Proof,
  type Run,
  waiting,
  withNote,
  withUntried,
} from "./assessment.ts";
import { leftUnwell } from "./experimenting.ts";
import { patchFor } from "./fixes/patch.ts";
import { planPatch, whyNotRolledOut } from "./fixes/trial.ts";
import { leasing } from "./leasing.ts";
import { type Look, named } from "./look.ts";
import { isStopped } from "./request.ts";
import { followRun, startRun } from "./run.ts";
import { findingsOf } from "./view.ts";

const ROLLOUT_MS = 5 * MINUTE_MS;
/** Two rollouts, and the experiment between them. */
const PROOF_MS = 15 * MINUTE_MS;
/** With the patch, a fault is held this much longer than it took to show the finding. */
const MARGIN_MS = 3 * SECOND_MS;

async function fixOf(finding: Finding, look: Look): Promise<Fix> {
  const [workload] = named(look, [finding.workload]);
  const { advice = finding.fix.advice, ...patched } = workload
    ? await patchFor(look.cluster, refOf(workload), finding)
    : { patch: null };
  return { ...finding.fix, ...patched, advice };
}

const withFix = (assessment: Assessment, finding: Proof["finding"], change: Partial<Fix>): Assessment => ({
  ...assessment,
  fixes: assessment.fixes?.map((each) =>
    isSameFinding(each.finding, finding) ? { ...each, fix: { ...each.fix, ...change }, isTried: true } : each,
  ),
});

const unproven = (assessment: Assessment, finding: Proof["finding"], why: string): Assessment =>
  withUntried(withFix(assessment, finding, {}), [
    { what: `prove the fix of ${finding.kind} in ${finding.workload}`, why },
  ]);

function trialBehind(assessment: Assessment, ref: Proof["finding"]): Trial | undefined {
  const [first] = findingsOf(assessment).find((each) => isSameFinding(each, ref))?.evidence ?? [];
  return assessment.trials.find(({ uid }) => uid === first?.fault_uid);
}

/** A pod that is killed drops what it holds however many others there are, so there the outage has to shrink. */
export function isCured(
  { kind, workload }: Proof["finding"],
  before: Trial,
  after: Trial,
  map: AppMap,
): boolean {
  if (after.experiment.action === "evict") return failuresIn(after) === 0;
  if (takesPod(after.experiment))
    return (
      (after.impact.longest_outage_ms ?? Infinity) <=
      Math.min(2 * SECOND_MS, (before.impact.longest_outage_ms ?? 0) / 2)
    );
  const readings = seenIn(after, { map, trials: [after] });
  const hasExited = after.watched?.exits.some((exit) => exit.workload === workload) === true;
  return (
    !(hasExited && kind === "liveness-cascade") &&
    !readings.some((each) => isSign(each) && each.workload === workload && each.kind === kind)
  );
}

async function apply(
  finding: Proof["finding"],
  patch: NonNullable<Fix["patch"]>,
  assessment: Assessment,
  look: Look,
): Promise<Move> {
  const { ports, now } = look;
  const [workload] = named(look, [finding.workload]);
  if (!workload) return { next: unproven(assessment, finding, `${finding.workload} has gone`) };
  if (look.excluded.includes(workload.name))
    return { next: unproven(assessment, finding, `the arena excludes ${workload.name}`) };
  const durationMs = Math.min(
    PROOF_MS,
    clusterNamed(ports.config, assessment.cluster).limits.duration_ceiling,
  );
  if (now + durationMs > expiryOf(assessment))
    return { next: unproven(assessment, finding, "the time for proofs was spent") };
  const change = await planPatch(look.cluster, refOf(workload), patch);
  if (!change.ok) return { next: unproven(assessment, finding, change.refusal.message) };
  const id = newId("f", ports);
  const terms = {
    entry: { id, side: "fault" as const, isFix: true as const, arenas: [assessment.namespace], targets: [] },
    change: change.value,
    durationMs,
    description: { change: `the fix of ${finding.kind} in ${finding.workload}` },
  };
  return leasing(assessment, terms, look, (refusal) =>
    refusal
      ? unproven(assessment, finding, refusal.message)
      : { ...assessment, proof: { finding, lease: id, stage: "applying", passes: 0, since: now } },
  );
}

const undo = (assessment: Assessment, proof: Proof, now: number): Move => ({
  next: { ...assessment, proof: { ...proof, stage: "undoing", since: now } },
  async write(tx) {
    await endLease(tx, proof.lease, { reason: "answered", actor: assessment.by });
  },
});

/** A rollout replaces every pod, and a caller that never reconnects has to be restarted after it too. */
function afterRollout({ name }: Workload, now: number): Run {
  const experiment = { action: "evict" as const, workload: name };
  return { experiment, startedAt: now, idle: [], watched: NOTHING_WATCHED };
}

async function awaitRollout(proof: Proof, assessment: Assessment, look: Look): Promise<Move> {
  const { finding, stage, since } = proof;
  const { now } = look;
  const lease = await readState(reader(look.ports.store), LEASE, proof.lease);
  const [workload] = named(look, [finding.workload]);
  if (stage === "applying" && (lease?.ending || !workload)) {
    const why = lease?.ending?.refusal?.message ?? "its patch was taken back before it had rolled out";
    return undo(isStopped(assessment) ? assessment : unproven(assessment, finding, why), proof, now);
  }
  if (!workload) return { next: { ...assessment, proof: undefined } };
  const isWritten = stage === "applying" ? lease?.phase === "active" : !lease || !isOpen(lease);
  const why = isWritten
    ? await whyNotRolledOut(look.cluster, refOf(workload))
    : (lease?.undoError ?? "the change is being written");
  if (why === undefined) return { next: { ...assessment, run: afterRollout(workload, now) }, write() {} };
  if (now - since < ROLLOUT_MS)
    return waiting(
      assessment,
      `${stage === "applying" ? "rolling out" : "taking back"} the fix of ${finding.kind} in ${finding.workload}`,
    );
  if (stage === "applying")
    return undo(unproven(assessment, finding, `its patch did not roll out: ${why}`), proof, now);
  const note = `The patch of ${finding.workload} had not been taken back when the assessment ended: ${why}. Simian keeps trying.`;
  return { next: { ...withNote(assessment, note), proof: undefined, isUnwell: true } };
}

async function follow(run: Run, proof: Proof, stored: Assessment, look: Look): Promise<Move> {
  const { finding, stage } = proof;
  const end = await followRun(run, stored, look);
  if ("next" in end) return end;
  const { assessment, trial, miss, unwell } = end;
  if (stage === "undoing")
    return {
      next: { ...(unwell === undefined ? assessment : leftUnwell(assessment, unwell)), proof: undefined },
      write() {},
    };
  if (isStopped(assessment)) return undo(assessment, proof, look.now);
  if (run.uid === undefined && unwell === undefined)
    return { next: { ...assessment, proof: { ...proof, stage: "trying" } }, write() {} };

  const before = trialBehind(assessment, finding);
  const lease = await readState(reader(look.ports.store), LEASE, proof.lease);
  if (!trial || !before || trial.cutShort || lease?.phase !== "active") {
    const why =
      miss?.why ?? (unwell ? `with its patch, ${unwell}` : "its patch or its fault was ended early");
    return undo(unproven(assessment, finding, why), proof, look.now);
  }
  const proven = isCured(finding, before, trial, assessment.map);
  // What took several evictions to show takes as many to rule out.
  const passes = proof.passes + 1;
  if (proven && passes < trialsOf(evidenceOf(assessment), trial.experiment).length)
    return { next: { ...assessment, proof: { ...proof, passes } }, write() {} };
  const answer = proven ? trial.impact.summary : answerOf(trial, { map: assessment.map, trials: [trial] });
  const next = {
    ...withFix(assessment, finding, {
      proven,
      proof: { fault_uid: trial.uid, before: before.impact, after: trial.impact },
    }),
    proofTrials: [...assessment.proofTrials, { experiment: trial.experiment, uid: trial.uid, answer }],
  };
  return undo(next, proof, look.now);
}

export async function proveFixes(assessment: Assessment, look: Look): Promise<Move> {
  const { fixes, proof, run, request, isUnwell } = assessment;
  if (!fixes) {
    const found = findingsOf(assessment).map(async (finding) => ({
      finding,
      fix: await fixOf(finding, look),
      isTried: false,
    }));
    return { next: { ...assessment, fixes: await Promise.all(found) }, write() {} };
  }
  if (proof && run) return follow(run, proof, assessment, look);
  if (proof?.stage === "trying") {
    const before = trialBehind(assessment, proof.finding);
    return before && !isStopped(assessment)
      ? startRun(before.experiment, assessment, look, before.until - before.from + MARGIN_MS)
      : undo(assessment, proof, look.now);
  }
  if (proof) return awaitRollout(proof, assessment, look);

  const next =
    request.prove_fixes && !isStopped(assessment)
      ? fixes.find(({ fix, isTried }) => fix.patch && !isTried)
      : undefined;
  if (!next?.fix.patch) return { next: { ...assessment, phase: "cleaning-up", since: look.now } };
  return isUnwell
    ? { next: unproven(assessment, next.finding, "the app was not well") }
    : apply(next.finding, next.fix.patch, assessment, look);
}

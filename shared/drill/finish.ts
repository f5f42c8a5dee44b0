// The end of a run, in one commit: its grades, their effect on trust, and the start of its undo.
import { reject } from "../chaos/executor/close.ts";
import { FAULT } from "../chaos/executor/fault.ts";
import { timestamp } from "../core/duration.ts";
import { type Next, readState, writeRecord } from "../runtime/record.ts";
import { refusal } from "../core/refusal.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { readSignal } from "../heal/signal.ts";
import { expire } from "../heal/govern/waiting.ts";
import { decline } from "../heal/incident/decide.ts";
import { BEFORE_THE_LEASE, INCIDENT, type Incident } from "../heal/incident/incident.ts";
import { refuteCase } from "../heal/learn/cases.ts";
import { notify } from "../heal/notices.ts";
import { endLease } from "../lease/lease.ts";
import { type Drill, type RunContext, subjectOf } from "./drill.ts";
import { answerOf, type RunEnding, grade, type Graded, trustResultsOf } from "./grade.ts";
import type { DrillRun } from "./schemas.ts";
import { putRun } from "./runs.ts";
import { expectedVerdict } from "./scenario.ts";
import { suppressAllSignals } from "./signal.ts";
import { updateTrust } from "./trust.ts";

function resultOf(
  { drill, run, scenario, ports }: RunContext,
  { incident }: RunEnding,
  graded: Graded,
  now: number,
): DrillRun {
  const answer = answerOf(incident);
  const { model } = ports;
  const since = (at: number | undefined): number | undefined =>
    at === undefined || run.injectedAt === undefined ? undefined : Math.max(0, at - run.injectedAt);
  return {
    scenarioName: scenario.name,
    expectedClass: scenario.expects.failureClass,
    expectedContract: scenario.expects.contractRef ?? "",
    expectedVerdict: expectedVerdict(scenario),
    actualVerdict: answer?.verdict,
    actualContract: answer?.action,
    actualResult: answer?.result,
    runID: incident?.runID,
    runIndex: Math.floor(drill.position / drill.scenarios.length),
    startedAt: timestamp(run.startedAt),
    endedAt: timestamp(now),
    ...graded,
    actualClass: answer?.failureClass,
    confidence: answer?.confidence,
    detectedAfterMs: since(run.detectedAt),
    recoveredAfterMs: graded.grades.recovery ? since(run.calmSince) : undefined,
    alsoBurned: run.harmed.map(({ slo }) => slo),
    provider: model.provider === "rules" ? model.provider : `${model.provider} ${model.name}`,
    cluster: drill.cluster,
    drill_id: drill.id,
    fault_uid: run.fault,
    incident_uid: incident?.uid,
  };
}

/** An incident that has not acted yet never will. One that has finishes its watch. */
async function withdraw(tx: Transaction, incident: Incident): Promise<void> {
  const { uid, phase } = incident;
  if (phase === "waiting") await writeRecord(tx, INCIDENT, uid, await expire(tx, incident, "drill-ended"));
  else if (BEFORE_THE_LEASE.includes(phase))
    await writeRecord(tx, INCIDENT, uid, await decline(tx, incident, "drill-ended", "its drill ended"));
}

async function endFault(tx: Transaction, uid: string): Promise<void> {
  const actor = "its drill";
  const fault = await readState(tx, FAULT, uid);
  if (fault?.phase === "admitting") {
    const cancelled = refusal("cancelled", "its drill ended before it was applied");
    await writeRecord(tx, FAULT, uid, await reject(tx, fault, cancelled, actor));
  } else await endLease(tx, uid, { reason: "explicit-clear", actor });
}

export async function finishRun(
  tx: Transaction,
  context: RunContext,
  ending: RunEnding,
): Promise<Next<Drill>> {
  const { drill, run, scenario, ports } = context;
  const graded = grade(scenario, run, ending);
  const result = resultOf(context, ending, graded, tx.now);
  putRun(tx, drill, result);
  const subject = { ...subjectOf(drill), incident_uid: result.incident_uid };
  tx.emit("drill.graded", subject, { reason: result.outcome, payload: result });
  const answer = answerOf(ending.incident);
  await updateTrust(tx, context, trustResultsOf(scenario, graded, answer), graded.err);
  if (
    ending.incident &&
    answer?.result === "success" &&
    graded.outcome === "failed" &&
    !(graded.grades.recovery && graded.grades.collateral)
  )
    await refuteCase(tx, drill.cluster, run.domain.name, ending.incident.runID);
  // Nobody watches a scheduled drill, so its action's trust would expire unnoticed.
  if (drill.schedule && graded.outcome === "void" && drill.stoppedBy === undefined)
    await notify(tx, ports, subjectOf(drill), [
      `Simian (${ports.config.name}): the scheduled drill ${scenario.name} in ${drill.cluster} proved nothing: ${graded.err}`,
    ]);
  const awaitsResult =
    graded.outcome === "void" && answer?.verdict === "approved" && ending.interruption !== undefined;

  await endFault(tx, run.fault);
  // An earlier incident still waits if its burn was detected again before the run ended.
  const { waiting } = await readSignal(tx, { cluster: drill.cluster, fingerprint: scenario.signalRef });
  for (const uid of [waiting, run.incident]) {
    const incident = uid === undefined ? undefined : await readState(tx, INCIDENT, uid);
    if (incident?.drill?.fault === run.fault) await withdraw(tx, incident);
  }
  await suppressAllSignals(tx, context);
  const state: Drill = {
    ...drill,
    phase: "restoring",
    graded: drill.graded + 1,
    run: { ...run, calmSince: undefined, awaitsResult },
  };
  return { state, dueAt: tx.now };
}

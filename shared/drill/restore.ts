// Putting things back: the fault first, so that the burn does not return, then the action, then the preconditions.
import { FAULT } from "../chaos/executor/fault.ts";
import { formatDuration } from "../core/duration.ts";
import { type Next, readState } from "../runtime/record.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { calmMs } from "../heal/detect/onset.ts";
import { INCIDENT } from "../heal/incident/incident.ts";
import { notify } from "../heal/notices.ts";
import { describeResult } from "../heal/words.ts";
import { disengage } from "../lease/engagements.ts";
import { failureIn, reverseEntries } from "../lease/journal.ts";
import { endLease, isOpen, LEASE, type Lease } from "../lease/lease.ts";
import {
  clearingMaxMs,
  configOf,
  type Drill,
  endRound,
  pollEveryMs,
  type Run,
  type RunContext,
  subjectOf,
  withRun,
} from "./drill.ts";
import { answerOf } from "./grade.ts";
import { describeUnhealthy, readHealth } from "./guards.ts";
import { resetSignal, suppressAllSignals, suppressOtherSignals } from "./signal.ts";
import { endStopChecks } from "./stop-checks.ts";
import { updateTrust } from "./trust.ts";

/** Once all is undone, a burn of any other bystander is a real one. */
const harmedIn = ({ harmed }: Run): string[] => harmed.map(({ slo }) => slo);

const pendingUndo = (what: string, lease: Lease | undefined): string | undefined =>
  lease && isOpen(lease)
    ? `the undo of ${what}${lease.undoError ? `, which is failing: ${lease.undoError}` : ""}`
    : undefined;

/** Resolves to what it is still waiting for. */
async function undoNext(tx: Transaction, { run }: RunContext): Promise<string | undefined> {
  const fault = await readState(tx, LEASE, run.fault);
  const undoing = pendingUndo("the fault", fault);
  if (undoing) return undoing;
  const { phase = "closed" } = (await readState(tx, FAULT, run.fault)) ?? {};
  if (phase !== "closed") return "the fault's workloads to recover";

  const endPreconditions = async (): Promise<string | undefined> =>
    pendingUndo(
      "the preconditions",
      run.stage === undefined ? undefined : await endLease(tx, run.stage, { reason: "undone" }),
    );
  const incident = run.incident === undefined ? undefined : await readState(tx, INCIDENT, run.incident);
  if (incident && incident.phase !== "closed") {
    // The run was cut short, as by a halt, so nothing of the drill's may wait for the action's window.
    if (incident.phase !== "ending") return (await endPreconditions()) ?? "the result of the action";
    return (
      pendingUndo("the action", await endLease(tx, incident.uid, { reason: "undone" })) ??
      "the incident to close"
    );
  }
  return endPreconditions();
}

/** Stopping a drill must not hide that its action missed. */
async function countLateMiss(tx: Transaction, context: RunContext): Promise<void> {
  const { run, scenario } = context;
  const incident = run.awaitsResult && run.incident ? await readState(tx, INCIDENT, run.incident) : undefined;
  const { action = "", result, why } = answerOf(incident) ?? {};
  if (result !== "partial_non_converging") return;
  const { failureClass } = scenario.expects;
  const drillResult = { action, failureClass, passed: false };
  await updateTrust(tx, context, [drillResult], `${action} ${describeResult(result)}: ${why}`);
}

/** An undo command that failed is not run again, so its lease ends though something may be left. */
async function undoFailure(tx: Transaction, { run }: RunContext): Promise<string | undefined> {
  for (const id of [run.fault, run.incident, run.stage]) {
    const { journal = {} } = (id !== undefined && (await readState(tx, LEASE, id))) || {};
    const failure = failureIn(reverseEntries(journal));
    if (failure) return failure.detail;
  }
  return undefined;
}

async function nextRun(
  tx: Transaction,
  context: RunContext,
  problem = context.run.tripped,
): Promise<Next<Drill>> {
  const { drill } = context;
  await disengage(tx, drill.cluster, drill.id);
  await resetSignal(tx, drill);
  await suppressOtherSignals(tx, context, undefined);
  const position = drill.position + 1;
  if (problem !== undefined || position === drill.scenarios.length * drill.repeat)
    return endRound(tx, drill, problem);
  const cooledAt = drill.cooldownMs ? tx.now + drill.cooldownMs : undefined;
  return {
    state: { ...drill, phase: "waiting", position, cooledAt, run: undefined, detail: undefined },
    dueAt: tx.now,
  };
}

const undoAll = (context: RunContext): Promise<void> =>
  context.step.commit(async (tx) => {
    const { drill, run, scenario, domain, ports } = context;
    const waitsFor = await undoNext(tx, context);
    if (waitsFor) return { state: { ...drill, detail: waitsFor }, dueAt: tx.now + pollEveryMs(domain) };
    await countLateMiss(tx, context);
    const failure = await undoFailure(tx, context);
    if (failure !== undefined) {
      const problem = `${scenario.name} may not have been undone: ${failure}; put it right by hand`;
      await notify(tx, ports, subjectOf(drill), [
        `Simian (${ports.config.name}): in ${drill.cluster}, the drill ${problem}`,
      ]);
      // Another round would break it further.
      return nextRun(tx, { ...context, drill: { ...drill, schedule: undefined } }, problem);
    }
    if (run.injectedAt === undefined && run.stage === undefined) return nextRun(tx, context);
    await suppressOtherSignals(tx, context, undefined);
    await suppressAllSignals(tx, { ...context, run: { ...run, bystanders: harmedIn(run) } });
    const state: Drill = {
      ...drill,
      phase: "clearing",
      detail: "the SLO to recover",
      run: { ...run, restoredAt: tx.now },
    };
    return { state, dueAt: tx.now + pollEveryMs(domain) };
  });

export async function restore(context: RunContext): Promise<void> {
  await endStopChecks(context);
  await undoAll(withRun(context, { stops: undefined }));
}

export const awaitCalm = (context: RunContext): Promise<void> =>
  context.step.commit(async (tx) => {
    const { drill, run, scenario, domain, ports } = context;
    const { restoredAt = 0 } = run;
    if (!configOf(drill, ports))
      return nextRun(tx, context, `the cluster ${drill.cluster} is no longer configured`);
    const { at, slos } = await readHealth(tx, drill.cluster, run.domain.name, domain, scenario);
    const unhealthy = slos.find(
      ({ id, isOwn, isHealthy }) => !isHealthy && (isOwn || harmedIn(run).includes(id)),
    );
    const calmSince = unhealthy || at < restoredAt ? undefined : (run.calmSince ?? at);
    if (calmSince !== undefined && at - calmSince >= calmMs(domain)) return nextRun(tx, context);
    if (calmSince === undefined && tx.now - restoredAt > clearingMaxMs(context)) {
      const state = unhealthy ? describeUnhealthy(unhealthy) : "nothing has been measured";
      const problem = `${formatDuration(clearingMaxMs(context))} after ${scenario.name} was undone, ${state}; the healer now takes it as real`;
      return nextRun(tx, context, problem);
    }
    return { state: { ...drill, run: { ...run, calmSince } }, dueAt: tx.now + pollEveryMs(domain) };
  });

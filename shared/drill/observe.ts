// Watching the healer, until it has answered or its time is up.
import { FAULT } from "../chaos/executor/fault.ts";
import { CLUSTER_CALL_MAX_MS, ClusterError } from "../ports/cluster.ts";
import { type Reader, reader } from "../runtime/collection.ts";
import { MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { readState } from "../runtime/record.ts";
import { listed } from "../core/text.ts";
import { calmMs } from "../heal/detect/onset.ts";
import { readSwitchFile } from "../heal/act/kill-switch.ts";
import { domainsIn } from "../heal/domain/store.ts";
import { whyUnearned } from "../heal/incident/drilled.ts";
import { INCIDENT, type Incident } from "../heal/incident/incident.ts";
import { readSignal } from "../heal/signal.ts";
import { reasonInWords } from "../views/reasons.ts";
import { endLease, LEASE, type Lease, driverContextOf } from "../lease/lease.ts";
import { readLedger } from "../lease/ledger.ts";
import { reversionOf } from "../lease/drivers/operations/index.ts";
import { fieldOf } from "../lease/verbs/index.ts";
import { isOperations } from "../lease/change.ts";
import { pollEveryMs, type Run, type RunContext } from "./drill.ts";
import { finishRun } from "./finish.ts";
import { answerOf } from "./grade.ts";
import { type Health, readHealth, whyStopped } from "./guards.ts";
import { readStopChecks } from "./stop-checks.ts";

/** A healer that has only declined for this long has refused. */
const REFUSED_AFTER_MS = 3 * MINUTE_MS;

/** Between readings of the stop checks. */
const STOP_POLL_MS = SECOND_MS;

type RunStatus = { fault?: Lease; incident?: Incident; remedy?: Lease; health: Health };

async function readStatus(
  from: Reader,
  { drill: { cluster }, run, scenario, domain }: RunContext,
): Promise<RunStatus> {
  const { latest } = await readSignal(from, { cluster, fingerprint: scenario.signalRef });
  const newest = latest === undefined ? undefined : await readState(from, INCIDENT, latest);
  const incident = newest?.drill?.fault === run.fault ? newest : undefined;
  return {
    fault: await readState(from, LEASE, run.fault),
    incident,
    remedy: incident && (await readState(from, LEASE, incident.uid)),
    health: await readHealth(from, cluster, run.domain.name, domain, scenario),
  };
}

function updatedRun(run: Run, { fault, incident, remedy, health: { at, slos } }: RunStatus): Run {
  const injectedAt = fault?.appliedAt;
  if (injectedAt === undefined) return run;
  const own = slos.filter(({ isOwn }) => isOwn);
  const isAfterRemedy = at > (remedy?.appliedAt ?? Infinity);
  const isCalm = own.every(({ isHealthy }) => isHealthy);
  const harmed = slos.flatMap(({ id, isHealthy, isBurning }): Run["harmed"] => {
    const before = run.harmed.find(({ slo }) => slo === id);
    if (!run.bystanders.includes(id) || (isHealthy && !before)) return [];
    if (isHealthy) return [{ slo: id, is: "well" }];
    const since = before?.since ?? (isBurning ? at : undefined);
    return [{ slo: id, is: isBurning ? "burning" : "unmeasured", since }];
  });
  return {
    ...run,
    injectedAt,
    burned: run.burned === true || own.some(({ isBurning }) => isBurning),
    faded: isAfterRemedy ? run.faded : run.burned && isCalm,
    detectedAt: run.detectedAt ?? (incident && Date.parse(incident.detection.DetectedAt)),
    incident: incident?.uid ?? run.incident,
    earlier: incident && incident.uid !== run.incident ? run.incident : run.earlier,
    harmed,
    calmSince: isAfterRemedy && isCalm ? (run.calmSince ?? at) : undefined,
  };
}

/** What has made the run invalid, other than a stop. */
async function whyInvalid(
  from: Reader,
  { drill, run }: RunContext,
  { fault, incident, remedy }: RunStatus,
): Promise<string | undefined> {
  const request = fault ? undefined : await readState(from, FAULT, run.fault);
  if (request?.phase === "closed") return `its fault was refused: ${request.refusal?.message}`;
  const { reason, refusal, detail, actor } = fault?.ending ?? {};
  const isByRemedy = reason === "reverted" && remedy !== undefined;
  if (reason && reason !== "deadline-reached" && !isByRemedy)
    return `its fault ended early (${reasonInWords(reason)}${actor ? `, by ${actor}` : ""})${(refusal ?? detail) ? `: ${refusal?.message ?? detail}` : ""}`;
  const undone = remedy?.ending;
  if (undone?.reason === "undone" && undone.actor) return `${undone.actor} undid the action`;
  const applied = (await domainsIn(from, drill.cluster)).find(({ name }) => name === run.domain.name);
  if (applied?.version !== run.domain.version)
    return `the domain ${run.domain.name} was changed during the run`;
  const own = [run.fault, run.stage, incident?.uid];
  const other = (await readLedger(from, drill.cluster)).leases.find(
    ({ id, arenas }) => !own.includes(id) && arenas.some((arena) => run.arenas.includes(arena)),
  );
  return other && `the ${other.side} ${other.id} overlapped it`;
}

function isOver(
  { drill: { refusalGraceMs = REFUSED_AFTER_MS }, scenario: { settleWindow }, domain }: RunContext,
  run: Run,
  { fault, incident, remedy }: RunStatus,
  now: number,
): boolean {
  if (run.injectedAt === undefined) return false;
  const answer = answerOf(incident);
  const isLate = now >= run.injectedAt + settleWindow || (fault?.phase !== "active" && !remedy);
  if (answer?.verdict === "approved") {
    // An action always gets to settle, however late. One that met its target then has time for the SLO to show it.
    if (answer.result === undefined) return false;
    const settledAt = Date.parse(incident?.outcomes.at(-1)?.executedAt ?? "");
    const hasTime = remedy?.phase === "active" && (!isLate || now < settledAt + calmMs(domain));
    return answer.result !== "success" || run.calmSince !== undefined || !hasTime;
  }
  if (answer?.verdict === "refused") return isLate || now >= (run.detectedAt ?? now) + refusalGraceMs;
  return isLate || answer !== undefined;
}

/** Whether someone undid a fault of operations, as the executor checks for a manifest. Fields that the remedy writes are ignored. */
async function whoReverted(context: RunContext): Promise<string | undefined> {
  const { scenario, step, ports } = context;
  if (!scenario.fault.steps) return undefined;
  const from = reader(ports.store);
  const { fault, remedy } = await readStatus(from, context);
  if (fault?.phase !== "active" || !isOperations(fault.change)) return undefined;
  const remedyFields = isOperations(remedy?.change)
    ? remedy.change.forward.map((each) => fieldOf(each.step))
    : [];
  const forward = fault.change.forward.filter((each) => !remedyFields.includes(fieldOf(each.step)));
  await step.claim(CLUSTER_CALL_MAX_MS);
  try {
    const reversion = await reversionOf({ ...fault.change, forward }, driverContextOf(fault, ports));
    // An action that has begun since may be what it saw.
    if (!reversion || (!remedy && (await readStatus(from, context)).remedy)) return undefined;
    return `its fault was taken back by ${reversion.by}, which ${reversion.what}`;
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    return undefined;
  }
}

/** The run with its stop checks' latest readings, and `tripped` if one of them does not hold. */
async function withStopReadings(context: RunContext): Promise<Run> {
  const { run, step, ports } = context;
  const fault = run.stops && (await readState(reader(ports.store), LEASE, run.fault));
  if (!run.stops || (fault?.phase !== "active" && fault?.phase !== "applying")) return run;
  await step.claim(2 * CLUSTER_CALL_MAX_MS);
  const when = { phase: "during", endsAt: fault.mark.deadline } as const;
  const { tally, problem } = await readStopChecks(context, run.stops, when);
  return { ...run, stops: { ...run.stops, tally }, tripped: problem };
}

/** The harm is beyond what the scenario said that it would do, or is a real incident. Either way the drill gives way. */
function whyTripped({ scenario }: RunContext, run: Run, { fault }: RunStatus): string | undefined {
  if (fault?.ending?.reason === "stop-condition")
    return `a stop check ended its fault: ${fault.ending.detail}`;
  const burning = run.harmed.filter(({ slo, is }) => is === "burning" && !scenario.alsoBurns?.includes(slo));
  return burning.length > 0
    ? `${listed(burning.map(({ slo }) => slo))} began to burn too; if the fault is meant to do that, list it in alsoBurns`
    : undefined;
}

export async function observe(context: RunContext): Promise<void> {
  const { drill, domain, step, ports } = context;
  const isStopped = await whyStopped(reader(ports.store), drill, ports, await readSwitchFile(ports));
  const checked = isStopped ? context.run : await withStopReadings(context);
  const reverted = (isStopped ?? checked.tripped) ? undefined : await whoReverted(context);
  await step.commit(async (tx) => {
    if (checked.tripped)
      await endLease(tx, checked.fault, { reason: "stop-condition", detail: checked.tripped });
    const status = await readStatus(tx, context);
    const updated = updatedRun(checked, status);
    const run = { ...updated, tripped: whyTripped(context, updated, status) };
    const interruption = isStopped ?? run.tripped ?? reverted ?? (await whyInvalid(tx, context, status));
    if (!interruption && !isOver(context, run, status, tx.now))
      return { state: { ...drill, run }, dueAt: tx.now + (run.stops ? STOP_POLL_MS : pollEveryMs(domain)) };
    const { fault, remedy, incident: newest } = status;
    // A burn that was refused is detected again, and the time may run out in the middle of that.
    const incident = answerOf(newest) || !run.earlier ? newest : await readState(tx, INCIDENT, run.earlier);
    const otherCause =
      (incident && (await whyUnearned(tx, incident, tx.now))) ??
      (run.faded ? "the burn had ended before the action began" : undefined);
    const hasExpired = fault?.phase !== "active";
    const ending = { interruption, incident, actedAt: remedy?.appliedAt, hasExpired, otherCause };
    return finishRun(tx, { ...context, run }, ending);
  });
}

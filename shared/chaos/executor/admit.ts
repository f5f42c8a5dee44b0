// Stage 5 of 5 (parse, validate, dry run, precheck, admit). It drives stages 3 and 4, repeats the dry run if the
// prechecks were slow, and then checks the limits again in the transaction that grants the lease.
import { clusterNamed } from "../../config/config.ts";
import { formatDuration, MINUTE_MS, SECOND_MS } from "../../core/duration.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import type { Next, StoredRecord } from "../../runtime/record.ts";
import { type Refusal, refusal } from "../../core/refusal.ts";
import type { Step } from "../../runtime/step.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { updateInstallation } from "../../fleet/installation.ts";
import { isAutonomous, isPaused, readSettings } from "../../fleet/settings.ts";
import { workloadKey } from "../../kube/workloads.ts";
import { grantLease, type Lease, limitRefusal } from "../../lease/lease.ts";
import { disturbancesIn, readLedger } from "../../lease/ledger.ts";
import { applyGranted } from "../../lease/machine.ts";
import { type History, type PastFault, readHistory, withFault } from "../history.ts";
import { arenasOf } from "../manifest.ts";
import { hasStop } from "../measure/steady-state.ts";
import { secretsOf } from "../measure/streams.ts";
import { NOT_STARTED } from "../probes/run.ts";
import { PROBE_TIMEOUT_MS } from "../probes/specs.ts";
import { Stream } from "../probes/stream.ts";
import { dryRunFault, type DryRun, proberFor } from "./dry-run.ts";
import { reject, updateHistories } from "./close.ts";
import { type Admitting, describeInjection, ledgerEntryOf, type Fault } from "./fault.ts";
import { precheck, stuckRefusal } from "./precheck.ts";
import { RECOVERY_LIMIT_MS } from "./recover.ts";
import { noteSurveys, type Survey, surveysFor } from "./survey.ts";

/** Whoever asked has long stopped watching, so the fault must not go off now. */
const ABANDONED_MS = 3 * MINUTE_MS;
/** A lease is granted only on a view of the arena that is no older than this. */
export const DRY_RUN_FRESH_MS = 20 * SECOND_MS;
/** Prechecks that took longer than this are followed by a new dry run. */
const DRY_RUN_AGAIN_AFTER_MS = SECOND_MS;
/** Early, because a replacement pod can be Ready before the evicted one is seen to be gone. */
const FIRST_SAMPLE_MS = 2 * SECOND_MS;
const ADMISSION_SLACK_MS = 5 * MINUTE_MS;
/** How long a fault waits for its workload to be Ready, and for the verdict of the last fault on it. */
const TARGET_WAIT_MS = 30 * SECOND_MS;

const probeTimeMs = ({ injection }: DryRun): number =>
  injection.gates.reduce((sum, { spec }) => sum + (spec.timeout ?? PROBE_TIMEOUT_MS), 0);

const podUids = ({ injection }: DryRun): string[] => injection.pods.map(({ uid }) => uid).sort();

const proberExpiry = ({ manifest, receivedAt }: Admitting, dryRun: DryRun): number =>
  receivedAt + ADMISSION_SLACK_MS + probeTimeMs(dryRun) + manifest.duration + RECOVERY_LIMIT_MS + MINUTE_MS;

/** A probe pod cannot be given other checks once it runs. */
function outdatedRefusal({ prober }: Admitting, { streams, steady }: DryRun): Refusal | undefined {
  const ofChecks = (all: Stream[]): string =>
    JSON.stringify(all.filter(({ of }) => of === "check").map((stream) => Stream.parse(stream)));
  const isCurrent =
    !prober ||
    (ofChecks(prober.streams) === ofChecks(streams) &&
      secretsOf(steady.checks).every((key) => prober.secrets.includes(key)));
  return isCurrent
    ? undefined
    : refusal("cancelled", "the arena's checks changed before the fault was applied; ask again");
}

async function cycleRefusal(
  tx: Transaction,
  fault: Admitting,
  ports: StepPorts,
): Promise<Refusal | undefined> {
  if (fault.cycle === undefined) return undefined;
  const settings = await readSettings(tx, clusterNamed(ports.config, fault.cluster));
  return arenasOf(fault.manifest).every(
    (arena) => isAutonomous(settings, arena) && !isPaused(settings, arena),
  )
    ? undefined
    : refusal("cancelled", "autonomous mode was paused or turned off before the fault was applied");
}

/** A new fault on a workload would spoil the recovery check of the last. */
const stillRecovering = (histories: History[], targets: string[]): PastFault | undefined =>
  histories
    .flatMap(({ faults }) => faults)
    .find(({ closed, workloads }) => !closed && workloads.some((key) => targets.includes(key)));

type Decided = { next: Next<Fault>; lease?: StoredRecord<Lease> };

async function grant(
  tx: Transaction,
  fault: Admitting,
  dryRun: DryRun,
  surveys: Survey[],
  ports: StepPorts,
): Promise<Decided> {
  const { injection, steady, unhealthy } = dryRun;
  const { uid, cluster, manifest, subject, askedAt } = fault;
  const ask = {
    cluster,
    entry: ledgerEntryOf(uid, manifest, injection),
    limits: clusterNamed(ports.config, cluster).limits,
    askedAt,
  };
  const histories = await Promise.all(
    arenasOf(manifest).map((namespace) => readHistory(tx, { cluster, namespace })),
  );
  const refused =
    (await limitRefusal(tx, ask, tx.now)) ??
    (await cycleRefusal(tx, fault, ports)) ??
    stuckRefusal(histories, injection.pods);
  if (refused) return { next: await reject(tx, fault, refused) };

  const last = stillRecovering(histories, ask.entry.targets);
  const unready = last
    ? refusal("target-busy", `the target is still recovering from ${last.uid}; wait for its verdict`)
    : unhealthy;
  const until = fault.receivedAt + TARGET_WAIT_MS;
  if (unready && tx.now < until) {
    const why = last ? `its target is still recovering from a ${last.kind}` : "its target is not Ready";
    return { next: { state: { ...fault, waiting: { why, until } }, dueAt: tx.now + SECOND_MS } };
  }
  if (unready) return { next: await reject(tx, fault, unready) };

  const lease = await grantLease(tx, {
    ...ask,
    address: clusterNamed(ports.config, cluster).address,
    change: injection.change,
    owner: { kind: "fault", id: uid },
    holder: ports.config.holder,
    subject,
    description: describeInjection(manifest, injection),
    storeId: (await updateInstallation(tx, ports)).storeId,
    durationMs: manifest.duration,
  });
  if (!lease.ok) return { next: await reject(tx, fault, lease.refusal) };

  const past = {
    uid,
    kind: manifest.resource_kind,
    workloads: injection.workloads.map(workloadKey),
    spec: manifest.spec,
    duration: formatDuration(manifest.duration),
    at: tx.now,
  };
  const ledger = await readLedger(tx, cluster);
  await updateHistories(tx, fault, (history, arena) =>
    withFault(history, { ...past, joined: disturbancesIn(ledger, arena).some(({ id }) => id !== uid) }),
  );
  await noteSurveys(tx, cluster, surveys);
  const sampleAt = tx.now + Math.min(FIRST_SAMPLE_MS, manifest.duration / 2);
  const state: Fault = {
    ...fault,
    phase: "running",
    injection,
    steady,
    landed: false,
    settle: NOT_STARTED,
    sampleAt,
  };
  // The lease nudges the fault when it has been applied, and when it has ended. A stop check does not wait for a slow apply.
  return { next: { state, dueAt: hasStop(steady) ? tx.now + SECOND_MS : null }, lease: lease.value };
}

export async function admit(fault: Admitting, step: Step<Fault>, ports: StepPorts): Promise<void> {
  const { clock } = ports;
  const refuse = (why: Refusal): Promise<void> => step.commit((tx) => reject(tx, fault, why));
  if (clock.now() - fault.steppedAt > ABANDONED_MS) {
    const message = `the request waited over ${formatDuration(ABANDONED_MS)} for the control plane; ask again`;
    return refuse(refusal("cancelled", message));
  }
  const first = await dryRunFault(fault, ports);
  if (!first.ok) return refuse(first.refusal);
  if (clock.now() - fault.receivedAt > ADMISSION_SLACK_MS + probeTimeMs(first.value)) {
    const message = "the target's pods kept changing during the prechecks; ask again when it is steady";
    return refuse(refusal("precheck-failed", message));
  }
  if (first.value.needsProber && !fault.prober) {
    // Stored before it is made, so that whoever closes the fault removes it.
    const prober = proberFor(fault, first.value, proberExpiry(fault, first.value), ports.config);
    return step.commit((tx) => ({ state: { ...fault, prober, steppedAt: tx.now }, dueAt: tx.now }));
  }

  const outdated = outdatedRefusal(fault, first.value);
  if (outdated) return refuse(outdated);

  const pods = podUids(first.value);
  const resumed = pods.join() === fault.prechecked.join() ? fault.prechecks : NOT_STARTED;
  const checked = await precheck({ ...fault, prechecks: resumed }, first.value, ports);
  const last =
    checked.before && clock.now() - first.value.at > DRY_RUN_AGAIN_AFTER_MS
      ? await dryRunFault(fault, ports)
      : first;
  const surveys = checked.before && last.ok ? await surveysFor(fault, last.value, ports) : [];

  let lease: StoredRecord<Lease> | undefined;
  await step.commit(async (tx) => {
    lease = undefined;
    const { injection } = first.value;
    if (!fault.validated) {
      const payload = { ...describeInjection(fault.manifest, injection), default_probes: injection.defaults };
      tx.emit("executor.validated", fault.subject, { payload });
    }
    for (const payload of checked.results) tx.emit("fault.precheck", fault.subject, { payload });

    const state = {
      ...fault,
      steppedAt: tx.now,
      validated: true,
      prechecked: pods,
      prechecks: checked.progress,
    };
    if (checked.refusal) return reject(tx, state, checked.refusal);
    if (!last.ok) return reject(tx, state, last.refusal);
    const isCurrent =
      podUids(last.value).join() === pods.join() &&
      JSON.stringify(last.value.steady.checks) === JSON.stringify(first.value.steady.checks) &&
      last.value.needsProber === first.value.needsProber &&
      tx.now - last.value.at <= DRY_RUN_FRESH_MS;
    if (!checked.before || !isCurrent) return { state, dueAt: tx.now };

    const started = { ...state, tally: { ...checked.before, startedAt: tx.now } };
    const decided = await grant(tx, started, last.value, surveys, ports);
    lease = decided.lease;
    return decided.next;
  });
  if (lease) await applyGranted(lease, ports);
}

// Applying a scenario's preconditions, and injecting its fault. Every change has a lease, so each has its undo stored first.
import { emitRejection } from "../chaos/executor/close.ts";
import { receiveFault } from "../chaos/executor/submit.ts";
import { CLUSTER_CALL_MAX_MS, ClusterError } from "../ports/cluster.ts";
import { reader } from "../runtime/collection.ts";
import { clusterNamed, type ClusterConfig } from "../config/config.ts";
import { formatDuration, MINUTE_MS } from "../core/duration.ts";
import { type Next, readState, type StoredRecord } from "../runtime/record.ts";
import { allow, type Refusable, type Refusal, refuse } from "../core/refusal.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { updateInstallation } from "../fleet/installation.ts";
import { workloadKey } from "../kube/workloads.ts";
import { readSwitchFile } from "../heal/act/kill-switch.ts";
import { actionNamed, type Domain } from "../heal/domain/schema.ts";
import { driverOf } from "../lease/change.ts";
import { podName } from "../lease/drivers/driver.ts";
import { grantLease, LEASE, type Lease, type LeaseRequest } from "../lease/lease.ts";
import { applyGranted, driverRefusal } from "../lease/machine.ts";
import { backAndThen, type Operations } from "../lease/drivers/operations/change.ts";
import { checkReverse, planOperations, whyUnfit } from "../lease/drivers/operations/plan.ts";
import { describeOperation, namespacesIn, type Operation, targetOf } from "../lease/verbs/index.ts";
import { validateOperations } from "./bounds.ts";
import { type Drill, pollEveryMs, type RunContext, subjectOf, withRun } from "./drill.ts";
import { finishRun } from "./finish.ts";
import { whyNoLongerReady, whyStopped } from "./guards.ts";
import { preconditionOperations, type Scenario } from "./scenario.ts";
import { suppressOtherSignals, markSignal } from "./signal.ts";
import { awaitStopChecks, planStopChecks } from "./stop-checks.ts";

/** The kind, in a fault's row, of one that is made of operations. */
export const OPERATIONS_KIND = "Steps";
/** For the readings that follow an action's window, and for a manifest's admission and recovery. */
const SLACK_MS = 5 * MINUTE_MS;

/** Long enough for an action that starts at the last moment to be judged. The drill ends it sooner. */
export function operationsFaultMs(
  { settleWindow, expects }: Scenario,
  domain: Domain,
  { limits }: ClusterConfig,
): number {
  const window = actionNamed(domain, expects.contractRef)?.successCriteria.window ?? 0;
  return Math.min(settleWindow + window + SLACK_MS, limits.duration_ceiling);
}

type Prepared = { change: Operations; workloads: string[]; pods: string[]; budgets: string[] };

async function prepare(
  { drill, scenario, ports }: RunContext,
  operations: Operation[],
  restore: Operation[],
): Promise<Refusable<Prepared>> {
  const cluster = ports.cluster(drill.cluster);
  const now = (): number => ports.clock.now();
  try {
    const config = clusterNamed(ports.config, drill.cluster);
    const touched = await validateOperations([...operations, ...restore], config, ports);
    if (!touched.ok) return touched;
    const forward = await planOperations(operations, { cluster, now: now() });
    await checkReverse(restore, { cluster, now: now() });
    // A precondition may well hold already.
    const unfit = operations === scenario.fault.steps && (await whyUnfit(forward, cluster));
    if (unfit) return refuse("target-incompatible", unfit);
    const reverse = backAndThen(forward, restore);
    const change: Operations = {
      type: "steps",
      action: scenario.name,
      forward,
      reverse,
      holds: false,
      fault: true,
    };
    const mark = { lease: drill.id, store: "", deadline: 0 };
    await driverOf(change).dryRun(change, { cluster, mark, now });
    const { workloads, pods, budgets } = touched.value;
    return allow({
      change,
      budgets,
      workloads: workloads.map(workloadKey),
      pods: pods.map(({ metadata }) => podName(metadata)),
    });
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    return { ok: false, refusal: driverRefusal(error) };
  }
}

type LeaseTerms = Pick<LeaseRequest, "entry" | "change" | "subject" | "description" | "durationMs">;
type Granting = (
  tx: Transaction,
  grant: (terms: LeaseTerms) => Promise<Refusable<unknown>>,
) => Promise<Next<Drill>>;

/** Commits what `granting` does unless the run has to end, and applies the lease that it took. */
async function commitUnlessStopped(context: RunContext, granting: Granting): Promise<void> {
  const { drill, step, ports } = context;
  const file = await readSwitchFile(ports);
  let granted: StoredRecord<Lease> | undefined;
  await step.commit(async (tx) => {
    granted = undefined;
    const stopped = await whyStopped(tx, drill, ports, file);
    if (stopped) return finishRun(tx, context, { interruption: stopped });
    const unready = await whyNoLongerReady(tx, context);
    if (unready) return finishRun(tx, context, { interruption: `its fault was not injected: ${unready}` });
    const { name: cluster, address, limits } = clusterNamed(ports.config, drill.cluster);
    return granting(tx, async (terms) => {
      const lease = await grantLease(tx, {
        ...terms,
        cluster,
        address,
        limits,
        askedAt: drill.roundAt,
        owner: { kind: "drill", id: drill.id },
        holder: ports.config.holder,
        storeId: (await updateInstallation(tx, ports)).storeId,
      });
      if (lease.ok) granted = lease.value;
      return lease;
    });
  });
  if (granted) await applyGranted(granted, ports);
}

const nextPoll = (tx: Transaction, { drill, domain }: RunContext, phase: Drill["phase"]): Next<Drill> => ({
  state: { ...drill, phase },
  dueAt: tx.now + pollEveryMs(domain),
});

const refused = (
  tx: Transaction,
  context: RunContext,
  what: string,
  { message }: Refusal,
): Promise<Next<Drill>> => finishRun(tx, context, { interruption: `${what} refused: ${message}` });

/** Their lease locks nothing and is outside the cap on faults, since the fault and its remedy come on top of it. */
async function applyPreconditions(context: RunContext, id: string): Promise<void> {
  const { drill, scenario, ports } = context;
  const restore = scenario.restore?.steps ?? [];
  const prepared = await prepare(context, preconditionOperations(scenario), restore);
  await commitUnlessStopped(context, async (tx, grant) => {
    const lease = prepared.ok
      ? await grant({
          entry: { id, side: "remedy", arenas: context.run.arenas, targets: [] },
          change: prepared.value.change,
          subject: { ...subjectOf(drill), kind: "the preconditions", mode: "remedy" },
          description: {
            steps: preconditionOperations(scenario).map(describeOperation),
            restore: restore.map(describeOperation),
          },
          durationMs: clusterNamed(ports.config, drill.cluster).limits.duration_ceiling + 2 * SLACK_MS,
        })
      : prepared;
    return lease.ok
      ? nextPoll(tx, context, "staging")
      : refused(tx, context, "its preconditions or restore were", lease.refusal);
  });
}

async function startObserving(tx: Transaction, context: RunContext): Promise<Next<Drill>> {
  const { drill, run, scenario, ports } = context;
  const { limits } = clusterNamed(ports.config, drill.cluster);
  await suppressOtherSignals(tx, context, tx.now + limits.duration_ceiling + SLACK_MS);
  const hidden = preconditionOperations(scenario).map(targetOf);
  const { verdict, contractRef } = scenario.expects;
  const cure = verdict === "approved" ? contractRef : undefined;
  await markSignal(tx, drill, () => ({
    drill: {
      id: drill.id,
      fault: run.fault,
      confined: run.confined,
      cure,
      hidden,
      approves: scenario.approve,
    },
  }));
  const stops = run.stops && { ...run.stops, tally: { ...run.stops.tally, startedAt: tx.now } };
  const next = nextPoll(tx, withRun(context, { stops }), "observing");
  return stops ? { ...next, dueAt: tx.now } : next;
}

async function injectOperations(context: RunContext, operations: Operation[]): Promise<void> {
  const { drill, run, scenario, domain, ports } = context;
  const prepared = await prepare(context, operations, []);
  await commitUnlessStopped(context, async (tx, grant) => {
    if (!prepared.ok) return refused(tx, context, "its fault was", prepared.refusal);
    const { change, workloads, pods, budgets } = prepared.value;
    const arenas = namespacesIn(operations);
    const durationMs = operationsFaultMs(scenario, domain, clusterNamed(ports.config, drill.cluster));
    const description = {
      engine: "drill",
      kind: OPERATIONS_KIND,
      targets: arenas.map((namespace) => ({ namespace })),
      spec: { steps: operations.map(describeOperation) },
      duration: formatDuration(durationMs),
      blast_radius_tier: "namespace",
      workloads,
      pods,
    };
    const subject = { ...subjectOf(drill), arena: arenas[0], fault_uid: run.fault, kind: OPERATIONS_KIND };
    tx.emit("executor.received", subject, { payload: { ...description, actor: drill.by } });
    const targets = [...new Set(operations.map(targetOf)), ...budgets];
    const entry = { id: run.fault, side: "fault" as const, arenas, targets };
    const lease = await grant({ entry, change, subject, description, durationMs });
    if (lease.ok) return startObserving(tx, context);
    emitRejection(tx, subject, lease.refusal);
    return refused(tx, context, "its fault was", lease.refusal);
  });
}

/** Operations wait until their arenas' stop checks are running, and pass. */
async function injectWithStopChecks(context: RunContext, operations: Operation[]): Promise<void> {
  const { run, scenario, step } = context;
  const again = ({ drill }: RunContext): Promise<void> =>
    step.commit((tx) => ({ state: drill, dueAt: tx.now }));
  const refuseFault = (why: Refusal): Promise<void> =>
    step.commit((tx) => refused(tx, context, "its fault was", why));
  if (!run.stops) {
    const planned = await planStopChecks(context, [...operations, ...preconditionOperations(scenario)]);
    if (!planned.ok) return refuseFault(planned.refusal);
    return planned.value
      ? again(withRun(context, { stops: planned.value }))
      : injectOperations(context, operations);
  }
  const held = await awaitStopChecks(context, run.stops);
  if (!held.ok) return refuseFault(held.refusal);
  return held.value
    ? injectOperations(withRun(context, { stops: { ...run.stops, tally: held.value } }), operations)
    : again(context);
}

const injectManifest = (context: RunContext): Promise<void> =>
  commitUnlessStopped(context, async (tx) => {
    const { drill, run, scenario, ports } = context;
    const received = await receiveFault(tx, ports, run.fault, {
      cluster: drill.cluster,
      manifest: { ...scenario.fault.manifest, source: "drill" },
      byDrill: true,
      actor: drill.by,
      askedAt: drill.roundAt,
    });
    return received.ok
      ? startObserving(tx, context)
      : refused(tx, context, "its fault was", received.refusal);
  });

export async function inject(context: RunContext): Promise<void> {
  const { drill, run, scenario, step, ports } = context;
  const from = reader(ports.store);
  const stopped = await whyStopped(from, drill, ports, await readSwitchFile(ports));
  if (stopped) return step.commit((tx) => finishRun(tx, context, { interruption: stopped }));
  const stage = run.stage === undefined ? undefined : await readState(from, LEASE, run.stage);
  if (stage?.phase === "applying") return step.commit((tx) => nextPoll(tx, context, "staging"));
  if (stage && stage.phase !== "active") {
    const interruption = `its preconditions did not hold: ${stage.ending?.refusal?.message ?? stage.ending?.reason}`;
    return step.commit((tx) => finishRun(tx, context, { interruption }));
  }
  await step.claim(6 * CLUSTER_CALL_MAX_MS);
  if (run.stage !== undefined && !stage) return applyPreconditions(context, run.stage);
  return scenario.fault.steps ? injectWithStopChecks(context, scenario.fault.steps) : injectManifest(context);
}

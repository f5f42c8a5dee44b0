// A fault is two records with one id, its uid. FAULT, defined here, validates, watches and gives the verdict.
// LEASE (lease/lease.ts) is written at admission, and applies and undoes the change. Each has its own machine, so
// an undo never waits for a measurement. The lease nudges the fault when it is applied and when it ends.
import { z } from "zod";
import { Subject } from "../../runtime/audit.ts";
import type { Reader } from "../../runtime/collection.ts";
import { Tier } from "../../config/config.ts";
import { formatDuration, SECOND_MS } from "../../core/duration.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import { readState, recordKind } from "../../runtime/record.ts";
import { Refusal } from "../../core/refusal.ts";
import { workloadKey } from "../../kube/workloads.ts";
import { driverOf } from "../../lease/change.ts";
import { podName } from "../../lease/drivers/driver.ts";
import { Ending, LEASE, Lease } from "../../lease/lease.ts";
import type { LedgerEntry } from "../../lease/ledger.ts";
import { proberName } from "../../lease/timer.ts";
import { Verdict } from "../../views/fault-row.ts";
import { Impact } from "../../views/impact.ts";
import { Checks } from "../checks.ts";
import { arenasOf, Manifest } from "../manifest.ts";
import { Meter, type MeterScope } from "../measure/meter.ts";
import { SteadyState } from "../measure/steady-state.ts";
import { Tally } from "../measure/tally.ts";
import { ProbeProgress } from "../probes/run.ts";
import type { ProbeContext } from "../probes/probe.ts";
import { Prober } from "../probes/prober.ts";
import { Injection } from "./validate.ts";

/** The last poll starts this long before the deadline, so that it ends while the fault is in force. */
export const LAST_POLL_LEAD_MS = 3 * SECOND_MS;

const FaultRequest = z.object({
  uid: z.string(),
  cluster: z.string(),
  manifest: Manifest,
  subject: Subject,
  /** A halt since this time refuses the fault, even if it has been lifted. */
  askedAt: z.number(),
  receivedAt: z.number(),
  /** The record of the cycle that waits for it. */
  cycle: z.string().optional(),
  /** A cycle's cap on the tier, which can be checked only once the pods are known. */
  widest: Tier.optional(),
  /** Its own, which judge it in place of the arena's. */
  checks: Checks.optional(),
  /** The record of the assessment that waits for it, and lends it `prober`. */
  assessment: z.string().optional(),
  prober: Prober.optional(),
  tally: Tally,
});
export type FaultRequest = z.infer<typeof FaultRequest>;

const Admitting = FaultRequest.extend({
  phase: z.literal("admitting"),
  steppedAt: z.number(),
  validated: z.boolean(),
  /** The UIDs of the pods that `prechecks` are about. */
  prechecked: z.array(z.string()),
  prechecks: ProbeProgress,
  /** What it waits for, once it has passed its checks. It is refused if that is still so at `until`. */
  waiting: z.object({ why: z.string(), until: z.number() }).optional(),
});
export type Admitting = z.infer<typeof Admitting>;

/** Absent while the Settle probes run. `unmeasured` is a kind with no effect probe, or a fault that ended unwatched. */
const EffectSeen = z.object({
  state: z.enum(["seen", "missed", "unreadable", "unmeasured"]),
  detail: z.string(),
  /** When it was seen. */
  at: z.number().optional(),
});
export type EffectSeen = z.infer<typeof EffectSeen>;

const Leased = FaultRequest.extend({
  injection: Injection,
  steady: SteadyState,
  effect: EffectSeen.optional(),
});

const Running = Leased.extend({
  phase: z.literal("running"),
  landed: z.boolean(),
  /** When the wait for the change to land began. */
  landingSince: z.number().optional(),
  settle: ProbeProgress,
  sampleAt: z.number(),
  /** Its lease, as last read while active, and the fault's count of nudges before that read. */
  activeLease: Lease.pick({ address: true, mark: true, appliedAt: true })
    .extend({ nudges: z.int() })
    .optional(),
});
export type Running = z.infer<typeof Running>;

const Recovering = Leased.extend({
  phase: z.literal("recovering"),
  applied: z.boolean(),
  ending: Ending,
  endedAt: z.number(),
  /** When the change left the cluster, if that was before its lease ended. */
  lastedUntil: z.number().optional(),
  /** Why the app may not have met the whole of the fault, though nobody saw the change go. */
  lapse: z.string().optional(),
  /** The pods that it took may have run until this time, and callers feel their loss only then. */
  stoppedAt: z.number().optional(),
  watchedSince: z.number(),
  /** When the pods, the probes or a sampled check were last seen unhealthy. */
  unwellAt: z.number().optional(),
  /** Its assessment is about to restart what has not come back, so the wait for recovery is over. */
  givenUp: z.literal(true).optional(),
});
export type Recovering = z.infer<typeof Recovering>;

const Closed = FaultRequest.extend({
  phase: z.literal("closed"),
  applied: z.boolean(),
  /** Why it was refused, or rolled back. */
  refusal: Refusal.optional(),
  ending: Ending.optional(),
  verdict: Verdict.optional(),
  /** What an experiment is concluded from, beside the tally. */
  judged: z
    .object({
      impact: Impact,
      effect: EffectSeen.optional(),
      lastedUntil: z.number(),
      overlapped: z.boolean(),
      remedied: z.boolean().optional(),
    })
    .optional(),
});
export type Closed = z.infer<typeof Closed>;

export const Fault = z.discriminatedUnion("phase", [Admitting, Running, Recovering, Closed]);
export type Fault = z.infer<typeof Fault>;

export const FAULT = recordKind("fault", Fault);

/** What whoever asked for the fault is told. It is "applied" once its effect has been probed. */
export type FaultAnswer = { state: "applying" | "applied" } | { state: "refused"; refusal: Refusal };

export async function readAnswer(from: Reader, fault: Fault): Promise<FaultAnswer> {
  if (fault.phase === "admitting") return { state: "applying" };
  if (fault.phase === "running") {
    if (fault.effect?.state === "seen" || fault.effect?.state === "unmeasured") return { state: "applied" };
    // A rollback that keeps failing must not keep the asker waiting.
    const lease = await readState(from, LEASE, fault.uid);
    if (lease?.undoError === undefined) return { state: "applying" };
    const message = `the fault ended before its effect was seen, and is not undone yet: ${lease.undoError}`;
    return { state: "refused", refusal: lease.ending?.refusal ?? { reason: "cancelled", message } };
  }
  const refusal = fault.phase === "closed" ? fault.refusal : fault.ending.refusal;
  return refusal ? { state: "refused", refusal } : { state: "applied" };
}

export const ledgerEntryOf = (
  uid: string,
  manifest: Manifest,
  { workloads, budgets }: Pick<Injection, "workloads" | "budgets">,
): LedgerEntry => ({
  id: uid,
  side: "fault",
  arenas: arenasOf(manifest),
  targets: [...workloads.map(workloadKey), ...budgets],
});

export const describeInjection = (
  manifest: Manifest,
  { workloads, pods, tier }: Injection,
): Record<string, unknown> => ({
  engine: manifest.engine,
  kind: manifest.resource_kind,
  targets: manifest.targets,
  spec: manifest.spec,
  duration: formatDuration(manifest.duration),
  blast_radius_tier: tier,
  workloads: workloads.map(workloadKey),
  pods: pods.map(podName),
});

export function probeContextOf(
  { uid, cluster, manifest, prober }: Pick<FaultRequest, "uid" | "cluster" | "manifest" | "prober">,
  { change, workloads, pods }: Injection,
  ports: StepPorts,
): ProbeContext {
  const [namespace = ""] = arenasOf(manifest);
  const access = {
    cluster: ports.cluster(cluster),
    lease: uid,
    prober: { namespace, name: prober?.name ?? proberName(uid) },
  };
  return {
    ...access,
    prometheus: ports.prometheus(cluster),
    namespace,
    measure: async (question) => driverOf(change).measure?.(change, access, question),
    // Where the chosen pods are removed, probes follow the workload instead.
    target: { workloads, pods: driverOf(change).chosenPods === "removed" ? undefined : pods },
  };
}

type Metered = Pick<Running, "uid" | "cluster" | "manifest" | "injection" | "steady" | "prober" | "tally">;

export function meterOf(fault: Metered, when: Pick<MeterScope, "phase" | "endsAt">, ports: StepPorts): Meter {
  const { manifest, injection, steady, prober, tally } = fault;
  const { gates: probes, workloads: targets, change } = injection;
  const killed = driverOf(change).killed?.(change);
  const probeContext = probeContextOf(fault, injection, ports);
  return new Meter(
    tally,
    { steady, prober, probes, targets, killed, arenas: arenasOf(manifest), probeContext, ...when },
    ports.clock,
  );
}

/** Whether the pods that it chose stay, so that one which goes was taken by somebody else. */
export const sparesPods = ({ change }: Injection): boolean => driverOf(change).chosenPods === "stay";

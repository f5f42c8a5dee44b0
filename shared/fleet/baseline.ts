// A baseline is what an arena looks like when it is healthy: every workload Ready, for a while.
import { z } from "zod";
import { ClusterError } from "../ports/cluster.ts";
import type { Collection } from "../runtime/collection.ts";
import { clusterNamed, isConfigured } from "../config/config.ts";
import { formatDuration, MINUTE_MS, SECOND_MS, timestamp } from "../core/duration.ts";
import { Arena, arenaId } from "../core/names.ts";
import type { StepPorts } from "../runtime/ports.ts";
import { nudge, readState, recordKind, writeRecord } from "../runtime/record.ts";
import { machine } from "../runtime/step.ts";
import { listed } from "../core/text.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { readLedger } from "../lease/ledger.ts";
import { lookUpArena } from "./arenas.ts";
import { Baseline } from "./schemas.ts";
import type { ArenaSnapshot } from "./snapshot.ts";
import {
  readWorkloads,
  readyCount,
  shortfall,
  type Workload,
  workloadFinder,
  workloadName,
} from "../kube/workloads.ts";

export const STABILITY_WINDOW_MS = 30 * SECOND_MS;
const POLL_MS = 3 * SECOND_MS;
const LIMIT_MS = 5 * MINUTE_MS;
/** A longer gap between two samples starts the window again. */
const SAMPLE_GAP_MAX_MS = 5 * POLL_MS;

export const BASELINES: Collection<Baseline> = { name: "baselines", format: 1, schema: Baseline };

const Attempt = Arena.extend({
  phase: z.enum(["watching", "established", "failed"]),
  actor: z.string(),
  sut: z.string().optional(),
  windowMs: z.number(),
  startedAt: z.number(),
  lookedAt: z.number(),
  stableSince: z.number().optional(),
  problem: z.string().optional(),
});
type Attempt = z.infer<typeof Attempt>;

export const BASELINE_ATTEMPT = recordKind("baseline", Attempt);

/** An attempt that is under way is joined, not started again. */
export async function startBaseline(
  tx: Transaction,
  request: Pick<Attempt, "cluster" | "namespace" | "actor" | "sut" | "windowMs">,
): Promise<void> {
  const { cluster, namespace, actor } = request;
  tx.emit("baseline.requested", { cluster, arena: namespace }, { payload: { actor, namespace } });
  if ((await readState(tx, BASELINE_ATTEMPT, arenaId(request)))?.phase === "watching") return;
  const state: Attempt = { ...request, phase: "watching", startedAt: tx.now, lookedAt: tx.now };
  await writeRecord(tx, BASELINE_ATTEMPT, arenaId(request), { state, dueAt: tx.now });
}

/** Each baseline workload that is gone, turned off, or short of the pods that it wants now. */
export function departuresFrom(
  { namespace, workloads: expected }: Baseline,
  { workloads, autoscalers }: Pick<ArenaSnapshot, "workloads" | "autoscalers">,
): string[] {
  const find = workloadFinder(workloads);
  const autoscaled = new Set(
    autoscalers.map(({ spec: { scaleTargetRef: target } }) => `${target.kind}/${target.name}`),
  );
  return expected.flatMap(({ kind, name, desired_replicas }) => {
    const ref = { namespace, kind, name };
    const workload = find(ref);
    const isAutoscaled = autoscaled.has(workloadName(ref));
    if (workload?.desired === 0 && desired_replicas > 0 && !isAutoscaled)
      return `workload ${workloadName(ref)}: scaled to 0; scale it up, or establish the baseline again`;
    // An operator does not say how many pods it wants, so only the baseline shows that one is missing.
    if (workload?.upkeep === "operated" && workload.desired < desired_replicas && !isAutoscaled)
      return `${shortfall(ref, workload, desired_replicas)}; if it was scaled down, establish the baseline again`;
    return shortfall(ref, workload, workload?.desired ?? 0) ?? [];
  });
}

type Sample = { workloads: Workload[]; problem?: string; isFatal?: boolean };

async function sample({ cluster: name, namespace }: Attempt, ports: StepPorts): Promise<Sample> {
  if (!isConfigured(ports.config, name))
    return { workloads: [], problem: `cluster ${name} was removed`, isFatal: true };
  const cluster = ports.cluster(name);
  const arena = await lookUpArena(cluster, clusterNamed(ports.config, name), namespace);
  if (!arena.ok) return { workloads: [], problem: arena.refusal.message, isFatal: !arena.unread };
  try {
    const workloads = (await readWorkloads(cluster, namespace)).filter(
      ({ kind, upkeep }) => kind !== "DaemonSet" && upkeep !== "finite",
    );
    const empty = `${namespace} has no workload besides DaemonSets and Jobs; deploy the app first`;
    if (workloads.length === 0) return { workloads, problem: empty, isFatal: true };
    const short = workloads.flatMap((workload) => shortfall(workload, workload, workload.desired) ?? []);
    return { workloads, problem: short.length > 0 ? listed(short) : undefined };
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    return { workloads: [], problem: error.message };
  }
}

export const baselineMachine = machine(BASELINE_ATTEMPT, async (attempt, step, ports) => {
  if (attempt.phase !== "watching") return step.commit(() => ({ state: attempt, dueAt: null }));
  const seen = await sample(attempt, ports);
  const { cluster, namespace, actor, sut, windowMs } = attempt;
  const subject = { cluster, arena: namespace };

  await step.commit(async (tx) => {
    const faulted = (await readLedger(tx, cluster)).leases.find(({ arenas }) => arenas.includes(namespace));
    const problem = seen.problem ?? (faulted && `fault ${faulted.id} is active in ${namespace}`);
    const carried = tx.now - attempt.lookedAt <= SAMPLE_GAP_MAX_MS ? attempt.stableSince : undefined;
    const stableSince = problem ? undefined : (carried ?? tx.now);
    const state = { ...attempt, lookedAt: tx.now, stableSince, problem };

    if (stableSince !== undefined && tx.now - stableSince >= windowMs) {
      const baseline: Baseline = {
        namespace,
        sut,
        established_at: timestamp(tx.now),
        stability_window: formatDuration(windowMs),
        workloads: seen.workloads.map((workload) => ({
          kind: workload.kind,
          name: workload.name,
          desired_replicas: workload.desired,
          ready_replicas: readyCount(workload),
        })),
      };
      tx.put(BASELINES, step.id, baseline);
      tx.emit("baseline.established", subject, { payload: { actor, ...baseline } });
      await nudge(tx, { kind: "cycle", id: step.id });
      return { state: { ...state, phase: "established" }, dueAt: null };
    }
    if (problem && (seen.isFatal || tx.now - attempt.startedAt >= LIMIT_MS)) {
      const error = seen.isFatal
        ? problem
        : `${namespace} did not stay Ready for ${formatDuration(windowMs)} within ${formatDuration(LIMIT_MS)} (${problem}); fix that and try again`;
      tx.emit("baseline.failed", subject, { payload: { actor, namespace, error } });
      return { state: { ...state, phase: "failed", problem: error }, dueAt: null };
    }
    return { state, dueAt: Math.min(tx.now + POLL_MS, (stableSince ?? Infinity) + windowMs) };
  });
});

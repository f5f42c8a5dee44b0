// Puts a scenario's faults in place through the executor, and clears away what it used to see them.
import { kindOf } from "../chaos/catalog.ts";
import { FAULT, type Running } from "../chaos/executor/fault.ts";
import { clearFault } from "../chaos/executor/stop.ts";
import { awaitAnswer, submitFault } from "../chaos/executor/submit.ts";
import { type Manifest, printManifest } from "../chaos/manifest.ts";
import { dials } from "../chaos/probes/probe.ts";
import { removeProber } from "../chaos/probes/prober.ts";
import { reader } from "../runtime/collection.ts";
import type { Limits } from "../config/config.ts";
import { MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { tagOf } from "../runtime/ids.ts";
import { poll } from "../runtime/poll.ts";
import { readState } from "../runtime/record.ts";
import { describeRefusal } from "../core/refusal.ts";
import { runsContainers } from "../fleet/arenas.ts";
import { JOBS, KUBE_EVENTS, KubeObject, PODS } from "../kube/objects.ts";
import type { ClusterFacts } from "../fleet/snapshot.ts";
import { APPLY_CLAIM_MS, LEASE, type Lease } from "../lease/lease.ts";
import type { StepPorts } from "../runtime/ports.ts";
import type { Cluster } from "../ports/cluster.ts";
import { awaitGone } from "../fleet/gone.ts";

/** The executor gives up on admitting a fault well within this. */
const ADMISSION_MAX_MS = 15 * MINUTE_MS;
/** The kubelet reports a pod's end after the pod has gone. */
const LAST_EVENT_MS = 2 * SECOND_MS;

export const ACTOR = "simian-eval";

export type InjectContext = {
  ports: StepPorts;
  /** The one cluster of `ports`, with the operator's rights. It is `recording`, which teardown relies on. */
  cluster: Cluster;
  clusterName: string;
  teardownTimeoutMs: number;
  signal: AbortSignal;
};

export type Injected = { fault: Running; lease: Lease };

/** Why this cluster is known not to run the fault, if it is. */
export function whyCannotRun(manifest: Manifest, facts: ClusterFacts, limits: Limits): string | undefined {
  const kind = kindOf(manifest);
  if (!kind.ok) return undefined;
  const { blast_radius_tier: tier } = kind.value.entry;
  const why =
    kind.value.unavailable?.(facts) ??
    (limits.permitted_tiers.includes(tier) ? undefined : `its tier, ${tier}, is not permitted`) ??
    (manifest.probes?.some(dials) && !runsContainers(facts.nodes)
      ? "its probes have to dial, and pods on a simulated node run nothing"
      : undefined);
  return why && `${manifest.resource_kind}: ${why}`;
}

/** Resolves once the fault's efficacy probes have passed. `submitted` gets its uid first, so that it can be cleared. */
export async function injectFaults(
  { ports, clusterName: cluster, signal }: InjectContext,
  scenario_id: string,
  manifest: Manifest,
  submitted: (uid: string) => void,
): Promise<Injected> {
  const { resource_kind: kind, duration } = manifest;
  const received = await submitFault(ports, {
    cluster,
    scenario_id,
    manifest: printManifest(manifest),
    actor: ACTOR,
    askedAt: ports.clock.now(),
  });
  if (!received.ok) throw new Error(`${kind}: ${describeRefusal(received.refusal)}`);
  const { uid } = received.value;
  submitted(uid);

  const answer = await poll(ports.clock, () => awaitAnswer(ports, uid, 0), {
    done: ({ state }) => state !== "applying" || signal.aborted,
    forMs: ADMISSION_MAX_MS + duration,
  });
  signal.throwIfAborted();
  if (answer.state === "refused") throw new Error(`${kind}: ${describeRefusal(answer.refusal)}`);
  const from = reader(ports.store);
  const [fault, lease] = await Promise.all([readState(from, FAULT, uid), readState(from, LEASE, uid)]);
  if (!lease || fault?.phase !== "running")
    throw new Error(
      `${kind} was not in force once its probes had run; choose a kind that lasts, and a longer duration`,
    );
  if (fault.effect?.state !== "seen")
    throw new Error(`no probe showed the effect of ${kind}; give it a Settle probe`);
  return { fault, lease };
}

/** A write that was in flight may land after the clear. The executor then undoes it again, if the rig is still here. */
export async function clearFaults(
  { ports, teardownTimeoutMs }: InjectContext,
  uid: string,
  arenaStays: boolean,
): Promise<void> {
  await clearFault(ports, uid, ACTOR);
  if (!arenaStays) return;
  const isSettled = async (): Promise<boolean> =>
    (await readState(reader(ports.store), LEASE, uid))?.undoAgainAt === undefined;
  if (!(await poll(ports.clock, isSettled, { done: Boolean, forMs: APPLY_CLAIM_MS + teardownTimeoutMs })))
    throw new Error(
      `fault ${uid} was cleared while it was being applied, and some of it may have landed since`,
    );
}

/** Removes the probe pods, and the Events that name one or an injector. */
export async function removeProbeTraces(
  { cluster, ports }: InjectContext,
  injected: Injected[],
): Promise<void> {
  const probers = injected.flatMap(({ fault }) => fault.prober ?? []);
  for (const prober of probers) {
    await removeProber(cluster, prober);
    const refs = [PODS, JOBS].map((resource) => ({ ...prober, resource }));
    await awaitGone(cluster, refs, ports.clock);
  }
  if (probers.length > 0) await ports.clock.sleep(LAST_EVENT_MS);

  for (const { fault, lease } of injected) {
    const names = ["probe", "simian"].map((prefix) => `${prefix}-${tagOf(fault.uid)}`);
    for (const namespace of lease.entry.arenas) {
      for (const event of await cluster.list(KUBE_EVENTS, namespace)) {
        if (!names.some((name) => JSON.stringify(event).includes(name))) continue;
        await cluster.delete({
          resource: KUBE_EVENTS,
          namespace,
          name: KubeObject.parse(event).metadata.name,
        });
      }
    }
  }
}

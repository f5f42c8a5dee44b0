// After a failed recovery: watch what the fault left broken until somebody repairs it, so that its alert lasts as long.
import { z } from "zod";
import { clusterNamed } from "../../config/config.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../core/duration.ts";
import { listArenas } from "../../fleet/arenas.ts";
import { haltOn } from "../../fleet/halt.ts";
import { runsToCompletion } from "../../kube/owners.ts";
import { type Occupants, readOccupantsIn, shortfall } from "../../kube/workloads.ts";
import { faultsIn, readLedger } from "../../lease/ledger.ts";
import { ClusterError } from "../../ports/cluster.ts";
import { reader } from "../../runtime/collection.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import { setProblem } from "../../runtime/problems.ts";
import { readState, recordKind, writeRecord } from "../../runtime/record.ts";
import { machine, type Step } from "../../runtime/step.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { FailingChecks, recheck } from "./recheck.ts";
import { VISIT_MS } from "./visit.ts";

const POLL_MS = { least: 5 * SECOND_MS, most: MINUTE_MS };
/** A pod in a crash loop is Ready now and then. */
const STEADY_MS = 2 * MINUTE_MS;
/** For a failure that neither the pods nor a check still shows, such as a Job's run. */
const UNSEEN_MS = HOUR_MS;
/** Each time may take a pod, and sends the app requests. */
const RECHECK_MS = { least: 10 * SECOND_MS, most: 5 * MINUTE_MS };
/** Nobody can remove a fault's own checks, and what they ask for may be gone for good. */
const OWN_CHECKS_MS = 7 * 24 * HOUR_MS;

/** Most apps are well again soon after the verdict, so the pause is a tenth of the time since. */
const pauseAfter = (brokenMs: number, { least, most }: typeof POLL_MS): number =>
  Math.min(most, Math.max(least, Math.round(brokenMs / 10)));

const Repair = z.object({
  cluster: z.string(),
  arena: z.string(),
  /** The fault's targets, and the others that it harmed. */
  workloads: z.array(z.object({ namespace: z.string(), name: z.string() })),
  /** The UIDs of pods that are Ready and still have the fault's effect. */
  stuck: z.array(z.string()),
  /** Absent once they have all passed. */
  checks: FailingChecks.extend({ since: z.number(), dueAt: z.number() }).optional(),
  /** When it counts as repaired, unless it is seen broken first. Absent while it is broken. */
  endsAt: z.number().optional(),
  /** At the last look. Its alert waits for `endsAt` all the same. */
  isWell: z.boolean().optional(),
  /** When the verdict was given. */
  since: z.number().default(0),
});
export type Repair = z.infer<typeof Repair>;

export const REPAIR = recordKind("repair", Repair);

const setUnrecovered = (
  tx: Transaction,
  fault: string,
  { cluster, arena }: Pick<Repair, "cluster" | "arena">,
  count: number,
): Promise<void> => setProblem(tx, fault, { gauge: "unrecovered_faults", cluster, arena, count });

export async function awaitRepair(
  tx: Transaction,
  fault: string,
  repair: Omit<Repair, "endsAt" | "checks" | "isWell" | "since">,
  failing: FailingChecks,
): Promise<void> {
  const checks = { ...failing, since: tx.now, dueAt: tx.now + RECHECK_MS.least };
  const state = failing.names.length > 0 ? { ...repair, checks } : { ...repair, endsAt: tx.now + UNSEEN_MS };
  await setUnrecovered(tx, fault, repair, 1);
  await writeRecord(tx, REPAIR, fault, { state: { ...state, since: tx.now }, dueAt: tx.now });
}

/** Checks are not run again beside a fault, so in a series of faults only a later one can show that they pass. */
export async function notePassed(tx: Transaction, fault: string, passed: FailingChecks): Promise<void> {
  const repair = await readState(tx, REPAIR, fault);
  if (!repair?.checks) return;
  const { arenas, own, names } = repair.checks;
  if (JSON.stringify([arenas, own]) !== JSON.stringify([passed.arenas, passed.own])) return;
  const left = names.filter((name) => !passed.names.includes(name));
  const checks = left.length > 0 ? { ...repair.checks, names: left } : undefined;
  await writeRecord(tx, REPAIR, fault, { state: { ...repair, checks }, dueAt: tx.now });
}

const isBroken = (repair: Repair, { workloads, pods }: Occupants): boolean =>
  pods.some(({ metadata }) => repair.stuck.includes(metadata.uid)) ||
  workloads.some(
    (workload) =>
      repair.workloads.some(
        ({ namespace, name }) => namespace === workload.namespace && name === workload.name,
      ) &&
      !workload.pods.some(runsToCompletion) &&
      shortfall(workload, workload, workload.desired) !== undefined,
  );

/** It is "gone" once none of it is in an arena, where Simian may read. */
async function inspect(
  repair: Repair,
  ports: StepPorts,
): Promise<"broken" | "healthy" | "gone" | "unreadable"> {
  const config = ports.config.clusters.find(({ name }) => name === repair.cluster);
  if (!config) return "gone";
  try {
    const cluster = ports.cluster(config.name);
    const wanted = new Set([repair.arena, ...repair.workloads.map(({ namespace }) => namespace)]);
    const arenas = (await listArenas(cluster, config))
      .map(({ name }) => name)
      .filter((name) => wanted.has(name));
    if (arenas.length === 0) return "gone";
    return isBroken(repair, await readOccupantsIn(cluster, arenas)) ? "broken" : "healthy";
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    ports.log("WARN", "a broken workload could not be read", { cluster: config.name, error: error.message });
    return "unreadable";
  }
}

/** One that has passed is not run again, so a check that writes succeeds only for a few seconds. */
async function stillFailing(
  { cluster, checks }: Repair,
  step: Step<Repair>,
  ports: StepPorts,
): Promise<Repair["checks"]> {
  const now = ports.clock.now();
  if (!checks || now < checks.dueAt) return checks;
  if (checks.own && now > checks.since + OWN_CHECKS_MS) return undefined;
  const from = reader(ports.store);
  const ledger = await readLedger(from, cluster);
  if ((await haltOn(from, cluster)) || checks.arenas.some((arena) => faultsIn(ledger, arena).length > 0))
    return checks;

  await step.claim(VISIT_MS);
  const later = { ...checks, dueAt: now + pauseAfter(now - checks.since, RECHECK_MS) };
  const unread = (error: string): Repair["checks"] => {
    ports.log("WARN", "a failed check could not be run again", { cluster, fault: step.id, error });
    return later;
  };
  try {
    const known = await listArenas(ports.cluster(cluster), clusterNamed(ports.config, cluster));
    const arenas = checks.arenas.flatMap((name) => known.find((each) => each.name === name) ?? []);
    if (arenas.length < checks.arenas.length) return undefined;
    const failing = await recheck(cluster, arenas, checks, ports);
    if (!failing.ok) return unread(failing.problem);
    return failing.value.length > 0 ? { ...later, names: failing.value } : undefined;
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    return unread(error.message);
  }
}

export const repairMachine = machine(REPAIR, async (stored, step, ports) => {
  const pods = await inspect(stored, ports);
  const repair = pods === "healthy" ? { ...stored, checks: await stillFailing(stored, step, ports) } : stored;
  const seen = pods === "healthy" && repair.checks ? "broken" : pods;
  await step.commit(async (tx) => {
    const dueAt = tx.now + pauseAfter(tx.now - repair.since, POLL_MS);
    if (seen === "unreadable") return { state: repair, dueAt };
    if (seen === "broken") return { state: { ...repair, endsAt: undefined, isWell: false }, dueAt };
    const { endsAt = tx.now + STEADY_MS } = repair;
    if (seen === "healthy" && tx.now < endsAt) return { state: { ...repair, endsAt, isWell: true }, dueAt };
    await setUnrecovered(tx, step.id, repair, 0);
    return null;
  });
});

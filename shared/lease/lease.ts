// A lease is the right to hold one change in a cluster until a deadline, stored with its undo.
import { z } from "zod";
import { Subject } from "../runtime/audit.ts";
import { CLUSTER_CALL_MAX_MS, ClusterError } from "../ports/cluster.ts";
import type { Reader } from "../runtime/collection.ts";
import type { Config, Limits } from "../config/config.ts";
import { timestamp } from "../core/duration.ts";
import { RecordRef, type StepPorts } from "../runtime/ports.ts";
import {
  type Next,
  nudge,
  readRecord,
  recordKind,
  type StoredRecord,
  writeRecord,
} from "../runtime/record.ts";
import { allow, describeRefusal, type Refusable, Refusal } from "../core/refusal.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { haltOn, haltRefusal } from "../fleet/halt.ts";
import { Change, isOperations } from "./change.ts";
import { Mark, type DriverContext } from "./drivers/driver.ts";
import { noteFaultEnd } from "./engagements.ts";
import { JournalEntries } from "./journal.ts";
import { isLeftInPlace, withKept, withoutKept } from "./kept.ts";
import { LedgerEntry, ledgerRefusal, LEDGERS, readLedger, withFaultAt, withoutLease } from "./ledger.ts";

/** An apply is a read and a write. One that overruns is only repeated, which is harmless. */
export const APPLY_CLAIM_MS = 2 * CLUSTER_CALL_MAX_MS;

export const END_REASONS = [
  "deadline-reached",
  "explicit-clear",
  "halt",
  "shutdown",
  "clock-stepped",
  "stop-condition",
  "answered",
  "reverted",
  "probe-failed",
  "injection-failed",
  "driver-failed",
  "abandoned",
  "untracked-after-restart",
  "orphan-reaped",
] as const;

export const reachedDeadline = (reason: string): boolean =>
  reason === "deadline-reached" || reason === "untracked-after-restart";

export const Ending = z.object({
  /** A remedy's lease also ends "kept" or "undone", as its incident asks. */
  reason: z.enum([...END_REASONS, "kept", "undone"]),
  actor: z.string().optional(),
  /** The failure that this ending rolls back. */
  refusal: Refusal.optional(),
  detail: z.string().optional(),
});
export type Ending = z.infer<typeof Ending>;

export const Lease = z.object({
  phase: z.enum(["applying", "active", "ending", "ended"]),
  cluster: z.string(),
  address: z.string().optional(),
  entry: LedgerEntry,
  change: Change,
  mark: Mark,
  /** Nudged when the lease is applied and when it ends. A fault is also nudged when the undo first fails. */
  owner: RecordRef,
  holder: z.string(),
  subject: Subject,
  /** What the owner asked for, repeated in the lease's events. */
  description: z.record(z.string(), z.unknown()),
  grantedAt: z.number(),
  applyAttempts: z.int(),
  appliedAt: z.number().optional(),
  ending: Ending.optional(),
  undoFailures: z.int(),
  undoError: z.string().optional(),
  /** When an undo that takes time first had to wait. */
  waitingSince: z.number().optional(),
  /** What its undo had to do that an operator should know of. */
  notes: z.array(z.string()).optional(),
  journal: JournalEntries.optional(),
  /** It was found in the cluster, and has no owner. */
  adopted: z.boolean().optional(),
  /** Set when it ended under a live claim: the undo runs once more when that claim is over. */
  undoAgainAt: z.number().optional(),
  /** What the sweep found of it after it had ended, as on an object that was made again from a copy. */
  leftover: Change.optional(),
  endedAt: z.number().optional(),
});
export type Lease = z.infer<typeof Lease>;

export const LEASE = recordKind("lease", Lease);

type LeaseCluster = Pick<Lease, "cluster" | "address">;

/** Its cluster has left the configuration, or the name now means another, where an undo would find nothing. */
export const isStranded = ({ cluster, address }: LeaseCluster, { clusters }: Config): boolean =>
  !clusters.some((each) => each.name === cluster && (address ?? each.address) === each.address);

export function driverContextOf(lease: LeaseCluster & Pick<Lease, "mark">, ports: StepPorts): DriverContext {
  const { cluster, address = cluster, mark } = lease;
  if (isStranded(lease, ports.config)) {
    throw new ClusterError(
      "unreachable",
      `${address} is not configured as cluster ${cluster}; put it back, or run \`simian rescue\` there and then \`simian cluster forget ${cluster}\``,
    );
  }
  return {
    cluster: ports.cluster(cluster),
    mark,
    now: () => ports.clock.now(),
    sleep: (ms) => ports.clock.sleep(ms),
    forge: ports.forge,
  };
}

/** Enough to judge the limits. `askedAt` lets a halt stop work that was already under way. */
export type LeaseTerms = { cluster: string; entry: LedgerEntry; limits: Limits; askedAt: number };

/** Binding only inside the transaction that grants. Anywhere else it is a forecast. */
export async function limitRefusal(from: Reader, ask: LeaseTerms, now: number): Promise<Refusal | undefined> {
  const halt = await haltOn(from, ask.cluster, ask.askedAt);
  return halt
    ? haltRefusal(halt)
    : ledgerRefusal(await readLedger(from, ask.cluster), ask.entry, ask.limits, now);
}

export type LeaseRequest = LeaseTerms &
  Pick<Lease, "address" | "change" | "owner" | "holder" | "subject" | "description"> & {
    storeId: string;
    durationMs: number;
  };

/** The deadline does not wait for a claim. */
export const claimedToApply = (lease: Lease, now: number): Next<Lease> => ({
  state: { ...lease, applyAttempts: lease.applyAttempts + 1 },
  dueAt: Math.min(now + APPLY_CLAIM_MS, lease.mark.deadline),
  claimedUntil: now + APPLY_CLAIM_MS,
});

/** Reads the limits and stores the undo in one transaction. The caller holds the claim to apply it. */
export async function grantLease(
  tx: Transaction,
  request: LeaseRequest,
): Promise<Refusable<StoredRecord<Lease>>> {
  const refusal = await limitRefusal(tx, request, tx.now);
  if (refusal) return { ok: false, refusal };

  const { cluster, address, entry, change, owner, holder, subject, description } = request;
  const mark = { lease: entry.id, store: request.storeId, deadline: tx.now + request.durationMs };
  const ledger = await readLedger(tx, cluster);
  const cooled = entry.side === "fault" && !entry.isFix ? withFaultAt(ledger, entry.arenas, tx.now) : ledger;
  tx.put(LEDGERS, cluster, { ...cooled, leases: [...ledger.leases, entry] });
  tx.emit("lease.registered", subject, {
    payload: { ...description, deadline: timestamp(mark.deadline), holder },
  });

  const lease: Lease = {
    phase: "applying",
    cluster,
    address,
    entry,
    change,
    mark,
    owner,
    holder,
    subject,
    description,
    grantedAt: tx.now,
    applyAttempts: 0,
    undoFailures: 0,
  };
  return allow(await writeRecord(tx, LEASE, entry.id, claimedToApply(lease, tx.now)));
}

export const isOpen = ({ phase }: Lease): boolean => phase !== "ended";

/** Asks for the undo. It waits behind no claim, and the first ending asked for is the one that counts. */
export async function endLease(tx: Transaction, id: string, ending: Ending): Promise<Lease | undefined> {
  const record = await readRecord(tx, LEASE, id);
  if (record?.state.phase === "applying" || record?.state.phase === "active") {
    const undoAgainAt = record.claimedUntil > tx.now ? record.claimedUntil : undefined;
    const state: Lease = { ...record.state, phase: "ending", ending, undoAgainAt };
    return (await writeRecord(tx, LEASE, id, { state, dueAt: tx.now })).state;
  }
  return record?.state;
}

/** Leases a kept change again, only to undo it. It holds its targets meanwhile, and no limit applies. */
export async function leaseToUndo(tx: Transaction, ended: Lease, actor: string): Promise<void> {
  const { cluster, entry, subject, description, holder } = ended;
  const ledger = withoutKept(await readLedger(tx, cluster), entry.id);
  tx.put(LEDGERS, cluster, { ...ledger, leases: [...ledger.leases, entry] });
  tx.emit("lease.registered", subject, { payload: { ...description, deadline: timestamp(tx.now), holder } });
  const state: Lease = {
    ...ended,
    phase: "ending",
    ending: { reason: "undone", actor },
    mark: { ...ended.mark, deadline: tx.now },
    undoFailures: 0,
    waitingSince: undefined,
    endedAt: undefined,
  };
  await writeRecord(tx, LEASE, entry.id, { state, dueAt: tx.now });
}

/** Frees the lease's slot and locks, tells its owner, and returns it as ended. */
export async function releaseLease(tx: Transaction, lease: Lease, ending: Ending): Promise<Lease> {
  const { change, entry, owner, appliedAt } = lease;
  const freed = withoutLease(await readLedger(tx, lease.cluster), entry, tx.now);
  const stays =
    owner.kind === "incident" &&
    appliedAt !== undefined &&
    isOperations(change) &&
    isLeftInPlace(change, ending.reason, lease.journal);
  const kept = { id: entry.id, at: tx.now };
  tx.put(LEDGERS, lease.cluster, stays ? withKept(freed, kept, change, lease.journal) : freed);
  tx.emit(reachedDeadline(ending.reason) ? "lease.expired" : "lease.cleared", lease.subject, {
    reason: ending.reason,
    payload: {
      actor: ending.actor,
      error: ending.refusal ? describeRefusal(ending.refusal) : ending.detail,
      notes: lease.notes,
    },
  });
  await nudge(tx, lease.owner);
  if (lease.entry.side === "fault" && lease.subject.mode !== "drill")
    await noteFaultEnd(tx, lease.cluster, lease.entry);
  if (lease.undoFailures > 0) await nudge(tx, { kind: "sweep", id: lease.cluster });
  return { ...lease, phase: "ended", ending, undoError: undefined, endedAt: tx.now };
}

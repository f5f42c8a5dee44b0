// What is known of one fingerprint in one cluster. It is one document, so a transaction sees all of it.
import { z } from "zod";
import { HOUR_MS } from "../core/duration.ts";
import type { Collection, Reader } from "../runtime/collection.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { Tally } from "./formats.ts";

/** What an incident is told of the drill that caused it. None of it reaches the investigation. */
export const Drilling = z.object({
  id: z.string(),
  /** The fault's lease. */
  fault: z.string(),
  /** Actions that keep within arenas. They may run unproven, and no other may run at all. */
  confined: z.array(z.string()),
  /** The action that is to run, if one is. */
  cure: z.string().optional(),
  /** Its scenario approves an action that is held only for its risk. */
  approves: z.boolean().optional(),
  /** The ids of the change events that would give the fault away. */
  hidden: z.array(z.string()),
});
export type Drilling = z.infer<typeof Drilling>;

export const APPROVAL_LIFE_MS = HOUR_MS;

const Signal = z.object({
  /** When a detection last opened an incident. */
  firedAt: z.number().optional(),
  /** The SLO that it was of. */
  slo: z.string().optional(),
  /** The dependencies that were unwell when that incident was declined. */
  unwell: z.array(z.string()).optional(),
  /** One of them is back, so the debounce ends by this time. */
  retryAt: z.number().optional(),
  /** The last decision that stopped waiting without running or being denied. `hasEnded` if its burn had. */
  lapsed: z
    .object({ decision: z.string(), action: z.string().optional(), at: z.number(), hasEnded: z.boolean() })
    .optional(),
  /** These three are incidents. */
  latest: z.string().optional(),
  investigating: z.string().optional(),
  waiting: z.string().optional(),
  /** The incident whose set is open. "busy" is under way, and "blocked" met a disarmed switch. */
  open: z
    .object({
      incident: z.string(),
      since: z.number(),
      is: z.enum(["busy", "open", "blocked"]),
      /** What became of its action, such as "was denied". */
      why: z.string().optional(),
    })
    .optional(),
  tallies: z.array(Tally),
  /** Actions that a person or something else took back, which only a person may try again. */
  reverted: z.array(z.object({ action: z.string(), until: z.number() })),
  /** The latest successes. A fix that keeps being needed is being taken back, or is no fix. */
  successes: z.array(z.object({ action: z.string(), at: z.number() })).default([]),
  /** Faults that have ended, and have had their incident. What is left of their burn opens no other. */
  answered: z.array(z.string()).optional(),
  /** A drill's fault is in force. */
  drill: Drilling.optional(),
  /** A drill's burn is fading, or is on an SLO that it was meant to burn too, and opens no incident. It is a time, so that a drill that is stuck silences nothing. */
  quietUntil: z.number().optional(),
});
export type Signal = z.infer<typeof Signal>;

const SIGNALS: Collection<Signal> = { name: "signals", format: 1, schema: Signal };

export type SignalRef = { cluster: string; fingerprint: string };
export const signalId = ({ cluster, fingerprint }: SignalRef): string => `${cluster}:${fingerprint}`;

export const readSignal = async (from: Reader, ref: SignalRef): Promise<Signal> =>
  (await from.get(SIGNALS, signalId(ref))) ?? { tallies: [], reverted: [], successes: [] };

export async function updateSignal(
  tx: Transaction,
  ref: SignalRef,
  change: (signal: Signal) => Partial<Signal>,
): Promise<void> {
  const signal = await readSignal(tx, ref);
  tx.put(SIGNALS, signalId(ref), { ...signal, ...change(signal) });
}

/** Until then, the action waits for a person if it is proposed again. */
export const noteReverted = (tx: Transaction, ref: SignalRef, action: string, until: number): Promise<void> =>
  updateSignal(tx, ref, ({ reverted }) => ({
    reverted: [...reverted.filter((each) => each.action !== action), { action, until }],
  }));

export type DedupeContext = { now: number; dedupeMs: number; isArmed: boolean };

/** Whether an open set stands in the way of another. One that the switch blocked does so only until that is armed. */
export function isDeduped({ open }: Signal, { now, dedupeMs, isArmed }: DedupeContext): boolean {
  if (!open || (open.is === "blocked" && isArmed)) return false;
  return open.is === "busy" || now - open.since < dedupeMs;
}

/** The decision that somebody may have read, and may still mean, if one for `action` begins to wait now. */
export function replacedBy({ lapsed }: Signal, action: string | undefined, now: number): string | undefined {
  if (!lapsed || now - lapsed.at > APPROVAL_LIFE_MS) return undefined;
  return lapsed.hasEnded && lapsed.action === action ? undefined : lapsed.decision;
}

const UNATTENDED_SUCCESSES_MAX = 2;

/** What the fingerprint's past holds against running this action unattended. */
export function concernsOf(
  { reverted, successes }: Signal,
  action: string | undefined,
  { now, dedupeMs }: Omit<DedupeContext, "isArmed">,
): string[] {
  const lately = successes.filter((each) => each.action === action && now - each.at < dedupeMs);
  return [
    ...(reverted.some((each) => each.action === action && each.until > now) ? ["reverted_before"] : []),
    ...(lately.length >= UNATTENDED_SUCCESSES_MAX ? ["recurring"] : []),
  ];
}

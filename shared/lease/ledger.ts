// A cluster's open leases, in one document, so that one read in the granting transaction sees them all.
import { z } from "zod";
import { type Collection, decode, type Reader } from "../runtime/collection.ts";
import { EVERY_ARENA, type Limits } from "../config/config.ts";
import { formatDuration, SECOND_MS } from "../core/duration.ts";
import { INDEXES } from "../ports/indexes.ts";
import { type Refusal, refusal } from "../core/refusal.ts";
import type { Query, Store } from "../ports/store.ts";
import { plural } from "../core/text.ts";

export const LedgerEntry = z.object({
  id: z.string(),
  side: z.enum(["fault", "remedy"]),
  arenas: z.array(z.string()),
  /** Workload keys. */
  targets: z.array(z.string()),
  /** A fix on trial. It is cleared as a fault is, and disturbs nothing. */
  isFix: z.literal(true).optional(),
});
export type LedgerEntry = z.infer<typeof LedgerEntry>;

/** An open incident, a drill's run or an assessment. No cycle starts in its arenas. */
export const Engagement = z.object({
  id: z.string(),
  kind: z.enum(["incident", "drill", "assessment"]),
  /** The incident has closed, and the SLO burn that a fault caused has not stopped yet. */
  clearing: z.literal(true).optional(),
  arenas: z.array(z.string()),
});
export type Engagement = z.infer<typeof Engagement>;

/** A remedy whose lease has ended with its change left in place. `values` has a digest of what it wrote, by field. */
const Kept = z.object({ id: z.string(), at: z.number(), values: z.record(z.string(), z.string()) });
export type Kept = z.infer<typeof Kept>;

const LastAt = z.object({ arena: z.string(), at: z.number() });
type LastAt = z.infer<typeof LastAt>;

const Ledger = z.object({
  /** When a lease last ended. */
  endedAt: z.number().optional(),
  remedyEndedAt: z.number().optional(),
  /** When a remedy last ended in each arena. */
  lastRemedies: z.array(LastAt).optional(),
  leases: z.array(LedgerEntry),
  lastFaults: z.array(LastAt),
  engagements: z.array(Engagement).optional(),
  kept: z.array(Kept).optional(),
  /** The last fault to end in each arena, other than a drill's. */
  endedFaults: z.array(z.object({ arena: z.string(), id: z.string(), at: z.number() })).optional(),
});
export type Ledger = z.infer<typeof Ledger>;

/** Later than any time, so that one query finds the ledgers that are busy now or were lately. */
const BUSY = Number.MAX_SAFE_INTEGER;
const CLUSTERS_MAX = 10_000;

export const LEDGERS: Collection<Ledger> = {
  name: "ledgers",
  format: 1,
  schema: Ledger,
  fields: ({ leases, endedAt = 0, kept = [] }) => ({
    busyAt: leases.length > 0 ? BUSY : endedAt,
    ...(kept[0] && { keptAt: kept[0].at }),
  }),
};

export const readLedger = async (from: Reader, cluster: string): Promise<Ledger> =>
  (await from.get(LEDGERS, cluster)) ?? { leases: [], lastFaults: [] };

const BUSY_LEDGERS: Query = {
  index: INDEXES.busyLedgers,
  equal: [],
  after: { value: BUSY - 1, id: "0" },
  limit: CLUSTERS_MAX,
};
const KEEPING_LEDGERS: Query = { index: INDEXES.keepingLedgers, equal: [], limit: CLUSTERS_MAX };

/** The clusters that have an open lease. */
export const busyClusters = async (store: Store): Promise<string[]> =>
  (await store.query(BUSY_LEDGERS)).map(({ id }) => id);

/** By cluster, the ledgers that have an open lease or a kept change. */
export async function ledgersInUse(store: Store): Promise<Map<string, Ledger>> {
  const found = await Promise.all([KEEPING_LEDGERS, BUSY_LEDGERS].map((query) => store.query(query)));
  const oldestFirst = found.flat().sort((a, b) => a.committedAt - b.committedAt);
  return new Map(oldestFirst.map((document) => [document.id, decode(LEDGERS, document)]));
}

export const faultsIn = ({ leases }: Ledger, arena?: string): LedgerEntry[] =>
  leases.filter(({ side, arenas }) => side === "fault" && (arena === undefined || arenas.includes(arena)));

/** Those that could spoil another fault's verdict. */
export const disturbancesIn = (ledger: Ledger, arena?: string): LedgerEntry[] =>
  faultsIn(ledger, arena).filter(({ isFix }) => !isFix);

export const cooldownEnd = ({ lastFaults }: Ledger, arena: string, cooldownMs: number): number =>
  cooldownMs === 0 ? 0 : (lastFaults.find((last) => last.arena === arena)?.at ?? -Infinity) + cooldownMs;

const withLastAt = (known: LastAt[], arenas: string[], at: number): LastAt[] => [
  ...known.filter(({ arena }) => !arenas.includes(arena)),
  ...arenas.map((arena) => ({ arena, at })),
];

export const withFaultAt = (ledger: Ledger, arenas: string[], at: number): Ledger => ({
  ...ledger,
  lastFaults: withLastAt(ledger.lastFaults, arenas, at),
});

/** A remedy that names no arena may bear on any. */
const arenasAffectedBy = ({ arenas }: LedgerEntry): string[] => (arenas.length > 0 ? arenas : [EVERY_ARENA]);

export function withoutLease(ledger: Ledger, entry: LedgerEntry, at: number): Ledger {
  const freed = { ...ledger, leases: ledger.leases.filter(({ id }) => id !== entry.id), endedAt: at };
  if (entry.side === "fault") return freed;
  return {
    ...freed,
    remedyEndedAt: at,
    lastRemedies: withLastAt(ledger.lastRemedies ?? [], arenasAffectedBy(entry), at),
  };
}

/** Whether a remedy has been in force in one of these arenas at any time since `since`. */
export function wasRemedied({ leases, lastRemedies = [] }: Ledger, arenas: string[], since: number): boolean {
  return [
    ...leases.filter(({ side }) => side === "remedy").flatMap(arenasAffectedBy),
    ...lastRemedies.filter(({ at }) => at >= since).map(({ arena }) => arena),
  ].some((arena) => arena === EVERY_ARENA || arenas.includes(arena));
}

/** Why the ledger has no room for this entry, if it has none. */
export function ledgerRefusal(
  ledger: Ledger,
  entry: LedgerEntry,
  limits: Limits,
  now: number,
): Refusal | undefined {
  if (entry.side === "fault" && !entry.isFix) {
    const cap = limits.max_concurrent_faults;
    if (cap > 0 && disturbancesIn(ledger).length >= cap) {
      return refusal(
        "budget-exceeded",
        `the cap of ${plural(cap, "active fault")} is reached; wait for one to end, or clear one`,
      );
    }
    for (const arena of entry.arenas) {
      const leftMs = cooldownEnd(ledger, arena, limits.min_cooldown) - now;
      if (leftMs <= 0) continue;
      const left = formatDuration(Math.ceil(leftMs / SECOND_MS) * SECOND_MS);
      return refusal(
        "budget-exceeded",
        `${arena} is in its cooldown of ${formatDuration(limits.min_cooldown)}; try again in ${left}`,
      );
    }
  }
  // Each side excludes itself and a remedy blocks faults, but a fault never blocks its own remedy.
  for (const held of ledger.leases.filter(({ side }) => side === "remedy" || entry.side === "fault")) {
    const target = held.targets.find((key) => entry.targets.includes(key));
    if (target)
      return refusal(
        "target-busy",
        `${target} is under ${held.side} ${held.id}; wait for it to end, or clear it`,
      );
  }
  return undefined;
}

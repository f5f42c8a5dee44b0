// An arena's coverage in the store: within its history while it is small, and otherwise in parts beside it.
// Its findings are a document of their own.
import { type Collection, type Reader, reader } from "../../runtime/collection.ts";
import { type Arena, arenaId } from "../../core/names.ts";
import type { Ports } from "../../runtime/ports.ts";
import { byteLength } from "../../ports/store.ts";
import { transact, type Transaction } from "../../runtime/transaction.ts";
import { readLedger } from "../../lease/ledger.ts";
import { ArenaFindings, NO_FINDINGS } from "../findings/standing.ts";
import { HISTORIES, type History, readHistory } from "../history.ts";
import { isConfigLeased } from "./config.ts";
import { Coverage, type Surveyed } from "./coverage.ts";
import type { Learned } from "./learn.ts";
import { withSurvey } from "./record.ts";

/** It leaves room in a document for the rest of a history. */
const PART_MAX_BYTES = 400_000;

type Part = Pick<Coverage, "members" | "results" | "tries">;
const PARTS: Collection<Part> = {
  name: HISTORIES.name,
  format: HISTORIES.format,
  schema: Coverage.pick({ members: true, results: true, tries: true }),
};

const partIds = (arena: Arena, count = 0): string[] =>
  Array.from({ length: count }, (_, at) => `${arenaId(arena)}:part-${at}`);

function partsOf({ members, results, tries }: Coverage): Part[] {
  const parts: Part[] = [];
  let bytes = 0;
  function roomFor(item: unknown): Part {
    const size = byteLength(JSON.stringify(item));
    const last = parts.at(-1);
    if (last && (bytes += size) <= PART_MAX_BYTES) return last;
    const part: Part = { members: [], results: [], tries: [] };
    parts.push(part);
    bytes = size;
    return part;
  }
  for (const member of members) roomFor(member).members.push(member);
  for (const result of results) roomFor(result).results.push(result);
  for (const each of tries) roomFor(each).tries.push(each);
  return parts;
}

async function joined(from: Reader, arena: Arena, { coverage, coverageParts }: History): Promise<Coverage> {
  const parts = await Promise.all(partIds(arena, coverageParts).map((id) => from.get(PARTS, id)));
  const all = [coverage, ...parts.filter((part) => part !== undefined)];
  return {
    ...coverage,
    members: all.flatMap(({ members }) => members),
    results: all.flatMap(({ results }) => results),
    tries: all.flatMap(({ tries }) => tries),
  };
}

/** With the whole of its coverage. Parts are read in a transaction, so that all are of one time. */
export async function readWholeHistory(ports: Ports, arena: Arena): Promise<History> {
  const head = await readHistory(reader(ports.store), arena);
  if (!head.coverageParts) return head;
  return transact(ports, async (tx) => {
    const history = await readHistory(tx, arena);
    return { ...history, coverage: await joined(tx, arena, history), coverageParts: undefined };
  });
}

/** If `change` returns what it was given, nothing is written. */
export async function updateCoverage(
  tx: Transaction,
  arena: Arena,
  change: (coverage: Coverage) => Coverage,
): Promise<Coverage> {
  const history = await readHistory(tx, arena);
  const before = await joined(tx, arena, history);
  const coverage = change(before);
  if (coverage === before) return before;

  const parts = partsOf(coverage);
  const coverageParts = parts.length > 1 ? parts.length : undefined;
  const ids = partIds(arena, Math.max(coverageParts ?? 0, history.coverageParts ?? 0));
  for (const [at, id] of ids.entries()) {
    const part = coverageParts && parts[at];
    if (part) tx.put(PARTS, id, part);
    else tx.remove(PARTS, id);
  }
  const within = coverageParts ? { ...coverage, members: [], results: [], tries: [] } : coverage;
  tx.put(HISTORIES, arenaId(arena), { ...history, coverage: within, coverageParts });
  return coverage;
}

const orSame = (before: Coverage, after: Coverage): Coverage =>
  after.surveyedAt === before.surveyedAt && JSON.stringify(after) === JSON.stringify(before) ? before : after;

/** It is stored, so that the fleet's report and the series show a rollout too. */
export const storeSurvey = (ports: Ports, arena: Arena, workloads: Surveyed[], at: number): Promise<void> =>
  transact(ports, async (tx) => {
    const configLeased = isConfigLeased(await readLedger(tx, arena.cluster), arena.namespace, at);
    await updateCoverage(tx, arena, (before) =>
      // An older survey would be taken for a rollout back to what it saw.
      at < (before.surveyedAt ?? at)
        ? before
        : orSame(before, withSurvey(before, workloads, at, configLeased)),
    );
  });

const FINDINGS: Collection<ArenaFindings> = { name: "findings", format: 1, schema: ArenaFindings };

export const readFindings = async (from: Reader, arena: Arena): Promise<ArenaFindings> =>
  (await from.get(FINDINGS, arenaId(arena))) ?? NO_FINDINGS;

/** The cells follow from the findings, so the two change together. */
export async function updateFindings(
  tx: Transaction,
  arena: Arena,
  change: (before: Learned) => Learned,
): Promise<void> {
  const stored = await readFindings(tx, arena);
  await updateCoverage(tx, arena, (coverage) => {
    const after = change({ coverage, stored });
    if (after.stored !== stored) tx.put(FINDINGS, arenaId(arena), after.stored);
    return after.coverage;
  });
}

// Which indexes a search for faults reads.
import { INDEXES } from "../ports/indexes.ts";
import type { Index, Position, Store, StoredDocument } from "../ports/store.ts";
import { decode } from "../runtime/collection.ts";
import { collect, type Found, merge, race, type Range, scan } from "../runtime/scan.ts";
import type { FaultRow } from "./fault-row.ts";
import { type Facet, FACETS, keyOf, type Wanted } from "./search.ts";
import { FAULT_ROWS, type RowQuery, SEVERAL } from "./stored-rows.ts";

/** About how many documents one search reads before it stops and says so. On Firestore they cost a third of a cent. */
export const READS_MAX = 5000;

const BY_FACET: Record<Facet, Index> = {
  workload: INDEXES.faultsOfWorkload,
  kind: INDEXES.faultsOfKind,
  verdict: INDEXES.faultsOfVerdict,
  person: INDEXES.faultsOfPerson,
};

type ByPlace = [ofFleet: Index, ofCluster: Index, ofArena: Index];
const KEYED: ByPlace = [INDEXES.faults, INDEXES.faultsOfCluster, INDEXES.faultsOfArena];
const UNKEYED: ByPlace = [
  INDEXES.unkeyedFaults,
  INDEXES.unkeyedFaultsOfCluster,
  INDEXES.unkeyedFaultsOfArena,
];

function rangeOf([ofFleet, ofCluster, ofArena]: ByPlace, { cluster, namespace }: Wanted): Range {
  if (cluster === undefined) return { index: ofFleet, equal: [] };
  return namespace === undefined
    ? { index: ofCluster, equal: [cluster] }
    : { index: ofArena, equal: [cluster, namespace] };
}

/** Each of these alone holds every row with keys that could be wanted. */
function waysTo(wanted: Wanted): Range[][] {
  const ways = FACETS.flatMap((facet) => {
    const asked = wanted[facet];
    if (asked === undefined) return [];
    const keys = new Set([keyOf(facet, asked), SEVERAL]);
    return [[...keys].map((key) => ({ index: BY_FACET[facet], equal: [key] }))];
  });
  return wanted.cluster === undefined && ways.length > 0 ? ways : [...ways, [rangeOf(KEYED, wanted)]];
}

const load = (documents: StoredDocument[]): FaultRow[] => documents.map((each) => decode(FAULT_ROWS, each));

/** Newest first. Rows without keys are in no index but their place's, so those are read one by one. */
export function findFaults(
  store: Store,
  { after, floor, limit, ...wanted }: Wanted & { after?: Position; floor?: number; limit: number },
  isWanted: (row: FaultRow) => boolean,
): Promise<Found<FaultRow>> {
  const options = { after, floor, first: limit + 1, load };
  const ways = waysTo(wanted).map((ranges) => scan(store, ranges, options));
  const rows = merge([race(ways), scan(store, [rangeOf(UNKEYED, wanted)], options)]);
  return collect(rows, isWanted, { limit, budget: Math.max(limit + 1, READS_MAX / ways.length) });
}

export const newestFaults = async (store: Store, query: RowQuery): Promise<FaultRow[]> =>
  (await findFaults(store, query, () => true)).values;

// Graded runs, as they are stored and read.
import { type Collection, type Reader, select } from "../runtime/collection.ts";
import { timestamp } from "../core/duration.ts";
import { INDEXES } from "../ports/indexes.ts";
import { readState } from "../runtime/record.ts";
import type { Store } from "../ports/store.ts";
import type { Transaction } from "../runtime/transaction.ts";
import { OPEN_DRILLS, DRILL, type Drill, scenarioOf } from "./drill.ts";
import { DrillRun, type DrillStatus } from "./schemas.ts";

const RUNS: Collection<DrillRun> = {
  name: "drill_runs",
  format: 1,
  schema: DrillRun,
  fields: ({ cluster, endedAt }) => ({ cluster, at: Date.parse(endedAt), expires: true }),
};
const PAGE = 100;

export const putRun = (tx: Transaction, { id, graded }: Drill, run: DrillRun): void =>
  tx.put(RUNS, `${id}:${graded}`, run);

/** `before` is a time. */
export function newestRuns(
  store: Store,
  cluster: string,
  limit: number,
  before?: string,
): Promise<DrillRun[]> {
  const atMost = before === undefined ? undefined : Date.parse(before) - 1;
  return select(store, RUNS, { index: INDEXES.drillRunsOfCluster, equal: [cluster], atMost, limit });
}

/** A page of a drill's runs, oldest first. With no `from`, its latest. */
export async function runsOf(
  reader: Reader,
  { id, graded }: Drill,
  from = Math.max(0, graded - PAGE),
): Promise<DrillRun[]> {
  const numbers = Array.from({ length: Math.min(PAGE, graded - from) }, (_, at) => from + at);
  return (await Promise.all(numbers.map((number) => reader.get(RUNS, `${id}:${number}`)))).flatMap(
    (run) => run ?? [],
  );
}

export function statusOf(drill: Drill): DrillStatus {
  const { id, cluster, by, requestedAt, scenarios, repeat, schedule, phase, detail, roundAt, graded } = drill;
  return {
    drill_id: id,
    cluster,
    requested_by: by,
    requested_at: timestamp(requestedAt),
    scenarios: scenarios.map(({ name }) => name),
    repeat,
    schedule,
    phase,
    scenario: phase === "scheduled" || phase === "ended" ? undefined : scenarioOf(drill).name,
    detail,
    stopped_by: drill.stoppedBy,
    next_at: phase === "scheduled" ? timestamp(roundAt) : undefined,
    graded,
  };
}

export async function openDrills(from: Reader, cluster: string): Promise<DrillStatus[]> {
  const ids = (await from.get(OPEN_DRILLS, cluster)) ?? [];
  return (await Promise.all(ids.map((id) => readState(from, DRILL, id)))).flatMap((drill) =>
    drill ? statusOf(drill) : [],
  );
}

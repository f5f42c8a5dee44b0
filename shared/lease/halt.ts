// Halt and resume. A halt is saved first, so that no lease is granted after it, and then clears.
import { z } from "zod";
import { clusterNamed } from "../config/config.ts";
import { HOUR_MS, SECOND_MS } from "../core/duration.ts";
import { RequestError } from "../core/errors.ts";
import { Label } from "../core/names.ts";
import type { Ports, StepPorts } from "../runtime/ports.ts";
import { readState, writeRecord } from "../runtime/record.ts";
import { CLOCK_SKEW_MS, type Machine, machine } from "../runtime/step.ts";
import { StoreUnavailable } from "../ports/store.ts";
import { messageOf, parseJson } from "../core/text.ts";
import { transact, type Transaction } from "../runtime/transaction.ts";
import { FLEET, HALT, type Halt } from "../fleet/halt.ts";
import { awaitUndone, endFaults } from "./clear.ts";
import { busyClusters } from "./ledger.ts";
import { Halted } from "./schemas.ts";
import { undoOwnFaults } from "./unsaved-halt.ts";

const SAVE_AGAIN_MS = 5 * SECOND_MS;
/** A message that says it is this old is stale, not a halt. */
const UNSAVED_HALT_LIFE_MS = 24 * HOUR_MS;
const REQUESTS_KEPT = 10;

const HaltRequest = z.object({ scope: z.union([z.literal(FLEET), Label]), by: z.string(), at: z.number() });
type HaltRequest = z.infer<typeof HaltRequest>;

const scopeOf = ({ config }: Ports, cluster: string | undefined): string =>
  cluster === undefined ? FLEET : clusterNamed(config, cluster).name;

const clustersIn = ({ config }: Ports, scope: string): string[] =>
  scope === FLEET ? config.clusters.map(({ name }) => name) : [scope];

/** For the fleet this includes clusters that have left the configuration, so that their faults are reported. */
const endFaultsIn = async (ports: Ports, scope: string, actor: string): Promise<string[]> =>
  endFaults(ports, scope === FLEET ? await busyClusters(ports.store) : [scope], { reason: "halt", actor });

function emitHaltEvent(
  tx: Transaction,
  scope: string,
  actor: string,
  action: "halt" | "resume",
  wasHalted: boolean,
): void {
  tx.emit("autonomous.configured", scope === FLEET ? {} : { cluster: scope }, {
    payload: { actor, action, before: { halted: wasHalted }, after: { halted: action === "halt" } },
  });
}

/** The record is left due, so its step clears the faults even if this worker dies. Resolves to whose halt was in force. */
export async function saveHalt(tx: Transaction, { scope, by, at }: HaltRequest): Promise<string | undefined> {
  const before = await readState(tx, HALT, scope);
  const already = before?.resumedAt === undefined ? before?.by : undefined;
  emitHaltEvent(tx, scope, by, "halt", already !== undefined);
  const orders = [...(before?.orders ?? []), at].slice(-REQUESTS_KEPT);
  await writeRecord(tx, HALT, scope, { state: { by, at: tx.now, orders }, dueAt: tx.now + SECOND_MS });
  return already;
}

/**
 * A wake-up for now and one for later go by different services, so either one is enough. Both are always sent: in an
 * outage Pub/Sub takes the message, but holds a whole subscription back for up to a minute.
 */
async function sendUnsaved(
  { waker, clock }: Ports,
  request: HaltRequest,
  outage: StoreUnavailable,
): Promise<void> {
  const ref = { kind: "rescue", id: JSON.stringify(request) } as const;
  const [now, later] = await Promise.allSettled([
    waker.wake(ref, request.at),
    waker.wake(ref, clock.now() + SECOND_MS),
  ]);
  if (now.status === "rejected" && later.status === "rejected")
    throw new StoreUnavailable(
      `the halt was neither saved (${outage.message}) nor sent (${messageOf(later.reason)}); repeat it, or run \`simian rescue\``,
    );
}

/** With no cluster, halts the fleet. */
export async function halt(ports: Ports, actor: string, cluster?: string): Promise<Halted> {
  const request = { scope: scopeOf(ports, cluster), by: actor, at: ports.clock.now() };
  try {
    const already = await transact(ports, (tx) => saveHalt(tx, request));
    const ids = await endFaultsIn(ports, request.scope, actor);
    return { ...(await awaitUndone(ports, ids)), paused: true, already_by: already };
  } catch (error) {
    if (!(error instanceof StoreUnavailable)) throw error;
    await sendUnsaved(ports, request, error);
    const warning = `the halt may not be saved yet (${messageOf(error)}); Simian is clearing what it finds in the clusters and keeps trying to save it`;
    return { cleared: [], failed: {}, paused: false, warning };
  }
}

/**
 * With no cluster, lifts the fleet's halt, and leaves those that single clusters had before it. Where the
 * fleet has none, it lifts every cluster's. Returns the scopes that were halted.
 */
export function resume(ports: Ports, actor: string, cluster?: string, fleetOnly = false): Promise<string[]> {
  const scope = scopeOf(ports, cluster);
  const everyCluster = clustersIn(ports, FLEET);
  return transact(ports, async (tx) => {
    const fleet = await readState(tx, HALT, FLEET);
    const isFleetHalted = fleet !== undefined && fleet.resumedAt === undefined;
    if (isFleetHalted && scope !== FLEET && everyCluster.length > 1)
      throw new RequestError(
        "refused",
        `${fleet.by} halted the whole fleet; resume without naming a cluster`,
      );
    const scopes = fleetOnly
      ? [FLEET]
      : everyCluster.length === 1
        ? [FLEET, ...everyCluster]
        : isFleetHalted
          ? [FLEET]
          : clustersIn(ports, scope);
    const lifted: string[] = [];
    for (const each of scopes) {
      const state = await readState(tx, HALT, each);
      if (!state || state.resumedAt !== undefined) continue;
      emitHaltEvent(tx, each, actor, "resume", true);
      await writeRecord(tx, HALT, each, { state: { ...state, resumedAt: tx.now }, dueAt: null });
      lifted.push(each);
    }
    return lifted;
  });
}

export const haltMachine = machine(HALT, async (state, step, ports) => {
  if (state.resumedAt === undefined) await endFaultsIn(ports, step.id, state.by);
  await step.commit(() => ({ state, dueAt: null }));
});

async function clearFromCluster(cluster: string, ports: StepPorts): Promise<void> {
  const rescued = await undoOwnFaults(cluster, ports);
  const { error } = rescued.find(({ undone }) => !undone) ?? {};
  if (error === undefined)
    ports.log("WARN", "a halt is not saved yet; cleared what the cluster showed", { cluster, rescued });
  else
    ports.log("ERROR", "a halt is not saved yet, and the cluster is not cleared", {
      cluster,
      error,
      rescued,
    });
}

/** Where the clocks cannot tell whether the halt or the resume came first, the halt stands. */
const isLifted = ({ at }: HaltRequest, { resumedAt, orders = [] }: Halt): boolean =>
  resumedAt !== undefined && (orders.includes(at) || resumedAt - CLOCK_SKEW_MS > at);

/** The halt that could not be saved. With no store to hold it, the message carries it. */
export const unsavedHaltMachine: Machine = {
  kind: "rescue",
  async run(id, ports) {
    const request = parseJson(HaltRequest, id);
    if (!request) return "malformed";
    if (ports.clock.now() - request.at > UNSAVED_HALT_LIFE_MS) return "stale";
    try {
      const isSaved = await transact(ports, async (tx) => {
        // A copy of this message may have saved it already, and someone may since have resumed.
        const saved = await readState(tx, HALT, request.scope);
        if (saved && saved.resumedAt === undefined) return true;
        if (!saved || !isLifted(request, saved)) await saveHalt(tx, request);
        return false;
      });
      // The halt may have been saved while the leases were not ended, as when a dead worker had them locked.
      if (isSaved) await endFaultsIn(ports, request.scope, request.by);
      return "handled";
    } catch (error) {
      if (!(error instanceof StoreUnavailable)) throw error;
    }
    // Copies of the message ask for the same time, so their wake-ups merge and do not multiply.
    const againAt = (Math.floor(ports.clock.now() / SAVE_AGAIN_MS) + 2) * SAVE_AGAIN_MS;
    try {
      await ports.waker.wake({ kind: "rescue", id }, againAt);
    } finally {
      await Promise.all(clustersIn(ports, request.scope).map((name) => clearFromCluster(name, ports)));
    }
    return "handled";
  },
};

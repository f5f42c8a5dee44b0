// What people do to stop faults: clear one, clear all, halt. Each also cancels the faults that have no lease yet.
import { RequestError } from "../../core/errors.ts";
import { type Refusal, refusal } from "../../core/refusal.ts";
import { messageOf } from "../../core/text.ts";
import { awaitUndone, endFaults } from "../../lease/clear.ts";
import { halt } from "../../lease/halt.ts";
import { LEASE, reachedDeadline } from "../../lease/lease.ts";
import { busyClusters } from "../../lease/ledger.ts";
import type { Cleared, Halted } from "../../lease/schemas.ts";
import type { Reader } from "../../runtime/collection.ts";
import type { Ports } from "../../runtime/ports.ts";
import { ofKind, readState, recordsUnderWay, writeRecord } from "../../runtime/record.ts";
import { transact } from "../../runtime/transaction.ts";
import { FAULT_ROWS } from "../../views/stored-rows.ts";
import { arenasOf } from "../manifest.ts";
import { reject } from "./close.ts";
import { FAULT } from "./fault.ts";
import { endFault, FaultUid, unknownFault } from "./submit.ts";

type Place = { cluster?: string; namespace?: string };

/** How the fault had ended, or who had asked for that. Undefined for one that waits or is in force. */
async function whyOver(from: Reader, uid: string): Promise<string | undefined> {
  const ending = (await readState(from, LEASE, uid))?.ending;
  if (ending?.actor !== undefined)
    return ending.reason === "halt"
      ? `a halt by ${ending.actor} had ended it`
      : `${ending.actor} had cleared it`;
  if (ending) return reachedDeadline(ending.reason) ? "it had reached its deadline" : "Simian had ended it";
  const row = await from.get(FAULT_ROWS, uid);
  if (row?.outcome !== "refused") return undefined;
  return row.cleared_by === undefined ? "it had been refused" : `${row.cleared_by} had cancelled it`;
}

/** Clearing a fault that is over succeeds, and resolves to how it had ended. */
export async function clearFault(ports: Ports, uid: string, actor: string): Promise<string | undefined> {
  if (!FaultUid.safeParse(uid).success) throw unknownFault(uid);
  const { already, lease } = await transact(ports, async (tx) => ({
    already: await whyOver(tx, uid),
    lease: await endFault(tx, uid, actor),
  }));
  const problem = lease && (await awaitUndone(ports, [uid])).failed[uid];
  if (problem) throw new RequestError("upstream", `fault ${uid} is not cleared yet: ${problem}`);
  return already;
}

/** Its part of the reply, which is empty if no fault was waiting. */
async function cancelWaiting(
  ports: Ports,
  { cluster, namespace }: Place,
  why: Refusal,
  actor: string,
): Promise<Pick<Cleared, "cancelled">> {
  const waiting = ofKind(await recordsUnderWay(ports.store), FAULT).filter(
    ({ state }) =>
      state.phase === "admitting" &&
      (cluster ?? state.cluster) === state.cluster &&
      (namespace === undefined || arenasOf(state.manifest).includes(namespace)),
  );
  const outcomes = waiting.map(({ id }) =>
    transact(ports, async (tx) => {
      const fault = await readState(tx, FAULT, id);
      // Its own step may have met the halt first.
      if (fault?.phase === "closed")
        return why.reason === "halted" && fault.refusal?.reason === "halted" ? [id] : [];
      if (fault?.phase !== "admitting") return [];
      await writeRecord(tx, FAULT, id, await reject(tx, fault, why, actor));
      return [id];
    }),
  );
  const cancelled = (await Promise.all(outcomes)).flat();
  return cancelled.length > 0 ? { cancelled } : {};
}

/** Those that wait go first, so that one which gets its lease meanwhile is still cleared. */
export async function clearFaults(ports: Ports, place: Place, actor: string): Promise<Cleared> {
  const why = refusal("cancelled", `${actor} cleared the fault before it was applied`);
  const [cancelling] = await Promise.allSettled([cancelWaiting(ports, place, why, actor)]);
  const clusters = place.cluster === undefined ? await busyClusters(ports.store) : [place.cluster];
  const ids = await endFaults(ports, clusters, { reason: "explicit-clear", actor }, place.namespace);
  // Only now, since nothing may keep the faults that are in force from ending.
  if (cancelling.status === "rejected") throw cancelling.reason;
  return { ...(await awaitUndone(ports, ids)), ...cancelling.value };
}

/** The halt waits for nothing. A fault that could not be cancelled is refused by the halt at its next step. */
export async function haltFaults(ports: Ports, actor: string, cluster?: string): Promise<Halted> {
  const why = refusal("halted", `${actor} halted Simian before the fault was applied`);
  const halting = halt(ports, actor, cluster);
  const cancelling = cancelWaiting(ports, { cluster }, why, actor).catch((error: unknown) =>
    ports.log("WARN", "a halt could not cancel the faults that wait", { error: messageOf(error) }),
  );
  const halted = await halting;
  // With the store down, the reply says what to do, and must not wait for a second timeout.
  return halted.paused ? { ...halted, ...(await cancelling) } : halted;
}

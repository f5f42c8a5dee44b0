// A person's say over a change that the healer has made: undo it, or keep it for good.
import { RequestError } from "../../core/errors.ts";
import { isOperations } from "../../lease/change.ts";
import { awaitUndone } from "../../lease/clear.ts";
import { isKept, type Operations, undoStepsOf } from "../../lease/drivers/operations/change.ts";
import { failureIn, reverseEntries } from "../../lease/journal.ts";
import { keptOver, withoutKept, withoutReplaced } from "../../lease/kept.ts";
import { endLease, isOpen, isStranded, LEASE, type Lease, leaseToUndo } from "../../lease/lease.ts";
import { type Ledger, LEDGERS, readLedger } from "../../lease/ledger.ts";
import { type Reader, reader } from "../../runtime/collection.ts";
import type { Ports } from "../../runtime/ports.ts";
import { readState, writeRecord } from "../../runtime/record.ts";
import { transact, type Transaction } from "../../runtime/transaction.ts";
import { readVersion } from "../domain/store.ts";
import type { UndoResult } from "../schemas.ts";
import { noteReverted } from "../signal.ts";
import { INCIDENT, type Incident, signalOf, subjectOf } from "./incident.ts";

type Remedy = { incident: Incident; lease: Lease; change: Operations; ledger: Ledger; isListed: boolean };

const refused = (why: string): RequestError => new RequestError("refused", why);

async function readRemedy(from: Reader, uid: string): Promise<Remedy> {
  const incident = await readState(from, INCIDENT, uid);
  if (!incident)
    throw new RequestError("incident-not-found", `there is no incident "${uid}"; see \`simian incidents\``);
  const lease = await readState(from, LEASE, uid);
  const ledger = await readLedger(from, incident.cluster);
  const isListed = ledger.kept?.some(({ id }) => id === uid) ?? false;
  if (!lease || !isOperations(lease.change))
    throw refused(
      isListed
        ? "the record of its change has expired with the rest of the history; change it back by hand"
        : "the healer changed nothing in this incident; name the one in which it acted",
    );
  if (lease.ending?.reason === "abandoned" && !isListed)
    throw refused(
      `${lease.ending.actor} had Simian forget the cluster ${lease.cluster}, where ${lease.change.action} may still be in force; change it back by hand`,
    );
  return { incident, lease, change: lease.change, ledger, isListed };
}

const isUndone = ({ lease: { ending }, change }: Remedy): boolean =>
  ending !== undefined && !isKept(change, ending.reason);

function whyKeptStays(
  { incident, lease, change, ledger, isListed }: Remedy,
  { config }: Ports,
): string | undefined {
  const { action } = change;
  if (isOpen(lease) || incident.phase !== "closed")
    return `${action} has only just been judged; try again in a moment`;
  if (incident.keptBy !== undefined)
    return `${incident.keptBy} has kept ${action} for good; change it back by hand`;
  if (!isListed) return `Simian knows of no change of ${action} that is still in place; look at its targets`;
  if (isStranded(lease, config))
    return `the cluster ${lease.cluster} was removed or replaced; change it back by hand`;
  // The undo would find that other change's value, and take it for somebody's, or for its own.
  const over = keptOver(ledger, incident.uid);
  if (over) return `the healer has since changed the same thing in the incident ${over}; undo that first`;
  const held = ledger.leases.find(({ targets }) => targets.some((key) => lease.entry.targets.includes(key)));
  return held && `a target of ${action} is under ${held.side} ${held.id}; end that first`;
}

/** Resolves to who had asked for the undo before, if anybody had. */
async function requestUndo(
  tx: Transaction,
  ports: Ports,
  uid: string,
  actor: string,
): Promise<string | undefined> {
  const remedy = await readRemedy(tx, uid);
  const { incident, lease, change } = remedy;
  const { action } = change;
  if (undoStepsOf(change).length === 0) throw refused(`${action} has no steps that reverse it`);
  if (isUndone(remedy)) return lease.ending?.actor ?? "the healer";
  const why = lease.ending && whyKeptStays(remedy, ports);
  if (why) throw refused(why);

  tx.emit("incident.undo_requested", subjectOf(incident), { payload: { actor, action } });
  if (lease.ending) {
    await leaseToUndo(tx, lease, actor);
    await writeRecord<Incident>(tx, INCIDENT, uid, {
      state: { ...incident, phase: "ending" },
      dueAt: tx.now,
    });
  } else await endLease(tx, uid, { reason: "undone", actor });
  if (incident.drill) return undefined;
  // The burn may well come back, and the healer must not then overrule the person.
  const { limits } = await readVersion(tx, incident.cluster, incident.domain.version);
  await noteReverted(tx, signalOf(incident), action, tx.now + limits.ledgerRetention);
  return undefined;
}

/** Like any undo, it is not blocked by a halt or the kill switch, and it leaves a value that somebody has set since. */
export async function undoRemedy(ports: Ports, uid: string, actor: string): Promise<UndoResult> {
  const already = await transact(ports, (tx) => requestUndo(tx, ports, uid, actor));
  const { failed } = await awaitUndone(ports, [uid]);
  const { lease, change } = await readRemedy(reader(ports.store), uid);
  const entries = reverseEntries(lease.journal ?? {});
  const left = entries.flatMap(({ state, detail, number }) => {
    if (number !== undefined) return `${detail} has to be merged`;
    return state === "skipped" ? (detail ?? []) : [];
  });
  const isPending = isOpen(lease);
  return {
    action: change.action,
    state: isPending ? "undoing" : failureIn(entries) ? "failed" : "undone",
    error: isPending ? failed[uid] : failureIn(entries)?.detail,
    left,
    already_by: already,
  };
}

/** The change is then the team's own: Simian stops listing it, and will not undo it. */
export const keepRemedy = (
  ports: Ports,
  uid: string,
  actor: string,
): Promise<{ action: string; already_by?: string }> =>
  transact(ports, async (tx) => {
    const remedy = await readRemedy(tx, uid);
    const { incident, lease, change, ledger } = remedy;
    const { action } = change;
    if (incident.keptBy !== undefined) return { action, already_by: incident.keptBy };
    if (isUndone(remedy) && !remedy.isListed)
      throw refused(
        `${lease.ending?.actor ?? "the healer"} has had ${action} undone, so there is nothing to keep`,
      );
    if (isOpen(lease) || incident.phase !== "closed")
      throw refused(`${action} is still being judged; wait for its outcome`);
    // An undo that failed may have put some of an earlier change back.
    tx.put(LEDGERS, lease.cluster, (isUndone(remedy) ? withoutKept : withoutReplaced)(ledger, uid));
    tx.emit("incident.kept", subjectOf(incident), { payload: { actor, action } });
    // A closed incident may still be keeping cycles away, until a step of its own ends that.
    await writeRecord(tx, INCIDENT, uid, { state: { ...incident, keptBy: actor }, dueAt: tx.now });
    return { action };
  });

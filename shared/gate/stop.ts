// A gate runs on its caller's machine, so the control plane knows it only by its faults, and stops it through them.
import { FAULT } from "../chaos/executor/fault.ts";
import { endFault, FaultUid, unknownFault } from "../chaos/executor/submit.ts";
import type { Manifest } from "../chaos/manifest.ts";
import { RequestError } from "../core/errors.ts";
import type { Ports } from "../runtime/ports.ts";
import { readState } from "../runtime/record.ts";
import { transact } from "../runtime/transaction.ts";
import { FAULT_ROWS } from "../views/stored-rows.ts";
import { GATE_PLAN } from "./schemas.ts";

export const isOfGate = ({ plan_id: plan }: Manifest): boolean => plan?.startsWith(`${GATE_PLAN}-`) ?? false;

/** Ends the fault, and the gate reads from it that it is to run no more. Resolves to who had stopped it before. */
export const stopGate = (ports: Ports, uid: string, actor: string): Promise<string | undefined> =>
  transact(ports, async (tx) => {
    const fault = FaultUid.safeParse(uid).success ? await readState(tx, FAULT, uid) : undefined;
    if (!fault) throw unknownFault(uid);
    if (!isOfGate(fault.manifest))
      throw new RequestError("input", `no gate asked for the fault ${uid}; clear it instead`);
    const already = (await tx.get(FAULT_ROWS, uid))?.gate_stopped_by;
    if (already !== undefined) return already;
    if (fault.phase === "closed")
      throw new RequestError(
        "refused",
        "that experiment is over; if the gate goes on, stop it at its next fault",
      );
    tx.emit("gate.stopped", fault.subject, { payload: { actor } });
    await endFault(tx, uid, actor);
    return undefined;
  });

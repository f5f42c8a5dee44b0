// How an incident differs when a drill caused it.
import { z } from "zod";
import type { Reader } from "../../runtime/collection.ts";
import { MINUTE_MS } from "../../core/duration.ts";
import type { Logs } from "../../ports/evidence.ts";
import { readState } from "../../runtime/record.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { INJECTOR_PREFIX } from "../../lease/drivers/ephemeral.ts";
import { LEASE, type Lease } from "../../lease/lease.ts";
import { backAndThen, type Operations } from "../../lease/drivers/operations/change.ts";
import { describeOperation, needsAuthoredUndo, targetOf, verbOf } from "../../lease/verbs/index.ts";
import type { Result } from "../formats.ts";
import type { Drilling, Signal } from "../signal.ts";
import { reasonInWords } from "../../views/reasons.ts";
import { driverOf, isOperations } from "../../lease/change.ts";
import { actionNameOf, type Incident } from "./incident.ts";

/** After this, a drill that has not cleared its mark on the signal is stuck, and a burn is a real one. */
const MARK_OUTLASTS_FAULT_MS = 10 * MINUTE_MS;

/** The drill behind a detection. A burn that comes before the fault does is a real one. */
export async function drillingOf(tx: Transaction, { drill }: Signal): Promise<Drilling | undefined> {
  const fault = drill && (await readState(tx, LEASE, drill.fault));
  if (!fault || tx.now > fault.mark.deadline + MARK_OUTLASTS_FAULT_MS) return undefined;
  const confined = fault.phase === "active" ? drill.confined : [];
  // A release is there for anybody to see, and to find it is the test.
  const steps = isOperations(fault.change) ? fault.change.forward.map(({ step }) => step) : [];
  const released = steps.filter(({ verb }) => verb === "badRelease").map(targetOf);
  const touched = fault.entry.targets.filter((target) => !released.includes(target));
  return { ...drill, confined, hidden: [...drill.hidden, ...touched] };
}

/** An injector runs inside its target's pod, so what it prints would be found among that pod's lines. */
export const withoutInjectors = (logs: Logs | undefined): Logs | undefined =>
  logs && {
    backend: logs.backend,
    search: (search) => logs.search({ ...search, exceptContainers: INJECTOR_PREFIX }),
  };

/** A change that is not to be kept. It goes back to what was there: an authored reverse may not, or be the drill's fault. */
export async function asTemporary(
  from: Reader,
  drill: Drilling | undefined,
  change: Operations,
): Promise<Operations> {
  const { forward, reverse } = change;
  const fault = drill && (await readState(from, LEASE, drill.fault))?.change;
  const faults = isOperations(fault) ? fault.forward.map((each) => describeOperation(each.step)) : [];
  const commands =
    reverse === "previous"
      ? []
      : reverse.filter((each) => needsAuthoredUndo(each) && !faults.includes(describeOperation(each)));
  return { ...change, holds: false, reverse: backAndThen(forward, commands) };
}

/** A remedy can end the fault, as a restart ends one inside a pod. GitOps can too, so the remedy must write what the fault did. */
function canEndFault({ change }: Lease, fault: Lease): boolean {
  const { field } = driverOf(fault.change);
  return (
    isOperations(change) &&
    change.forward.some(
      ({ step: operation }) =>
        fault.entry.targets.includes(targetOf(operation)) &&
        (field === undefined || field === verbOf(operation).field?.name(operation)),
    )
  );
}

const Kill = z.object({ spec: z.object({ action: z.enum(["pod-kill", "container-kill"]) }) });
const isKill = ({ change, description }: Lease): boolean =>
  driverOf(change).isInstant ?? Kill.safeParse(description).success;

async function whyFaultEnded(
  from: Reader,
  id: string,
  uid: string,
  now: number,
): Promise<string | undefined> {
  const fault = await readState(from, LEASE, id);
  if (fault && isKill(fault)) return "Kubernetes replaces a killed pod by itself";
  if (fault?.phase === "active" && now < fault.mark.deadline) return undefined;
  const { reason = "deadline-reached" } = fault?.ending ?? {};
  const remedy = await readState(from, LEASE, uid);
  const isByRemedy =
    reason === "reverted" &&
    fault &&
    remedy &&
    remedy.grantedAt <= (fault.endedAt ?? now) &&
    canEndFault(remedy, fault);
  return isByRemedy ? undefined : `the fault had ended (${reasonInWords(reason)})`;
}

/** Why a recovery now may not be the action's doing, if the drill's fault could have ended without it. */
export async function whyUnearned(
  from: Reader,
  { drill, uid }: Incident,
  now: number,
): Promise<string | undefined> {
  return drill && whyFaultEnded(from, drill.fault, uid, now);
}

/** A drill knows the cause, and so knows when an action that met its target was not the right one. */
export async function resultToLearn(
  from: Reader,
  incident: Incident,
  result: Result,
  now: number,
): Promise<Result> {
  if (result !== "success") return result;
  if (incident.drill && actionNameOf(incident) !== incident.drill.cure) return "failure";
  return (await whyUnearned(from, incident, now)) === undefined ? result : "unknown";
}

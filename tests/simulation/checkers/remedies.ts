// Promises 1, 2 and 4 for remedies: each write is leased and in the catalog, lands once, and is taken back when it should be.
import { isDeepStrictEqual } from "node:util";
import type { Operation } from "../../../shared/lease/verbs/index.ts";
import type { IncidentRow } from "../../../shared/views/incident-row.ts";
import type { ClusterWrite } from "../observations.ts";
import { HEALED } from "../world/domain.ts";
import { workloadOfPod } from "../world/scenario.ts";
import { FLAGS, flagsWith, variantIn } from "../world/shop.ts";
import { type RemedyLease, objectOf } from "./remedy-lease.ts";
import { Violation, type Checker, describeWrite, keyOf, type KubeJson, type Observer } from "./observer.ts";

type Value = string | number | undefined;
type Sent = {
  metadata?: { annotations?: Record<string, unknown>; labels?: Record<string, unknown> };
  spec?: { replicas?: number };
  data?: object;
  command?: string[];
};

const valueOf = (operation: Operation): Value =>
  operation.verb === "scale"
    ? operation.replicas
    : operation.verb === "flagVariant"
      ? operation.variant
      : undefined;

/** Whether the bytes that were sent are this operation, with this value, and nothing more. */
function isOperation(write: ClusterWrite, operation: Operation, value = valueOf(operation)): boolean {
  const { metadata: _metadata, ...sent } = write.sent as Sent;
  if (operation.verb === "exec") return isDeepStrictEqual(sent.command, operation.command);
  if (write.verb !== "patch" || objectOf(operation) !== write.name) return false;
  if (operation.verb === "scale") return isDeepStrictEqual(sent, { spec: { replicas: value } });
  if (operation.verb === "flagVariant") return isDeepStrictEqual(sent, { data: flagsWith(String(value)) });
  return /^{"spec":{"template":{"metadata":{"annotations":{"[^"]*restartedAt":"[^"]*"}}}}}$/.test(
    JSON.stringify(sent),
  );
}

const valueIn = (object: unknown, operation: Operation): Value =>
  operation.verb === "flagVariant" ? variantIn(object) : (object as KubeJson).spec.replicas;

type RemedyHistory = {
  landed: Set<Operation>;
  /** By object, what its owner wanted when the remedy first wrote there. A fault's value is never that. */
  found: Map<string, Value>;
  /** By object, a fault's value that the remedy overwrote. */
  covered: Map<string, Value>;
  /** By object, the values that the remedy has put there. */
  wrote: Map<string, Value[]>;
  wentBack?: boolean;
  /** What its end left in force. */
  left?: string;
  late?: string;
};

/** What answers Simian's own fault starts only while that is in force, and earns nothing. `checkOutcome` sees it undone. */
export function faultsEarnNothing(observer: Observer): Checker {
  const inForce = (): string[] => observer.openFaults(HEALED.cluster).map(({ id }) => id);
  return {
    commit({ remedyLeases, events }) {
      for (const { id } of remedyLeases) {
        if (observer.causedByFaults.get(id)?.some((fault) => inForce().includes(fault)) === false)
          throw new Violation(2, `${id} was granted a lease after the faults that caused it had ended`);
      }
      for (const { event, reason, incident_uid: uid = "", payload } of events) {
        if (
          event === "incident.settled" &&
          observer.causedByFaults.has(uid) &&
          (reason === "success" || payload?.case)
        )
          throw new Violation(9, `${uid}, which a fault caused, earned a success or a case`);
      }
    },
  };
}

export function remediesKeepBounds(observer: Observer): Checker {
  const { count } = observer.facts;
  const all = new Map<string, RemedyHistory>();
  const ended = new Set<string>();
  /** By incident, the leases that had ended when it opened. */
  const endedBefore = new Map<string, Set<string>>();
  const lastWrites = new Map<string, { id: string; operation: Operation; isForward: boolean }>();
  const historyOf = (id: string): RemedyHistory =>
    all.get(id) ??
    (all
      .set(id, { landed: new Set(), found: new Map(), covered: new Map(), wrote: new Map() })
      .get(id) as RemedyHistory);

  /** In a drill it goes back to what it found, since the authored way back may be the fault itself. So too for any fault of ours. */
  const authoredReverse = ({ id, remedy }: RemedyLease): Operation[] | undefined =>
    observer.drilled.has(id) || observer.causedByFaults.has(id) ? undefined : remedy.reverse;

  const withValue = (operation: Operation, value: Value): Operation =>
    operation.verb === "scale"
      ? { ...operation, replicas: Number(value) }
      : ({ ...operation, variant: value } as Operation);

  /** Whether a fault wrote this value, and lasted into the incident. */
  function isOfFault(operation: Operation, id: string): boolean {
    const isRecent = (lease: { id: string }): boolean => !endedBefore.get(id)?.has(lease.id);
    if (operation.verb === "flagVariant")
      return operation.variant === "on" && observer.drillLeases.values().some(isRecent);
    return observer.leases
      .values()
      .filter((lease) => isRecent(lease) && lease.cluster === HEALED.cluster)
      .flatMap(({ change }) => (change.type === "scale" ? change.workloads : []))
      .some(
        ({ namespace, name, to }) =>
          namespace === HEALED.namespace && name === objectOf(operation) && to === valueOf(operation),
      );
  }

  /** A reverse to a fault's value must restore the owner's instead if the remedy overwrote it, and may if the fault had just ended. */
  function allowedReverses(operation: Operation, id: string, { found, covered }: RemedyHistory): Operation[] {
    const name = objectOf(operation);
    if (valueOf(operation) === undefined || !found.has(name)) return [operation];
    const instead = withValue(operation, found.get(name));
    if (covered.get(name) === valueOf(operation)) return [instead];
    return isOfFault(operation, id) ? [operation, instead] : [operation];
  }

  function backwardOf(remedyLease: RemedyLease, history: RemedyHistory): Operation[] {
    const { found } = history;
    const { forward, reverse = [] } = remedyLease.remedy;
    return (
      authoredReverse(remedyLease)?.flatMap((operation) =>
        allowedReverses(operation, remedyLease.id, history),
      ) ??
      forward.flatMap((operation): Operation[] => {
        if (operation.verb === "exec") return reverse.filter(({ verb }) => verb === "exec");
        const value = found.get(objectOf(operation));
        if (value === undefined) return [];
        if (operation.verb === "flagVariant") return [{ ...operation, variant: String(value) }];
        // Of two operations on one workload, the later goes back to the earlier's value.
        return operation.verb === "scale"
          ? [{ ...operation, replicas: Number(value) }, { ...operation }]
          : [];
      })
    );
  }

  /** A drill's operations turn the flag on only when it is off, and leave a note beside it. A fence is no note. */
  function ownersFlag(object: unknown): string {
    const { "simian.chaos/ending": _, ...rest } = (object as KubeJson).metadata.annotations ?? {};
    const notes = JSON.stringify(rest);
    return observer.drillLeases.keys().some((id) => notes.includes(id)) ? "off" : variantIn(object);
  }

  function checkWrite(write: ClusterWrite, remedyLease: RemedyLease, history: RemedyHistory): void {
    const { metadata, command } = write.sent as Sent;
    const what = `${remedyLease.id}'s ${describeWrite(write)}`;
    const forward = remedyLease.remedy.forward.find((operation) => isOperation(write, operation));
    const isForward = command ? !!forward : Object.keys(metadata?.annotations ?? {}).length > 0;
    const operation = isForward
      ? forward
      : backwardOf(remedyLease, history).find((each) => isOperation(write, each));
    if (write.refused && remedyLease.phase === "ended") count("remedies met", "a late write turned away");
    if (!operation)
      throw new Violation(4, `${what} is neither a step of ${remedyLease.remedy.name} nor its way back`);
    if (write.refused) return;

    count("remedy writes", `${operation.verb} ${isForward ? "forward" : "back"}`);
    // A restart on the way back is rather repeated than left out.
    if (history.landed.has(operation) && (isForward || command)) throw new Violation(5, `${what} ran twice`);
    history.landed.add(operation);
    history.wentBack ||= !isForward;
    if (remedyLease.phase === "ended") {
      // Nothing can turn these away, so a person has to be told.
      if (command || (operation.verb === "restart" && !isForward)) history.late = what;
      else throw new Violation(2, `${what} landed after its lease had ended`);
    }
    const value = valueOf(operation);
    if (value === undefined) return;

    const before = valueIn(write.before, operation);
    const wrote = history.wrote.get(write.name) ?? [];
    if (!isForward && !wrote.includes(before))
      throw new Violation(2, `${what} took back ${before}, which it had not written`);
    const owners = operation.verb === "scale" ? observer.wanted.get(keyOf(write)) : ownersFlag(write.before);
    if (!history.found.has(write.name) && owners !== before) history.covered.set(write.name, before);
    if (!history.found.has(write.name)) history.found.set(write.name, owners);
    if (owners !== before) count("remedies met", "a fault's value");
    history.wrote.set(write.name, [...wrote, value]);
    if (operation.verb === "scale") observer.wanted.set(keyOf(write), operation.replicas);
    lastWrites.set(write.name, { id: remedyLease.id, operation, isForward });
  }

  function leftBy(remedyLease: RemedyLease, history: RemedyHistory): string | undefined {
    const { landed, found } = history;
    for (const [name, { id, operation, isForward }] of lastWrites) {
      const plural = operation.verb === "scale" ? "deployments" : "configmaps";
      const object = observer.peek(HEALED, plural).find(({ metadata }) => metadata.name === name);
      const value = valueIn(object, operation);
      const authored = authoredReverse(remedyLease);
      const gaveWay = (each: Operation): boolean =>
        objectOf(each) === name &&
        allowedReverses(each, remedyLease.id, history).some((form) => form !== each);
      const isBack =
        (authored && !isForward) || ((authored?.some(gaveWay) ?? true) && value === found.get(name));
      if (id === remedyLease.id && value === valueOf(operation) && !isBack) return `${name} at ${value}`;
    }
    const ran = (operations: Operation[] = []) =>
      operations.some((operation) => operation.verb === "exec" && landed.has(operation));
    return ran(remedyLease.remedy.forward) && !ran(remedyLease.remedy.reverse) ? "its command" : undefined;
  }

  /** The verdict says what should have become of the change, whatever the lease was told. */
  function checkOutcome(remedyLease: RemedyLease, { wentBack, left }: RemedyHistory): void {
    const { id, remedy, phase } = remedyLease;
    const {
      result,
      detail = "",
      undo,
      undone_by: by,
    } = observer.collection<IncidentRow>("incident_rows").get(id) ?? {};
    if (phase !== "ended") throw new Violation(2, `incident ${id} closed with its lease ${phase}`);
    const stays =
      by === undefined &&
      !observer.drilled.has(id) &&
      !observer.causedByFaults.has(id) &&
      (result === "success" || result === "unverified"
        ? !remedy.restoreOnSuccess
        : remedy.holdOnMiss && !detail.includes("abort"));
    if (stays && wentBack) throw new Violation(2, `${id} ended as ${result}, and was taken back`);
    if (!stays && left && !(left === "its command" && undo === "unknown"))
      throw new Violation(2, `${id} ended as ${result}, and left ${left}`);
    if (by !== undefined) count("remedies ended", "undone by a person");
    else if (observer.causedByFaults.has(id)) count("remedies ended", "taken back with a fault");
    else if (result === "success") count("remedies ended", stays ? "kept" : "restored on success");
    else count("remedies ended", stays ? "held on a miss" : "taken back");
  }

  return {
    remedyWrite(write, id) {
      const remedyLease = observer.remedyLeases.get(id);
      if (!remedyLease) throw new Violation(1, `${id}'s ${describeWrite(write)} has no stored lease`);
      const name = workloadOfPod(write.name);
      const isTarget = remedyLease.operations.some((operation) =>
        operation.verb === "exec" ? write.verb === "exec" && name === "web" : objectOf(operation) === name,
      );
      if (!isTarget || keyOf(write) !== keyOf({ ...HEALED, name: write.name }))
        throw new Violation(
          4,
          `${id}'s ${describeWrite(write)} is on no target of ${remedyLease.remedy.name}`,
        );
      const { metadata, ...rest } = write.sent as Sent;
      const keys = Object.keys({ ...metadata?.annotations, ...metadata?.labels });
      if (keys.some((key) => !key.startsWith("simian.chaos/")))
        throw new Violation(4, `${id}'s ${describeWrite(write)} writes ${keys.join(", ")}`);
      if (write.verb !== "patch" || Object.keys(rest).length > 0)
        checkWrite(write, remedyLease, historyOf(id));
    },
    // Once its owner has overwritten a remedy's flag, whatever is there is the owner's.
    other(observation) {
      const { operation } = lastWrites.get(FLAGS.name) ?? {};
      if (observation.type === "flagged" && operation && observation.variant !== valueOf(operation))
        lastWrites.delete(FLAGS.name);
    },
    commit({ moves }) {
      for (const { kind, id, to } of moves) {
        if (kind === "lease" && to === "ended") ended.add(id);
        if (kind === "incident" && to === "detected") endedBefore.set(id, new Set(ended));
        const remedyLease = observer.remedyLeases.get(id);
        if (remedyLease && kind === "lease" && to === "ended")
          historyOf(id).left = leftBy(remedyLease, historyOf(id));
        if (remedyLease && kind === "incident" && to === "closed") checkOutcome(remedyLease, historyOf(id));
      }
    },
    atEnd() {
      for (const [id, { late }] of all) {
        const { result, undo } = observer.collection<IncidentRow>("incident_rows").get(id) ?? {};
        if (late && result !== "unknown" && undo !== "unknown")
          throw new Violation(2, `${late} landed after its lease had ended, and nobody was told`);
      }
    },
  };
}

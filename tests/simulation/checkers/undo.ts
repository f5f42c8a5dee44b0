// Promises 1 to 3: a change has its undo first, and does not outlive its lease.
import type { Drill } from "../../../shared/drill/drill.ts";
import { parseDuration } from "../../../shared/core/duration.ts";
import { CLOCK_SKEW_MS } from "../../../shared/runtime/step.ts";
import { controllerOf } from "../world/scenario.ts";
import {
  type Target,
  Violation,
  type Checker,
  describeWrite,
  keyOf,
  type KubeJson,
  type StoredRecord,
  tableOf,
  UNDO_NOTE,
  type Observer,
} from "./observer.ts";

export function undoIsStoredFirst(observer: Observer): Checker {
  const probers = new Set<string>();
  return {
    commit({ documents }) {
      for (const { collection, after } of documents) {
        const state = collection === "records" ? (after as StoredRecord | undefined)?.state : undefined;
        const prober = state?.prober ?? (state as Partial<Drill> | undefined)?.run?.stops?.prober;
        if (prober) probers.add((prober as { name: string }).name);
      }
    },
    write(write, faultWrite) {
      // A repair's probe pod is stored nowhere: its timer comes first, and `allWorkEnds` sees that both have gone.
      const isVisit = write.by.record?.kind === "repair" && write.name.startsWith("probe-");
      if (isVisit && write.verb === "create" && write.plural === "jobs") probers.add(write.name);
      if (isVisit && write.verb === "delete") return;
      if ((write.verb === "create" || write.verb === "delete") && !probers.has(write.name))
        throw new Violation(1, `${describeWrite(write)}, which no stored fault names`);
      if (!faultWrite) return;
      if (faultWrite.leases.length === 0)
        throw new Violation(1, `${describeWrite(write)} has no stored lease`);
      if (write.refused) return;

      const { metadata, spec } = write.before as KubeJson;
      const undoable = faultWrite.leases.some(({ change }) =>
        change.type === "scale"
          ? change.workloads.some(({ uid, from }) => uid === metadata.uid && from === spec.replicas)
          : change.pods.some(({ uid }) => uid === metadata.uid),
      );
      if (!undoable) throw new Violation(1, `${describeWrite(write)} is not what its stored undo reverses`);
      observer.facts.count("fault writes", write.verb);
    },
  };
}

const NEXT_PHASES: Record<string, (string | undefined)[]> = {
  none: ["applying"],
  applying: ["active", "ending"],
  active: ["ending", "ended"],
  ending: ["ended"],
  ended: [],
};

export function leasesEndOnce(observer: Observer): Checker {
  const { wanted, facts } = observer;
  const { count } = facts;

  const scalingsOf = (target: Target) =>
    observer
      .openLeases(target.cluster)
      .flatMap(({ id, change }) =>
        (change.type === "scale" ? change.workloads : [])
          .filter(({ namespace, name }) => namespace === target.namespace && name === target.name)
          .map(({ to }) => ({ id, to })),
      );

  /** Replicas move only at a write, and a lease only at a commit, so those are the times to check. */
  function checkReplicas(target: Target): void {
    const object = observer
      .peek(target, controllerOf(target.name).plural)
      .find((each) => each.metadata.name === target.name);
    const replicas = object?.spec.replicas;
    const note = object?.metadata.annotations?.[UNDO_NOTE];
    const open = scalingsOf(target);
    const owners = wanted.get(keyOf(target));
    const isOnTrial = observer
      .openFixes(target.cluster)
      .some(
        ({ change, target: own }) =>
          keyOf(own) === keyOf(target) &&
          change.type === "trial" &&
          change.edits.some(({ to }) => to === replicas),
      );
    if (replicas !== owners && !isOnTrial && !open.some(({ to }) => to === replicas))
      throw new Violation(
        2,
        `${keyOf(target)} has ${replicas} replicas under no lease; its owner wants ${owners}`,
      );
    if (note && !open.some(({ id }) => note.includes(id)))
      throw new Violation(2, `${keyOf(target)} has the undo note of a lease that is not open`);
  }

  return {
    commit({ moves, by }) {
      for (const { kind, id, from = "none", to } of moves) {
        // `auditAgrees` sees that a person asks for this only once.
        if (kind !== "lease" || (by.request === "undo" && from === "ended" && to === "ending")) continue;
        if (!NEXT_PHASES[from]?.includes(to))
          throw new Violation(2, `lease ${id} went from ${from} to ${to}`);
        if (to !== "ended") continue;
        observer.leases.get(id)?.targets.forEach(checkReplicas);
        const own = observer.assessmentLeases.get(id);
        if (own) checkReplicas(own.target);
      }
    },
    write(write, faultWrite) {
      if (faultWrite?.leases.every(({ phase }) => phase === "ended")) {
        if (!write.refused)
          throw new Violation(2, `${describeWrite(write)} landed after its lease had ended`);
        count("late writes turned away", write.verb);
      }
      if (write.verb === "patch" && write.plural !== "pods") checkReplicas(write);
    },
    remedyWrite(write) {
      if (write.plural === "deployments") checkReplicas(write);
    },
    assessmentWrite(write) {
      if (write.plural === "deployments") checkReplicas(write);
    },
    other(observation) {
      if (observation.type !== "scaled") return;
      wanted.set(keyOf(observation), observation.replicas);
      if (scalingsOf(observation).length > 0) count("during a fault", "scaled by a person");
    },
    atEnd() {
      for (const { targets } of observer.leases.values()) targets.forEach(checkReplicas);
    },
  };
}

/** Blocks come and go by the cluster's own clock, so they are read after every step. */
export function blocksLapse(observer: Observer): Checker {
  const { clusters } = observer.facts;
  const attachedIn = new Set<string>();
  return {
    commit({ granted }) {
      for (const { id, deadline, grantedAt } of granted) {
        const asked = parseDuration(String(observer.requests.get(id)?.event.payload?.duration)) ?? 0;
        if (deadline > grantedAt + asked + CLOCK_SKEW_MS)
          throw new Violation(3, `lease ${id} has a deadline beyond the duration that was asked for`);
      }
    },
    write({ verb, cluster }) {
      if (verb === "attach") attachedIn.add(cluster);
    },
    afterStep() {
      for (const cluster of attachedIn) {
        for (const block of clusters.get(cluster)?.blocks() ?? []) {
          const lease = observer.leases.values().find((each) => tableOf(each) === block.table);
          const where = `the block on ${keyOf({ cluster, ...block })}`;
          if (!lease) throw new Violation(1, `${where} has no stored lease`);
          if (block.untilMs > lease.deadline)
            throw new Violation(3, `${where} lasts ${block.untilMs - lease.deadline} ms past its deadline`);
          if (lease.phase === "ended")
            throw new Violation(2, `${where} is in force, and ${lease.id} has ended`);
        }
      }
    },
  };
}

// Following an action from its lease to its outcome. The lease does every write, and ends by itself if this never runs.
import { reader } from "../../runtime/collection.ts";
import { formatDuration, MINUTE_MS } from "../../core/duration.ts";
import { ForgeError } from "../../ports/forge.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import { type Next, readState } from "../../runtime/record.ts";
import type { Step } from "../../runtime/step.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { failureIn, reverseEntries } from "../../lease/journal.ts";
import { APPLY_CLAIM_MS, endLease, isOpen, LEASE, type Lease } from "../../lease/lease.ts";
import { forwardKey, isKept, type Operations } from "../../lease/drivers/operations/change.ts";
import { readEveryMs, waitsForMerge } from "../act/converge.ts";
import { orderFor } from "../act/order.ts";
import { holdsOnMiss } from "../act/dry-run.ts";
import { type Action, actionNamed, type Domain } from "../domain/schema.ts";
import { needsAuthoredUndo } from "../../lease/verbs/index.ts";
import { forgeIn } from "../../lease/verbs/release.ts";
import { isOperations } from "../../lease/change.ts";
import { reasonInWords } from "../../views/reasons.ts";
import { actionNameOf, close, type Incident, type PhaseHandler, type Stays, subjectOf } from "./incident.ts";
import { beginClearing, describeOwnFaults, haveFaultsEnded, isOwnFault } from "./own-fault.ts";
import { type OutcomeDraft, outcomeOf, settle, tellPeople, withOutcome } from "./settle.ts";

const NOTIFY_AFTER_UNDO_FAILURES = 3;

export type RemedyContext = {
  incident: Incident;
  domain: Domain;
  action: Action;
  lease: Lease;
  change: Operations;
  step: Step<Incident>;
  ports: StepPorts;
};

export const withRemedy =
  (advance: (context: RemedyContext) => Promise<void>): PhaseHandler =>
  async (incident, domain, step, ports) => {
    const lease = await readState(reader(ports.store), LEASE, incident.uid);
    const action = actionNamed(domain, actionNameOf(incident));
    if (!lease || !isOperations(lease.change) || !action)
      throw new Error(`incident ${incident.uid} has no lease`);
    return advance({ incident, domain, action, lease, change: lease.change, step, ports });
  };

const fallbackOf = ({ reversal }: Action): string =>
  reversal.fallback ? `; its fallback is ${reversal.fallback}` : "";

/** Records the last outcome and ends the lease together. If the lease was ending already, that ending stands. */
export async function endRemedy(
  tx: Transaction,
  { incident, domain, action, change, ports }: RemedyContext,
  found: OutcomeDraft,
  undo: boolean,
): Promise<Next<Incident>> {
  // Nothing is kept for a drill or for Simian's own fault. A change that would have been kept stays in force until that fault has gone.
  const isOwn = isOwnFault(incident);
  const outlastsWatch = incident.drill ? found.result === "success" : isOwn && !undo;
  const lease = outlastsWatch
    ? await readState(tx, LEASE, incident.uid)
    : await endLease(tx, incident.uid, { reason: undo || incident.drill ? "undone" : "kept" });
  const undoing = (isOwn && !lease?.ending) || !isKept(change, lease?.ending?.reason);
  const error =
    found.error && !undoing ? `${found.error}; the change stays${fallbackOf(action)}` : found.error;
  const settled = await settle(tx, ports, incident, domain, { ...found, error }, undoing);
  const waits =
    lease && isOpen(lease) && !(lease.phase === "active" && (await haveFaultsEnded(tx, incident)));
  return { state: { ...settled, phase: "ending" }, dueAt: tx.now + (waits ? MINUTE_MS : 0) };
}

/** For an action that is still being watched when its faults end. Any recovery could be due to that. */
export const withdraw = withRemedy((context) =>
  context.step.commit((tx) => {
    const error = `${describeOwnFaults(context.incident)} ended before the action could be judged`;
    return endRemedy(tx, context, { of: "conv", result: "temporary", error }, true);
  }),
);

const miss = (context: RemedyContext, found: OutcomeDraft): Promise<void> =>
  context.step.commit((tx) => endRemedy(tx, context, found, !holdsOnMiss(context.action)));

export const tooLate = ({ ending }: Lease): OutcomeDraft => ({
  of: "conv",
  result: "unknown",
  error:
    ending?.reason === "undone" && ending.actor
      ? `${ending.actor} undid it before it could be judged`
      : `it ended before it could be judged (${reasonInWords(ending?.reason ?? "deadline-reached")})`,
});

export const unjudged = (context: RemedyContext): Promise<void> => miss(context, tooLate(context.lease));

export const awaitApply = withRemedy(async (context) => {
  const { incident, domain, action, lease, change, step } = context;
  const { appliedAt, journal = {} } = lease;
  if (lease.phase === "applying")
    return step.commit((tx) => ({ state: incident, dueAt: tx.now + APPLY_CLAIM_MS }));
  if (appliedAt === undefined) {
    if (lease.ending?.reason === "undone") return unjudged(context);
    const isUnknown = change.forward.some(
      (each) => needsAuthoredUndo(each.step) && journal[forwardKey(each.at)]?.state === "begun",
    );
    return miss(context, {
      result: isUnknown ? "unknown" : "failure",
      error: lease.ending?.refusal?.message ?? "the apply was interrupted",
    });
  }
  const request = waitsForMerge(action) ? journal[forwardKey(change.forward.length - 1)] : undefined;
  const result = request?.number === undefined ? "applied" : "proposed";
  await step.commit((tx) => {
    const { window } = action.successCriteria;
    const payload = {
      action: action.name,
      result,
      steps: lease.description.steps,
      window: formatDuration(window),
      pull_request: request?.detail,
    };
    tx.emit("incident.applied", subjectOf(incident), { payload });
    const applied = withOutcome(
      incident,
      outcomeOf(incident, { result, notes: request?.detail ? [request.detail] : [] }, appliedAt),
    );
    return result === "proposed"
      ? { state: { ...applied, phase: "merging" }, dueAt: appliedAt + window }
      : {
          state: { ...applied, phase: "watching", convergence: { since: appliedAt, streak: 0 } },
          dueAt: appliedAt + readEveryMs(domain, action),
        };
  });
});

export const awaitMerge = withRemedy(async (context) => {
  const { incident, action, lease, change, step, ports } = context;
  if (lease.phase !== "active") return unjudged(context);
  const dueAt = (lease.appliedAt ?? 0) + action.successCriteria.window;
  if (ports.clock.now() < dueAt) return step.commit(() => ({ state: incident, dueAt }));
  try {
    const { state, url } = await forgeIn(ports).status(
      lease.journal?.[forwardKey(change.forward.length - 1)]?.number ?? 0,
    );
    if (state !== "merged")
      return await miss(context, {
        of: "accept",
        result: "partial_non_converging",
        error: `${url} was not merged within ${formatDuration(action.successCriteria.window)}`,
      });
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    return miss(context, { of: "accept", result: "failure", error: error.message });
  }
  await step.commit((tx) => {
    const merged = withOutcome(incident, outcomeOf(incident, { of: "accept", result: "applied" }, tx.now));
    return {
      state: { ...merged, phase: "watching", convergence: { since: tx.now, streak: 0 } },
      dueAt: tx.now,
    };
  });
});

function reversalOf({ lease: { journal = {}, ending }, action }: RemedyContext): OutcomeDraft {
  const entries = reverseEntries(journal);
  const notes = entries.flatMap(({ state, detail }) =>
    state === "done" || state === "skipped" ? (detail ?? []) : [],
  );
  const failure = failureIn(entries);
  if (ending?.reason === "abandoned")
    return { result: "unknown", error: `its cluster has left, and ${ending.detail}`, notes };
  if (failure)
    return {
      result: failure.state === "failed" ? "failure" : "unknown",
      error: `${failure.detail}${fallbackOf(action)}`,
      notes,
    };
  if (entries.length === 0) return { result: "applied", notes: ["there was nothing to take back"] };
  return { result: entries.some(({ number }) => number !== undefined) ? "proposed" : "applied", notes };
}

export const awaitEnd = withRemedy((context) => {
  const { incident, domain, action, lease, change, step, ports } = context;
  return step.commit(async (tx) => {
    const isOver = await haveFaultsEnded(tx, incident);
    if (isOpen(lease)) {
      if (isOver) await endLease(tx, incident.uid, { reason: "undone" });
      const isStuck = lease.undoFailures >= NOTIFY_AFTER_UNDO_FAILURES;
      if (isStuck && !incident.toldOfUndo) {
        const news = `the undo of ${action.name} in ${incident.cluster} keeps failing, and no new incident opens until it works: ${lease.undoError}`;
        await tellPeople(tx, ports, incident, news);
      }
      return { state: { ...incident, toldOfUndo: isStuck }, dueAt: tx.now + MINUTE_MS };
    }
    const decision = incident.decisions.at(-1);
    // Nobody knows how it went, so it is not tried again at once.
    const stays: Stays | undefined =
      incident.outcomes.at(-1)?.result === "unknown"
        ? { is: "open", why: "has an unknown result" }
        : undefined;
    if (isKept(change, lease.ending?.reason) || !decision) return close(tx, incident, stays);
    const outcome = outcomeOf(incident, { ...reversalOf(context), of: "rev" }, lease.endedAt ?? tx.now);
    const { result, error, notes } = outcome;
    tx.emit("incident.reverted", subjectOf(incident), {
      reason: result,
      payload: { action: action.name, result, error: error || undefined, notes },
    });
    if (result !== "applied") {
      const news = `the undo of ${action.name} in ${incident.cluster} needs a person: ${error || `merge ${notes.join(", ")}`}`;
      await tellPeople(tx, ports, incident, news);
    }
    const order = orderFor("reversal", decision, action, tx.now);
    const closed = await close(
      tx,
      { ...incident, orders: [...incident.orders, order], outcomes: [...incident.outcomes, outcome] },
      stays,
    );
    return isOver ? beginClearing(tx, closed, domain) : closed;
  });
});

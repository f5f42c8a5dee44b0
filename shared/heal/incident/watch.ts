// Reading the success metric of an applied action, until there is a verdict.
import { CLUSTER_CALL_MAX_MS, ClusterError } from "../../ports/cluster.ts";
import { MINUTE_MS, timestamp } from "../../core/duration.ts";
import { type Next, readState } from "../../runtime/record.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { isStranded, LEASE, driverContextOf } from "../../lease/lease.ts";
import { reversionOf } from "../../lease/drivers/operations/index.ts";
import { type ActionVerdict, judge, type MetricSample, readEveryMs } from "../act/converge.ts";
import { holdsOnMiss } from "../act/dry-run.ts";
import { parseTarget } from "../domain/target.ts";
import { anyMeeting, highest, readEvidence, readTraffic, worstFor } from "../readings.ts";
import { noteReverted } from "../signal.ts";
import { endRemedy, withRemedy, type RemedyContext, tooLate, unjudged } from "./follow.ts";
import { type Incident, signalOf } from "./incident.ts";
import { describeOwnFaults, isOwnFault } from "./own-fault.ts";
import type { OutcomeDraft } from "./settle.ts";

const READINGS_KEPT = 120;

/** A verdict counts only under a live lease. Past that, what was read may be the lease's own undo. */
const commitIfLeased = (
  context: RemedyContext,
  verdict: (tx: Transaction) => Promise<Next<Incident>>,
): Promise<void> =>
  context.step.commit(async (tx) => {
    const lease = (await readState(tx, LEASE, context.incident.uid)) ?? context.lease;
    return lease.phase === "active" && tx.now < lease.mark.deadline
      ? verdict(tx)
      : endRemedy(tx, context, tooLate(lease), !holdsOnMiss(context.action));
  });

async function readMetrics({ incident, domain, action, ports }: RemedyContext): Promise<MetricSample> {
  const prometheus = ports.prometheus(incident.cluster);
  const now = ports.clock.now();
  const [metric = {}, traffic, ...aborts] = await Promise.all([
    readEvidence(prometheus, domain, action.successCriteria.metric, worstFor(action.successCriteria.target)),
    readTraffic(prometheus, domain, incident.detection.SLORef),
    ...action.successCriteria.abortConditions.map(async (condition) =>
      readEvidence(prometheus, domain, parseTarget(condition)?.metric, anyMeeting(condition)),
    ),
  ]);
  return { now, metric, traffic: traffic && { ...traffic, before: incident.traffic }, aborts };
}

async function finish(
  context: RemedyContext,
  { met, aborted, why, unmeasured }: ActionVerdict,
): Promise<void> {
  const { incident, domain, action, ports } = context;
  const prometheus = ports.prometheus(incident.cluster);
  const severity =
    readEvidence(prometheus, domain, incident.detection.SLORef, highest) ??
    readEvidence(prometheus, domain, action.successCriteria.severityQuery, highest);
  const measured = { of: "conv", observedSeverity: (await severity)?.value } as const;
  const worked: OutcomeDraft = isOwnFault(incident)
    ? {
        result: "temporary",
        error: `it met its target, but answers ${describeOwnFaults(incident)}, so it is not kept`,
      }
    : unmeasured
      ? {
          result: "unverified",
          error: `it met its target, but ${unmeasured}, so requests may only have stopped`,
        }
      : { result: "success" };
  const found: OutcomeDraft = met
    ? { ...measured, ...worked, notes: [why] }
    : { ...measured, result: "partial_non_converging", error: why };
  const undo = met ? action.reversal.restoreOnSuccess : aborted === true || !holdsOnMiss(action);
  await commitIfLeased(context, (tx) => endRemedy(tx, context, found, undo));
}

export const watch = withRemedy(async (context) => {
  const { incident, domain, action, lease, change, step, ports } = context;
  const { convergence } = incident;
  if (lease.phase !== "active" || !convergence) return unjudged(context);
  if (isStranded(lease, ports.config))
    return step.commit(() => ({
      state: incident,
      dueAt: Math.max(lease.mark.deadline, ports.clock.now()) + MINUTE_MS,
    }));
  const everyMs = readEveryMs(domain, action, convergence);
  // An early wake-up must not count one moment as two readings.
  const nextAt = Date.parse(incident.readings.at(-1)?.at ?? "") + everyMs / 2;
  if (ports.clock.now() < nextAt)
    return step.commit(() => ({ state: incident, dueAt: nextAt + everyMs / 2 }));

  await step.claim(3 * CLUSTER_CALL_MAX_MS);
  // A cluster that cannot be read says nothing either way. The metric still decides.
  const reverting = reversionOf(change, driverContextOf(lease, ports)).catch((error: unknown) => {
    if (!(error instanceof ClusterError)) throw error;
  });
  const [sample, reversion] = await Promise.all([readMetrics(context), reverting]);
  if (reversion) {
    const { by, what, wanted } = reversion;
    const found: OutcomeDraft = {
      of: "conv",
      result: "failure",
      error: `reverted by ${by}, which ${what}`,
      notes: [`to make it last, set this where ${by} takes it from, such as Git: ${wanted}`],
    };
    return commitIfLeased(context, async (tx) => {
      await noteReverted(tx, signalOf(incident), action.name, tx.now + domain.limits.ledgerRetention);
      return endRemedy(tx, context, found, !holdsOnMiss(action));
    });
  }

  const read = {
    ...incident,
    readings: [...incident.readings, { at: timestamp(sample.now), ...sample.metric }].slice(-READINGS_KEPT),
  };
  const next = judge(convergence, sample, action);
  if ("met" in next) return finish({ ...context, incident: read }, next);
  const windowEnd = convergence.since + action.successCriteria.window;
  await step.commit((tx) => ({
    state: { ...read, convergence: next },
    dueAt:
      tx.now < windowEnd ? Math.min(tx.now + everyMs, windowEnd) : tx.now + readEveryMs(domain, action, next),
  }));
});

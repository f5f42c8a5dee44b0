// A decision that waits for a person: asking, and each way that the wait ends.
import { timestamp } from "../../core/duration.ts";
import { RequestError } from "../../core/errors.ts";
import type { Parsed } from "../../core/text.ts";
import type { Reader } from "../../runtime/collection.ts";
import type { Ports } from "../../runtime/ports.ts";
import { type Next, nudge, readState, writeRecord } from "../../runtime/record.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { haltOn, haltRefusal } from "../../fleet/halt.ts";
import { whyNothingWaits } from "../../views/incident-answer.ts";
import { INCIDENT_ROWS } from "../../views/stored-rows.ts";
import { calmOf } from "../detect/calm.ts";
import type { Policy } from "../domain/schema.ts";
import { readVersion, WATCH, watchId } from "../domain/store.ts";
import { type Decision, recommendedOf } from "../formats.ts";
import { currentPolicy } from "../incident/current.ts";
import {
  actionNameOf,
  causeOf,
  closeLapsed,
  closeUnrun,
  INCIDENT,
  type Incident,
  signalOf,
  subjectOf,
  withPhase,
} from "../incident/incident.ts";
import { describeOwnFaults, isOwnFault } from "../incident/own-fault.ts";
import { withdrawIncident } from "../incident/withdraw.ts";
import { notify } from "../notices.ts";
import type { Obstacle } from "../schemas.ts";
import { signalId, updateSignal } from "../signal.ts";
import { describeBlast } from "../words.ts";
import { requestApproval } from "./approval.ts";
import { freezesAt, govern, unixOf } from "./govern.ts";
import { describeOperation } from "../../lease/verbs/index.ts";
import { explainReason, explainReasons } from "./reasons.ts";

export async function askPeople(
  tx: Transaction,
  ports: Ports,
  incident: Incident,
  decision: Decision,
): Promise<void> {
  const { cluster, detection, set, warnings } = incident;
  const { contractRef, blastTier, confidence = 0 } = (set && recommendedOf(set)) ?? {};
  if (ports.config.remediation.approval_requests) await requestApproval(tx, signalOf(incident));
  const cause = causeOf(incident);
  await notify(tx, ports, subjectOf(incident), [
    ...(cause ? [cause] : []),
    `Simian (${ports.config.name}) waits for a person. ${detection.OriginService} in ${cluster} is burning its error budget.`,
    `It proposes ${contractRef}, with a ${describeBlast(blastTier)} blast radius and confidence ${confidence.toFixed(2)}, but ${explainReasons(decision.reasons)}.`,
    ...(incident.planned?.steps ?? []).map((step) => `It would ${describeOperation(step)}.`),
    ...(isOwnFault(incident)
      ? [`The burn is put down to ${describeOwnFaults(incident)}, so the change would not be kept.`]
      : []),
    ...warnings.map((warning) => `Note that ${warning}.`),
    `While this decision waits (an hour at most), run: simian approve ${decision.signalRef} --cluster ${cluster} --decision ${decision.id} (or deny)`,
  ]);
}

export function expire(
  tx: Transaction,
  incident: Incident,
  reason: "unanswered" | "superseded" | "drill-ended" | "fault-ended",
): Promise<Next<Incident>> {
  tx.emit("incident.expired", subjectOf(incident), {
    reason,
    payload: { decision_id: incident.decisions.at(-1)?.id },
  });
  return closeLapsed(tx, incident);
}

/** Only the latest decision of a fingerprint waits. */
export async function supersede(tx: Transaction, uid: string | undefined): Promise<void> {
  const older = uid === undefined ? undefined : await readState(tx, INCIDENT, uid);
  if (older?.phase === "waiting")
    await writeRecord(tx, INCIDENT, older.uid, await expire(tx, older, "superseded"));
}

export const waitingDecision = (
  { phase, expiresAt = 0, decisions }: Incident,
  now: number,
): Decision | undefined => (phase === "waiting" && now < expiresAt ? decisions.at(-1) : undefined);

/** `actor` is verified. `onBehalfOf` is only what the caller says. */
export type ApprovalAnswer = {
  verb: "approve" | "deny" | "force";
  decisionId: string;
  actor: string;
  onBehalfOf?: string;
  note?: string;
};

/** The policy now in force, unless it holds something against the action that the approver was not shown. */
async function policyFor(
  tx: Transaction,
  incident: Incident,
  held: Decision,
  verb: ApprovalAnswer["verb"],
): Promise<Parsed<Policy>> {
  const { cluster, domain, set } = incident;
  const policy = await currentPolicy(tx, incident, await readVersion(tx, cluster, domain.version));
  if (!policy.ok || !set || verb === "force") return policy;
  // A freeze ends by itself, so it only refuses the approval.
  const { verdict, reasons } = govern(set, { ...policy.value, freezeWindows: [] }, tx.now);
  const unseen = verdict === "escalate" ? reasons.filter((reason) => !held.reasons.includes(reason)) : [];
  return unseen.length > 0
    ? { ok: false, problem: `the policy has changed, and now ${explainReasons(unseen)}` }
    : policy;
}

/** What refuses an approval now, while the decision goes on waiting. Force passes only a freeze, so that comes last. */
export async function obstacleTo(
  from: Reader,
  { cluster, domain, detection, drill }: Incident,
  policy: Policy,
  now: number,
): Promise<Obstacle | undefined> {
  const watch = await readState(from, WATCH, watchId({ cluster, name: domain.name }));
  // In a lull the burn may only be flapping.
  if (!drill && calmOf(watch?.calms, detection.SLORef).since !== undefined)
    return {
      code: "not-burning",
      message: `${detection.OriginService} was not burning at ${watch?.measured_at}; the incident closes if that lasts, and can be approved if the burn comes back`,
    };
  const halt = await haltOn(from, cluster);
  if (halt) return { code: "halted", message: haltRefusal(halt).message };
  const [freeze] = freezesAt(policy, now);
  return freeze === undefined
    ? undefined
    : { code: "frozen", message: `${explainReason(freeze)}; wait for its end, or have an admin force it` };
}

function grant(held: Decision, policy: Policy, { verb, actor }: ApprovalAnswer, now: number): Decision {
  // An answer within the second must still be a decision of its own.
  const unix = Math.max(unixOf(now), unixOf(Date.parse(held.evaluatedAt)) + 1);
  const isForced = verb === "force";
  return {
    ...held,
    id: `dec:${held.signalRef}:${isForced ? "force:" : ""}${unix}`,
    verdict: "approved",
    reasons: [],
    grantedBand: held.requestedBand,
    policyVersion: policy.version,
    evaluatedAt: timestamp(now),
    ...(isForced ? { forced: true, operator: actor } : { approver: actor }),
  };
}

/**
 * Rejects with a RequestError, having written nothing, unless that very decision waits and can be approved now. An
 * approval may still be withdrawn, here or by the next step, which `requireNotWithdrawn` tells.
 */
export async function answer(
  tx: Transaction,
  ports: Ports,
  incident: Incident,
  given: ApprovalAnswer,
): Promise<Incident> {
  const { verb, decisionId, actor, onBehalfOf, note } = given;
  const held = waitingDecision(incident, tx.now);
  if (!held) {
    const row = await tx.get(INCIDENT_ROWS, incident.uid);
    throw new RequestError("no-decision", row ? whyNothingWaits(row) : "no decision of that incident waits");
  }
  if (held.id !== decisionId)
    throw new RequestError(
      "decision-replaced",
      `the decision that waits is ${held.id}, not ${decisionId}; review it, and answer that one`,
    );
  const answered = {
    actor,
    on_behalf_of: onBehalfOf,
    note,
    action: actionNameOf(incident),
    answers: held.id,
  };
  const write = async (next: Next<Incident>): Promise<Incident> =>
    (await writeRecord(tx, INCIDENT, incident.uid, next)).state;
  if (verb === "deny") {
    tx.emit("incident.denied", subjectOf(incident), { payload: answered });
    // The person is not asked again about this burn within the dedupe window.
    return write(await closeUnrun(tx, incident, { is: "open", why: "was denied" }));
  }
  const policy = await policyFor(tx, incident, held, verb);
  if (!policy.ok) {
    const detail = `${policy.problem}; if the burn lasts, it is investigated afresh`;
    return write(await withdrawIncident(tx, ports, incident, { reason: "policy-changed", detail }));
  }
  const obstacle = await obstacleTo(tx, incident, policy.value, tx.now);
  if (obstacle && !(verb === "force" && obstacle.code === "frozen"))
    throw new RequestError(obstacle.code, obstacle.message);
  const decision = grant(held, policy.value, given, tx.now);
  const payload = { ...answered, decision_id: decision.id, policy_version: decision.policyVersion };
  tx.emit(verb === "force" ? "incident.forced" : "incident.approved", subjectOf(incident), { payload });
  await updateSignal(tx, signalOf(incident), () => ({
    waiting: undefined,
    open: { incident: incident.uid, since: tx.now, is: "busy" },
  }));
  await nudge(tx, { kind: "approval", id: signalId(signalOf(incident)) });
  const state: Incident = {
    ...incident,
    phase: "approved",
    decisions: [...incident.decisions, decision],
    set: withPhase(incident, { phase: "proposed" }),
  };
  return write({ state, dueAt: tx.now });
}

// An audit event, told in one sentence.
import { z } from "zod";
import type { AuditEvent } from "../runtime/audit.ts";
import { withoutLabels } from "../core/refusal.ts";
import { listed, plural } from "../core/text.ts";
import { spelledOut } from "../core/words.ts";
import { CLEAR_FAILED, FaultRow, targetsOf } from "./fault-row.ts";
import { healSentenceOf } from "./heal-sentences.ts";
import { lenient } from "./lenient.ts";
import { capitalized, reasonInWords } from "./reasons.ts";
import { isHalting, settingsSentenceOf } from "./settings-sentence.ts";

const Payload = lenient({
  targets: FaultRow.shape.targets,
  pods: z.array(z.string()),
  applied_uids: z.array(z.string()),
  duration: z.string(),
  error: z.string(),
  actor: z.string(),
  probe: z.string(),
  passed: z.boolean(),
  observed: z.string(),
  waited: z.string(),
  delay: z.string(),
  unready: z.array(z.string()),
  verdict: z.string(),
  detail: z.string(),
  hypothesis: z.string(),
  purpose: z.string(),
  status: z.string(),
  edges: z.number(),
  experiment: z.string(),
  answer: z.string(),
  answered: z.number(),
  findings: z.array(z.string()),
  workload: z.string(),
  change: z.string(),
});

const PURPOSES = new Map<string | undefined, string>([
  ["submit", "turn a sentence into a fault, and apply it"],
  ["preview", "turn a sentence into a fault, for a preview"],
  ["translate", "turn a sentence into a fault"],
  ["plan", "make a plan"],
  ["probe", "investigate, as a trial"],
]);

function askerOf(mode: string | undefined, actor: string | undefined): string | undefined {
  if (mode === "autonomous") return "Autonomous mode";
  if (mode === "assessment") return `An assessment of ${actor}'s`;
  return mode === "drill" ? `A drill of ${actor}'s` : actor;
}

/** An assessment's restart, or its fix on trial, has a lease and is no fault. */
function ownChangeSentenceOf({ event, reason, payload }: AuditEvent): string | undefined {
  const { change, error } = Payload(payload);
  if (event === "lease.registered") return `The assessment is about to make the ${change}`;
  if (event === "driver.applied") return `The ${change} is applied`;
  if (event !== "lease.expired" && event !== "lease.cleared") return undefined;
  return reason === CLEAR_FAILED
    ? `The undo of the assessment's change failed, and is being retried: ${error}`
    : "The assessment's change has ended";
}

/** Simian's own probes have names such as "simian-scaled-down", which only say again what they saw. */
const isOwnProbe = (probe = ""): boolean => probe.startsWith("simian-");

function earlyEndOf(kind: string, reason: string | undefined, actor: string | undefined): string {
  if (actor !== undefined && reason === "explicit-clear")
    return `${kind} ended early, because ${actor} cleared it`;
  if (actor !== undefined && reason === "halt") return `${kind} ended early, because ${actor} halted Simian`;
  if (reason === "abandoned")
    return `${kind} was NOT undone, because ${actor ?? "someone"} had its cluster forgotten`;
  return reason === undefined
    ? `${kind} ended early`
    : `${kind} ended early, because ${reasonInWords(reason)}`;
}

const TOPICS: [name: RegExp, topic: string][] = [
  [/^(cycle|plan)\./, "Cycle"],
  [/^autonomous\./, "Settings"],
  [/^(page|agent)\./, "Page"],
  [/^eval\./, "Evaluation"],
];

/** What an event is about, to head its line: for a fault, its kind and what it is on. */
export function topicOf({
  event,
  fault_uid,
  incident_uid,
  kind,
  target,
  arena,
  ...rest
}: AuditEvent): string {
  if (incident_uid !== undefined) return "Incident";
  if (fault_uid !== undefined) {
    const where = target === undefined ? arena && `in ${arena}` : `on ${target}`;
    return [kind ?? "A fault", where].filter(Boolean).join(" ");
  }
  if (rest.assessment_id !== undefined) return "Assessment";
  if (event === "autonomous.configured" && isHalting(rest.payload)) return "Halt";
  return TOPICS.find(([name]) => name.test(event))?.[1] ?? capitalized(spelledOut(event.replace(/\..*/, "")));
}

/** An event that this release does not know is told by its name. */
export function sentenceOf(event: AuditEvent): string {
  const ofHealing = healSentenceOf(event);
  if (ofHealing !== undefined) return ofHealing;
  const { kind = "A fault", arena, reason } = event;
  const fields = Payload(event.payload);
  const ofOwnChange = event.assessment_id && !event.fault_uid && ownChangeSentenceOf(event);
  if (ofOwnChange) return ofOwnChange;
  const { error, actor, probe, passed, observed, waited } = fields;
  const because = error ? `: ${withoutLabels(error)}` : "";
  const why = reasonInWords(reason ?? "of something unknown");
  switch (event.event) {
    case "cycle.started":
      return `A cycle starts in ${arena}`;
    case "plan.generated":
      return `Hypothesis: ${fields.hypothesis}`;
    case "cycle.skipped":
      return fields.applied_uids?.length
        ? `The cycle ended early, after ${plural(fields.applied_uids.length, "fault")}${because}`
        : `The cycle is skipped, because ${why}${because}`;
    case "cycle.completed":
      return "The cycle is complete";
    case "cycle.step_skipped":
      return `A step is skipped${because || `: ${why}`}`;
    case "cycle.step_postponed":
      return `The arena is not in its steady state, so the step is tried again in ${fields.delay}`;
    case "cycle.health_gate_failed":
      return `The arena is not healthy enough for a cycle${because}`;
    case "cycle.llm_unavailable":
      return `The planner did not answer${because}`;
    case "planner.asked":
      return `${actor} asked the planner to ${PURPOSES.get(fields.purpose) ?? fields.purpose}`;
    case "cluster.tried":
      return `${actor} asked for a pod that tries the nodes' images and kernel`;
    case "executor.received":
      return `${askerOf(event.mode, actor)} asked for ${kind} on ${targetsOf(fields.targets) || arena || "no target"}`;
    case "executor.validated":
      return `${kind} is within the limits`;
    case "executor.rejected":
    case "driver.failed":
      return `Not applied${because}`;
    case "fault.precheck":
      return `Beforehand, ${isOwnProbe(probe) ? "Simian's own check" : `the check ${probe}`} ${passed ? "passed" : "did NOT pass"}: ${observed}`;
    case "lease.registered":
      return `The undo of ${kind} is stored`;
    case "lease.adopted":
      return "Simian found a change of its own that it had no record of, and will undo it";
    case "driver.applied":
      return `${kind} on ${targetsOf(fields.targets)} for ${fields.duration}${fields.pods?.length ? `: ${listed(fields.pods)}` : ""}`;
    case "fault.injected":
      return `${kind} ${passed ? "is in force" : "did NOT land"}: ${observed}`;
    case "fault.efficacy":
      return `Effect ${passed ? "seen" : "NOT seen"}${isOwnProbe(probe) ? "" : ` by ${probe}`}: ${observed}`;
    case "lease.expired":
      return `${kind} ended at its deadline`;
    case "lease.cleared":
      return reason === CLEAR_FAILED
        ? `The undo of ${kind} failed, and is being retried${because}`
        : earlyEndOf(kind, reason, actor) + because;
    case "fault.recovered":
      return passed
        ? `Recovered, ${waited} after the end`
        : `NOT recovered after ${waited}: ${listed(fields.unready ?? [])}`;
    case "fault.verdict":
      return `Verdict: ${spelledOut(fields.verdict ?? "none")}: ${fields.detail}`;
    case "autonomous.configured":
      return settingsSentenceOf(event);
    case "checks.configured":
      return `${actor} replaced the steady-state checks of ${arena}`;
    case "gate.stopped":
      return `${actor} stopped the gate that asked for ${kind}`;
    case "gate.ended":
      return `${actor} ran a gate in ${arena}. ${fields.detail}`;
    case "baseline.requested":
      return `${actor ?? "Autonomous mode"} asked for a baseline of ${arena}`;
    case "baseline.established":
      return `${arena} has a baseline`;
    case "baseline.failed":
      return `No baseline could be established${because}`;
    case "assessment.requested":
      return `${actor} started an assessment of ${arena}`;
    case "assessment.mapped":
      return `The assessment saw ${plural(fields.edges ?? 0, "live call")} between workloads`;
    case "assessment.answered":
      return `Experiment: ${fields.experiment}: ${spelledOut(fields.answer ?? "")}`;
    case "assessment.restarted":
      return `The assessment restarted ${fields.workload}, which had not come back`;
    case "assessment.stopped":
      return `${actor} stopped the assessment`;
    case "assessment.ended":
      return `The assessment ended with ${plural(fields.findings?.length ?? 0, "finding")} in ${plural(fields.answered ?? 0, "experiment")}${fields.detail ? `: ${fields.detail}` : ""}`;
    case "page.dispatched":
      return "A page was sent";
    case "page.failed":
      return `A page could not be sent${because}`;
    case "agent.response_received":
      return `${actor} answered a page: ${fields.status}`;
    default:
      return capitalized(spelledOut(event.event)) + because;
  }
}

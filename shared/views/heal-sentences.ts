// The events of remediation, each told in one sentence.
import { z } from "zod";
import type { AuditEvent } from "../runtime/audit.ts";
import { listed } from "../core/text.ts";
import { explainReasons } from "../heal/govern/reasons.ts";
import {
  describeClass,
  describeDetector,
  describeResult,
  describeResultIn,
  serviceOf,
} from "../heal/words.ts";
import { CLEAR_FAILED } from "./fault-row.ts";
import { explainExpiry } from "./incident-row.ts";
import { lenient } from "./lenient.ts";
import { reasonInWords } from "./reasons.ts";

const Texts = z.array(z.string());
const Payload = lenient({
  actor: z.string(),
  service: z.string(),
  detector: z.string(),
  action: z.string(),
  confidence: z.number(),
  citations: Texts,
  verdict: z.string(),
  reasons: Texts,
  steps: Texts,
  window: z.string(),
  result: z.string(),
  error: z.string(),
  detail: z.string(),
  note: z.string(),
  notes: Texts,
  domain: z.string(),
  version: z.number(),
  slos: Texts,
  faults: Texts,
  scenarios: Texts,
  scenario: z.string(),
  scenarioName: z.string(),
  cron: z.string(),
  run: z.number(),
  of: z.number(),
  err: z.string(),
  failure_class: z.string(),
});

function ofLease({ event, kind, reason }: AuditEvent, error: string | undefined): string | undefined {
  if (event === "driver.applied") return `The steps of ${kind} have run`;
  if (event === "lease.expired") return `${kind} ran out of time before it was judged`;
  if (event !== "lease.cleared" || reason === CLEAR_FAILED) return undefined;
  return reason === "kept"
    ? `The change of ${kind} is kept`
    : `${kind} has ended (${reasonInWords(reason ?? "undone")})${error ? `: ${error}` : ""}`;
}

/** Undefined for any other event. */
export function healSentenceOf(event: AuditEvent): string | undefined {
  const fields = Payload(event.payload);
  const { actor, action = event.kind, result, error, notes = [], reasons = [], domain } = fields;
  const because = [error, ...notes].filter(Boolean).join("; ");
  const why = because && `: ${because}`;
  const noted = fields.note ? `: "${fields.note}"` : "";
  const service = serviceOf(event.signalRef);
  switch (event.event) {
    case "incident.detected":
      return `${fields.service} is burning its error budget (${describeDetector(fields.detector)})${fields.faults ? `, because of Simian's own ${listed(fields.faults)}` : ""}`;
    case "incident.proposed":
      return `Proposed ${action}, with confidence ${fields.confidence?.toFixed(2)}, citing ${listed(fields.citations ?? [])}`;
    case "incident.declined":
      return `No action for ${service}: ${fields.detail}`;
    case "incident.decided":
      if (fields.verdict === "approved") return `Policy approves ${action}`;
      return `${action} ${fields.verdict === "rejected" ? "is rejected" : "waits for a person"}, because ${explainReasons(reasons)}`;
    case "incident.approved":
      return `${actor} approved ${action}${noted}`;
    case "incident.denied":
      return `${actor} denied ${action}${noted}`;
    case "incident.forced":
      return `${actor} FORCED ${action}, past the policy${noted}`;
    case "incident.expired":
      return `${action} has stopped waiting: ${explainExpiry(event.reason)}`;
    case "incident.withdrawn":
      return `${action ?? `The incident of ${service}`} is withdrawn: ${fields.detail}`;
    case "incident.applied":
      return `${action}: ${fields.steps?.join("; ")}. ${result === "proposed" ? "It waits for the merge" : "It is watched"} for ${fields.window}`;
    case "incident.settled":
      return `${action} ${describeResultIn(event.drill_id, result)}${why}`;
    case "incident.undo_requested":
      return `${actor} asked for the undo of ${action}`;
    case "incident.kept":
      return `${actor} kept the change of ${action} for good`;
    case "incident.reverted":
      return `${action} ${result === "applied" ? "is undone" : `is NOT yet undone, since its undo ${describeResult(result)}`}${why}`;
    case "remediation.armed":
    case "remediation.disarmed":
      return `${actor} ${event.event === "remediation.armed" ? "armed" : "disarmed"} remediation in ${event.cluster}`;
    case "domain.applied":
      return `${actor} applied the domain ${domain}, as version ${fields.version}`;
    case "domain.removed":
      return `${actor} removed the domain ${domain}`;
    case "domain.unmeasured":
      return `The domain ${domain} cannot measure ${listed(fields.slos ?? [])}${why}`;
    case "notice.failed":
      return `People could not be told of ${service ? `the incident of ${service}` : "the drill"}${why}`;
    case "drill.requested":
      return `${actor} asked for a drill of ${listed(fields.scenarios ?? [])}${fields.cron ? `, at "${fields.cron}"` : ""}`;
    case "drill.started":
      return `The drill runs ${fields.scenario} (${fields.run} of ${fields.of}), and the healer is not told`;
    case "drill.graded":
      return `The drill of ${fields.scenarioName} ${event.reason === "void" ? "is void, and counts neither way" : event.reason}${fields.err ? `: ${fields.err}` : ""}`;
    case "drill.skipped":
      return `The drill's round ended early${why}`;
    case "drill.stopped":
      return `${actor} stopped the drill`;
    case "drill.ended":
      return why ? `The drill ended early${why}` : "The drill is complete";
    case "trust.earned":
      return `${action} has earned trust for ${describeClass(fields.failure_class)}, and may run unattended`;
    case "trust.lost":
      return `${action} has LOST its trust: ${fields.detail}`;
    default:
      return event.mode === "remedy" ? ofLease(event, error) : undefined;
  }
}

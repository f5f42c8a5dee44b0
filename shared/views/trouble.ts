// The events that someone should look into. Each cluster keeps its latest.
import { z } from "zod";
import type { AuditEvent } from "../runtime/audit.ts";
import { oneLine } from "../core/text.ts";
import { CLEAR_FAILED } from "./fault-row.ts";
import { sentenceOf, topicOf } from "./sentences.ts";

/** `grave` means that something may still be broken. */
export const Trouble = z.object({
  at: z.string(),
  grave: z.boolean(),
  summary: z.string(),
  arena: z.string().optional(),
  fault_uid: z.string().optional(),
  /** Its kind, and what it was on. */
  fault: z.string().optional(),
  incident_uid: z.string().optional(),
});
export type Trouble = z.infer<typeof Trouble>;

const SUMMARY_MAX_LENGTH = 300;
/** Somebody chose these, or the limits did. */
const ORDINARY_SKIPS = ["paused", "budget-full", "interrupted"];

export function severityOf({ event, reason = "", payload }: AuditEvent): "grave" | "minor" | undefined {
  switch (event) {
    case "fault.verdict":
      if (payload?.verdict === "not-recovered" || payload?.verdict === "error") return "grave";
      return payload?.verdict === "degraded" || payload?.verdict === "no-effect" ? "minor" : undefined;
    case "lease.cleared":
    case "lease.expired":
      return reason === CLEAR_FAILED ? "grave" : undefined;
    case "cycle.skipped":
      return ORDINARY_SKIPS.includes(reason) ? undefined : "minor";
    case "incident.settled":
      if (reason === "unverified") return "minor";
      return ["success", "temporary", "rendered"].includes(reason) ? undefined : "grave";
    case "incident.reverted":
      return reason === "applied" ? undefined : "grave";
    case "incident.declined":
    case "incident.expired":
      return reason === "fault-ended" ? undefined : "minor";
    case "domain.unmeasured":
    case "notice.failed":
    case "driver.failed":
    case "lease.adopted":
    case "baseline.failed":
    case "page.failed":
      return "minor";
    default:
      return undefined;
  }
}

export function troubleOf(event: AuditEvent): Trouble | undefined {
  const severity = severityOf(event);
  const { ts: at, arena, fault_uid, incident_uid } = event;
  return (
    severity && {
      at,
      grave: severity === "grave",
      summary: oneLine(sentenceOf(event), SUMMARY_MAX_LENGTH),
      arena,
      fault_uid,
      fault: fault_uid && topicOf(event),
      incident_uid,
    }
  );
}

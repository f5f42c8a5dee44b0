// Who answered an incident's decision, for whoever looks, or comes to answer it too.
import type { IncidentRow } from "./incident-row.ts";

export type Answered = { verb: "approved" | "denied" | "forced"; by: string; note?: string };

/** An approval stands in the record, even if the action was then withdrawn. */
export function answeredOf({ answered_by: by, status, forced, detail }: IncidentRow): Answered | undefined {
  if (by === undefined) return undefined;
  return status === "denied"
    ? { verb: "denied", by, note: detail }
    : { verb: forced ? "forced" : "approved", by };
}

/** Why there is nothing to approve or deny. */
export function whyNothingWaits(row: IncidentRow): string {
  const { action = "its action", status, verdict, detail } = row;
  const answered = answeredOf(row);
  const because = detail ? `: ${detail}` : "";
  if (answered) {
    const { verb, by, note } = answered;
    const hasNotRun = ["withdrawn", "declined", "blocked"].includes(status);
    return `${by} has already ${verb} ${action}${note ? `, with the note "${note}"` : ""}${hasNotRun ? `, but it did not run${because}` : ""}`;
  }
  if (status === "investigating") return "the incident is still being investigated";
  if (status === "withdrawn") return `${action} has been withdrawn${because}`;
  // Its record may not have been stepped since its time ran out.
  if (status === "expired" || status === "waiting")
    return `${action} has stopped waiting${because || ": nobody answered in time"}`;
  if (verdict === "approved") return `the policy approved ${action}, so no person was asked`;
  return verdict === "rejected" ? `the policy rejected ${action}` : "the healer proposed no action";
}

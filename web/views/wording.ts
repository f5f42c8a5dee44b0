// How a fault's row is put into words.
import { CLEAR_FAILED, type FaultRow } from "../../shared/views/fault-row.ts";
import { reasonInWords } from "../../shared/views/reasons.ts";

export const requesterOf = ({
  requested_by: by,
  source,
}: Pick<FaultRow, "requested_by" | "source">): string =>
  source === "autonomous"
    ? "autonomous mode"
    : `${by ?? "someone unknown"}${source === "assessment" ? "'s assessment" : ""}`;

export function endingOf({ outcome, reason }: FaultRow): string {
  if (reason === CLEAR_FAILED) return "undo failing";
  if (outcome === "open") return "running";
  if (outcome === "expired") return "at its deadline";
  const how = outcome === "driver-failed" ? "not applied" : outcome;
  return reason === undefined || reason === "explicit-clear" ? how : `${how}: ${reasonInWords(reason)}`;
}

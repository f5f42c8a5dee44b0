// What a fault showed. What was not measured is never a pass.
import { formatDuration } from "../../core/duration.ts";
import { listed, plural } from "../../core/text.ts";
import type { Verdict } from "../../views/fault-row.ts";
import type { Observation } from "../probes/probe.ts";
import type { Recovering } from "./fault.ts";
import { describeReading, SAMPLE_EVERY_MS } from "./steady-state.ts";

/** With a longer gap between samples, the checks cannot be said to have held. */
const GAP_MAX_MS = 3 * SAMPLE_EVERY_MS + SAMPLE_EVERY_MS / 2;

export type Evidence = Pick<Recovering, "ending" | "effect" | "tally"> & { recovery: Observation };

/** The first that applies: error, not-recovered, no-effect, degraded, unverified, survived. */
export function verdictOn({ ending, effect, tally, recovery }: Evidence): {
  verdict: Verdict;
  detail: string;
} {
  const failed = tally.troubles.filter(({ state }) => state === "failed");
  const unread = tally.troubles.filter(({ state }) => state === "unreadable");

  if (ending.reason === "driver-failed")
    return { verdict: "error", detail: ending.refusal?.message ?? "the change failed" };
  if (effect?.state === "unreadable") return { verdict: "error", detail: effect.detail };
  if (recovery.state === "unreadable")
    return { verdict: "error", detail: `recovery could not be read: ${recovery.observed}` };
  if (recovery.state === "failed") return { verdict: "not-recovered", detail: recovery.observed };
  if (ending.reason === "stop-condition" && failed.length === 0)
    return { verdict: "error", detail: ending.detail ?? "" };
  if (effect?.state === "missed") return { verdict: "no-effect", detail: effect.detail };
  if (failed.length > 0) {
    const each = failed.map(
      (trouble) => `${trouble.phase === "after" ? "after recovery, " : ""}${describeReading(trouble)}`,
    );
    return { verdict: "degraded", detail: listed(each, 3) };
  }

  if (ending.reason === "reverted")
    return { verdict: "unverified", detail: `the fault did not stay in force: ${ending.detail}` };
  if (ending.reason === "halt" || ending.reason === "explicit-clear")
    return { verdict: "unverified", detail: "the fault was cleared before its time" };
  if (effect?.state !== "seen")
    return { verdict: "unverified", detail: effect?.detail ?? "its effect was not measured" };
  if (unread[0]) return { verdict: "unverified", detail: describeReading(unread[0]) };
  if (tally.during === 0)
    return { verdict: "unverified", detail: "the fault ended before the checks were sampled" };
  if (tally.longestGapMs > GAP_MAX_MS) {
    return {
      verdict: "unverified",
      detail: `the checks went unsampled for ${formatDuration(tally.longestGapMs)}`,
    };
  }
  const checks = tally.samples[0]?.readings.length ?? 0;
  if (checks === 0)
    return {
      verdict: "unverified",
      detail: "the arena has no check and no other workload to watch; add one with `simian checks apply`",
    };
  const held = `${plural(checks, "check")} held over ${plural(tally.during, "sample")}`;
  return { verdict: "survived", detail: `the effect was seen, ${held}, and it recovered` };
}

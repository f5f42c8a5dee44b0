// The healer's codes, as people say them. Stored and exported formats keep the codes.
import { wordsFor } from "../core/words.ts";

export const describeDetector = wordsFor({
  burn_rate_acceleration: "an accelerating burn",
  sustained_burn: "a sustained burn",
  multi_signal_correlation: "several signals rising together",
  historical_envelope_breach: "a burn far above the usual",
});

export const describeClass = wordsFor({ redundancy_degraded: "lost redundancy", unknown: "unknown cause" });

export const describeBlast = wordsFor({ med: "medium" });

export const describeBand = wordsFor({
  observe: "no change",
  act_reversible: "a reversible change",
  act_disruptive: "a disruptive change",
});

/** It follows an action's name. */
export const describeResult = wordsFor({
  rendered: "was a dry run",
  blocked: "was blocked",
  applied: "was applied",
  proposed: "waits for a merge",
  success: "worked",
  partial_non_converging: "did not work",
  failure: "failed",
  unknown: "has an unknown result",
  temporary: "was temporary",
  unverified: "is unverified",
});

/** In a drill, only the grade says whether the action was the right one. */
export const describeResultIn = (drill: string | undefined, result: string | undefined): string =>
  drill && result === "success" ? "met its target" : describeResult(result);

export const serviceOf = (fingerprint = ""): string => fingerprint.replace(/^slo_burn:/, "");

const DIGITS_MAX = 6;

/** With more digits where rounding would put it on the wrong side of the threshold that stands beside it. */
export function against(value: number, threshold: number | undefined, digits = 2): string {
  const shown = value.toFixed(digits);
  const misleads = threshold !== undefined && Number(shown) < threshold !== value < threshold;
  return misleads && digits < DIGITS_MAX ? against(value, threshold, digits + 1) : shown;
}

const hundredths = (share: number): number => Number((100 * share).toPrecision(12));

/** Both are shares of 1. A threshold is shown whole as `percentAgainst(threshold, threshold)`. */
export function percentAgainst(share: number, threshold?: number): string {
  if (share === threshold) return `${hundredths(share)}%`;
  return `${against(hundredths(share), threshold && hundredths(threshold), 0)}%`;
}

// What the API reports of drills. The shapes are apart from the logic, which the console must not load.
import { z } from "zod";
import { durationBetween, HOUR_MS, SECOND_MS } from "../core/duration.ts";

export const Cooldown = durationBetween(0, 24 * HOUR_MS);
export const RefusalGrace = durationBetween(SECOND_MS, 24 * HOUR_MS);

/** IanEff/thump's words. `held` is a hold, `declined` an escalation, and `refused` a detection with no proposal. */
export const HealerVerdict = z.enum(["approved", "held", "declined", "refused"]);
export type HealerVerdict = z.infer<typeof HealerVerdict>;

/** A grade is absent where there was nothing to grade. */
export const Grades = z.object({
  detection: z.boolean().optional(),
  diagnosis: z.boolean().optional(),
  action: z.boolean().optional(),
  recovery: z.boolean().optional(),
  /** The action harmed no other SLO. */
  collateral: z.boolean().optional(),
});
export type Grades = z.infer<typeof Grades>;

/** One run of one scenario. The fields as far as `err` are those of thump's `harvest`. */
export const DrillRun = z.object({
  scenarioName: z.string(),
  expectedClass: z.string(),
  expectedContract: z.string(),
  expectedVerdict: HealerVerdict,
  actualVerdict: HealerVerdict.optional(),
  actualContract: z.string().optional(),
  actualResult: z.string().optional(),
  runID: z.string().optional(),
  /** Which repeat, from 0. */
  runIndex: z.int(),
  startedAt: z.string(),
  endedAt: z.string(),
  /** Why it did not pass. */
  err: z.string().optional(),

  /** A void run says nothing of the healer, and counts neither way. */
  outcome: z.enum(["passed", "failed", "void"]),
  grades: Grades,
  actualClass: z.string().optional(),
  confidence: z.number().optional(),
  /** Both are from the moment that the fault was applied. */
  detectedAfterMs: z.number().optional(),
  recoveredAfterMs: z.number().optional(),
  /** Other SLOs that burned, or went unmeasured, during the run. */
  alsoBurned: z.array(z.string()),
  provider: z.string(),
  cluster: z.string(),
  drill_id: z.string(),
  fault_uid: z.string(),
  incident_uid: z.string().optional(),
});
export type DrillRun = z.infer<typeof DrillRun>;

export const DrillPhase = z.enum([
  "scheduled",
  "waiting",
  "staging",
  "observing",
  "restoring",
  "clearing",
  "ended",
]);

export const DrillStatus = z.object({
  drill_id: z.string(),
  cluster: z.string(),
  requested_by: z.string(),
  requested_at: z.string(),
  scenarios: z.array(z.string()),
  repeat: z.int(),
  schedule: z.object({ cron: z.string(), time_zone: z.string() }).optional(),
  phase: DrillPhase,
  /** The scenario that it is at. */
  scenario: z.string().optional(),
  /** What it waits for, or why it ended early. */
  detail: z.string().optional(),
  stopped_by: z.string().optional(),
  next_at: z.string().optional(),
  /** How many runs have been graded, in all of its rounds. */
  graded: z.int(),
});
export type DrillStatus = z.infer<typeof DrillStatus>;

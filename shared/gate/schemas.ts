// A gate's run as it travels. The shapes are apart from the logic, which the console must not load.
import { z } from "zod";
import { AssessmentId } from "../assess/schemas.ts";
import { FindingRef } from "../chaos/findings/schemas.ts";
import { Verdict } from "../views/fault-row.ts";
import { Impact } from "../views/impact.ts";

export const EXPERIMENTS_MAX = 100;
/** With these, all of a file's retests fit in one assessment. */
export const RETESTS_MAX = 40;
export const RETEST_EXPERIMENTS_MAX = 5;
/** With these, the longest run fits in one request and one document. */
export const TEXT_MAX = { name: 200, file: 200, fault: 200, detail: 400 };
const WEEK_SECONDS = 7 * 24 * 3600;

export const ExperimentOutcome = z.enum([
  ...Verdict.options,
  "fixed",
  "found-again",
  "inconclusive",
  "refused",
  "interrupted",
  "not-run",
]);
export type ExperimentOutcome = z.infer<typeof ExperimentOutcome>;

export const GateStatus = z.enum(["passed", "failed", "unjudged"]);
export type GateStatus = z.infer<typeof GateStatus>;

export const Name = z.string().min(1).max(253);
export const Retested = FindingRef.extend({
  workload: Name,
  dependency: Name.nullable(),
  assessment_id: AssessmentId,
});
export type Retested = z.infer<typeof Retested>;

const Result = z.object({
  name: z.string().max(TEXT_MAX.name),
  fault: z.string().max(TEXT_MAX.fault),
  outcome: ExperimentOutcome,
  detail: z.string().max(TEXT_MAX.detail),
  fault_uid: z
    .string()
    .regex(/^f-[0-9A-Z]{26}$/, "is not a fault's uid")
    .optional(),
  retest: Retested.optional(),
  seconds: z.int().min(0).max(WEEK_SECONDS),
});

export const GateResults = z.object({
  file: z.string().max(TEXT_MAX.file),
  results: z.array(Result).min(1).max(EXPERIMENTS_MAX),
});
export type GateResults = z.infer<typeof GateResults>;

export const GateRun = z.object({
  run_id: z.string().regex(/^g-[0-9A-Z]{26}$/),
  cluster: z.string(),
  namespace: z.string(),
  file: z.string(),
  requested_by: z.string(),
  started_at: z.string(),
  ended_at: z.string(),
  standing: GateStatus,
  /** The impact on each check and container is on the fault. */
  results: z.array(Result.extend({ impact: Impact.omit({ checks: true, containers: true }).optional() })),
});
export type GateRun = z.infer<typeof GateRun>;

/** The prefix of the plan id that each of a gate's faults has. */
export const GATE_PLAN = "gate";

// The resilience report, as it travels. The console imports these, so they bring no logic with them.
import { z } from "zod";
import { Verdict } from "../../views/fault-row.ts";
import { Impact } from "../../views/impact.ts";
import { Finding } from "../findings/schemas.ts";

/** Every workload has a cell for each of these: it loses a pod, what it calls hangs, and what it calls is down. */
export const CORE_FAILURES = ["pod-loss", "hang", "outage"] as const;
/** The rest depend on a size, a rate, a place or a risk that only a person can choose, so they have a cell once they are tried, which is in no sum. */
export const Failure = z.enum([
  ...CORE_FAILURES,
  "crash",
  "slow",
  "pressure",
  "disk-full",
  "node-loss",
  "zone-loss",
  "other",
]);
export type Failure = z.infer<typeof Failure>;

const Percent = z.number().min(0).max(100);

export const ResilienceScore = z.object({
  /** The share of the cells that no finding stands against. Null until half of them are known. */
  score: Percent.nullable(),
  /** How much is known. Null where there is no cell. */
  coverage: Percent.nullable(),
  cells: z.int(),
  passed: z.int(),
  weak: z.int(),
});
export type ResilienceScore = z.infer<typeof ResilienceScore>;

export const ScorePoint = ResilienceScore.pick({ score: true, coverage: true, weak: true }).extend({
  at: z.string(),
});
export type ScorePoint = z.infer<typeof ScorePoint>;

export const Cell = z.object({
  failure: Failure,
  /** `expired`, `reset`, `inconclusive` and `untested` are all unknown. `exempt` is left out of every sum. */
  state: z.enum(["passed", "weak", "expired", "reset", "inconclusive", "untested", "exempt"]),
  /** 1 for a pass, 0 for a weakness, and null otherwise. */
  credit: z.number().min(0).max(1).nullable(),
  /** Why it is in that state, in Simian's own words. */
  note: z.string(),
  /** The fault that put it there. */
  fault_uid: z.string().optional(),
  at: z.string().optional(),
});
export type Cell = z.infer<typeof Cell>;

export const WorkloadResilience = ResilienceScore.extend({
  kind: z.string(),
  name: z.string(),
  /** A row of the heat map. */
  failures: z.array(Cell),
});
export type WorkloadResilience = z.infer<typeof WorkloadResilience>;

export const Weakness = z.object({
  /** The one that has to change. With no `finding`, the one that was under the fault. */
  workload: z.string(),
  workload_kind: z.string(),
  failure: Failure,
  summary: z.string(),
  /** `detail` quotes the app and the cluster, so show it only as text. */
  evidence: z.object({
    fault_uid: z.string(),
    kind: z.string(),
    at: z.string(),
    verdict: Verdict,
    detail: z.string(),
    impact: Impact.optional(),
  }),
  /** What has changed since it was last seen. If more than the checks has, it may be fixed. */
  changed: z.array(z.string()),
  advice: z.string(),
  /** A command for a POSIX shell. */
  retest: z.string(),
  /** The same, as the fault to submit or the checks to assess with. Neither is set if the spec was too long to keep. */
  retest_manifest: z.record(z.string(), z.unknown()).optional(),
  retest_checks: z.array(z.string()).optional(),
  /** The latest fault since that did not close it. `why` may quote the app. */
  uncounted: z.object({ fault_uid: z.string(), at: z.string(), why: z.string() }).optional(),
  /** Absent for a fault that failed, and is none of the experiments that findings come from. */
  finding: Finding.optional(),
});
export type Weakness = z.infer<typeof Weakness>;

export const ArenaSummary = ResilienceScore.extend({
  cluster: z.string(),
  namespace: z.string(),
  /** When its workloads were last read. Absent if they never were, and then it has no cells. */
  surveyed_at: z.string().optional(),
  /** Set when the cluster could not be read, so that a rollout since `surveyed_at` would not show. */
  survey_error: z.string().optional(),
  /** The worst first. */
  weaknesses: z.array(Weakness),
  /** Oldest first, from the first fault until now. */
  series: z.array(ScorePoint),
});
export type ArenaSummary = z.infer<typeof ArenaSummary>;

export const ArenaResilience = ArenaSummary.extend({
  workloads: z.array(WorkloadResilience),
});
export type ArenaResilience = z.infer<typeof ArenaResilience>;

export const FleetResilience = ResilienceScore.extend({
  series: z.array(ScorePoint),
  arenas: z.array(ArenaSummary),
  /** Some arenas are being read, so the figures may soon change. */
  surveying: z.boolean().optional(),
});
export type FleetResilience = z.infer<typeof FleetResilience>;

/** As a list of changes names them. */
export const THE_CHECKS = "the checks";

/** Other checks may see something else, but they mend nothing. */
export const hasAppChanged = (changed: string[]): boolean => changed.some((each) => each !== THE_CHECKS);

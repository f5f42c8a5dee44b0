// What is stored about an arena's resilience. `stored.ts` says where.
import { z } from "zod";
import { WorkloadKind } from "../../kube/workloads.ts";
import { Verdict } from "../../views/fault-row.ts";
import { Impact } from "../../views/impact.ts";
import { AppMap } from "../findings/app-map.ts";
import { Experiment } from "../findings/schemas.ts";
import { Failure } from "./schemas.ts";

/** A field that an earlier release stored, and that nothing reads. */
const Unread = z.unknown().optional();

/** A workload, as the cluster shows it. */
export const Surveyed = z.object({
  kind: WorkloadKind,
  name: z.string(),
  /** Changes with each rollout. */
  revision: z.string(),
  /** Changes with the content of the ConfigMaps that it reads. Absent until they have been seen. */
  config: z.string().optional(),
  /** It has one replica. */
  single: z.boolean(),
  /** These four are absent from what an earlier release surveyed. */
  replicas: z.int().optional(),
  serves: z.boolean().optional(),
  hasPreStop: z.boolean().optional(),
  /** What its manifests say that it calls: workloads, and Services that lead out of the arena. */
  calls: z.array(z.string()).optional(),
  /** It has no cells, but its rollouts count as a caller's. */
  excluded: z.boolean(),
  /** Changes with the checks that judge a fault on it. */
  checks: z.string().optional(),
  /** Its pods end, or are not replaced, as a Job's. */
  finite: z.literal(true).optional(),
  /** It is seen only through what it owns, so it is out of sight while that is being replaced. */
  inferred: z.literal(true).optional(),
  readinessProbe: Unread,
  callers: Unread,
  exempt: Unread,
});
export type Surveyed = z.infer<typeof Surveyed>;

/** The times are those at which a change was first seen. */
const Member = Surveyed.extend({
  missingSince: z.number().optional(),
  rolledAt: z.number().optional(),
  reconfiguredAt: z.number().optional(),
  resizedAt: z.number().optional(),
  checksChangedAt: z.number().optional(),
});
export type Member = z.infer<typeof Member>;

/** `at` is when the fault began. */
const Attempt = z.object({ uid: z.string(), at: z.number() });
export type Attempt = z.infer<typeof Attempt>;

/** `doubt` says why it proved nothing. */
const LastAttempt = Attempt.extend({ doubt: z.string().optional() });

/** How an experiment has fared. It is small, so that it is kept for arenas of any size. */
const Try = z.object({ experiment: Experiment, last: LastAttempt, answered: Attempt.optional() });
export type Try = z.infer<typeof Try>;

/** A finding, as far as its culprit's cell needs it. */
const Charge = Attempt.extend({
  workload: z.string(),
  dependency: z.string().nullable(),
  failure: Failure,
  claim: z.string(),
});
export type Charge = z.infer<typeof Charge>;

const WeaknessFinding = Attempt.extend({
  kind: z.string(),
  /** Absent if it is too long to keep. */
  spec: z.record(z.string(), z.unknown()).optional(),
  /** Where it struck, if its target said. `isWhole` means that it took every workload's pods there. */
  place: z
    .object({ node: z.string().optional(), zone: z.string().optional(), isWhole: z.boolean() })
    .optional(),
  /** The same for two faults that do the same. */
  signature: z.string(),
  durationMs: z.number(),
  /** How long the fault had run when the weakness showed. */
  shownAfterMs: z.number(),
  verdict: Verdict,
  detail: z.string(),
  impact: Impact.optional(),
});
export type WeaknessFinding = z.infer<typeof WeaknessFinding>;

/** One workload under a kind of failure that is not core. It has a pass or a finding, and never both. */
const CellResult = z.object({
  /** Kind/name. */
  workload: z.string(),
  failure: Failure,
  last: LastAttempt,
  /** One that is not `continuous` is from release 0.1.0, which sampled every 10 s and passed with no request at all. */
  pass: Attempt.extend({ continuous: z.literal(true).optional() }).optional(),
  finding: WeaknessFinding.optional(),
});
export type CellResult = z.infer<typeof CellResult>;

/** A fault that did not close the weakness that `of` names. */
const Retest = Attempt.extend({ of: z.string(), why: z.string() });
export type Retest = z.infer<typeof Retest>;

/** Sums, so that arenas add up to a fleet. */
export const Totals = z.object({ cells: z.int(), passed: z.int(), weak: z.int() });
export type Totals = z.infer<typeof Totals>;

const Point = Totals.extend({ at: z.number(), held: Unread });
export type Point = z.infer<typeof Point>;

export const Coverage = z.object({
  surveyedAt: z.number().optional(),
  members: z.array(Member),
  /** The longest untried first. */
  results: z.array(CellResult),
  tries: z.array(Try).default([]),
  charges: z.array(Charge).default([]),
  retests: z.array(Retest).default([]),
  /** What the last assessment saw, and whether it could cut edges. */
  assessed: z.object({ map: AppMap, networkFaults: z.boolean() }).optional(),
  series: z.array(Point),
});
export type Coverage = z.infer<typeof Coverage>;

export const NO_COVERAGE: Coverage = {
  members: [],
  results: [],
  tries: [],
  charges: [],
  retests: [],
  series: [],
};

// What the API reports of remediation. The shapes are apart from the logic, which the console must not load.
import { z } from "zod";
import { AuditEvent } from "../runtime/audit.ts";
import { IncidentRow } from "../views/incident-row.ts";
import { Decision, Detection, Evidence, Order, Outcome, ProposalSet } from "./formats.ts";

export const AppliedDomain = z.object({
  cluster: z.string(),
  name: z.string(),
  /** It rises with each change to any of the cluster's domains. */
  version: z.int(),
  by: z.string(),
  at: z.string(),
  policy: z.string(),
  services: z.array(z.string()),
  actions: z.array(z.string()),
  /** Absent from one that an earlier release stored. */
  namespaces: z.array(z.string()).optional(),
});
export type AppliedDomain = z.infer<typeof AppliedDomain>;

/** Why a detection opened no incident. It lasts `until` that time at most, and `ends_when` says what ends it sooner. */
export const Suppression = z.object({
  reason: z.enum([
    "under-way",
    "waiting",
    "dedupe",
    "disarmed",
    "debounce",
    "dependency",
    "drill",
    "assessment",
    "own-fault",
  ]),
  detail: z.string(),
  incident: z.string().optional(),
  until: z.string().optional(),
  ends_when: z.string(),
});
export type Suppression = z.infer<typeof Suppression>;

/** An SLO has its burn rate, or else the problem that kept it from being measured. */
export const Measurement = z.object({
  measured_at: z.string().optional(),
  slos: z.array(
    z.object({
      id: z.string(),
      burn: z.number().optional(),
      problem: z.string().optional(),
      suppressed: Suppression.optional(),
    }),
  ),
});

export const DomainStatus = AppliedDomain.extend(Measurement.shape);
export type DomainStatus = z.infer<typeof DomainStatus>;

export const SwitchState = z.object({
  cluster: z.string(),
  armed: z.boolean(),
  /** Why it is not armed, with a hint. */
  why: z.string().optional(),
  by: z.string().optional(),
  at: z.string().optional(),
});
export type SwitchState = z.infer<typeof SwitchState>;

/** With neither a value nor an error, there was no data. */
export const MetricReading = z.object({
  at: z.string(),
  value: z.number().optional(),
  error: z.string().optional(),
});

/** The error that an approval would get now. Forcing helps only where it is `frozen`. */
export const Obstacle = z.object({ code: z.enum(["not-burning", "halted", "frozen"]), message: z.string() });
export type Obstacle = z.infer<typeof Obstacle>;

export const IncidentDetail = IncidentRow.extend({
  domain_version: z.int(),
  /** Its SLO burns now, and this incident is why no other opens. */
  suppressed: Suppression.optional(),
  /** Only while its decision waits. */
  obstacle: Obstacle.optional(),
  detection: Detection,
  /** So far. Once there is a set, it is the set's. */
  evidence: z.array(Evidence),
  set: ProposalSet.optional(),
  /** What the recommended action does, and its reverse, in words. */
  steps: z
    .object({ description: z.string(), forward: z.array(z.string()), reverse: z.array(z.string()) })
    .optional(),
  warnings: z.array(z.string()),
  decisions: z.array(Decision),
  orders: z.array(Order),
  outcomes: z.array(Outcome),
  /** Of the success metric, since the action was applied. */
  readings: z.array(MetricReading),
  events: z.array(AuditEvent),
});
export type IncidentDetail = z.infer<typeof IncidentDetail>;

/** How one action stands for one failure class. The counts are of drills within `maxAge`, of the action as it is now. */
export const Trust = z.object({
  cluster: z.string(),
  domain: z.string(),
  action: z.string(),
  failure_class: z.string(),
  /** "not-required" is an action that the policy's `trust` does not name. */
  state: z.enum(["trusted", "unproven", "not-required"]),
  drills: z.int(),
  passes: z.int(),
  /** Passes since the last failure. */
  streak: z.int(),
  /** Of the success rate, at 95%. Absent with no drills. */
  lower_bound: z.number().optional(),
  last_drill_at: z.string().optional(),
  required: z.object({ minDrills: z.int(), minSuccessLowerBound: z.number(), maxAge: z.string() }).optional(),
  /** When age takes the trust away, with no more drills. */
  expires_at: z.string().optional(),
  passes_needed: z.int().optional(),
  missing: z.string().optional(),
});
export type Trust = z.infer<typeof Trust>;

/** With no cases there is no score. A bin with no cases is left out. */
export const Reliability = z.object({
  cases: z.int(),
  brier: z.number().optional(),
  /** What always saying the overall success rate would have scored. */
  baseline_brier: z.number().optional(),
  bins: z.array(
    z.object({
      from: z.number(),
      to: z.number(),
      cases: z.int(),
      confidence: z.number(),
      success_rate: z.number(),
    }),
  ),
});
export type Reliability = z.infer<typeof Reliability>;

export const Calibration = z.object({ all: Reliability, drills: Reliability, incidents: Reliability });
export type Calibration = z.infer<typeof Calibration>;

export const UndoResult = z.object({
  action: z.string(),
  /** One that is "undoing" is still being retried. */
  state: z.enum(["undone", "undoing", "failed"]),
  error: z.string().optional(),
  /** What the undo has not put back, and why. */
  left: z.array(z.string()),
  /** Who had asked for it before. */
  already_by: z.string().optional(),
});
export type UndoResult = z.infer<typeof UndoResult>;

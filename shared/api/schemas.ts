// The shapes that the API takes and gives, beyond those that the logic already has.
import { z } from "zod";
import { Fields, Manifest } from "../chaos/manifest.ts";
import { Observation } from "../chaos/probes/probe.ts";
import { Autonomy, CycleOutlook } from "../chaos/schemas.ts";
import { AuditEvent } from "../runtime/audit.ts";
import { Limits, SettingFields } from "../config/config.ts";
import { SignedDuration } from "../core/duration.ts";
import { Label, Labels } from "../core/names.ts";
import { FieldPath } from "../core/text.ts";
import { ArenaScope } from "../fleet/arenas.ts";
import { Baseline, Reachability } from "../fleet/schemas.ts";
import { Source } from "../fleet/settings.ts";
import { FaultRow } from "../views/fault-row.ts";
import { Trouble } from "../views/trouble.ts";

export const InCluster = z.strictObject({
  cluster: z.string().optional().describe("Optional while there is one cluster"),
});
export const InArena = InCluster.extend({ namespace: Label });
export const MaybeInArena = InCluster.extend({ namespace: Label.optional() });

export const limitOf = (usual: number, most = 500): z.ZodDefault<z.ZodCoercedNumber<number | string>> =>
  z.coerce.number<number | string>().int().min(1).max(most).default(usual);

export const FaultRequest = MaybeInArena.extend({
  mode: z.enum(["manifest", "intent"]).optional().describe("By default, intent when there is one"),
  intent: z.string().trim().min(1).max(2000).optional(),
  manifest: z.unknown().optional().describe("A whole FaultManifest, in place of the fields below"),
  workload: z.string().max(300).optional().describe("A name, or Kind/name"),
  node: z.string().max(300).optional().describe("Only the pods on this node; alone, those of every workload"),
  zone: z.string().max(300).optional().describe("The same, for a zone"),
  engine: z.string().optional().describe("By default, the kind's"),
  api_version: z.string().optional(),
  kind: z.string().optional(),
  spec: z.union([Fields, z.string()], { error: "must be an object, or one as JSON text" }).optional(),
  duration: SignedDuration.optional(),
});
export type FaultRequest = z.infer<typeof FaultRequest>;

export const Submitted = z.object({
  fault_uid: z.string(),
  engine: z.string(),
  kind: z.string(),
  state: z.enum(["applied", "applying"]),
});

export const Translated = z.object({
  engine: z.string(),
  kind: z.string(),
  namespace: z.string(),
  workload: z.string().optional(),
  node: z.string().optional(),
  zone: z.string().optional(),
  spec: Fields,
  duration: SignedDuration,
  rationale: z.string().optional(),
  manifest: Manifest,
});

export const ActiveFault = z.object({
  fault_uid: z.string(),
  cluster: z.string(),
  engine_uid: z.string(),
  manifest: Manifest,
  state: z.enum(["applying", "active", "ending"]),
  /** When its lease was granted. */
  applied_at: z.string(),
  deadline: z.string(),
  holder: z.string(),
  last_beat: z.string(),
  ends_in_cluster: z.boolean(),
  undo_error: z.string().optional(),
  requested_by: z.string().optional(),
  /** NAMESPACE/KIND/NAME. */
  workloads: z.array(z.string()).default([]),
  /** The steady-state checks that failed when last sampled, with the workload or Service that each looks at. */
  failing_checks: z.array(z.object({ name: z.string(), subject: z.string().optional() })).default([]),
});
export type ActiveFault = z.infer<typeof ActiveFault>;

export const FaultDetail = FaultRow.extend({
  api_version: z.string().optional(),
  state: z.enum(["applying", "applied", "refused"]),
  refusal: z.string().optional(),
  refusal_code: z.string().optional(),
  refusal_path: FieldPath.optional(),
  /** Nothing more will happen to it. */
  closed: z.boolean(),
  samples: z.array(
    z.object({
      at: z.string(),
      phase: z.string(),
      checks: z.array(Observation.extend({ name: z.string() })),
    }),
  ),
  /** For each check that sends requests, those sent in each second. In a long fault the older seconds are merged. */
  series: z
    .array(
      z.object({
        name: z.string(),
        buckets: z.array(
          z.object({
            at: z.string(),
            seconds: z.int(),
            requests: z.int(),
            failures: z.int(),
            slowest_ms: z.number(),
          }),
        ),
      }),
    )
    .default([]),
  /** The restarts whose times are known. `impact` counts them all. */
  restarts: z
    .array(z.object({ at: z.string(), workload: z.string(), pod: z.string(), cause: z.string() }))
    .default([]),
  events: z.array(AuditEvent),
});
export type FaultDetail = z.infer<typeof FaultDetail>;

export const BaselineStatus = z.object({
  exists: z.boolean(),
  baseline: Baseline.optional(),
  attempt: z
    .object({
      state: z.enum(["watching", "established", "failed"]),
      problem: z.string().optional(),
      by: z.string().optional(),
      started_at: z.string().optional(),
      /** How long every workload has to stay Ready, and since when they have. */
      window: SignedDuration.optional(),
      stable_since: z.string().optional(),
    })
    .optional(),
});
export type BaselineStatus = z.infer<typeof BaselineStatus>;

export const ClusterStatus = z.object({
  name: z.string(),
  labels: Labels,
  limits: Limits,
  /** Those that it last showed, and those that the configuration or the settings name. */
  arenas: z.array(z.string()),
  reach: Reachability,
  autonomous: SettingFields.pick({ enabled: true, namespaces: true, paused: true }),
  /** For each arena in autonomous mode. */
  cycles: z.array(CycleOutlook).default([]),
  /** When a window or a blackout may next change those, with no event. */
  changes_at: z.string().optional(),
  /** Its own halt. The fleet's is apart. */
  halted: Source.optional(),
  trouble: Trouble.optional(),
});
export type ClusterStatus = z.infer<typeof ClusterStatus>;

export const FleetStatus = z.object({
  name: z.string(),
  version: z.string(),
  /** The control plane's clock, which deadlines go by. */
  now: z.string(),
  halted: Source.optional(),
  clusters: z.array(ClusterStatus),
});
export type FleetStatus = z.infer<typeof FleetStatus>;

export const Me = z.object({
  email: z.string(),
  can_write: z.boolean(),
  can_admin: z.boolean(),
  /** An agent writes, but answers no incident: a hold asks for a person. */
  is_agent: z.boolean().optional(),
  auth: z.string(),
});
export type Me = z.infer<typeof Me>;

export const ConfigView = z.object({
  version: z.string(),
  cluster: z.string(),
  executor: z.object({ ...Limits.shape, llm: z.string() }),
  arenas: z.array(ArenaScope),
  /** Set when the cluster could not be asked for its arenas. */
  arenas_error: z.string().optional(),
  autonomous: Autonomy,
  ui: z.object({ auth: z.string() }),
  you: Me,
});

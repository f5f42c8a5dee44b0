// What the API reports of chaos. The shapes are apart from the logic, which the console must not load.
import { z } from "zod";
import { PolicyState } from "../kube/admission.ts";
import { SettingFields, Tier } from "../config/config.ts";
import { durationBetween, HOUR_MS, SignedDuration } from "../core/duration.ts";
import { Source, Sources } from "../fleet/settings.ts";
import { Manifest } from "./manifest.ts";

/** The console and the commands also read deployments of a release that has no windows. */
const ReportedSettings = SettingFields.extend({
  windows: SettingFields.shape.windows.default([]),
  blackouts: SettingFields.shape.blackouts.default([]),
});

/** What keeps cycles from an arena. `until` is when it next opens, and `id` is an incident's, a drill's or an assessment's. */
export const CycleObstacle = z.object({
  reason: z.enum([
    "halted",
    "paused",
    "no-baseline",
    "blackout",
    "outside-window",
    "invalid-setting",
    "incident",
    "drill",
    "assessment",
  ]),
  detail: z.string(),
  until: z.string().optional(),
  id: z.string().optional(),
});
export type CycleObstacle = z.infer<typeof CycleObstacle>;

export const SkippedCycle = z.object({ reason: z.string(), detail: z.string(), at: z.string() });
export type SkippedCycle = z.infer<typeof SkippedCycle>;

export const CycleOutlook = z.object({
  namespace: z.string(),
  running: z.boolean(),
  obstacles: z.array(CycleObstacle),
  /** The next cycle starts no sooner. Absent once it is due. */
  due_at: z.string().optional(),
  /** Set while the last cycle applied nothing, for a cause that may still hold. */
  last_skip: SkippedCycle.optional(),
});
export type CycleOutlook = z.infer<typeof CycleOutlook>;

/** The one that is in force, or else the next. It is empty if there will be none. */
const Occurrence = z.object({ start: z.string().optional(), end: z.string().optional() });

export const Autonomy = z.object({
  settings: ReportedSettings,
  /** Who last changed them. Absent while they are the installation's. */
  source: Source.optional(),
  /** The same, for each setting that an admin has overridden. */
  sources: Sources.default({}),
  defaults: ReportedSettings,
  halted: Source.extend({ scope: z.string() }).optional(),
  /** For each arena in autonomous mode. */
  cycles: z.array(CycleOutlook).default([]),
  /** The same, as it would be under `defaults`. */
  cycles_if_reset: z.array(CycleOutlook).default([]),
  /** For each of the windows and blackouts, in their order. */
  occurrences: z.object({ windows: z.array(Occurrence), blackouts: z.array(Occurrence) }).optional(),
});
export type Autonomy = z.infer<typeof Autonomy>;

export const LeftOut = z.object({ engine: z.string(), resource_kind: z.string(), reason: z.string() });
export type LeftOut = z.infer<typeof LeftOut>;

export const CatalogEntry = z.object({
  engine: z.string(),
  api_version: z.string(),
  resource_kind: z.string(),
  /** The least. A spec, or the pods that it reaches, can raise it. */
  blast_radius_tier: Tier,
  description: z.string(),
  /** Its pods are the targets' workloads', or those that its spec selects. Or it needs only an arena. */
  aims_at: z.enum(["workloads", "selector", "arena"]),
  /** A spec that works, as JSON text. */
  spec_template: z.string(),
  spec_schema: z.record(z.string(), z.unknown()),
  efficacy_gate: z.string(),
  /** False when only the control plane, or `simian rescue`, can end it. */
  ends_in_cluster: z.boolean(),
});
export type CatalogEntry = z.infer<typeof CatalogEntry>;

export const KindCheck = z.object({
  kind: z.string(),
  works: z.enum(["yes", "no", "unknown"]),
  why: z.string().optional(),
});
export type KindCheck = z.infer<typeof KindCheck>;

export const ArenaCheck = z.object({
  name: z.string(),
  missing: z.array(z.string()),
  /** Whether the admission policy holds the identity there. */
  policy: PolicyState.optional(),
  /** The node on which the kinds' images and kernel modules were tried, if any was. */
  node: z.string().optional(),
  kinds: z.array(KindCheck),
});
export type ArenaCheck = z.infer<typeof ArenaCheck>;

export const ClusterCheck = z.object({
  cluster: z.string(),
  reachable: z.boolean(),
  server: z.string().optional(),
  identity: z.string().optional(),
  arenas: z.array(ArenaCheck),
  /** Each keeps Simian from working there, and has a hint. */
  problems: z.array(z.string()),
  warnings: z.array(z.string()),
});
export type ClusterCheck = z.infer<typeof ClusterCheck>;

export const Preview = z.object({
  pods: z.array(z.string()),
  workloads: z.array(z.string()),
  change: z.string(),
  duration: SignedDuration,
  blast_radius_tier: z.string(),
  probes: z.array(z.string()),
  checks: z.array(z.string()),
  /** What the probe pod would send, if the app recovers at once. */
  requests: z
    .array(z.object({ check: z.string(), method: z.string(), per_second: z.number(), total: z.int() }))
    .default([]),
  warnings: z.array(z.string()),
});
export type Preview = z.infer<typeof Preview>;

export const describeRequests = (requests: Preview["requests"] = []): string[] =>
  requests.map(
    ({ check, method, per_second: rate, total }) =>
      `${check} sends about ${total} ${method} requests, ${rate} a second`,
  );

export const CycleCaps = SettingFields.pick({
  max_faults_per_cycle: true,
  max_severity_per_cycle: true,
  hypothesis: true,
});
export type CycleCaps = z.infer<typeof CycleCaps>;

export const Budget = z.object({
  /** 0 leaves the installation's cap. */
  max_concurrent_faults: z.int().min(0).optional(),
  min_cooldown: durationBetween(0, HOUR_MS).optional(),
  max_severity_tier: Tier.optional(),
});

export const PlannedFault = z.object({
  order: z.int(),
  rationale: z.string(),
  duration_rationale: z.string(),
  depends_on: z.array(z.int()),
  manifest: Manifest,
});
export type PlannedFault = z.infer<typeof PlannedFault>;

export const Plan = z.object({
  plan_id: z.string(),
  hypothesis: z.string(),
  steps: z.array(PlannedFault),
  budget: Budget,
});
export type Plan = z.infer<typeof Plan>;

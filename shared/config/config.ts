// The configuration set at install time. Nothing at run time can widen it.
import { z } from "zod";
import { durationBetween, HOUR_MS, MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { RequestError } from "../core/errors.ts";
import { Label, UNNAMED_DEPLOYMENT } from "../core/names.ts";
import { Blackouts, Windows } from "./windows.ts";
import { listed, suggest } from "../core/text.ts";

export const VERSION = "0.1.0";

export const Tier = z.enum(["namespace", "node", "external"]);
export type Tier = z.infer<typeof Tier>;
export const isWider = (a: Tier, b: Tier): boolean => Tier.options.indexOf(a) > Tier.options.indexOf(b);

export const Limits = z.strictObject({
  duration_ceiling: durationBetween(SECOND_MS, 24 * HOUR_MS).default(15 * MINUTE_MS),
  /** 0 is no cap. */
  max_concurrent_faults: z.int().min(0).default(3),
  min_cooldown: durationBetween(0, 168 * HOUR_MS).default(0),
  permitted_tiers: z.array(Tier).default(["namespace"]),
  max_pods_per_fault: z.int().min(1).max(1000).default(50),
  default_probes: z.boolean().default(true),
});
export type Limits = z.infer<typeof Limits>;

export const EVERY_ARENA = "*";

export const SettingFields = z.strictObject({
  enabled: z.boolean(),
  namespaces: z.array(Label).max(200),
  interval: durationBetween(SECOND_MS, 720 * HOUR_MS),
  max_faults_per_cycle: z.int().min(1).max(50),
  max_severity_per_cycle: Tier,
  hypothesis: z.string().max(2000),
  paused: z.array(z.union([z.literal(EVERY_ARENA), Label])).max(200),
  /** With none, it is always open. */
  windows: Windows,
  blackouts: Blackouts,
});
export type Settings = z.infer<typeof SettingFields>;

const DEFAULT_SETTINGS: Settings = {
  enabled: false,
  namespaces: [],
  interval: 5 * MINUTE_MS,
  max_faults_per_cycle: 3,
  max_severity_per_cycle: "namespace",
  hypothesis: "",
  paused: [],
  windows: [],
  blackouts: [],
};

/** `base` with each value that `changes` gives. */
export const overlay = <T extends object>(base: T, changes: Partial<T>): T => ({
  ...base,
  ...Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined)),
});

const LabelKey = z.string().regex(/^[A-Za-z0-9][-\w./]{0,62}$/);

export const ClusterConfig = z.strictObject({
  name: Label,
  labels: z.record(LabelKey, z.string().max(63)).default({}),
  /** Which real cluster the name stands for. A lease is undone only at the address where it was granted. */
  address: z.string().optional(),
  /** When not empty, these are the arenas, whatever the namespaces' annotations say. */
  eligible_namespaces: z.array(Label).default([]),
  limits: Limits.prefault({}),
  /**
   * Only `simian-eval` sets it. What a fault creates has no labels and no timer, which would be clues for the agent
   * under test. The arena is not sampled, and the fault gets no verdict on it.
   */
  blind: z.boolean().optional(),
  autonomous: SettingFields.partial()
    .transform((given) => overlay(DEFAULT_SETTINGS, given))
    .prefault({}),
});
export type ClusterConfig = z.infer<typeof ClusterConfig>;

export const Provider = z.enum(["gemini", "openai", "anthropic", "rules"]);
export type Provider = z.infer<typeof Provider>;

export const PagerStyle = z.enum(["direct", "symptoms-only"]);
export type PagerStyle = z.infer<typeof PagerStyle>;

export const clusterList = <C extends { name: string }>(cluster: z.ZodType<C>): z.ZodType<C[]> =>
  z
    .array(cluster)
    .min(1)
    .refine((clusters) => new Set(clusters.map(({ name }) => name)).size === clusters.length, {
      error: "two clusters have the same name; rename one",
    });

export const RemediationConfig = z.strictObject({
  /** "dry" renders each order, and touches nothing. */
  executor: z.enum(["dry", "live"]).default("dry"),
  dedupe_window: durationBetween(0, 168 * HOUR_MS).default(HOUR_MS),
  allow_exec: z.boolean().default(false),
  approval_requests: z.boolean().default(false),
  /** Whether `step` has a Slack webhook. */
  slack: z.boolean().default(false),
});
export type RemediationConfig = z.infer<typeof RemediationConfig>;

export const Config = z.strictObject({
  name: z.string().default(UNNAMED_DEPLOYMENT),
  /** Names this process on the leases that it grants. */
  holder: z.string().default("simian"),
  clusters: clusterList(ClusterConfig),
  llm: z
    .strictObject({
      provider: Provider.default("rules"),
      model: z.string().optional(),
      daily_token_budget: z.int().min(0).default(2_000_000),
      debug_payloads: z.boolean().default(false),
    })
    .prefault({}),
  images: z
    .strictObject({
      probe: z.string().optional(),
      network: z.string().optional(),
      netem: z.string().optional(),
      kill: z.string().optional(),
    })
    .prefault({}),
  remediation: RemediationConfig.prefault({}),
  /** Absent while the pager is off. */
  pager: z.strictObject({ style: PagerStyle }).optional(),
});
export type Config = z.infer<typeof Config>;

export const isConfigured = ({ clusters }: Config, name: string): boolean =>
  clusters.some((cluster) => cluster.name === name);

/** The name may be left out while there is only one cluster. */
export function clusterNamed<C extends { name: string }>(
  { clusters }: { clusters: C[] },
  name: string | undefined,
): C {
  const names = clusters.map((cluster) => cluster.name);
  const found = clusters.find((cluster) => (name === undefined ? names.length === 1 : cluster.name === name));
  if (found) return found;
  throw name === undefined
    ? new RequestError(
        "input",
        `there are several clusters; name one of ${listed(names)}, as with --cluster`,
        ["cluster"],
      )
    : new RequestError("cluster-not-found", `there is no cluster "${name}"; ${suggest(name, names)}`);
}

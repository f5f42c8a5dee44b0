// Stage 2 of 5 (parse, validate, dry run, precheck, admit). All of it is pure. `validateManifest` needs no cluster,
// and runs on submission. `validateTargets` repeats it, and judges the snapshot that the dry run has read.
import { z } from "zod";
import { type Config, isWider, type Limits, Tier } from "../../config/config.ts";
import { formatDuration, SECOND_MS } from "../../core/duration.ts";
import { allow, type Refusable, refuse } from "../../core/refusal.ts";
import { listed, plural } from "../../core/text.ts";
import { leadsToPods } from "../../kube/selectors.ts";
import type { ArenaSnapshot } from "../../fleet/snapshot.ts";
import { refOf, WorkloadRef } from "../../kube/workloads.ts";
import { Change } from "../../lease/change.ts";
import { chosen, ChosenPod } from "../../lease/drivers/driver.ts";
import { kindOf } from "../catalog.ts";
import { type Check, hostIn } from "../checks.ts";
import type { PlanInput, Effect, FaultKind } from "../engines/kind.ts";
import { arenasOf, isPlaced, type Manifest } from "../manifest.ts";
import { Probe, type ManifestProbe } from "../probes/probe.ts";
import { Failure } from "../resilience/schemas.ts";
import {
  describeSpared,
  exclusionAmong,
  exclusionAmongStrays,
  badExclusionRefusal,
  ownersOf,
  resolveSparing,
} from "../targets.ts";

/** A manifest, resolved to one change on these pods. */
export const Injection = z.object({
  tier: Tier,
  change: Change,
  workloads: z.array(WorkloadRef),
  /** On a node or in a zone: those of the workloads that it leaves no pod. */
  stranded: z.array(WorkloadRef).optional(),
  scoredAs: Failure.optional(),
  pods: z.array(ChosenPod),
  /** The keys of the disruption budgets that it draws on. */
  budgets: z.array(z.string()),
  /** The probes that it must pass. */
  gates: z.array(Probe),
  /** The names of those probes that the kind added. */
  defaults: z.array(z.string()),
  recovery: z.array(Probe),
});
export type Injection = z.infer<typeof Injection>;

type ValidManifest = { kind: FaultKind; tier: Tier; plan: (input: PlanInput) => Refusable<Effect> };

/** All that can be judged without the cluster. A declared tier only raises the kind's own. */
export function validateManifest(
  manifest: Manifest,
  { duration_ceiling: ceiling }: Limits,
): Refusable<ValidManifest> {
  const kind = kindOf(manifest);
  if (!kind.ok) return kind;
  const plan = kind.value.read(
    isPlaced(manifest) ? (kind.value.onPlace?.(manifest.spec) ?? manifest.spec) : manifest.spec,
  );
  if (!plan.ok) return plan;

  const { duration, blast_radius_tier: declared } = manifest;
  if (duration < SECOND_MS || duration > ceiling) {
    const problem =
      duration > ceiling ? "is over the ceiling" : duration > 0 ? "is too short" : "is not positive";
    return refuse(
      duration > ceiling ? "duration-over-ceiling" : "schema-invalid",
      `duration ${formatDuration(duration)} ${problem}; ask for between 1s and ${formatDuration(ceiling)}`,
      ["duration"],
    );
  }
  const own = kind.value.entry.blast_radius_tier;
  return allow({
    kind: kind.value,
    plan: plan.value,
    tier: declared && isWider(declared, own) ? declared : own,
  });
}

/** Both are absent for a host that does not have the form of a Service's. */
export function serviceNameIn(host: string): { name?: string; namespace?: string } {
  const [, name, namespace] = /^([^.]+)(?:\.([^.]+)(?:\.svc(?:\.cluster\.local)?)?)?$/.exec(host) ?? [];
  return { name, namespace };
}

/** Whoever may ask for a fault may not send requests, or read, beyond its arenas. */
function leavesArenas(
  { spec }: ManifestProbe | Check,
  arenas: string[],
  { services }: ArenaSnapshot,
): boolean {
  if ("namespace" in spec && spec.namespace !== undefined && !arenas.includes(spec.namespace)) return true;
  const host = hostIn(spec);
  if (host === undefined) return false;
  const { name, namespace = arenas[0] } = serviceNameIn(host);
  return !services.some(
    (each) => each.metadata.name === name && each.metadata.namespace === namespace && leadsToPods(each),
  );
}

/** An admin's checks may call anything. A fault's own come from any writer, so they are held to what a probe may do. */
export function ownChecksRefusal(
  manifest: Pick<Manifest, "targets">,
  checks: Check[],
  snapshot: ArenaSnapshot,
): Refusable<never> | undefined {
  const arenas = arenasOf(manifest);
  if (checks.length > 0 && arenas.length > 1)
    return refuse("schema-invalid", "a fault that brings checks has one arena; narrow its targets");
  const outside = checks.find((check) => leavesArenas(check, arenas, snapshot));
  return (
    outside &&
    refuse(
      "namespace-not-eligible",
      `check ${outside.name} reaches beyond the fault's arena; keep it to the pods and Services of ${arenas.join()}`,
      ["checks", checks.indexOf(outside)],
    )
  );
}

export type ValidationInput = {
  uid: string;
  snapshot: ArenaSnapshot;
  limits: Limits;
  images: Config["images"];
};
export type ValidatedInjection = Injection & { warnings: string[] };

function tierRefusal(
  tier: Tier,
  { permitted_tiers: permitted }: Limits,
  why?: string,
): Refusable<never> | undefined {
  if (permitted.includes(tier)) return undefined;
  return refuse(
    "tier-not-permitted",
    `tier ${tier}${why ? ` (${why})` : ""} is not permitted here; the permitted tiers are ${listed(permitted) || "none"}, as --permitted-tiers or permitted_tiers sets`,
  );
}

export function validateTargets(
  manifest: Manifest,
  { uid, snapshot, limits, images }: ValidationInput,
): Refusable<ValidatedInjection> {
  const valid = validateManifest(manifest, limits);
  if (!valid.ok) return valid;
  const { kind, tier: declared, plan } = valid.value;
  const unavailable = kind.unavailable?.(snapshot);
  if (unavailable) {
    return refuse(
      "unknown-gvk",
      `${manifest.resource_kind} is not in this cluster's catalog, because ${unavailable}; choose another kind`,
    );
  }

  if (isPlaced(manifest) && kind.entry.aims_at !== "workloads") {
    return refuse(
      "target-incompatible",
      `${manifest.resource_kind} chooses its pods by its spec, and takes no node or zone in a target; use a native kind, such as PodKill or NetworkBlock`,
      ["targets"],
    );
  }

  const badExclusion = badExclusionRefusal(snapshot);
  if (badExclusion) return badExclusion;

  const { probes = [] } = manifest;
  const arenas = arenasOf(manifest);
  const outside = probes.find((probe) => leavesArenas(probe, arenas, snapshot));
  if (outside) {
    return refuse(
      "namespace-not-eligible",
      `probe ${outside.name} reaches beyond the fault's arenas; keep it to the pods and Services of ${listed(arenas)}`,
    );
  }
  const resolved =
    kind.entry.aims_at === "workloads"
      ? resolveSparing(manifest.targets, snapshot, kind.leavesOut)
      : allow({ reached: [], spared: [] });
  if (!resolved.ok) return resolved;
  const { reached } = resolved.value;
  const effect = tierRefusal(declared, limits) ?? plan({ uid, manifest, reached, snapshot, images });
  if (!effect.ok) return effect;

  // However the kind chose its pods, these checks are made on what it chose.
  const { change, pods, probes: ofKind, newPods = 0, raised = [] } = effect.value;
  const { recovery = [], budgets = [], warnings = [] } = effect.value;
  const workloads = ownersOf(pods, snapshot);
  const { tier, why } = raised.reduce<{ tier: Tier; why?: string }>(
    (widest, each) => (isWider(each.tier, widest.tier) ? each : widest),
    { tier: declared },
  );
  const refused =
    exclusionAmong(workloads, snapshot.arenas) ??
    exclusionAmongStrays(pods, snapshot) ??
    tierRefusal(tier, limits, why);
  if (refused) return refused;
  if (pods.length + newPods > limits.max_pods_per_fault) {
    return refuse(
      "too-many-pods",
      `the fault would touch ${plural(pods.length + newPods, "pod")}, over the cap of ${limits.max_pods_per_fault}; narrow its targets, or set a count`,
    );
  }

  const defaults = limits.default_probes
    ? ofKind.filter(({ name }) => !probes.some((probe) => probe.name === name))
    : [];
  return allow({
    tier,
    change,
    workloads: workloads.map(refOf),
    ...(isPlaced(manifest) && {
      stranded: workloads.filter((each) => each.pods.every((pod) => pods.includes(pod))).map(refOf),
    }),
    scoredAs: effect.value.scoredAs,
    pods: pods.map(chosen),
    budgets,
    gates: [...defaults, ...probes],
    defaults: defaults.map(({ name }) => name),
    // Recovery repeats the kind's own probes, so it is meaningful only where those all ran.
    recovery: defaults.length === ofKind.length ? recovery : [],
    warnings: [
      ...(why === undefined ? [] : [`Its tier is ${tier}: ${why}.`]),
      ...describeSpared(resolved.value.spared),
      ...warnings,
    ],
  });
}

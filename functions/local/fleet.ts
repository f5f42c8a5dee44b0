// The clusters that `serve` fronts: kubeconfig contexts, whose own settings override the flags.
import { z } from "zod";
import type { GrafanaOptions } from "../../infra/grafana.ts";
import { connectCluster } from "../../infra/kubernetes/index.ts";
import { createLoki } from "../../infra/loki/index.ts";
import { createPrometheus } from "../../infra/prometheus/index.ts";
import { managedClusterOf, ofOneCluster } from "../../infra/prometheus/managed.ts";
import { createTempo } from "../../infra/tempo/index.ts";
import { Fields } from "../../shared/chaos/manifest.ts";
import { ClusterConfig, EVERY_ARENA, overlay, type Tier } from "../../shared/config/config.ts";
import { RequestError, UsageError } from "../../shared/core/errors.ts";
import type { Logs } from "../../shared/ports/evidence.ts";
import type { BrowsablePrometheus, Prometheus } from "../../shared/ports/prometheus.ts";
import { Label } from "../../shared/core/names.ts";
import { parseInput, suggest } from "../../shared/core/text.ts";
import { problemIn, type Located } from "../../shared/input/located.ts";
import { unquoteNumbers } from "../../shared/input/numbers.ts";
import { requireAs } from "../../shared/input/read.ts";
import { calendarProblem } from "../../shared/fleet/windows.ts";
import { readDocument, sourceName } from "../../infra/files/documents.ts";
import type { Window, WrittenSpan } from "../../shared/config/windows.ts";
import type { HostedCluster } from "../ports.ts";

export type WindowFlags = { window?: z.input<typeof Window>[]; blackout?: WrittenSpan[] };

export type FleetFlags = WindowFlags & {
  kubeconfig?: string;
  context?: string[];
  clusters?: string;
  prometheusUrl?: string;
  lokiUrl?: string;
  tempoUrl?: string;
  eligibleNamespace?: string[];
  durationCeiling?: string;
  maxConcurrentFaults?: number;
  minCooldown?: string;
  permittedTiers?: Tier[];
  maxPodsPerFault?: number;
  defaultEfficacyProbes?: boolean;
  autonomous?: boolean;
  autonomousNamespace?: string[];
  cycleInterval?: string;
  maxFaultsPerCycle?: number;
  maxSeverityPerCycle?: Tier;
  hypothesisHint?: string;
};

const NAME_MAX_LENGTH = 63;

/** Records name their cluster after its context, so a changed current context never gets another cluster's undo. */
export const clusterNameOf = (context: string): string =>
  context
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(-NAME_MAX_LENGTH)
    .replace(/^-|-$/g, "") || "cluster";

/** Credentials go only to the flag's URL, since an entry's may be someone else's server. */
function backendOf<T>(
  create: (options: GrafanaOptions) => T,
  prefix: string,
  flagUrl: string | undefined,
  url = flagUrl,
): T | undefined {
  if (url === undefined) return undefined;
  const read = (name: string): string | undefined => process.env[`${prefix}_${name}`] || undefined;
  const credentials = { token: read("TOKEN"), username: read("USERNAME"), password: read("PASSWORD") };
  return create({ url, tenant: read("TENANT"), ...(url === flagUrl && credentials) });
}

export const prometheusAt = (flagUrl: string | undefined, ownUrl?: string): BrowsablePrometheus | undefined =>
  backendOf(createPrometheus, "PROMETHEUS", flagUrl, ownUrl);

/** As `prometheusAt`. Managed Service for Prometheus is asked only for the context's cluster. */
export function prometheusFor(
  context: string,
  flagUrl: string | undefined,
  ownUrl?: string,
): Prometheus | undefined {
  const prometheus = prometheusAt(flagUrl, ownUrl);
  const managed = managedClusterOf(ownUrl ?? flagUrl ?? "", context);
  return prometheus && managed ? ofOneCluster(prometheus, managed) : prometheus;
}

function lokiOf(options: GrafanaOptions): Logs {
  const { LOKI_NAMESPACE_LABEL: namespaceLabel, LOKI_CONTAINER_LABEL: containerLabel } = process.env;
  return createLoki({ ...options, namespaceLabel, containerLabel });
}

const Url = z.url({ protocol: /^https?$/ });

/** `limits` and `autonomous` are validated after they are merged over the flags. */
export const ClusterEntry = z.strictObject({
  context: z.string().min(1).optional(),
  labels: Fields.optional(),
  arenas: z
    .array(Label)
    .min(1, "is empty; name an arena, or leave it out to go by the annotation")
    .optional(),
  limits: Fields.optional(),
  autonomous: Fields.optional(),
  prometheus: Url.optional(),
  loki: Url.optional(),
  tempo: Url.optional(),
});
type ClusterEntry = z.infer<typeof ClusterEntry>;

const FleetFile = z.strictObject({
  clusters: z
    .record(z.string(), ClusterEntry.nullable(), "must map each cluster's name to its settings")
    .refine((clusters) => Object.keys(clusters).length > 0, "is empty; name a cluster"),
});

export const limitsOf = (flags: Omit<FleetFlags, "context">): object => ({
  duration_ceiling: flags.durationCeiling,
  max_concurrent_faults: flags.maxConcurrentFaults,
  min_cooldown: flags.minCooldown,
  permitted_tiers: flags.permittedTiers,
  max_pods_per_fault: flags.maxPodsPerFault,
  default_probes: flags.defaultEfficacyProbes,
});

function configOf(name: string, entry: ClusterEntry, flags: FleetFlags): unknown {
  const autonomous = {
    enabled: flags.autonomous,
    namespaces: flags.autonomousNamespace,
    interval: flags.cycleInterval,
    max_faults_per_cycle: flags.maxFaultsPerCycle,
    max_severity_per_cycle: flags.maxSeverityPerCycle,
    hypothesis: flags.hypothesisHint,
    windows: flags.window,
    blackouts: flags.blackout,
  };
  return {
    name,
    labels: entry.labels,
    eligible_namespaces: entry.arenas ?? flags.eligibleNamespace,
    limits: overlay(limitsOf(flags), entry.limits ?? {}),
    autonomous: overlay<object>(autonomous, entry.autonomous ?? {}),
  };
}

type File = { source: string; located: Located };

function autonomyProblem(
  { name, autonomous, eligible_namespaces: arenas }: ClusterConfig,
  inFile: boolean,
): string | undefined {
  const { enabled, namespaces, paused } = autonomous;
  const inCalendar = calendarProblem(autonomous);
  if (inCalendar) return `clusters.${name}.autonomous.${inCalendar.problem}`;
  if (enabled && namespaces.length === 0)
    return `autonomous mode needs an arena; ${inFile ? `set autonomous.namespaces for ${name}` : "add --autonomous-namespace NAME"}`;
  const outside = arenas.length > 0 ? namespaces.find((each) => !arenas.includes(each)) : undefined;
  if (outside)
    return `autonomous mode names "${outside}", which is not an arena of ${name}; ${suggest(outside, arenas)}`;
  // A misspelt pause would leave the arena running.
  const known = [EVERY_ARENA, ...namespaces, ...arenas];
  const unknown = paused.find((each) => !known.includes(each));
  return (
    unknown &&
    `autonomous.paused names "${unknown}", which is not an arena of ${name}; ${suggest(unknown, known)}`
  );
}

function entriesOf(file: File | undefined, contexts: string[] = []): (ClusterEntry & { name?: string })[] {
  if (file === undefined)
    return contexts.length > 0 ? [...new Set(contexts)].map((context) => ({ context })) : [{}];
  if (contexts.length > 0) throw new UsageError("both --clusters and --context are given; choose one");
  const { clusters } = requireAs(FleetFile, file.located, file.source);
  return Object.entries(clusters).map(([name, entry]) => ({ name, context: name, ...entry }));
}

/** `configs` are valid, and still in the form that a file has. `urls` are those of each cluster's backends. */
export type Fleet = {
  configs: unknown[];
  clusters: Map<string, HostedCluster>;
  urls: Map<string, Pick<ClusterEntry, "prometheus" | "loki" | "tempo">>;
};

export async function openFleet(flags: FleetFlags): Promise<Fleet> {
  const { kubeconfig, clusters: path, prometheusUrl: url } = flags;
  const file =
    path === undefined ? undefined : { source: sourceName(path), located: await readDocument(path) };
  const fleet: Fleet = { configs: [], clusters: new Map(), urls: new Map() };
  const servers = new Map<string | undefined, string>();
  for (const entry of entriesOf(file, flags.context)) {
    const cluster = connectCluster({ kubeconfig, context: entry.context });
    const name = entry.name ?? clusterNameOf(cluster.context);
    if (fleet.clusters.has(name))
      throw new RequestError("input", `two contexts would both be the cluster ${name}; rename one`);
    // Each name has a ledger of its own, so a second name would get round the cap and the locks.
    const duplicate = servers.get(cluster.server?.());
    if (duplicate)
      throw new RequestError(
        "input",
        `the clusters ${duplicate} and ${name} have the same API server; keep one`,
      );
    servers.set(cluster.server?.(), name);

    const config = unquoteNumbers(ClusterConfig, configOf(name, entry, flags));
    const parsed = parseInput(ClusterConfig, config, file ? ["clusters", name] : []);
    if (!parsed.ok)
      throw file
        ? problemIn(file.source, file.located, parsed.problem, parsed.path)
        : new RequestError("input", parsed.problem);
    const problem = autonomyProblem(parsed.value, file !== undefined);
    if (problem) throw file ? new RequestError("input", problem) : new UsageError(problem);
    fleet.configs.push(config);
    const prometheus = prometheusFor(cluster.context, url, entry.prometheus);
    const logSearch = backendOf(lokiOf, "LOKI", flags.lokiUrl, entry.loki);
    const traces = backendOf(createTempo, "TEMPO", flags.tempoUrl, entry.tempo);
    fleet.clusters.set(name, { ...cluster, prometheus, logSearch, traces });
    fleet.urls.set(name, {
      prometheus: entry.prometheus ?? url,
      loki: entry.loki ?? flags.lokiUrl,
      tempo: entry.tempo ?? flags.tempoUrl,
    });
  }
  return fleet;
}

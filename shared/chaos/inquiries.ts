// What `api` can ask of a cluster or a model. None of these leaves anything changed.
import { z } from "zod";
import type { ModelAnswer } from "../llm/ask-model.ts";
import { CLUSTER_CALL_MAX_MS } from "../ports/cluster.ts";
import { reader } from "../runtime/collection.ts";
import { clusterNamed } from "../config/config.ts";
import { SECOND_MS } from "../core/duration.ts";
import { FaultRefused, RequestError } from "../core/errors.ts";
import { newId } from "../runtime/ids.ts";
import type { Inquiry } from "../runtime/inquiry.ts";
import { Arena, arenaId } from "../core/names.ts";
import { pacer } from "../runtime/pace.ts";
import type { StepPorts } from "../runtime/ports.ts";
import type { Refusable } from "../core/refusal.ts";
import { listed, messageOf, wordsOf } from "../core/text.ts";
import { ArenaScope, listArenas, lookUpArena } from "../fleet/arenas.ts";
import { readObservedEdges } from "../fleet/observed-edges.ts";
import { readClusterFacts, readArenaSnapshot } from "../fleet/snapshot.ts";
import { topologyOf, readTopology, Topology } from "../fleet/topology.ts";
import { workloadKey } from "../kube/workloads.ts";
import { driverOf } from "../lease/change.ts";
import { podName } from "../lease/drivers/driver.ts";
import { catalogFor, leftOutOf } from "./catalog.ts";
import { readChecks } from "./checks.ts";
import { checkCluster } from "./cluster-check.ts";
import { withInstalledSchema } from "./engines/chaos-mesh/installed-schema.ts";
import { dryRunFault } from "./executor/dry-run.ts";
import { loadBalancerWarnings, reachWarnings } from "./executor/hints.ts";
import { previewPrechecks } from "./executor/precheck.ts";
import { AFTERMATH_MS } from "./executor/recovery-poller.ts";
import { whyUnpassable } from "./executor/verdict.ts";
import { VISIT_MS } from "./executor/visit.ts";
import { STEADY_MS } from "./measure/objectives.ts";
import { DEFAULT_CHECK } from "./measure/steady-state.ts";
import { Manifest } from "./manifest.ts";
import { readBrief } from "./planner/brief.ts";
import { MODEL_CLAIM_MS, planningClaimMs } from "./planner/consult.ts";
import { makePlan, translate } from "./planner/planner.ts";
import { readSentence } from "./planner/sentences.ts";
import { MetricSamples, metricSamplesOf } from "./metrics.ts";
import { CatalogEntry, ClusterCheck, CycleCaps, LeftOut, Plan, Preview } from "./schemas.ts";
import { storeSurvey } from "./resilience/stored.ts";
import { surveyOf } from "./resilience/survey.ts";
import { suggestChecks } from "./suggest/index.ts";
import { Suggestions } from "./suggest/schemas.ts";

const READ_LIMIT_MS = 3 * CLUSTER_CALL_MAX_MS;
const MODEL_LIMIT_MS = 2 * MODEL_CLAIM_MS;

const InCluster = z.object({ cluster: z.string() });
const inquiry = <Q, A>(definition: Inquiry<Q, A>): Inquiry<Q, A> => definition;

export function orRefused<T>(result: Refusable<T>): T {
  if (result.ok) return result.value;
  throw new FaultRefused(result.refusal);
}

function orFailed<T>(answer: ModelAnswer<T>): T {
  if (!answer.ok)
    throw new RequestError(answer.failure === "unavailable" ? "upstream" : "refused", answer.problem);
  return answer.value;
}

const arenaScopeOf = async ({ cluster, namespace }: Arena, ports: StepPorts): Promise<ArenaScope> =>
  orRefused(await lookUpArena(ports.cluster(cluster), clusterNamed(ports.config, cluster), namespace));

export const ARENAS = inquiry({
  name: "arenas",
  question: InCluster,
  answer: z.array(ArenaScope),
  limitMs: READ_LIMIT_MS,
  snapshot: ({ cluster }) => cluster,
  run: ({ cluster }, ports) => listArenas(ports.cluster(cluster), clusterNamed(ports.config, cluster)),
});

export const CATALOG = inquiry({
  name: "catalog",
  question: InCluster,
  answer: z.object({ entries: z.array(CatalogEntry), leftOut: z.array(LeftOut) }),
  limitMs: READ_LIMIT_MS,
  snapshot: ({ cluster }) => cluster,
  async run({ cluster: name }, ports) {
    const cluster = ports.cluster(name);
    const { limits } = clusterNamed(ports.config, name);
    const facts = await readClusterFacts(cluster);
    const entries = catalogFor(facts, limits).map((entry) => withInstalledSchema(entry, facts, cluster));
    return { entries: await Promise.all(entries), leftOut: leftOutOf(facts, limits) };
  },
});

export const CLUSTER_CHECK = inquiry({
  name: "check",
  question: InCluster,
  answer: ClusterCheck,
  limitMs: READ_LIMIT_MS,
  snapshot: ({ cluster }) => cluster,
  run: ({ cluster }, ports) => checkCluster(cluster, ports),
});

export const CLUSTER_TRIAL = inquiry({
  name: "trial",
  question: InCluster,
  answer: ClusterCheck,
  limitMs: VISIT_MS,
  snapshot: ({ cluster }) => cluster,
  async run({ cluster }, ports, claim) {
    await claim(VISIT_MS);
    return checkCluster(cluster, ports, { triesNodes: true });
  },
});

export const ELIGIBILITY = inquiry({
  name: "eligibility",
  question: Arena,
  answer: ArenaScope,
  limitMs: READ_LIMIT_MS,
  run: arenaScopeOf,
});

export const TOPOLOGY = inquiry({
  name: "topology",
  question: Arena,
  answer: Topology,
  limitMs: READ_LIMIT_MS,
  snapshot: arenaId,
  async run(arena, ports) {
    const [cluster, scope] = [ports.cluster(arena.cluster), await arenaScopeOf(arena, ports)];
    const observed = await readObservedEdges(reader(ports.store), arena);
    return (await readTopology(cluster, scope, ports.clock.now(), pacer(ports.clock), observed)).topology;
  },
});

/** It stores what it finds, so nobody has to wait for it. */
export const SURVEY = inquiry({
  name: "survey",
  question: Arena,
  answer: z.object({ at: z.number() }),
  limitMs: READ_LIMIT_MS,
  snapshot: arenaId,
  async run(arena, ports) {
    const scope = await arenaScopeOf(arena, ports);
    const at = ports.clock.now();
    const pace = pacer(ports.clock);
    const mapped = await topologyOf(await readArenaSnapshot(ports.cluster(arena.cluster), [scope]), pace);
    const checks = await readChecks(reader(ports.store), arena);
    await storeSurvey(ports, arena, await surveyOf(scope, mapped, checks, pace), at);
    return { at };
  },
});

export const SUGGESTED_CHECKS = inquiry({
  name: "suggested-checks",
  question: Arena,
  answer: Suggestions,
  limitMs: READ_LIMIT_MS,
  snapshot: arenaId,
  async run(arena, ports) {
    const { name } = await arenaScopeOf(arena, ports);
    const observed = (await readObservedEdges(reader(ports.store), arena)).filter(({ outside }) => !outside);
    return suggestChecks(ports.cluster(arena.cluster), name, { observed, pace: pacer(ports.clock) });
  },
});

export const METRICS = inquiry({
  name: "metrics",
  question: InCluster.extend({ query: z.string(), namespace: z.string().optional() }),
  answer: MetricSamples,
  limitMs: READ_LIMIT_MS,
  async run({ cluster, query, namespace }, ports): Promise<MetricSamples> {
    const prometheus = ports.prometheus(cluster);
    if (!prometheus) return { configured: false };
    const samples = await prometheus.query(query).catch((error: unknown) => {
      throw new RequestError("upstream", messageOf(error));
    });
    return metricSamplesOf(samples, namespace);
  },
});

export const PREVIEW = inquiry({
  name: "preview",
  question: InCluster.extend({ manifest: Manifest }),
  answer: Preview,
  limitMs: READ_LIMIT_MS,
  async run({ cluster, manifest }, ports) {
    const asked = { uid: newId("f", ports), cluster, manifest, askedAt: ports.clock.now() };
    const dryRun = orRefused(await dryRunFault(asked, ports));
    const refusal = await previewPrechecks(asked, dryRun, ports);
    if (refusal) throw new FaultRefused(refusal);
    const { injection, steady, streams } = dryRun;
    const unpassable = whyUnpassable(steady, streams);
    return {
      pods: injection.pods.map(podName),
      workloads: injection.workloads.map(workloadKey),
      change: driverOf(injection.change).describe(injection.change),
      duration: manifest.duration,
      blast_radius_tier: injection.tier,
      probes: injection.gates.map(({ name }) => name),
      warnings: [
        ...injection.warnings,
        ...reachWarnings(dryRun),
        ...loadBalancerWarnings(dryRun),
        ...(unpassable ? [`It cannot be \`survived\`: ${unpassable}.`] : []),
      ],
      requests: streams
        .filter(({ of }) => of === "check")
        .map(({ name, dial, intervalMs }) => ({
          check: name,
          method: dial.protocol === "http" ? dial.method : "TCP",
          per_second: Number((SECOND_MS / intervalMs).toFixed(2)),
          total: Math.ceil((STEADY_MS + manifest.duration + AFTERMATH_MS) / intervalMs),
        })),
      checks: [
        ...steady.checks.map(({ check }) => check.name),
        ...(steady.unchecked.length > 0 ? [DEFAULT_CHECK] : []),
      ],
    };
  },
});

async function arenaOfIntent(cluster: string, intent: string, ports: StepPorts): Promise<string> {
  const names = (await ARENAS.run({ cluster }, ports, () => Promise.resolve())).map(({ name }) => name);
  const sentence = readSentence(intent);
  const words = wordsOf(intent);
  const mentioned = names.filter((name) => words.includes(name));
  const [only, another] =
    sentence.ok && sentence.value.namespace
      ? [sentence.value.namespace]
      : mentioned.length > 0
        ? mentioned
        : names;
  if (only !== undefined && another === undefined) return only;
  throw new RequestError(
    "input",
    `the request names no single arena; give a namespace (the arenas are: ${listed(names) || "none"})`,
  );
}

export const TRANSLATION = inquiry({
  name: "translation",
  question: InCluster.extend({
    namespace: z.string().optional(),
    intent: z.string(),
    workload: z.string().optional(),
    node: z.string().optional(),
    zone: z.string().optional(),
    durationMs: z.number().optional(),
  }),
  answer: Manifest,
  limitMs: MODEL_LIMIT_MS,
  async run({ cluster, namespace: given, ...intent }, ports, claim) {
    const renewClaim = (): Promise<void> => claim(planningClaimMs(ports));
    await renewClaim();
    const arena = { cluster, namespace: given ?? (await arenaOfIntent(cluster, intent.intent, ports)) };
    const brief = await readBrief(ports, arena, await arenaScopeOf(arena, ports));
    return orFailed(await translate({ ports, renewClaim }, brief, intent));
  },
});

export const PLAN = inquiry({
  name: "plan",
  question: Arena.extend({ caps: CycleCaps }),
  answer: Plan,
  limitMs: MODEL_LIMIT_MS,
  async run({ caps, ...arena }, ports, claim) {
    const renewClaim = (): Promise<void> => claim(planningClaimMs(ports));
    await renewClaim();
    const brief = await readBrief(ports, arena, await arenaScopeOf(arena, ports));
    return orFailed(await makePlan({ ports, renewClaim }, brief, caps));
  },
});

export const INQUIRIES: Inquiry<unknown, unknown>[] = [
  ARENAS,
  CATALOG,
  CLUSTER_CHECK,
  CLUSTER_TRIAL,
  ELIGIBILITY,
  TOPOLOGY,
  SURVEY,
  SUGGESTED_CHECKS,
  METRICS,
  PREVIEW,
  TRANSLATION,
  PLAN,
];

// Which experiments an app needs, in which order, and which of them earlier ones have settled.
import type { Manifest } from "../manifest.ts";
import { NATIVE } from "../engines/native/pods.ts";
import {
  type AppMap,
  callsAmong,
  isSameCall,
  liveEdges,
  type MappedWorkload,
  peersOf,
  workloadNamed,
} from "./app-map.ts";
import { signsIn } from "./conclude.ts";
import { type Evidence, trialOn, trialsOf } from "./rules/evidence.ts";
import { needsRepeat } from "./rules/index.ts";
import type { Experiment } from "./schemas.ts";
import { failuresIn, takesPod } from "./trial.ts";

/** Whether an eviction drops requests is a race, so a doubtful one is repeated. */
const EVICTIONS_MAX = 3;

/** How many calls lie between each workload and one that nothing calls. */
function depthsIn(map: AppMap): Map<string, number> {
  const calls = callsAmong(liveEdges(map));
  const called = new Set(calls.map(({ to }) => to));
  const depths = new Map(map.workloads.flatMap(({ name }) => (called.has(name) ? [] : [[name, 0]])));
  const callees = Map.groupBy(calls, ({ from }) => from);
  // A Map's iterator visits what is added meanwhile.
  for (const [name, depth] of depths)
    for (const { to } of callees.get(name) ?? []) if (!depths.has(to)) depths.set(to, depth + 1);
  return depths;
}

/** Callers before their callees. */
export function upstreamFirst(map: AppMap): (a: string, b: string) => number {
  const depths = depthsIn(map);
  return (a, b) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0) || a.localeCompare(b, "en");
}

/**
 * Each kind is tried everywhere before the next, so that a short budget cuts what finds least. A refusal shows the
 * most, and a hard kill little that an eviction has not. With `networkFaults` false, callees are scaled down instead.
 */
export function experimentsFor(map: AppMap, { networkFaults = true } = {}): Experiment[] {
  const byDepth = upstreamFirst(map);
  const isSubject = (workload: MappedWorkload | undefined): boolean =>
    workload !== undefined && workload.lasting && !workload.excluded && workload.replicas > 0;
  const calls = callsAmong(liveEdges(map))
    .filter(({ from }) => isSubject(workloadNamed(map, from)))
    .sort((a, b) => byDepth(a.from, b.from) || byDepth(a.to, b.to));
  const workloads = map.workloads.filter(isSubject).sort((a, b) => byDepth(a.name, b.name));
  const cutting = (action: Experiment["action"]): Experiment[] =>
    calls.map(({ from, to }) => ({ action, workload: from, dependency: to }));
  const taking = (action: Experiment["action"], among: MappedWorkload[]): Experiment[] =>
    among.flatMap(({ name: workload, roles }): Experiment[] =>
      roles ? roles.map(([member]) => ({ action, workload, member })) : [{ action, workload }],
    );
  const scaling = workloads
    .filter(({ name }) => calls.some(({ to }) => to === name))
    .map(({ name }): Experiment => ({ action: "scale-down", workload: name }));
  // Only a request can be seen to hang, and a kill among several replicas is bound to fail a few.
  const drops = Object.groupBy(networkFaults ? cutting("drop") : [], ({ workload }) =>
    workloadNamed(map, workload)?.serves ? "serving" : "other",
  );
  const kills = Object.groupBy(workloads, ({ serves, replicas, roles }) =>
    serves && (replicas === 1 || roles) ? "lone" : "other",
  );
  return [
    ...cutting("refuse"),
    ...(networkFaults ? [] : scaling),
    ...taking("evict", workloads),
    ...(drops.serving ?? []),
    ...taking("kill", kills.lone ?? []),
    ...(drops.other ?? []),
    ...taking("kill", kills.other ?? []),
  ];
}

function needsAnotherEviction(experiment: Experiment, evidence: Evidence): boolean {
  const trials = trialsOf(evidence, experiment);
  const workload = workloadNamed(evidence.map, experiment.workload);
  if (experiment.action !== "evict" || !workload?.serves || peersOf(workload, experiment.member) === 1)
    return false;
  if (trials.length >= EVICTIONS_MAX || trials.some(({ checks }) => checks.length === 0)) return false;
  if (trials.some((trial) => signsIn(trial, evidence).length > 0)) return false;
  // Nothing holds such a pod back while its address is withdrawn, so one pass may have been luck.
  return trials.some((trial) => failuresIn(trial) > 0) || !workload.hasPreStop;
}

/** It has been run often enough, or another has shown what it would. */
export function isSettled(experiment: Experiment, evidence: Evidence): boolean {
  const [first] = trialsOf(evidence, experiment);
  if (first) return !needsRepeat(first, evidence) && !needsAnotherEviction(experiment, evidence);
  const { action, workload, dependency = "" } = experiment;
  if (action === "kill")
    return trialsOf(evidence, { ...experiment, action: "evict" }).some((trial) =>
      signsIn(trial, evidence).some(({ kind }) => kind !== "drops-on-shutdown"),
    );
  const call = { from: workload, to: dependency };
  const refused = action === "drop" ? trialOn(evidence, "refuse", call) : undefined;
  if (refused && signsIn(refused, evidence).some(({ kind }) => kind === "crash-on-dependency")) return true;
  // A caller that made no call before the refusal, or during it, has none to hang.
  const isIdle = liveEdges(evidence.map).every(
    (edge) => !isSameCall(edge, call) || edge.callsPerSecond === 0,
  );
  return isIdle && refused?.edges?.find((each) => isSameCall(each, call))?.callsPerSecond === 0;
}

export type Aim = {
  namespace: string;
  map: AppMap;
  durationMs: number;
  /** Where the experiment names none. */ pod?: string;
};

/** The fault that an experiment is. */
export function manifestOf(experiment: Experiment, { namespace, map, durationMs, pod }: Aim): Manifest {
  const { action, workload: name, dependency, member = pod } = experiment;
  const kind = workloadNamed(map, name)?.kind;
  const target =
    takesPod(experiment) && member ? { namespace, kind: "Pod", name: member } : { namespace, kind, name };
  const fault = {
    engine: NATIVE.engine,
    api_version: NATIVE.api_version,
    targets: [target],
    duration: durationMs,
  };
  if (action === "scale-down") return { ...fault, resource_kind: "ScaleDown", spec: { replicas: 0 } };
  if (takesPod(experiment))
    return {
      ...fault,
      resource_kind: "PodKill",
      spec: { count: 1, ...(action === "kill" && { hard: true }) },
    };
  // An address outside the arena may be a node's or a load balancer's, with other ports that are none of this edge's.
  const ports = map.edges.flatMap(
    ({ from, to, outside, port }) => (from === name && to === dependency && outside && port) || [],
  );
  const spec = {
    direction: "egress",
    peer: dependency,
    ...(ports.length > 0 && { ports }),
    ...(action === "refuse" && { reject: true }),
  };
  return { ...fault, resource_kind: "NetworkBlock", spec };
}

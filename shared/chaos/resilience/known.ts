// An arena's app as the store knows it: the last assessment's map, brought up to date by the last survey.
import { memo } from "../../core/memo.ts";
import {
  type AppMap,
  callsAmong,
  liveEdges,
  type MappedEdge,
  type MappedWorkload,
  OBSERVED,
} from "../findings/app-map.ts";
import { experimentsFor, upstreamFirst } from "../findings/choose.ts";
import type { Experiment, FindingRef } from "../findings/schemas.ts";
import type { Coverage, Member } from "./coverage.ts";
import { THE_CHECKS } from "./schemas.ts";

/** Choosing takes time by the square of the workloads, so a large arena is taken in parts, callers first. */
const WORKLOADS_AT_ONCE = 100;

export type KnownApp = {
  /** Where no connection has been watched, what the manifests name is taken to be live. */
  map: AppMap;
  members: Map<string, Member>;
  callers: Map<string, string[]>;
};

export const keyOf = ({ action, workload, dependency = "", member = "" }: Experiment): string =>
  `${action} ${workload} ${dependency} ${member}`;

const pairOf = ({ from, to }: MappedEdge): string => `${from} ${to}`;

function appIn({ members: all, assessed }: Coverage): KnownApp {
  // Of namesakes, the one that keeps running is the app's.
  const ranked = all.toSorted((a, b) => Number(!a.finite) - Number(!b.finite));
  const members = new Map(ranked.map((member) => [member.name, member]));
  const watched = new Map(assessed?.map.workloads.map((each) => [each.name, each]));
  const workloads = [...members.values()].map(
    ({ name, kind, single, replicas = single ? 1 : 2, excluded, ...member }): MappedWorkload => ({
      ...watched.get(name),
      name,
      kind,
      replicas,
      excluded,
      serves: member.serves ?? true,
      lasting: !member.finite,
      hasPreStop: member.hasPreStop ?? false,
      unwell: undefined,
    }),
  );
  const mapped = assessed && liveEdges(assessed.map).length > 0 ? assessed.map.edges : [];
  const pairs = new Set(mapped.map(pairOf));
  const declared = [...members.values()].flatMap(({ name: from, calls = [] }) =>
    calls.map((to): MappedEdge => ({ from, to, port: null, source: OBSERVED, outside: !members.has(to) })),
  );
  const edges = [...mapped, ...declared.filter((edge) => !pairs.has(pairOf(edge)))].filter(
    ({ from, to, outside }) => members.has(from) && (outside || members.has(to)),
  );
  const map = { workloads, edges };
  const callers = new Map<string, string[]>();
  for (const { from, to } of callsAmong(liveEdges(map))) memo(callers, to, () => []).push(from);
  return { map, members, callers };
}

const apps = new WeakMap<Member[], { assessed: Coverage["assessed"]; app: KnownApp }>();

/** A list of members is never changed, so it is mapped once. */
export function knownApp(coverage: Coverage): KnownApp {
  const { members, assessed } = coverage;
  const known = apps.get(members);
  if (known && known.assessed === assessed) return known.app;
  const app = appIn(coverage);
  apps.set(members, { assessed, app });
  return app;
}

/** As `experimentsFor` gives them. */
export function experimentsIn({ map }: KnownApp, options?: { networkFaults: boolean }): Experiment[] {
  if (map.workloads.length <= WORKLOADS_AT_ONCE) return experimentsFor(map, options);
  const byDepth = upstreamFirst(map);
  const ordered = map.workloads.toSorted((a, b) => byDepth(a.name, b.name));
  const named = new Map(ordered.map((each) => [each.name, each]));
  const edgesFrom = Map.groupBy(map.edges, ({ from }) => from);
  const experiments = new Map<string, Experiment>();
  for (let at = 0; at < ordered.length; at += WORKLOADS_AT_ONCE) {
    const part = ordered.slice(at, at + WORKLOADS_AT_ONCE);
    const edges = part.flatMap(({ name }) => edgesFrom.get(name) ?? []);
    const workloads = [...new Set([...part, ...edges.flatMap(({ to }) => named.get(to) ?? [])])];
    for (const each of experimentsFor({ workloads, edges }, options)) experiments.set(keyOf(each), each);
  }
  return [...experiments.values()];
}

/** Which of these workloads have changed since `at`, or their configuration, and whether the checks have. */
export function changesSince(at: number, app: KnownApp, names: string[], resized?: string): string[] {
  const members = [...new Set(names)].flatMap((name) => app.members.get(name) ?? []);
  const workloads = members.flatMap(({ name, rolledAt = at, resizedAt = at, reconfiguredAt = at }) => {
    if (rolledAt > at || (name === resized && resizedAt > at)) return name;
    return reconfiguredAt > at ? `the configuration of ${name}` : [];
  });
  return members.some(({ checksChangedAt = at }) => checksChangedAt > at)
    ? [...workloads, THE_CHECKS]
    : workloads;
}

/** A cut edge tests its caller alone. The loss of pods tests their workload, and whoever calls it. */
export function changesUnder(
  { action, workload, dependency }: Experiment,
  at: number,
  app: KnownApp,
): string[] {
  if (dependency !== undefined) return changesSince(at, app, [workload]);
  const names = [workload, ...(app.callers.get(workload) ?? [])];
  return changesSince(at, app, names, action === "scale-down" ? undefined : workload);
}

/** A finding goes with its workload, and with its dependency. */
export const stillApplies = ({ workload, dependency }: Omit<FindingRef, "kind">, app: KnownApp): boolean =>
  app.members.has(workload) &&
  (dependency === null || app.members.has(dependency) || app.callers.has(dependency));

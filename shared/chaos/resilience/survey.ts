// An arena's workloads, as far as its coverage depends on them.
import { memo } from "../../core/memo.ts";
import { mapPaced, type Pace } from "../../runtime/pace.ts";
import { type ArenaScope, isExcluded } from "../../fleet/arenas.ts";
import { type Calls, isSelf } from "../../fleet/edges.ts";
import { isDescribed } from "../../fleet/graph.ts";
import { servicesSelecting } from "../../kube/selectors.ts";
import type { CallGraph } from "../../fleet/topology.ts";
import { podLabelsOf } from "../../kube/workloads.ts";
import { scalingOn } from "../../lease/drivers/scale.ts";
import { isManaged } from "../../lease/timer.ts";
import type { Check } from "../checks.ts";
import { configDigester } from "./config.ts";
import type { Surveyed } from "./coverage.ts";
import { digestOf } from "../../core/digest.ts";
import { revisionOf } from "./revision.ts";

const CALLEES_KEPT = 30;

/** What a crowd of workloads shares says little of any one of them. A workload's own settings come first. */
async function calleesIn(calls: Calls[], pace: Pace): Promise<Map<string, Set<string>>> {
  const found = new Map<string, Set<string>>();
  const groups = calls.filter(isDescribed).sort((a, b) => a.from.length - b.from.length);
  await mapPaced(pace, groups, ({ from, callees }) => {
    for (const caller of from) {
      const own = memo(found, caller, () => new Set<string>());
      for (const { name, workloads } of callees.filter((each) => !isSelf(caller, each)))
        for (const to of workloads.length > 0 ? workloads : [name]) if (own.size < CALLEES_KEPT) own.add(to);
    }
  });
  return found;
}

export async function surveyOf(
  arena: ArenaScope,
  { snapshot, calls }: CallGraph,
  checks: Check[],
  pace: Pace,
): Promise<Surveyed[]> {
  // Renaming or reordering checks does not change what they ask.
  const asked = digestOf(checks.map(({ type, spec }) => digestOf([type, spec])).sort());
  const configOf = configDigester(snapshot.configMaps, pace);
  // A fault's own workload goes when that fault ends.
  const workloads = snapshot.workloads.filter(({ object }) => !isManaged(object));
  const services = snapshot.services.map(({ metadata: { name }, spec: { selector } }) => ({
    name,
    selector,
  }));
  const frontsBy = servicesSelecting(workloads, podLabelsOf, services);
  const callees = await calleesIn(calls, pace);

  return mapPaced(pace, workloads, async (workload) => {
    const { kind, name, object, upkeep } = workload;
    const { spec } = object.spec.template;
    const replicas = scalingOn(object)?.from ?? workload.desired;
    return {
      kind,
      name,
      revision: revisionOf(workload),
      config: await configOf(spec),
      single: replicas === 1,
      replicas,
      serves: (frontsBy.get(workload) ?? []).length > 0,
      hasPreStop: spec.containers.some(({ lifecycle }) => lifecycle?.preStop),
      excluded: isExcluded(arena, workload),
      calls: [...(callees.get(name) ?? [])],
      checks: asked,
      ...(upkeep !== "replicated" && upkeep !== "operated" && { finite: true as const }),
      ...((upkeep === "operated" || kind === "CronJob") && { inferred: true as const }),
    };
  });
}

// An observer is an ephemeral container that reports its pod's connections. It changes nothing, and exits by itself.
import { SECOND_MS } from "../core/duration.ts";
import { parseJson } from "../core/text.ts";
import type { Pod } from "../kube/objects.ts";
import type { Workload } from "../kube/workloads.ts";
import { chosen, onEach } from "../lease/drivers/driver.ts";
import {
  addContainer,
  type ContainerRun,
  injectorName,
  progress,
  runsNamed,
  TRIES_MAX,
  UNPRIVILEGED,
} from "../lease/drivers/ephemeral.ts";
import { type Cluster, ClusterError, failedWith } from "../ports/cluster.ts";
import { dismissCommand, observerCommand, ObserverReport } from "./observer-program.ts";

/** Of each workload. Rates are scaled up to the rest. */
const PODS_OBSERVED = 4;
const DISMISSER_SUFFIX = "-end";

/** `id` is the assessment's. */
export type Observing = { cluster: Cluster; id: string; image: string; until: number };

const prefixOf = (id: string): string => `${injectorName(id)}-o`;
const tombstoneOf = (observer: string): string => `/dev/shm/.${observer}`;

const observersIn = (pod: Pod, id: string): ContainerRun[] =>
  runsNamed(pod, prefixOf(id)).filter(({ name }) => !name.endsWith(DISMISSER_SUFFIX));

const isDismissed = (pod: Pod, { name }: ContainerRun): boolean =>
  runsNamed(pod, name + DISMISSER_SUFFIX).length > 0;

/** The one that runs, or is about to. */
const liveObserver = (pod: Pod, id: string): ContainerRun | undefined =>
  observersIn(pod, id).find((run) => !run.terminated && !isDismissed(pod, run));

/** A pod on its node's network would show the whole node's connections. */
const observable = ({ pods }: Workload, id: string): Pod[] =>
  pods
    .filter(({ spec, status }) => status.phase === "Running" && !spec.hostNetwork)
    .sort(
      (a, b) =>
        observersIn(b, id).length - observersIn(a, id).length || (a.metadata.name < b.metadata.name ? -1 : 1),
    )
    .slice(0, PODS_OBSERVED);

/** `waiting` and `refused` each say why a pod of the workload has no running observer. */
export type ObserverGap = { workload: string; waiting?: string; refused?: string };

async function startIn(
  pod: Pod,
  { cluster, id, image, until }: Observing,
): Promise<Omit<ObserverGap, "workload"> | undefined> {
  const live = liveObserver(pod, id);
  if (live) return live.running ? undefined : { waiting: `its observer (${image}) ${progress(live)}` };
  const earlier = observersIn(pod, id);
  const failures = earlier.filter((run) => !isDismissed(pod, run));
  const last = failures.at(-1);
  if (last && failures.length >= TRIES_MAX)
    return { refused: `its observer (${image}) ${progress(last)}; the image needs sh, awk and ss` };
  const name = `${prefixOf(id)}${earlier.length + 1}`;
  const command = observerCommand(tombstoneOf(name), until);
  try {
    await addContainer(cluster, pod, { name, image, command, securityContext: UNPRIVILEGED }, { needed: 2 });
  } catch (error) {
    if (failedWith(error, "rejected", "forbidden")) return { refused: error.message };
    if (!failedWith(error, "conflict", "not-found")) throw error;
  }
  return { waiting: "its observer is starting" };
}

export const wereDismissed = (workloads: Workload[], id: string): boolean =>
  workloads.some(({ pods }) =>
    pods.some((pod) => !liveObserver(pod, id) && observersIn(pod, id).some((run) => isDismissed(pod, run))),
  );

/** Adds those that are missing. */
export async function startObservers(workloads: Workload[], observing: Observing): Promise<ObserverGap[]> {
  const gaps = await onEach(workloads, async (workload) => {
    const [gap] = (await onEach(observable(workload, observing.id), (pod) => startIn(pod, observing))).filter(
      Boolean,
    );
    return gap ? [{ workload: workload.name, ...gap }] : [];
  });
  return gaps.flat();
}

/** Resolves to the names of the pods in which one still runs. */
export async function dismissObservers(pods: Pod[], { cluster, id, image }: Observing): Promise<string[]> {
  const watched = pods.filter((pod) => observersIn(pod, id).some(({ terminated }) => !terminated));
  await onEach(watched, async (pod) => {
    const observer = liveObserver(pod, id);
    if (!observer) return;
    const command = dismissCommand(tombstoneOf(observer.name));
    const spec = { name: observer.name + DISMISSER_SUFFIX, image, command, securityContext: UNPRIVILEGED };
    // Its room was kept when the observer was added.
    await addContainer(cluster, pod, spec, { needed: 0 }).catch((error: unknown) => {
      if (!failedWith(error, "conflict", "not-found")) throw error;
    });
  });
  return watched.map(({ metadata }) => metadata.name);
}

/** `weight` is how many of its workload's pods it stands for. */
export type PodReports = {
  workload: string;
  pod: string;
  node?: string;
  weight: number;
  reports: ObserverReport[];
};

/** A pod whose log cannot be read is left out, as one with no observer is. */
export async function readReports(
  workloads: Workload[],
  { cluster, id }: Observing,
  sinceMs: number,
): Promise<PodReports[]> {
  const read = async (pod: Pod, container: string): Promise<ObserverReport[]> => {
    try {
      const log = await cluster.logs(chosen(pod), {
        container,
        sinceMs: sinceMs - SECOND_MS,
        previous: false,
      });
      return log.split("\n").flatMap((line) => (line && parseJson(ObserverReport, line)) || []);
    } catch (error) {
      if (!(error instanceof ClusterError) || error.failure === "unreachable") throw error;
      return [];
    }
  };
  const all = await onEach(workloads, async ({ name: workload, pods }) => {
    const found = await onEach(pods, async (pod) => {
      const observer = liveObserver(pod, id);
      return {
        workload,
        pod: pod.metadata.name,
        node: pod.spec.nodeName,
        reports: observer?.running ? await read(pod, observer.name) : [],
      };
    });
    const heard = found.filter(({ reports }) => reports.length > 0);
    return heard.map((each) => ({ ...each, weight: Math.max(1, pods.length / PODS_OBSERVED) }));
  });
  return all.flat();
}

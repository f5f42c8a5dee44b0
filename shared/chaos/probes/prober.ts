// The pod that a fault's dials come from. A timer owns it, so it goes even if the control plane has.
import { z } from "zod";
import type { Cluster } from "../../core/cluster.ts";
import { getOf, JOBS, PODS } from "../../fleet/kube.ts";
import { isReady } from "../../fleet/workloads.ts";
import { createOnce, idlePodSpec, ownedByTimer, secondsUntil, timerJob } from "../../lease/timer.ts";

/** The pod and its timer share the name. It is stored before either is made. */
export const Prober = z.object({
  namespace: z.string(),
  name: z.string(),
  image: z.string(),
  expiresAt: z.number(),
});
export type Prober = z.infer<typeof Prober>;

type Owner = { faultUid: string; storeId: string };

/** Makes what is missing. Resolves to why the pod is not Ready yet, if it is not. */
export async function startProber(
  cluster: Cluster,
  prober: Prober,
  owner: Owner,
  now: number,
): Promise<string | undefined> {
  const { namespace, name, image, expiresAt } = prober;
  const pod = await getOf(cluster, PODS, prober);
  if (pod)
    return isReady(pod)
      ? undefined
      : (pod.status.containerStatuses[0]?.state.waiting?.reason ?? pod.status.phase);

  const seconds = secondsUntil(expiresAt, now);
  await createOnce(
    cluster,
    JOBS,
    namespace,
    timerJob(name, { lease: owner.faultUid, store: owner.storeId, deadline: expiresAt }, image, seconds),
  );
  const job = await getOf(cluster, JOBS, prober);
  if (!job) return "its timer has gone";
  await createOnce(cluster, PODS, namespace, {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name,
      // A mesh's sidecar would accept every dial itself.
      annotations: { "sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled" },
      ownerReferences: ownedByTimer(job),
    },
    spec: idlePodSpec(image, seconds),
  });
  return "Pending";
}

export async function removeProber(cluster: Cluster, { namespace, name }: Prober): Promise<void> {
  await cluster.delete({ resource: PODS, namespace, name });
  await cluster.delete({ resource: JOBS, namespace, name });
}

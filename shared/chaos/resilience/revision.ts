// A digest that changes with each rollout of a workload. Digests are stored, so it covers only the fields that release
// 0.1.0 read. Otherwise an upgrade that reads one more would pass for a rollout.
import { containersOf, sidecarsOf } from "../../kube/containers.ts";
import type { Workload } from "../../kube/workloads.ts";
import { digestOf } from "../../core/digest.ts";

/** It also counts changes to the rest of a template. Only Deployments have it. */
const REVISION_ANNOTATION = "deployment.kubernetes.io/revision";

/** At any depth of a pod's spec. */
const FIELDS = new Set(
  `nodeName hostNetwork terminationGracePeriodSeconds containers ephemeralContainers name image command args ports
  containerPort protocol env value valueFrom configMapKeyRef key envFrom configMapRef volumeMounts mountPath resources
  limits securityContext readOnlyRootFilesystem readinessProbe livenessProbe startupProbe httpGet tcpSocket grpc port
  volumes configMap projected sources hostPath nfs persistentVolumeClaim claimName`.split(/\s+/),
);

function covered(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(covered);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).filter(([field]) => FIELDS.has(field));
  return Object.fromEntries(
    entries.map(([field, each]) => [field, field === "limits" ? each : covered(each)]),
  );
}

export function revisionOf({ upkeep, object: { metadata, spec } }: Workload): string {
  const pod = spec.template.spec;
  // The rest of such a template differs from one pod, or one run, to the next.
  if (upkeep !== "replicated") return digestOf([metadata.uid, containersOf(pod).map(({ image }) => image)]);
  const revision = metadata.annotations[REVISION_ANNOTATION];
  const sidecars = revision === undefined ? sidecarsOf(pod).map(covered) : [];
  // The release read only a container's security context.
  const template = { ...spec.template, spec: covered({ ...pod, securityContext: undefined }) };
  return digestOf([metadata.uid, revision, template, ...sidecars]);
}

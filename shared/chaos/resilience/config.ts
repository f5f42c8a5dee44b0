// What a workload reads from ConfigMaps, as a digest. Secrets are never read.
import { memo } from "../../core/memo.ts";
import { mapPaced, type Pace } from "../../runtime/pace.ts";
import type { ConfigMap, PodSpec } from "../../kube/objects.ts";
import type { Ledger } from "../../lease/ledger.ts";
import { digestOf } from "../../core/digest.ts";

/** With no key, the whole ConfigMap. */
type Reference = { name: string; key?: string };

const referencesIn = ({ containers, initContainers = [], volumes }: PodSpec): Reference[] =>
  [
    ...volumes.flatMap(({ configMap, projected }) => [
      configMap,
      ...(projected?.sources ?? []).map((source) => source.configMap),
    ]),
    ...[...initContainers, ...containers].flatMap(({ env, envFrom }) => [
      ...envFrom.map(({ configMapRef }) => configMapRef),
      ...env.map(({ valueFrom }) => valueFrom?.configMapKeyRef),
    ]),
  ].filter((reference) => reference !== undefined);

/** For the ConfigMaps of one namespace. What many workloads read is hashed once, and what none reads, never. */
export function configDigester(configMaps: ConfigMap[], pace: Pace): (pod: PodSpec) => Promise<string> {
  const contents = new Map(
    configMaps.map(({ metadata, data, binaryData }) => [metadata.name, { ...data, ...binaryData }]),
  );
  const digests = new Map<string, string>();

  const digestFor = ({ name, key }: Reference): string =>
    memo(digests, `${name}/${key ?? ""}`, () => {
      const content = contents.get(name) ?? {};
      const keys = key === undefined ? Object.keys(content).sort() : [key];
      return digestOf(
        keys.filter((each) => Object.hasOwn(content, each)).map((each) => [each, content[each]]),
      );
    });
  return async (pod) => digestOf(await mapPaced(pace, referencesIn(pod), digestFor));
}

/**
 * Whether a survey at `at` may have seen a flag that a remedy or a drill has flipped, and may yet flip back. The ledger
 * does not say what a remedy that has ended held, so any counts.
 */
export const isConfigLeased = (
  { leases, remedyEndedAt = -Infinity }: Ledger,
  namespace: string,
  at: number,
): boolean =>
  remedyEndedAt >= at ||
  leases.some(({ targets }) => targets.some((target) => target.startsWith(`${namespace}/ConfigMap/`)));

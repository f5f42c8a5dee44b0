// A cluster's domains. Every version is kept, since an incident is judged by the one that it began under.
import { z } from "zod";
import { type Collection, type Reader, reader, select } from "../../runtime/collection.ts";
import { timestamp } from "../../core/duration.ts";
import { RequestError } from "../../core/errors.ts";
import { INDEXES } from "../../ports/indexes.ts";
import type { Ports } from "../../runtime/ports.ts";
import { recordKind, writeRecord } from "../../runtime/record.ts";
import type { Store } from "../../ports/store.ts";
import { suggest } from "../../core/text.ts";
import { transact } from "../../runtime/transaction.ts";
import { AppliedDomain, Measurement } from "../schemas.ts";
import { Attribution } from "../detect/attribution.ts";
import { Calm } from "../detect/calm.ts";
import { Domain, namespacesOf } from "./schema.ts";

const DOMAINS_MAX = 20;
const CLUSTERS_MAX = 10_000;

/** By cluster. `lastVersion` counts for the cluster, so a name that is removed and applied again reuses none. */
const ClusterDomains = z.object({ lastVersion: z.int(), domains: z.array(AppliedDomain) });
const DOMAINS: Collection<z.infer<typeof ClusterDomains>> = {
  name: "domains",
  format: 1,
  schema: ClusterDomains,
  fields: ({ lastVersion }) => ({ at: lastVersion }),
};
const VERSIONS: Collection<Domain> = { name: "domain_versions", format: 1, schema: Domain };

const DomainWatch = Measurement.extend({
  cluster: z.string(),
  name: z.string(),
  attributions: z.array(Attribution).optional(),
  calms: z.array(Calm).optional(),
});
export type DomainWatch = z.infer<typeof DomainWatch>;
export const WATCH = recordKind("watch", DomainWatch);

type Named = { cluster: string; name: string };
export const watchId = ({ cluster, name }: Named): string => `${cluster}:${name}`;

export async function readVersion(from: Reader, cluster: string, version: number): Promise<Domain> {
  const domain = await from.get(VERSIONS, `${cluster}:${version}`);
  if (!domain) throw new Error(`version ${version} of the domains of ${cluster} is missing from the store`);
  return domain;
}

export const domainsIn = async (from: Reader, cluster: string): Promise<AppliedDomain[]> =>
  (await from.get(DOMAINS, cluster))?.domains ?? [];

export async function readCurrent(
  from: Reader,
  cluster: string,
  name: string,
): Promise<{ domain: Domain; version: number } | undefined> {
  const { version } = (await domainsIn(from, cluster)).find((each) => each.name === name) ?? {};
  return version === undefined ? undefined : { domain: await readVersion(from, cluster, version), version };
}

/** With no cluster, the fleet's. */
export async function listDomains(store: Store, cluster?: string): Promise<AppliedDomain[]> {
  if (cluster !== undefined) return domainsIn(reader(store), cluster);
  const clusters = await select(store, DOMAINS, {
    index: INDEXES.clustersWithDomains,
    equal: [],
    limit: CLUSTERS_MAX,
  });
  return clusters.flatMap(({ domains }) => domains);
}

export const encodesSame = <T>(schema: z.ZodType<T>, a: T, b: T): boolean =>
  JSON.stringify(z.encode(schema, a)) === JSON.stringify(z.encode(schema, b));

export const applyDomain = (
  ports: Ports,
  { cluster, name }: Named,
  domain: Domain,
  actor: string,
): Promise<{ version: number; changed: boolean }> =>
  transact(ports, async (tx) => {
    const current = await readCurrent(tx, cluster, name);
    if (current && encodesSame(Domain, current.domain, domain))
      return { version: current.version, changed: false };
    const { lastVersion = 0, domains = [] } = (await tx.get(DOMAINS, cluster)) ?? {};
    const others = domains.filter((each) => each.name !== name);
    if (others.length >= DOMAINS_MAX)
      throw new RequestError("refused", `${cluster} has ${DOMAINS_MAX} domains; merge or remove some`);
    // A fingerprint names a service, so it has to lead to one catalog.
    const services = [...new Set(domain.slos.map(({ object }) => object))];
    for (const other of others) {
      const shared = other.services.find((service) => services.includes(service));
      if (shared)
        throw new RequestError(
          "refused",
          `the domain ${other.name} already watches ${shared} in ${cluster}; apply this under that name, or remove that one`,
        );
    }
    const version = lastVersion + 1;
    const actions = domain.actions.map((action) => action.name);
    const applied = {
      cluster,
      name,
      version,
      by: actor,
      at: timestamp(tx.now),
      policy: domain.policy.version,
      services,
      actions,
      namespaces: namespacesOf(domain),
    };
    tx.put(VERSIONS, `${cluster}:${version}`, domain);
    tx.put(DOMAINS, cluster, { lastVersion: version, domains: [...others, applied] });
    tx.emit(
      "domain.applied",
      { cluster },
      {
        payload: {
          actor,
          domain: name,
          namespaces: namespacesOf(domain),
          version,
          policy: applied.policy,
          actions,
        },
      },
    );
    await writeRecord(tx, WATCH, watchId(applied), { state: { cluster, name, slos: [] }, dueAt: tx.now });
    return { version, changed: true };
  });

/** Its watch ends by itself, and withdraws what has not started. An action that is in force finishes its own. */
export const removeDomain = (ports: Ports, { cluster, name }: Named, actor: string): Promise<void> =>
  transact(ports, async (tx) => {
    const { lastVersion = 0, domains = [] } = (await tx.get(DOMAINS, cluster)) ?? {};
    const names = domains.map((each) => each.name);
    if (!names.includes(name))
      throw new RequestError("not-found", `${cluster} has no domain "${name}"; ${suggest(name, names)}`);
    tx.put(DOMAINS, cluster, { lastVersion, domains: domains.filter((each) => each.name !== name) });
    tx.emit("domain.removed", { cluster }, { payload: { actor, domain: name } });
    const state = { cluster, name, slos: [] };
    await writeRecord(tx, WATCH, watchId(state), { state, dueAt: tx.now });
  });

import { useQuery } from "@tanstack/react-query";
import type { ComponentType, ReactNode } from "react";
import { Link } from "wouter";
import { formatError } from "../../shared/core/errors.ts";
import { suggest } from "../../shared/core/text.ts";
import type { ClusterRow, Fleet } from "../deployments/fleet-reader.ts";
import { useDeployment, useFleet, useReach } from "../deployments/hooks.ts";
import { ArenaInView } from "../parts/advice.ts";
import { type Crumb, Page } from "../parts/page.tsx";
import { Empty, Loaded, Loading } from "../parts/panel.tsx";
import { Sentence } from "../parts/sentence.tsx";
import { arenaPath, clusterPath } from "../paths.ts";
import { PastFaults } from "./past-faults.tsx";
import { UnderWayPanel } from "./under-way/index.tsx";

export type ClusterProps = { fleet: Fleet; cluster: ClusterRow };
export type ArenaProps = ClusterProps & { namespace: string };

export const crumbsTo = (cluster?: string, namespace?: string): Crumb[] => [
  ["Fleet", "/"],
  ...(cluster ? [[cluster, clusterPath(cluster)] as Crumb] : []),
  ...(cluster && namespace ? [[namespace, arenaPath(cluster, namespace)] as Crumb] : []),
];

type Props = { name: string; namespace?: string; view: ComponentType<ArenaProps> };

/** The list of arenas can be a minute old, so the cluster is asked about one that it lacks. */
function KnownPlace({ view: View, ...props }: ArenaProps & Pick<Props, "view">): ReactNode {
  const {
    cluster: { name, reach, arenas },
    namespace,
  } = props;
  const deployment = useDeployment();
  const arena = { cluster: name, namespace };
  const isUnlisted =
    namespace !== "" && reach.at !== undefined && !reach.error && !arenas.includes(namespace);
  const { data, error } = useQuery({
    queryKey: ["topology", arena],
    queryFn: ({ signal }) => deployment.call("topology", arena, signal),
    enabled: isUnlisted,
  });
  if (!isUnlisted || (data && !error))
    return (
      <ArenaInView value={arena}>
        <View {...props} />
      </ArenaInView>
    );
  if (!error) return <Loading what="the arena" />;
  return (
    <Page title={namespace} crumbs={crumbsTo(name)}>
      <div className="banner bad">
        <div>
          <p>
            <strong>
              {name} has no arena “{namespace}”
            </strong>
            : {suggest(namespace, arenas)}
          </p>
          <p>
            <Sentence text={formatError(error)} />
          </p>
        </div>
        <Link className="button" href={clusterPath(name)}>
          See its arenas
        </Link>
      </div>
      {/* One that has stopped being an arena may still have faults, and has a history. */}
      <UnderWayPanel {...arena} />
      <PastFaults {...arena} />
    </Page>
  );
}

/** Finds the cluster that a URL names. */
export function ClusterRoute({ name, namespace = "", view }: Props): ReactNode {
  useReach(name);
  return (
    <Loaded query={useFleet()} what="the fleet">
      {(fleet) => {
        const cluster = fleet.clusters.find((each) => each.name === name);
        if (cluster)
          return <KnownPlace key={`${name}/${namespace}`} {...{ fleet, cluster, namespace, view }} />;
        const names = fleet.clusters.map((each) => each.name);
        return (
          <Page title="No such cluster" crumbs={crumbsTo()}>
            <Empty>
              This deployment has no cluster “{name}”: {suggest(name, names)}{" "}
              <Link href="/">See the fleet</Link>
            </Empty>
          </Page>
        );
      }}
    </Loaded>
  );
}

import type { ComponentType, ReactNode } from "react";
import { Link } from "wouter";
import { suggest } from "../../shared/core/text.ts";
import type { ClusterRow, Fleet } from "../deployments/fleet-reader.ts";
import { useFleet, useReach } from "../deployments/hooks.ts";
import { ArenaInView } from "../parts/advice.ts";
import { type Crumb, Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/panel.tsx";
import { arenaPath, clusterPath } from "../paths.ts";

export type ClusterProps = { fleet: Fleet; cluster: ClusterRow };
export type ArenaProps = ClusterProps & { namespace: string };

export const crumbsTo = (cluster?: string, namespace?: string): Crumb[] => [
  ["Fleet", "/"],
  ...(cluster ? [[cluster, clusterPath(cluster)] as Crumb] : []),
  ...(cluster && namespace ? [[namespace, arenaPath(cluster, namespace)] as Crumb] : []),
];

type Props = { name: string; namespace?: string; view: ComponentType<ArenaProps> };

/** Finds the cluster that a URL names. */
export function ClusterRoute({ name, namespace = "", view: View }: Props): ReactNode {
  useReach(name);
  return (
    <Loaded query={useFleet()} what="the fleet">
      {(fleet) => {
        const cluster = fleet.clusters.find((each) => each.name === name);
        if (cluster) {
          const { reach, arenas } = cluster;
          const isUnknown =
            namespace !== "" &&
            reach.at !== undefined &&
            !reach.error &&
            !reach.checking &&
            !arenas.includes(namespace);
          return (
            <>
              {isUnknown && (
                <p className="banner bad">
                  {name} had no arena “{namespace}” when it was last asked: {suggest(namespace, arenas)}
                </p>
              )}
              <ArenaInView value={{ cluster: name, namespace }}>
                <View key={`${name}/${namespace}`} {...{ fleet, cluster, namespace }} />
              </ArenaInView>
            </>
          );
        }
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

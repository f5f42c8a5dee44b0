// Every deployment at a glance. Amber means injecting, and red halted or unreachable.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { plural } from "../../shared/core/text.ts";
import { baseOf } from "../deployments/address.ts";
import { CONNECTION_NAMES } from "../deployments/connection.ts";
import { roleOf, useDeployment, useFleet, useMe, useUnderWay } from "../deployments/hooks.ts";
import type { DeploymentEntry } from "../deployments/registry.ts";
import { Scope } from "../deployments/scope.tsx";
import { countsOf } from "../deployments/under-way.ts";
import { modeOfFleet } from "../modes.ts";
import { useAtom } from "../state/atom.ts";
import { SignInLink } from "./sign-in.tsx";

function Summary({ entry, isChosen }: { entry: DeploymentEntry; isChosen: boolean }): ReactNode {
  const deployment = useDeployment();
  const [status, isOlder] = [useAtom(deployment.status), useAtom(deployment.isOlder)];
  const [{ data: fleet, isError: isFleetOld }, { data: underWay, isError }, me] = [
    useFleet(),
    useUnderWay(),
    useMe(),
  ];
  const halted = fleet?.clusters.filter((cluster) => cluster.halted).length ?? 0;
  const halt = fleet?.halted ? "halted" : halted > 0 && `${plural(halted, "cluster")} halted`;
  const counts = underWay && countsOf(underWay);
  const isInjecting = counts?.some(({ tone }) => tone !== "info");
  const tone = halt || status.state === "not-reachable" ? "bad" : isInjecting ? "warn" : "plain";
  const facts = [
    isOlder
      ? "older release, faults unknown"
      : counts && (counts.map(({ words }) => words).join(", ") || "0 faults"),
    fleet && modeOfFleet(fleet),
    halt,
    me && !entry.signedOut && roleOf(me),
  ];
  return (
    <li className={tone} aria-current={isChosen || undefined}>
      <Link href={`~${baseOf(entry.url, location.origin)}/`}>{entry.name}</Link>
      <span>
        {[CONNECTION_NAMES[status.state], ...facts].filter(Boolean).join(" · ")}
        {(status.staleSince !== undefined || (counts && (isError || isFleetOld))) && " (stale)"}
      </span>
      {entry.signedOut?.by === "iap" && <SignInLink origin={entry.url} />}
    </li>
  );
}

export const Footer = ({ entries, chosen }: { entries: DeploymentEntry[]; chosen: string }): ReactNode => (
  <footer className="bottom">
    <ul aria-label="Deployments">
      {entries.map((entry) => (
        <Scope key={entry.url} origin={entry.url}>
          <Summary entry={entry} isChosen={entry.url === chosen} />
        </Scope>
      ))}
    </ul>
  </footer>
);

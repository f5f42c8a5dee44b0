import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { baseOf } from "../deployments/address.ts";
import { roleOf, useDeployment, useMe, useOpenIncidents } from "../deployments/hooks.ts";
import type { DeploymentEntry } from "../deployments/registry.ts";
import icon from "../icon.svg";
import { Badge, ConnectionBadge } from "../parts/badges.tsx";
import { DEPLOYMENTS_PATH, SCORECARD_PATH } from "../paths.ts";
import { HaltButton } from "./halt.tsx";
import { ThemeButton } from "./theme.tsx";

export const Header = ({
  navigation,
  controls,
}: {
  navigation?: ReactNode;
  controls?: ReactNode;
}): ReactNode => (
  <header className="top">
    <Link href="~/ui/" className="brand">
      <img src={icon} alt="" width="24" height="24" />
      <span>Simian</span>
    </Link>
    {/* Drawn last but reached first, so that HALT is a few keys away however many views there are. */}
    <div className="controls">
      <ThemeButton />
      {controls}
    </div>
    {navigation}
  </header>
);

type Switching = { entries: DeploymentEntry[]; chosen?: string; section: string };

function Switcher({ entries, chosen = "", section }: Switching): ReactNode {
  const [, navigate] = useLocation();
  return (
    <select
      className="switcher"
      aria-label="Deployment"
      value={chosen}
      onChange={({ target }) => navigate(`~${baseOf(target.value, location.origin)}${section}`)}
    >
      {!chosen && (
        <option value="" disabled>
          Choose a deployment
        </option>
      )}
      {entries.map(({ url, name }) => (
        <option key={url} value={url}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** On a phone the tabs scroll sideways. */
function reveal(tab: HTMLElement | null): void {
  tab?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function Navigation({ entries }: { entries: DeploymentEntry[] }): ReactNode {
  const { origin } = useDeployment();
  const waiting = useOpenIncidents().data?.filter(({ status }) => status === "waiting").length;
  const [path] = useLocation();
  const section =
    ["/resilience", "/incidents", "/drills", "/activity", SCORECARD_PATH, DEPLOYMENTS_PATH].find((each) =>
      path.startsWith(each),
    ) ?? "/";
  const tab = (href: string, label: ReactNode): ReactNode => (
    <Link href={href} {...(section === href && { "aria-current": "page", ref: reveal })}>
      {label}
    </Link>
  );
  return (
    <>
      <Switcher entries={entries} chosen={origin} section={section} />
      <nav aria-label="Main">
        {tab("/", "Fleet")}
        {tab("/resilience", "Resilience")}
        {tab("/incidents", <>Incidents{!!waiting && <Badge tone="info">{waiting} waiting</Badge>}</>)}
        {tab("/drills", "Drills")}
        {tab("/activity", "Activity")}
        {tab(SCORECARD_PATH, "Scorecard")}
        {tab(DEPLOYMENTS_PATH, "Deployments")}
      </nav>
    </>
  );
}

/** With no deployment chosen. */
export function StandaloneNavigation({ entries }: { entries: DeploymentEntry[] }): ReactNode {
  const [path] = useLocation();
  const tab = (href: string, label: string): ReactNode => (
    <Link href={href} aria-current={path === href ? "page" : undefined}>
      {label}
    </Link>
  );
  return (
    <>
      {entries.length > 0 && <Switcher entries={entries} section="/" />}
      <nav aria-label="Main">
        {tab(`/ui${SCORECARD_PATH}`, "Scorecard")}
        {tab(`/ui${DEPLOYMENTS_PATH}`, "Deployments")}
      </nav>
    </>
  );
}

export function Controls({ entry }: { entry: DeploymentEntry }): ReactNode {
  const me = useMe();
  if (entry.signedOut) return <ConnectionBadge />;
  return (
    <>
      <ConnectionBadge />
      {me && (
        <span className="who">{[me.auth === "iap" && me.email, roleOf(me)].filter(Boolean).join(" · ")}</span>
      )}
      <HaltButton />
    </>
  );
}

import "../../styles/incidents.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Received } from "../../../shared/api/routes.ts";
import { useRead } from "../../deployments/hooks.ts";
import { None } from "../../parts/badges.tsx";
import { usePages } from "../../parts/more.tsx";
import { Page } from "../../parts/page.tsx";
import { Empty, ReadPanel } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { AdminLink } from "../../parts/role.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Ago, ClockTime } from "../../parts/time.tsx";
import { APPLY_DOMAIN_PATH, configPath } from "../../paths.ts";
import { OpenIncidents } from "./open.tsx";
import { burnRate } from "./reasoning.tsx";
import { Suppressed } from "./suppressed.tsx";
import { IncidentTable } from "./table.tsx";

type Domain = Received<"domains">[number];

/** A measurement is stored with no event. */
function pollMs(domains: Domain[] = []): number {
  if (domains.some(({ measured_at: at }) => !at)) return 2000;
  return domains.some(({ slos }) => slos.some(({ burn = 0 }) => burn >= 1)) ? 5000 : 30_000;
}

const Slos = ({ slos }: Domain): ReactNode => (
  <ul>
    {slos.map(({ id, burn, problem, suppressed }) => (
      <li key={id}>
        <span className={`dot ${burn === undefined ? "plain" : burn >= 1 ? "bad" : "good"}`}>{id}</span>{" "}
        {burn === undefined ? (
          <span className="bad-text">
            <Sentence text={problem ?? "not measured"} />
          </span>
        ) : (
          <span className="muted">{burnRate(burn)}</span>
        )}
        {suppressed && (
          <div>
            <Suppressed {...suppressed} />
          </div>
        )}
      </li>
    ))}
  </ul>
);

const COLUMNS: Column<Domain>[] = [
  ["Domain", ({ name }) => name],
  ["Cluster", ({ cluster }) => <Link href={configPath(cluster)}>{cluster}</Link>],
  [
    "Version",
    ({ version, by, at }) => (
      <span>
        {version}, by {by} <Ago at={at} />
      </span>
    ),
  ],
  // To the second, since a burn can begin within "just now".
  ["Measured", ({ measured_at: at }) => (at ? <ClockTime at={at} /> : <None>not yet</None>)],
  ["Burn rate of each SLO", (domain) => <Slos {...domain} />, "prose"],
];

export function IncidentsView(): ReactNode {
  const { page, pager } = usePages("incidents", 20);
  const query = useRead("incidents", page);
  const domains = useRead("domains", {}, pollMs);
  return (
    <Page title="Incidents">
      <OpenIncidents />
      <ReadPanel title="Past incidents" query={query}>
        {(rows) => {
          const past = rows.filter(({ open }) => !open);
          return (
            <>
              {past.length > 0 ? (
                <IncidentTable rows={past} />
              ) : (
                !page.before && <Empty>None has ended yet. One opens when an SLO of a domain burns.</Empty>
              )}
              {pager(
                rows.map(({ incident_uid }) => incident_uid),
                query,
              )}
            </>
          );
        }}
      </ReadPanel>
      <ReadPanel
        title="Domains"
        query={domains}
        actions={<AdminLink href={APPLY_DOMAIN_PATH}>Apply a domain</AdminLink>}
      >
        {(rows) =>
          rows.length > 0 ? (
            <>
              <Table columns={COLUMNS} rows={rows} keyOf={({ cluster, name }) => `${cluster}/${name}`} />
              <p className="note">
                At 1× an SLO spends its error budget just as fast as its objective allows.
              </p>
            </>
          ) : (
            <Empty>
              Nothing is watched. Write a domain with <code>simian domain init</code>, and then apply it.
            </Empty>
          )
        }
      </ReadPanel>
    </Page>
  );
}

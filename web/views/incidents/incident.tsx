import "../../styles/incidents.css";
import type { ReactNode } from "react";
import { Redirect } from "wouter";
import { IncidentDetail } from "../../../shared/heal/schemas.ts";
import { useRead } from "../../deployments/hooks.ts";
import { Page } from "../../parts/page.tsx";
import { Loaded, Panel, Stale } from "../../parts/panel.tsx";
import { incidentPath } from "../../paths.ts";
import { useClusterInView } from "../../shell/halt.tsx";
import { Timeline } from "../timeline.tsx";
import { ChangeInPlace } from "../under-way/changes.tsx";
import { ActionFacts, Decisions, Outcomes } from "./action.tsx";
import { ApprovalBanner } from "./approval.tsx";
import { Confidence, EvidenceTable, SignalFacts } from "./reasoning.tsx";
import { DrillBanner, Standing } from "./standing.tsx";
import { Suppressed } from "./suppressed.tsx";
import { IncidentStatus } from "./table.tsx";

/** Turns and readings are stored with no event. */
const POLL_MS = 3000;
/** So are a suppression, a lull, and the start and end of a freeze. */
const SLOW_POLL_MS = { waiting: 10_000, closed: 30_000 };

function Stages({ incident, reread }: { incident: IncidentDetail; reread: () => void }): ReactNode {
  const { cause, suppressed, status, decision_id, set, action, decisions, events } = incident;
  return (
    <>
      {cause && <p className="cause">{cause}</p>}
      <DrillBanner {...incident} />
      {status === "waiting" && <ApprovalBanner key={decision_id} {...incident} reread={reread} />}
      <Standing {...incident} />
      <ChangeInPlace uid={incident.incident_uid} />
      {suppressed && !incident.open && (
        <p className="banner plain">
          <Suppressed {...suppressed} isOnItsPage />
        </p>
      )}
      <Panel title="Signal">
        <SignalFacts {...incident} />
      </Panel>
      <Panel title="Evidence">
        <EvidenceTable {...incident} />
      </Panel>
      <div className="columns">
        {set && (
          <Panel title="Confidence">
            <Confidence set={set} />
          </Panel>
        )}
        {decisions.length > 0 && (
          <Panel title="Decision">
            <Decisions {...incident} />
          </Panel>
        )}
      </div>
      {action && (
        <Panel title={`Action: ${action}`}>
          <ActionFacts {...incident} />
        </Panel>
      )}
      <Panel title="Outcome">
        <Outcomes {...incident} />
      </Panel>
      <Panel title="Timeline">
        <Timeline events={events} />
      </Panel>
    </>
  );
}

export function IncidentView({ fp }: { fp: string }): ReactNode {
  const query = useRead("incident", { fp }, (known) =>
    known?.status === "waiting" ? SLOW_POLL_MS.waiting : known?.open ? POLL_MS : SLOW_POLL_MS.closed,
  );
  const { data } = query;
  useClusterInView(data?.cluster);
  // A fingerprint would move on to its next incident, and put that one's buttons under the pointer.
  if (data && data.incident_uid !== fp && !query.isFetching)
    return <Redirect replace to={incidentPath(data.incident_uid)} />;
  return (
    <Page
      title={data ? `${data.service} in ${data.cluster}` : "Incident"}
      crumbs={[["Incidents", "/incidents"]]}
      status={
        <>
          {data && <IncidentStatus {...data} />}
          <Stale query={query} />
        </>
      }
    >
      <Loaded query={query} what="the incident">
        {(incident) => (
          <Stages incident={IncidentDetail.parse(incident)} reread={() => void query.refetch()} />
        )}
      </Loaded>
    </Page>
  );
}

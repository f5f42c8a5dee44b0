// Which view a URL shows, within the chosen deployment.
import { lazy, type ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { useDeployment, useRead } from "../deployments/hooks.ts";
import { Deferred } from "../parts/boundary.tsx";
import { Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/panel.tsx";
import { APPLY_DOMAIN_PATH, START_DRILL_PATH } from "../paths.ts";
import { useAtom } from "../state/atom.ts";
import { ArenaView } from "./arena/index.tsx";
import { ClusterView } from "./cluster.tsx";
import { FleetView } from "./fleet.tsx";
import { GateRunView } from "./gates.tsx";
import { ClusterRoute } from "./in-cluster.tsx";

const ConfigurationView = lazy(async () => ({
  default: (await import("./configuration/index.tsx")).ConfigurationView,
}));
const ClusterCheckView = lazy(async () => ({
  default: (await import("./configuration/cluster-check.tsx")).ClusterCheckView,
}));
const ChecksView = lazy(async () => ({ default: (await import("./checks/index.tsx")).ChecksView }));
const ApplyDomainView = lazy(async () => ({
  default: (await import("./from-file/domain.tsx")).ApplyDomainView,
}));
const StartDrillView = lazy(async () => ({
  default: (await import("./from-file/drill.tsx")).StartDrillView,
}));
const InjectView = lazy(async () => ({ default: (await import("./inject/index.tsx")).InjectView }));
const AssessView = lazy(async () => ({ default: (await import("./assessment/start.tsx")).AssessView }));
const AssessmentView = lazy(async () => ({
  default: (await import("./assessment/index.tsx")).AssessmentView,
}));

const IncidentsView = lazy(async () => ({ default: (await import("./incidents/index.tsx")).IncidentsView }));
const IncidentView = lazy(async () => ({ default: (await import("./incidents/incident.tsx")).IncidentView }));
const ResilienceView = lazy(async () => ({
  default: (await import("./resilience/index.tsx")).ResilienceView,
}));
const FaultView = lazy(async () => ({ default: (await import("./fault/index.tsx")).FaultView }));
const ActivityView = lazy(async () => ({ default: (await import("./activity.tsx")).ActivityView }));
const DrillsView = lazy(async () => ({ default: (await import("./drills.tsx")).DrillsView }));
const DrillView = lazy(async () => ({ default: (await import("./drills.tsx")).DrillView }));

const Routes = (): ReactNode => (
  <Switch>
    <Route path="/">
      <FleetView />
    </Route>
    <Route path={/^\/activity(\/faults)?\/?$/}>
      <Deferred what="the history">
        <ActivityView />
      </Deferred>
    </Route>
    <Route path="/incidents">
      <Deferred what="incidents">
        <IncidentsView />
      </Deferred>
    </Route>
    <Route path="/incidents/:fp">
      {({ fp }) => (
        <Deferred what="the incident">
          <IncidentView key={fp} fp={fp} />
        </Deferred>
      )}
    </Route>
    <Route path="/resilience/:cluster?/:namespace?">
      {({ cluster, namespace }) => (
        <Deferred what="the scores">
          <ResilienceView key={`${cluster}/${namespace}`} {...{ cluster, namespace }} />
        </Deferred>
      )}
    </Route>
    <Route path="/drills">
      <Deferred what="drills">
        <DrillsView />
      </Deferred>
    </Route>
    <Route path="/drills/:id">
      {({ id }) => (
        <Deferred what="the drill">
          <DrillView key={id} id={id} />
        </Deferred>
      )}
    </Route>
    <Route path="/faults/:uid">
      {({ uid }) => (
        <Deferred what="the fault">
          <FaultView key={uid} uid={uid} />
        </Deferred>
      )}
    </Route>
    <Route path="/gates/:id">{({ id }) => <GateRunView key={id} id={id} />}</Route>
    <Route path="/clusters/:name">{({ name }) => <ClusterRoute name={name} view={ClusterView} />}</Route>
    <Route path="/clusters/:name/configuration">
      {({ name }) => (
        <Deferred what="the settings">
          <ClusterRoute name={name} view={ConfigurationView} />
        </Deferred>
      )}
    </Route>
    <Route path="/clusters/:name/check">
      {({ name }) => (
        <Deferred what="the cluster">
          <ClusterRoute name={name} view={ClusterCheckView} />
        </Deferred>
      )}
    </Route>
    <Route path="/clusters/:name/arenas/:namespace/checks">
      {(named) => (
        <Deferred what="the checks">
          <ClusterRoute {...named} view={ChecksView} />
        </Deferred>
      )}
    </Route>
    <Route path="/clusters/:name/arenas/:namespace">
      {(named) => <ClusterRoute {...named} view={ArenaView} />}
    </Route>
    <Route path="/clusters/:name/arenas/:namespace/inject">
      {(named) => (
        <Deferred what="the form">
          <ClusterRoute {...named} view={InjectView} />
        </Deferred>
      )}
    </Route>
    <Route path="/clusters/:name/arenas/:namespace/assess">
      {(named) => (
        <Deferred what="the form">
          <ClusterRoute {...named} view={AssessView} />
        </Deferred>
      )}
    </Route>
    <Route path={APPLY_DOMAIN_PATH}>
      <Deferred what="the form">
        <ApplyDomainView />
      </Deferred>
    </Route>
    <Route path={START_DRILL_PATH}>
      <Deferred what="the form">
        <StartDrillView />
      </Deferred>
    </Route>
    <Route path="/assessments/:id">
      {({ id }) => (
        <Deferred what="the assessment">
          <AssessmentView key={id} id={id} />
        </Deferred>
      )}
    </Route>
    <Route>
      <Page key="unknown" title="No such page">
        <Empty>
          Check the link, or start from <Link href="/">the fleet</Link>.
        </Empty>
      </Page>
    </Route>
  </Switch>
);

/** Until the deployment has answered, the banner says what to do, and no view has anything to add. */
export function Views(): ReactNode {
  const me = useRead("me", {});
  const status = useAtom(useDeployment().status);
  if (me.data === undefined && "detail" in status) return <h1 className="unseen">Simian</h1>;
  return me.data ? (
    <Routes />
  ) : (
    <Loaded query={me} what="your role">
      {() => null}
    </Loaded>
  );
}

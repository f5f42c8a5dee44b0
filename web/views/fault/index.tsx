import type { ReactNode } from "react";
import type { Received } from "../../../shared/api/routes.ts";
import { listed } from "../../../shared/core/text.ts";
import { titleOf } from "../../../shared/views/fault-row.ts";
import { formatMs } from "../../../shared/views/impact.ts";
import { useActive, useRead } from "../../deployments/hooks.ts";
import { Badge, YesNo, VerdictBadge } from "../../parts/badges.tsx";
import { Facts, Page } from "../../parts/page.tsx";
import { Loaded, Panel, Stale } from "../../parts/panel.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { useClusterInView } from "../../shell/halt.tsx";
import { crumbsTo } from "../in-cluster.tsx";
import { RunningList } from "../running.tsx";
import { Timeline } from "../timeline.tsx";
import { endingOf, requesterOf } from "../wording.ts";
import { Chart } from "./chart.tsx";
import { ImpactPanel } from "./impact.tsx";

type Fault = Received<"fault">;

/** Samples are stored with no event. */
const POLL_MS = 5000;

function Status(fault: Fault): ReactNode {
  if (fault.verdict) return <VerdictBadge {...fault} />;
  if (fault.state === "refused") return <Badge tone="plain">refused</Badge>;
  if (fault.state === "applying") return <Badge tone="info">applying</Badge>;
  if (fault.outcome === "open") return <Badge tone="warn">running</Badge>;
  return <Badge tone="info">{fault.closed ? "ended" : "watching the recovery"}</Badge>;
}

function Summary(fault: Fault): ReactNode {
  const active = useActive().data?.filter(({ fault_uid }) => fault_uid === fault.fault_uid) ?? [];
  const { verdict_detail: detail, refusal = fault.error, applied_at: applied, ended_at: ended } = fault;
  const recoveryMs = fault.impact?.recovery_ms;
  return (
    <Panel title="Summary">
      {active.length > 0 && <RunningList faults={active} />}
      {detail && <p className="lead">{detail}</p>}
      {refusal && refusal !== detail && <p className="lead bad-text">{refusal}</p>}
      <Facts
        facts={[
          ["Asked for by", requesterOf(fault)],
          ["Applied", applied && <ClockTime at={applied} />],
          ["For", fault.duration],
          ["Ended", ended && <ClockTime at={ended} />],
          ["Ending", fault.outcome !== "open" && endingOf(fault)],
          ["Cleared by", fault.cleared_by],
          ["Injected", <YesNo key="injected" value={fault.injected} />],
          ["Effect", <YesNo key="effect" value={fault.efficacy} />],
          ["Recovered", <YesNo key="recovered" value={fault.recovered} />],
          ["Time to recover", recoveryMs !== undefined && formatMs(recoveryMs)],
        ]}
      />
    </Panel>
  );
}

const Spec = ({
  fault_uid: uid,
  engine,
  api_version,
  kind,
  targets,
  spec,
  duration,
  blast_radius_tier: tier,
  pods,
}: Fault): ReactNode => (
  <>
    <pre tabIndex={0}>
      {JSON.stringify({ engine, api_version, resource_kind: kind, targets, spec, duration }, null, 2)}
    </pre>
    <Facts
      facts={[
        ["Tier", tier],
        ["Pods", listed(pods ?? [], 50)],
        ["UID", <code key="uid">{uid}</code>],
      ]}
    />
  </>
);

export function FaultView({ uid }: { uid: string }): ReactNode {
  const query = useRead("fault", { uid }, (known) => (known?.closed ? false : POLL_MS));
  const { data } = query;
  const cluster = data?.cluster;
  useClusterInView(cluster);
  return (
    <Page
      title={data ? titleOf(data) : "Fault"}
      crumbs={crumbsTo(cluster, data?.arena)}
      status={
        <>
          {data && <Status {...data} />}
          <Stale query={query} />
        </>
      }
    >
      <Loaded query={query} what="the fault">
        {(fault) => (
          <>
            <Summary {...fault} />
            {fault.impact && <ImpactPanel {...fault.impact} />}
            <Panel title="Steady-state checks">
              <Chart {...fault} />
            </Panel>
            <div className="columns uneven">
              <Panel title="Timeline">
                <Timeline events={fault.events} />
              </Panel>
              <Panel title="Spec">
                <Spec {...fault} />
              </Panel>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

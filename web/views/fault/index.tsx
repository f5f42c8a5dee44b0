import type { ReactNode } from "react";
import type { Received } from "../../../shared/api/routes.ts";
import { listed } from "../../../shared/core/text.ts";
import { titleOf } from "../../../shared/views/fault-row.ts";
import { formatMs } from "../../../shared/views/impact.ts";
import { useRead, useUnderWay } from "../../deployments/hooks.ts";
import { countsOf, ofFault, type UnderWay } from "../../deployments/under-way.ts";
import { ArenaInView } from "../../parts/advice.ts";
import { Badge, YesNo, VerdictBadge } from "../../parts/badges.tsx";
import { Facts, Page } from "../../parts/page.tsx";
import { Loaded, Panel, Stale } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { useClusterInView } from "../../shell/halt.tsx";
import { crumbsTo } from "../in-cluster.tsx";
import { Timeline } from "../timeline.tsx";
import { UnderWayList } from "../under-way/index.tsx";
import { endingOf, requesterOf } from "../wording.ts";
import { Chart } from "./chart.tsx";
import { ImpactPanel } from "./impact.tsx";

type Fault = Received<"fault">;

/** Samples are stored with no event. */
const POLL_MS = 5000;

function useRows({ fault_uid: uid }: Fault): UnderWay | undefined {
  const { data } = useUnderWay();
  const rows = data && ofFault(data, uid);
  return rows && countsOf(rows).length > 0 ? rows : undefined;
}

/** It never had a lease, so nothing was applied or measured. */
const wasNeverApplied = ({ outcome }: Fault): boolean => outcome === "refused";

function Status(fault: Fault): ReactNode {
  const isWaiting = useRows(fault)?.faults.some(({ state }) => state === "waiting");
  if (fault.verdict) return <VerdictBadge {...fault} />;
  if (fault.state === "refused")
    return <Badge tone="plain">{fault.cleared_by ? "cancelled" : "refused"}</Badge>;
  if (isWaiting) return <Badge tone="warn">waiting</Badge>;
  if (fault.state === "applying") return <Badge tone="info">applying</Badge>;
  if (fault.outcome === "open") return <Badge tone="warn">running</Badge>;
  return <Badge tone="info">{fault.closed ? "ended" : "watching the recovery"}</Badge>;
}

function Summary(fault: Fault): ReactNode {
  const rows = useRows(fault);
  const measured = (value: boolean | undefined): ReactNode =>
    !wasNeverApplied(fault) && <YesNo value={value} />;
  const { verdict_detail: detail, refusal = fault.error, applied_at: applied, ended_at: ended } = fault;
  const recoveryMs = fault.impact?.recovery_ms;
  return (
    <Panel title="Summary">
      {rows && <UnderWayList {...rows} />}
      {detail && (
        <p className="lead">
          <Sentence text={detail} />
        </p>
      )}
      {refusal && refusal !== detail && (
        <p className="lead bad-text">
          <Sentence text={refusal} />
        </p>
      )}
      <Facts
        facts={[
          ["Asked for by", requesterOf(fault)],
          ["Applied", applied && <ClockTime at={applied} />],
          ["For", fault.duration],
          ["Ended", ended && <ClockTime at={ended} />],
          ["Ending", fault.outcome !== "open" && !wasNeverApplied(fault) && endingOf(fault)],
          ["Cleared by", fault.cleared_by],
          ["Injected", measured(fault.injected)],
          ["Effect", measured(fault.efficacy)],
          ["Recovered", measured(fault.recovered)],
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
          <ArenaInView value={{ cluster: fault.cluster ?? "", namespace: fault.arena ?? "" }}>
            <Summary {...fault} />
            {fault.impact && <ImpactPanel {...fault.impact} />}
            {!wasNeverApplied(fault) && (
              <Panel title="Steady-state checks">
                <Chart {...fault} />
              </Panel>
            )}
            <div className="columns uneven">
              <Panel title="Timeline">
                <Timeline events={fault.events} />
              </Panel>
              <Panel title="Spec">
                <Spec {...fault} />
              </Panel>
            </div>
          </ArenaInView>
        )}
      </Loaded>
    </Page>
  );
}

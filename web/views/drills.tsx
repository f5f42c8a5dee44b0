// What a cluster's actions have earned, whether its healer's confidence holds, and the drills that show both.
import "../styles/resilience.css";
import "../styles/drills.css";
import type { ReactNode } from "react";
import { MINUTE_MS } from "../../shared/core/duration.ts";
import { listed } from "../../shared/core/text.ts";
import { calibrationPlots } from "../../shared/report/calibration.ts";
import { drillTable, runTable } from "../../shared/report/drills.ts";
import { trustTable } from "../../shared/report/trust.ts";
import { useFleet, useRead } from "../deployments/hooks.ts";
import { renderMarkup } from "../parts/markup.tsx";
import { Options } from "../parts/field.tsx";
import { usePages } from "../parts/more.tsx";
import { Page } from "../parts/page.tsx";
import { Loaded, Panel, ReadPanel, Stale } from "../parts/panel.tsx";
import { AdminLink } from "../parts/role.tsx";
import { START_DRILL_PATH } from "../paths.ts";
import { useParam, useSetParams } from "../parts/search.tsx";
import { useClusterInView } from "../shell/halt.tsx";

/** A drill changes its phase with no event. */
const POLL_MS = 3000;

function Panels({ cluster }: { cluster: string }): ReactNode {
  useClusterInView(cluster);
  const { page, pager } = usePages("runs", 10);
  const drills = useRead("drills", { cluster, ...page }, (known) =>
    known?.drills.some(({ phase }) => phase !== "scheduled") ? POLL_MS : MINUTE_MS,
  );
  // Age takes trust away with no event.
  const trust = useRead("trust", { cluster }, () => MINUTE_MS);
  return (
    <>
      <ReadPanel
        title="Open drills"
        query={drills}
        actions={
          <AdminLink href={`${START_DRILL_PATH}?${new URLSearchParams({ cluster })}`}>
            Start a drill
          </AdminLink>
        }
      >
        {(known) => renderMarkup(drillTable(known.drills))}
      </ReadPanel>
      <ReadPanel title="Trust" query={trust}>
        {(all) => renderMarkup(trustTable(all))}
      </ReadPanel>
      <ReadPanel title="Calibration" query={useRead("calibration", { cluster })}>
        {(calibration) => renderMarkup(calibrationPlots(calibration))}
      </ReadPanel>
      <ReadPanel title="Latest runs" query={drills}>
        {({ runs }) => (
          <>
            {(runs.length > 0 || !page.before) && renderMarkup(runTable(runs))}
            {pager(
              runs.map(({ endedAt }) => endedAt),
              drills,
            )}
          </>
        )}
      </ReadPanel>
    </>
  );
}

export function DrillsView(): ReactNode {
  const [wanted] = useParam("cluster");
  const setParams = useSetParams();
  const choose = (cluster: string): void => setParams({ cluster, "runs.before": "" });
  const fleet = useFleet();
  const domains = useRead("domains", {});
  const names = fleet.data?.clusters.map(({ name }) => name) ?? [];
  const healed = names.filter((name) => domains.data?.some(({ cluster }) => cluster === name));
  const cluster = wanted || (domains.isPending ? undefined : (healed[0] ?? names[0]));
  const group = (label: string, some: string[]): ReactNode =>
    some.length > 0 && (
      <optgroup label={label}>
        <Options of={some} />
      </optgroup>
    );
  const picker = cluster && (names.length > 1 || !names.includes(cluster)) && (
    <label className="row">
      Cluster
      <select value={cluster} onChange={({ target }) => choose(target.value)}>
        {!names.includes(cluster) && <option>{cluster}</option>}
        {group("With a domain", healed)}
        {group(
          "With no domain",
          names.filter((name) => !healed.includes(name)),
        )}
      </select>
    </label>
  );
  return (
    <Page title="Drills" actions={picker}>
      <Loaded query={fleet} what="the fleet">
        {() => cluster && <Panels key={cluster} cluster={cluster} />}
      </Loaded>
    </Page>
  );
}

export function DrillView({ id }: { id: string }): ReactNode {
  const query = useRead("drill", { id }, (known) =>
    known?.phase === "ended" ? false : known?.phase === "scheduled" ? MINUTE_MS : POLL_MS,
  );
  const { data } = query;
  useClusterInView(data?.cluster);
  return (
    <Page
      title={data ? `Drill of ${listed(data.scenarios, 3)} in ${data.cluster}` : "Drill"}
      crumbs={[["Drills", data ? `/drills?cluster=${encodeURIComponent(data.cluster)}` : "/drills"]]}
      status={<Stale query={query} />}
    >
      <Loaded query={query} what="the drill">
        {(drill) => (
          <>
            <Panel title="Status">{renderMarkup(drillTable([drill]))}</Panel>
            <Panel title="Runs">{renderMarkup(runTable(drill.runs.toReversed()))}</Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}

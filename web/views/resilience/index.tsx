// The resilience of the fleet, of a cluster or of an arena.
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import type { ArenaSummary } from "../../../shared/chaos/resilience/schemas.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/core/duration.ts";
import { formatError } from "../../../shared/core/errors.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { hasWords, listed } from "../../../shared/core/text.ts";
import { arenaName, arenaTable, worstFirst } from "../../../shared/report/score.ts";
import { useDeployment, useFleet, useReach, useRead } from "../../deployments/hooks.ts";
import { renderMarkup } from "../../parts/markup.tsx";
import { type Crumb, Page } from "../../parts/page.tsx";
import { Empty, Loaded, Loading, Panel, Stale } from "../../parts/panel.tsx";
import { SearchBox, useParam } from "../../parts/search.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { resiliencePath } from "../../paths.ts";
import { useClusterInView } from "../../shell/halt.tsx";
import { notify } from "../../state/notices.ts";
import { ArenaPanels } from "./arena.tsx";
import { ScoreSummary } from "./summary.tsx";
import { Weaknesses } from "./weaknesses.tsx";

const FIRST_SHOWN = { arenas: 15, weaknesses: 10 };

function Capped({
  first,
  of,
  children,
}: {
  first: number;
  of: number;
  children: (most: number) => ReactNode;
}): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  return (
    <>
      {children(showsAll ? of : first)}
      {of > first && (
        <button className="quiet wide" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show all ${of}`}
        </button>
      )}
    </>
  );
}

function Arenas({ arenas }: { arenas: ArenaSummary[] }): ReactNode {
  const [search, setSearch] = useParam("q");
  const found = worstFirst(arenas).filter((arena) => hasWords(arenaName(arena), search));
  const isMiss = found.length === 0 && arenas.length > 0;
  return (
    <>
      <Panel title="Arenas" actions={<SearchBox label="Search arenas" value={search} onChange={setSearch} />}>
        {isMiss ? (
          <Empty>No arena matches “{search}”.</Empty>
        ) : (
          <Capped first={FIRST_SHOWN.arenas} of={found.length}>
            {(most) => renderMarkup(arenaTable(found.slice(0, most)))}
          </Capped>
        )}
      </Panel>
      {found.length > 0 && (
        <Panel title="Weaknesses">
          <Capped first={FIRST_SHOWN.weaknesses} of={found.flatMap(({ weaknesses }) => weaknesses).length}>
            {(most) => <Weaknesses arenas={found} named most={most} />}
          </Capped>
        </Panel>
      )}
    </>
  );
}

/** An arena has no cells until it has been read, so the figures leave it out. */
function Uncounted({ arenas }: { arenas: ArenaSummary[] }): ReactNode {
  const unread = arenas.filter(({ surveyed_at: at }) => at === undefined);
  const problem = unread.find(({ survey_error: error }) => error)?.survey_error;
  if (unread.length === 0) return null;
  return (
    <div className="banner warn">
      <p>
        <strong>The figures do not count {listed(unread.map(arenaName))} yet.</strong>{" "}
        {problem ? <Sentence text={problem} /> : "An arena counts once its workloads have been read."}
      </p>
    </div>
  );
}

function ReportButton(scope: Partial<Arena>): ReactNode {
  const deployment = useDeployment();
  const about = "report";
  const report = useMutation({
    mutationFn: async () => (await import("./report.ts")).downloadReport(deployment, scope),
    onSuccess: (unread) =>
      notify(
        "good",
        `The report is downloaded.${unread.length > 0 ? ` It says that ${listed(unread)} could not be read.` : ""} It quotes errors and names people, so read it before you send it on.`,
        { about },
      ),
    onError: (error) => notify("bad", `No report was made: ${formatError(error)}`, { about }),
  });
  return (
    <button disabled={report.isPending} onClick={() => report.mutate()}>
      {report.isPending ? "Making the report…" : "Download the report"}
    </button>
  );
}

function FleetPanels({ cluster }: { cluster?: string }): ReactNode {
  useReach(cluster);
  const clusters = (useFleet().data?.clusters ?? []).filter(({ name }) => name === (cluster ?? name));
  const query = useRead("resilience", { cluster }, (known) => (known?.surveying ? 2 * SECOND_MS : MINUTE_MS));
  const { refetch } = query;
  // Arenas become known as their clusters answer, with no event.
  const isAsking = clusters.some(({ reach }) => reach.at === undefined);
  const known = clusters.flatMap(({ reach }) => reach.arenas).length;
  useEffect(() => void (known > 0 && refetch()), [known, refetch]);
  const unreachable = clusters.filter(({ reach }) => reach.error).map(({ name }) => name);
  return (
    <>
      {unreachable.length > 0 && (
        <div className="banner bad">
          <p>
            <strong>Simian cannot reach {listed(unreachable)}.</strong> What was stored earlier is shown, so a
            rollout or a new arena there may be missing.
          </p>
        </div>
      )}
      <Loaded query={query} what="the scores">
        {({ arenas, ...overall }) => {
          const [sole] = arenas;
          if (!sole && isAsking) return <Loading what="the arenas" />;
          // A list of one would only stand between the user and its heat map.
          if (sole && arenas.length === 1) return <ArenaPanels key={arenaName(sole)} {...sole} />;
          return (
            <>
              <Uncounted arenas={arenas} />
              <ScoreSummary of={overall} stale={<Stale query={query} />} />
              <Arenas arenas={arenas} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}

export function ResilienceView({ cluster, namespace }: Partial<Arena>): ReactNode {
  useClusterInView(cluster);
  const crumbs: Crumb[] = [];
  if (cluster) crumbs.push(["Resilience", resiliencePath()]);
  if (cluster && namespace) crumbs.push([cluster, resiliencePath(cluster)]);
  return (
    <Page
      title={cluster ? `Resilience of ${namespace ?? cluster}` : "Resilience"}
      crumbs={crumbs}
      actions={<ReportButton {...{ cluster, namespace }} />}
    >
      {cluster && namespace ? <ArenaPanels {...{ cluster, namespace }} /> : <FleetPanels cluster={cluster} />}
    </Page>
  );
}

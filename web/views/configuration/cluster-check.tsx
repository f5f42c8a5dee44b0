// What `simian cluster check` prints: reach, permissions, and the kinds of fault that can work.
import "../../styles/settings.css";
import type { ReactNode } from "react";
import type { ArenaCheck } from "../../../shared/chaos/schemas.ts";
import { useRead } from "../../deployments/hooks.ts";
import { YesNo } from "../../parts/badges.tsx";
import { Facts, Page } from "../../parts/page.tsx";
import { Loaded, Panel } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { type ClusterProps, crumbsTo } from "../in-cluster.tsx";

const COLUMNS: Column<ArenaCheck["kinds"][number]>[] = [
  ["Kind", ({ kind }) => kind],
  ["Can work", ({ works }) => <YesNo value={works === "unknown" ? undefined : works === "yes"} />],
  ["Why", ({ why }) => why && <Sentence text={why} />, "prose"],
];

const banners = (tone: string, texts: string[]): ReactNode =>
  texts.map((text) => (
    <div key={text} className={`banner ${tone}`}>
      <p>
        <Sentence text={text} />
      </p>
    </div>
  ));

export function ClusterCheckView({ cluster: { name } }: ClusterProps): ReactNode {
  const query = useRead("checkCluster", { cluster: name });
  return (
    <Page
      title={`Check of ${name}`}
      crumbs={crumbsTo(name)}
      actions={
        <button disabled={query.isFetching} onClick={() => void query.refetch()}>
          Check again
        </button>
      }
    >
      <Loaded query={query} what="the cluster">
        {({ reachable, server, identity, problems, warnings, arenas }) => (
          <>
            {banners("bad", problems)}
            {banners("warn", warnings)}
            <Panel title="Connection">
              <Facts
                facts={[
                  ["It answers", <YesNo key="answers" value={reachable} />],
                  ["Server", server && <code>{server}</code>],
                  ["Simian's identity", identity && <code>{identity}</code>],
                ]}
              />
            </Panel>
            {arenas.map(({ name: arena, missing, kinds }) => (
              <Panel key={arena} title={`Arena ${arena}`}>
                {missing.length > 0 && (
                  <p className="failed">
                    <span>
                      Simian lacks these permissions: <code>{missing.join(", ")}</code>
                    </span>
                  </p>
                )}
                <Table columns={COLUMNS} rows={kinds} />
              </Panel>
            ))}
          </>
        )}
      </Loaded>
    </Page>
  );
}

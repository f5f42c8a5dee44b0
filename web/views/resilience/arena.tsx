// One arena's score, heat map and weaknesses.
import "../../styles/heat-map.css";
import { type KeyboardEvent, type ReactNode } from "react";
import { Link } from "wouter";
import { MINUTE_MS } from "../../../shared/core/duration.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { heatMap } from "../../../shared/report/heat-map.ts";
import { useRead } from "../../deployments/hooks.ts";
import { ArenaInView } from "../../parts/advice.ts";
import { renderMarkup } from "../../parts/markup.tsx";
import { Failed, Loaded, Loading, Panel, Stale } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { Ago } from "../../parts/time.tsx";
import { arenaPath } from "../../paths.ts";
import { ScoreSummary } from "./summary.tsx";
import { Weaknesses } from "./weaknesses.tsx";

const ARROWS = new Map([
  ["ArrowUp", { down: -1, right: 0 }],
  ["ArrowDown", { down: 1, right: 0 }],
  ["ArrowLeft", { down: 0, right: -1 }],
  ["ArrowRight", { down: 0, right: 1 }],
]);

/** An arrow goes to the next cell that way which has more to tell. */
function moveFocus(event: KeyboardEvent): void {
  const direction = ARROWS.get(event.key);
  const from = event.target instanceof HTMLButtonElement && event.target.closest("td");
  if (!direction || !from || event.altKey || event.metaKey) return;
  const rows = from.closest("table")?.rows;
  const row = from.closest("tr")?.rowIndex ?? 0;
  event.preventDefault();
  for (let step = 1; ; step++) {
    const cell = rows?.[row + step * direction.down]?.cells[from.cellIndex + step * direction.right];
    const button = cell?.querySelector("button");
    if (!cell || button) return button?.focus();
  }
}

export function ArenaPanels({ cluster, namespace }: Arena): ReactNode {
  // What is stored shows at once, however slow the cluster. The survey stores any rollout that it finds.
  const stored = useRead("arenaResilience", { cluster, namespace, stored: "true" });
  const survey = useRead("arenaResilience", { cluster, namespace }, () => MINUTE_MS);
  // A stored answer that arrives last may still have been read before the survey.
  const isBehind = (survey.data?.surveyed_at ?? "") > (stored.data?.surveyed_at ?? "");
  const query = isBehind || survey.dataUpdatedAt > stored.dataUpdatedAt ? survey : stored;
  const problem = survey.data?.survey_error;
  return (
    <Loaded query={query} what="its score">
      {(arena) => {
        if (!arena.surveyed_at)
          return survey.isError ? <Failed query={survey} /> : <Loading what="its workloads" />;
        return (
          <ArenaInView value={arena}>
            {problem && (
              <div className="banner bad">
                <p>
                  <strong>This arena could not be read,</strong> so a recent rollout would not show:{" "}
                  <Sentence text={problem} />
                </p>
              </div>
            )}
            <ScoreSummary
              of={arena}
              arena={arena}
              stale={<Stale query={survey.isError ? survey : query} />}
            />
            <Panel
              title="Coverage"
              actions={
                <p className="muted">
                  <Link href={arenaPath(cluster, namespace)}>
                    {cluster}/{namespace}
                  </Link>
                  , surveyed <Ago at={arena.surveyed_at} />
                </p>
              }
            >
              <div onKeyDown={moveFocus}>{renderMarkup(heatMap(arena))}</div>
            </Panel>
            <Panel title="Weaknesses">
              <Weaknesses arenas={[arena]} />
            </Panel>
          </ArenaInView>
        );
      }}
    </Loaded>
  );
}

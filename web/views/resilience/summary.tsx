import "../../styles/resilience.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { FleetResilience } from "../../../shared/chaos/resilience/schemas.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { headline, scoreChart } from "../../../shared/report/score.ts";
import { renderMarkup } from "../../parts/markup.tsx";
import { Empty, Panel } from "../../parts/panel.tsx";
import { assessPath, configPath } from "../../paths.ts";

type Props = { of: Omit<FleetResilience, "arenas">; arena?: Arena; stale: ReactNode };

const NoFault = ({ arena }: Pick<Props, "arena">): ReactNode => (
  <Empty>
    No fault has been judged yet.{" "}
    {arena ? (
      <>
        <Link href={assessPath(arena.cluster, arena.namespace)}>Assess the arena</Link>, or{" "}
        <Link href={configPath(arena.cluster)}>turn autonomous mode on</Link>.
      </>
    ) : (
      "Choose an arena below, and assess it."
    )}
  </Empty>
);

export const ScoreSummary = ({ of, arena, stale }: Props): ReactNode => (
  <div className="score-summary">
    <Panel title="Now" actions={stale}>
      {renderMarkup(headline(of))}
    </Panel>
    <Panel title="Score over time">
      {of.series.length > 0 ? renderMarkup(scoreChart(of.series)) : <NoFault arena={arena} />}
    </Panel>
  </div>
);

import { memo, type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import type { Sent } from "../../shared/api/routes.ts";
import type { Arena } from "../../shared/core/names.ts";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { asksForFaults, EventGroup } from "../../shared/views/search.ts";
import { topicOf } from "../../shared/views/sentences.ts";
import { ArenaInView } from "../parts/advice.ts";
import { Options } from "../parts/field.tsx";
import { Panel, Stale } from "../parts/panel.tsx";
import { SearchBox } from "../parts/search.tsx";
import { ClockTime } from "../parts/time.tsx";
import {
  ACTIVITY_PATH,
  arenaPath,
  assessmentPath,
  clusterPath,
  drillPath,
  faultPath,
  gateRunPath,
  incidentPath,
} from "../paths.ts";
import { EventText, toneOf } from "./event-text.tsx";
import { useFeed } from "./feed-events.ts";
import { HistoryFilters } from "./history-filters.tsx";
import { HistoryResults } from "./history-results.tsx";
import { queryOf, type Search, useSearch } from "./history-search.ts";

function pathOf({
  event,
  incident_uid,
  fault_uid,
  assessment_id,
  drill_id,
  payload,
}: AuditEvent): string | undefined {
  if (incident_uid) return incidentPath(incident_uid);
  if (fault_uid) return faultPath(fault_uid);
  if (event === "gate.ended" && typeof payload?.run_id === "string") return gateRunPath(payload.run_id);
  return assessment_id ? assessmentPath(assessment_id) : drill_id && drillPath(drill_id);
}

const Line = memo(function Line({
  event,
  showsPlace,
}: {
  event: AuditEvent;
  showsPlace: boolean;
}): ReactNode {
  const { ts, cluster, arena } = event;
  const where = useMemo(
    () => (cluster && arena ? { cluster, namespace: arena } : undefined),
    [cluster, arena],
  );
  const [href, topic] = [pathOf(event), topicOf(event)];
  return (
    <li>
      <ClockTime at={ts} />
      <span className={`dot topic ${toneOf(event)}`}>{href ? <Link href={href}>{topic}</Link> : topic}</span>
      <span className="told">
        {showsPlace && cluster && (
          <>
            <Link className="place" href={arena ? arenaPath(cluster, arena) : clusterPath(cluster)}>
              {arena ? `${cluster}/${arena}` : cluster}
            </Link>{" "}
          </>
        )}
        <ArenaInView value={where}>
          <EventText event={event} />
        </ArenaInView>
      </span>
    </li>
  );
});

const isOneName = (text: unknown): text is string => typeof text === "string" && /^[^\s/]+$/.test(text);

/** Of one arena, or of whatever the search says. */
export function Feed({ search, arena }: { search: Search; arena?: Arena }): ReactNode {
  const { values, set } = search;
  const [query, page] = useFeed({ ...search.asked, ...arena } as Sent<"searchEvents">);
  const events = page?.events ?? [];
  const actions = (
    <>
      <Stale query={query} />
      {arena && <Link href={ACTIVITY_PATH + queryOf({ ...arena, ...values })}>More filters</Link>}
      <select
        aria-label="Kind of event"
        value={values.show}
        onChange={({ target }) => set({ show: target.value })}
      >
        <option value="">all events</option>
        <Options of={EventGroup.options} />
      </select>
      <SearchBox label="Search the text" value={values.q ?? ""} onChange={(q) => set({ q })} />
    </>
  );
  return (
    <Panel title="Audit feed" actions={actions}>
      {!arena && (
        <HistoryFilters
          search={search}
          workloads={events.map(({ event }) => event.target).filter(isOneName)}
          people={events.map(({ event }) => event.payload?.actor).filter(isOneName)}
        />
      )}
      <HistoryResults
        search={search}
        query={query}
        rest={page}
        noun={asksForFaults(search.asked) && !values.q && !values.show ? "fault" : "event"}
        isEmpty={events.length === 0}
        nothingYet="Nothing has happened yet. Events appear here as they are recorded."
      >
        <div className={arena && "scroll"} tabIndex={arena && 0}>
          <ol className="feed">
            {events.map(({ cursor, event }) => (
              <Line key={cursor} event={event} showsPlace={!arena} />
            ))}
          </ol>
        </div>
      </HistoryResults>
    </Panel>
  );
}

export const ArenaFeed = (arena: Arena): ReactNode => (
  <Feed search={useSearch(["show", "q"])} arena={arena} />
);

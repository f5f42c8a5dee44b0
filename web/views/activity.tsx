// The history of the whole fleet: its events, or its faults, under one search.
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { Page } from "../parts/page.tsx";
import { ACTIVITY_PATH, PAST_FAULTS_PATH } from "../paths.ts";
import { Feed } from "./feed.tsx";
import { FILTERS, queryOf, useSearch } from "./history-search.ts";
import { FaultSearch } from "./past-faults.tsx";

const OF_FAULTS = ["cluster", "namespace", ...FILTERS] as const;
const OF_EVENTS = [...OF_FAULTS, "show", "q"] as const;

export function ActivityView(): ReactNode {
  const [path, navigate] = useLocation();
  const isOfFaults = path.startsWith(PAST_FAULTS_PATH);
  const [faults, events] = [useSearch(OF_FAULTS), useSearch(OF_EVENTS)];
  const choice = (label: string, to: string, isChosen: boolean): ReactNode => (
    <button aria-pressed={isChosen} onClick={() => isChosen || navigate(to + queryOf(faults.values))}>
      {label}
    </button>
  );
  const choices = (
    <div className="segments" role="group" aria-label="What to list">
      {choice("Events", ACTIVITY_PATH, !isOfFaults)}
      {choice("Faults", PAST_FAULTS_PATH, isOfFaults)}
    </div>
  );
  return (
    <Page title="Activity" actions={choices}>
      {isOfFaults ? <FaultSearch search={faults} /> : <Feed search={events} />}
    </Page>
  );
}

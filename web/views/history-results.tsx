// What a search of history found, and how far it looked.
import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import type { Rest } from "../../shared/api/history-routes.ts";
import { Pager } from "../parts/more.tsx";
import { Empty, Loaded } from "../parts/panel.tsx";
import { useSetParams } from "../parts/search.tsx";
import { fullTime } from "../parts/time.tsx";
import type { Search } from "./history-search.ts";

type Props = {
  search: Search;
  query: UseQueryResult;
  rest: Rest | undefined;
  noun: "fault" | "event";
  isEmpty: boolean;
  /** For a history that has nothing at all. */
  nothingYet: string;
  children: ReactNode;
};

/** Once asked to, it goes on from page to page until one has something, or history ends. */
function useGoingOn({ search, query, rest, isEmpty }: Props): [boolean, (isOn: boolean) => void] {
  const setParams = useSetParams();
  const filters = JSON.stringify(search.values);
  const [goingOnFor, setGoingOnFor] = useState<string>();
  const isLate = query.isPlaceholderData;
  const further = isEmpty && !query.isError ? rest?.next : undefined;
  const isOn =
    goingOnFor === filters && search.asked.before !== undefined && (isLate || further !== undefined);
  const goTo = useEffectEvent((page: string) => setParams({ [search.pageParam]: page }));
  useEffect(() => {
    if (isOn && !isLate && further !== undefined) goTo(further);
  }, [isOn, isLate, further]);
  function turn(on: boolean): void {
    if (on) setParams({ [search.pageParam]: rest?.next ?? "" }, { replace: false });
    setGoingOnFor(on ? filters : undefined);
  }
  return [isOn, turn];
}

function noneOf({ search: { asked, isFiltered }, noun, nothingYet }: Props): string {
  if (!isFiltered && !asked.before) return nothingYet;
  const hint = (asked.workload ?? asked.person) ? " A workload or a person is found by the whole name." : "";
  return `No ${asked.before ? "older " : ""}${noun} matches.${hint}`;
}

export function HistoryResults(props: Props): ReactNode {
  const { search, query, isEmpty, children } = props;
  const { next, searched_back_to: reached } = props.rest ?? {};
  const [isGoingOn, goOn] = useGoingOn(props);
  // What is on screen then answers an earlier question.
  const isLate = search.isTyping || query.isPlaceholderData;
  return (
    <>
      <Loaded query={query} what="the history">
        {() => (
          <div className="results" aria-busy={isLate}>
            {!isEmpty && children}
            {isEmpty && !reached && <Empty>{isLate ? "Searching…" : noneOf(props)}</Empty>}
            <Pager param={search.pageParam} next={isLate && !isGoingOn ? undefined : next}>
              {(isLate || reached) && (
                <>
                  <span role="status">
                    {reached && (isGoingOn || !isLate)
                      ? `${isEmpty ? "Nothing so far. " : ""}Searched back to ${fullTime(reached)}; older history is not searched yet.`
                      : "Searching…"}
                  </span>
                  {(isGoingOn || !isLate) && (
                    <button onClick={() => goOn(!isGoingOn)}>
                      {isGoingOn ? "Stop searching" : "Search further back"}
                    </button>
                  )}
                </>
              )}
            </Pager>
          </div>
        )}
      </Loaded>
      {query.data === undefined && query.isError && (
        <Pager param={search.pageParam} next={undefined}>
          {" "}
        </Pager>
      )}
    </>
  );
}

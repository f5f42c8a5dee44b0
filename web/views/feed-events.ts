// The audit feed's events: a page of the server's search and, above the first, those of the stream that match.
import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import type { Received, Sent } from "../../shared/api/routes.ts";
import { type LoggedEvent, newestFirst } from "../../shared/runtime/event-log.ts";
import { isShown } from "../../shared/views/event-search.ts";
import { asksForFaults, isDoneThereBy, momentOf } from "../../shared/views/search.ts";
import { useDeployment } from "../deployments/hooks.ts";

type Asked = Sent<"searchEvents">;
type Page = Received<"searchEvents">;

const PAGE = 100;
/** A burst is drawn once. */
const BATCH_MS = 40;

/** The two overlap, and a cursor names an event. What is pushed off the page leads the next one. */
function withFresh(page: Page, fresh: LoggedEvent[] = []): Page {
  if (fresh.length === 0) return page;
  const byCursor = new Map([...page.events, ...fresh].map((logged) => [logged.cursor, logged]));
  const events = [...byCursor.values()].sort(newestFirst);
  return events.length > PAGE
    ? { events: events.slice(0, PAGE), next: events[PAGE - 1]?.cursor }
    : { ...page, events };
}

function isWanted({ event }: LoggedEvent, asked: Asked, now: number): boolean {
  const at = Date.parse(event.ts);
  const isInSpan =
    at >= (momentOf(asked.since ?? "", now) ?? 0) &&
    at <= (momentOf(asked.until ?? "", now, "end") ?? Infinity);
  return isInSpan && isDoneThereBy(event, asked) && isShown(event, asked);
}

export function useFeed(asked: Asked): [UseQueryResult, Page | undefined] {
  const deployment = useDeployment();
  const stored = useQuery({
    queryKey: ["searchEvents", asked],
    queryFn: ({ signal }) => deployment.call("searchEvents", { ...asked, limit: PAGE }, signal),
    placeholderData: keepPreviousData,
    // Nothing listens while no feed is shown, so an earlier answer would have a gap after it.
    gcTime: 0,
    refetchOnMount: "always",
  });

  const key = JSON.stringify(asked);
  const [live, setLive] = useState<{ key: string; events: LoggedEvent[] }>();
  useEffect(() => {
    const search = JSON.parse(key) as Asked;
    if (search.before !== undefined || asksForFaults(search)) return undefined;
    let events: LoggedEvent[] = [];
    let timer: ReturnType<typeof setTimeout> | undefined;
    function flush(): void {
      // One more than is shown says that there are older ones.
      [events, timer] = [events.slice(-PAGE - 1), undefined];
      setLive({ key, events: [...events] });
    }
    const stop = deployment.onEvent((logged) => {
      if (!isWanted(logged, search, Date.now() + deployment.skewMs)) return;
      events.push(logged);
      timer ??= setTimeout(flush, BATCH_MS);
    });
    return () => (stop(), clearTimeout(timer), setLive(undefined));
  }, [deployment, key]);

  const fresh = live?.key === key && !stored.isPlaceholderData ? live.events : undefined;
  return [stored, useMemo(() => stored.data && withFresh(stored.data, fresh), [stored.data, fresh])];
}

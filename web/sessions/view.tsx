import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { messageOf } from "../../shared/core/text.ts";
import type { Session } from "../../shared/traffic/rule.ts";
import { Facts, Page } from "../parts/page.tsx";
import { Empty, ErrorText, Panel } from "../parts/panel.tsx";
import { LocalTime } from "../parts/time.tsx";
import { readRules, readSessions, SignedOut } from "./api.ts";
import { RuleForm } from "./form.tsx";
import { Rules } from "./rules.tsx";

const POLL_MS = 1000;

/** `isStale` while the page says that the server does not answer. */
function SessionPanel({ session, isStale }: { session: Session; isStale: boolean }): ReactNode {
  const { session_id: id, target, namespace, context, started_at: at, processes, config } = session;
  const rules = useQuery({ queryKey: ["rules", id], queryFn: () => readRules(id), refetchInterval: POLL_MS });
  return (
    <Panel title={`${processes[0]?.process_name ?? "Session"} (${id})`}>
      <Facts
        facts={[
          [
            "Target",
            [target, namespace && `in ${namespace}`, context && `of ${context}`].filter(Boolean).join(" "),
          ],
          ["Started", <LocalTime key="at" at={at} />],
          ["Processes", processes.map(({ pid, process_name: name }) => `${name} (${pid})`).join(", ")],
          ["Seed", typeof config.seed === "string" && config.seed],
        ]}
      />
      <ErrorText text={!isStale && rules.error && messageOf(rules.error)} />
      {rules.data && <Rules session={id} rules={rules.data} readAt={rules.dataUpdatedAt} />}
      <RuleForm session={id} rules={rules.data ?? []} readAt={rules.dataUpdatedAt} />
    </Panel>
  );
}

export function SessionsView(): ReactNode {
  const { data, error } = useQuery({
    queryKey: ["sessions"],
    queryFn: readSessions,
    refetchInterval: POLL_MS,
  });
  const sessions = error instanceof SignedOut ? undefined : data;
  return (
    <Page title="Sessions">
      <ErrorText text={error && messageOf(error)} />
      {sessions?.map((session) => (
        <SessionPanel key={session.session_id} session={session} isStale={error !== null} />
      ))}
      {sessions?.length === 0 && (
        <Empty>
          No session is running. Start one with <code>simian exec -- COMMAND</code>.
        </Empty>
      )}
    </Page>
  );
}

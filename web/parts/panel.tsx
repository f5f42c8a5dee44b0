import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useId } from "react";
import { formatError } from "../../shared/core/errors.ts";
import { useDeployment } from "../deployments/hooks.ts";
import { useAtom } from "../state/atom.ts";
import { Badge } from "./badges.tsx";
import { Sentence } from "./sentence.tsx";
import { clockTime } from "./time.tsx";

export const Loading = ({ what }: { what: string }): ReactNode => (
  <p className="empty loading" role="status">
    Reading {what}…
    <span className="slow-hint">
      {" "}
      A cluster that does not answer can take a minute. HALT works meanwhile.
    </span>
  </p>
);

export const Empty = ({ children }: { children: ReactNode }): ReactNode => (
  <p className="empty">{children}</p>
);

/** Shows nothing when it is given nothing. */
export const ErrorText = ({ text }: { text: string | false | null | undefined }): ReactNode =>
  text && (
    <p className="failed" role="alert">
      <Sentence text={text} />
    </p>
  );

type PanelProps = { title: string; actions?: ReactNode; children: ReactNode };

export function Panel({ title, actions, children }: PanelProps): ReactNode {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Failed({ query }: { query: UseQueryResult }): ReactNode {
  return (
    <div className="failed" role="alert">
      <p>
        <Sentence text={formatError(query.error)} />
      </p>
      <button disabled={query.isFetching} onClick={() => void query.refetch()}>
        Try again
      </button>
    </div>
  );
}

type Reading<T> = { query: UseQueryResult<T>; children: (data: T) => ReactNode };

/** When a later read fails, the last data stays on screen, below the error. */
export function Loaded<T>({ query, what, children }: Reading<T> & { what: string }): ReactNode {
  const { state } = useAtom(useDeployment().status);
  const isExplained = state !== "live" && query.data !== undefined;
  return (
    <>
      {query.isError && !isExplained && <Failed query={query} />}
      {query.data === undefined ? !query.isError && <Loading what={what} /> : children(query.data)}
    </>
  );
}

export function Stale({ query }: { query: UseQueryResult }): ReactNode {
  const { staleSince } = useAtom(useDeployment().status);
  if (query.data === undefined || (staleSince === undefined && !query.isError)) return null;
  return <Badge tone="bad">stale since {clockTime(staleSince ?? query.dataUpdatedAt)}</Badge>;
}

export function ReadPanel<T>({
  title,
  actions,
  query,
  children,
}: Omit<PanelProps, "children"> & Reading<T>): ReactNode {
  return (
    <Panel
      title={title}
      actions={
        <>
          <Stale query={query} />
          {actions}
        </>
      }
    >
      <Loaded query={query} what={title.toLowerCase()}>
        {children}
      </Loaded>
    </Panel>
  );
}

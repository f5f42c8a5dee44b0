// A cluster's windows, or its blackouts.
import type { UseQueryResult } from "@tanstack/react-query";
import { lazy, type ReactNode, useState } from "react";
import type { Received } from "../../../shared/api/routes.ts";
import type { WrittenSpan } from "../../../shared/config/windows.ts";
import { formatError, RequestError } from "../../../shared/core/errors.ts";
import { useAction } from "../../deployments/hooks.ts";
import { Badge } from "../../parts/badges.tsx";
import { Deferred } from "../../parts/boundary.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { isSame, useListEdit, withEntry } from "../../parts/list-edit.ts";
import { Empty, ErrorText, ReadPanel } from "../../parts/panel.tsx";
import { useWhyNot } from "../../parts/role.tsx";
import { notify } from "../../state/notices.ts";
import { describePeriod, describeWhen } from "./spans.ts";
import { useTime } from "../../parts/time.tsx";

const SpanForm = lazy(async () => ({ default: (await import("./span-form.tsx")).SpanForm }));

type List = "windows" | "blackouts";
type Occurrence = { start?: string; end?: string };

const WORDS = {
  windows: {
    title: "Windows",
    noun: "window",
    none: "None, so cycles and drills may run at any time.",
    inForce: "open now",
  },
  blackouts: {
    title: "Blackouts",
    noun: "blackout",
    none: "None. In a blackout, no cycle or drill starts.",
    inForce: "in force",
  },
} as const;

function Span({
  list,
  span,
  start = "",
  end = "",
}: { list: List; span: WrittenSpan } & Occurrence): ReactNode {
  const state = useTime((nowMs) =>
    nowMs < Date.parse(start) ? "coming" : nowMs < Date.parse(end) ? "now" : "over",
  );
  const isRepeated = "cron" in span;
  return (
    <div className="stack">
      <p className="row">
        <strong>{span.name ?? describeWhen(span)}</strong>
        {state === "now" && <Badge tone={list === "windows" ? "good" : "warn"}>{WORDS[list].inForce}</Badge>}
        {state === "over" && !isRepeated && <Badge tone="plain">over</Badge>}
      </p>
      {span.name !== undefined && <p>{describeWhen(span)}</p>}
      {isRepeated && state !== "over" && (
        <p className="muted">
          {state === "now" ? "Now" : "Next"}: {describePeriod(start, end)}
        </p>
      )}
    </div>
  );
}

type Props = { cluster: string; list: List; query: UseQueryResult<Received<"autonomy">> };

export function Calendar({ cluster, list, query }: Props): ReactNode {
  const { title, noun, none } = WORDS[list];
  const spans: WrittenSpan[] = query.data?.settings[list] ?? [];
  const isAdmin = !useWhyNot("admin");
  const { edit, isOvertaken, begin, keep, close } = useListEdit(spans, ({ name }) => name);
  const [problem, setProblem] = useState<unknown>();
  const save = useAction("configure", { done: () => notify("good", `Saved the ${list} of ${cluster}.`) });

  function store(make: () => WrittenSpan[]): void {
    setProblem(undefined);
    try {
      save.mutate(
        { cluster, [list]: make(), expected: { [list]: spans } },
        { onSuccess: close, onError: setProblem, onSettled: () => void query.refetch() },
      );
    } catch (error) {
      setProblem(error);
    }
  }
  function withEdited(span: WrittenSpan): WrittenSpan[] {
    if (spans.some((each) => isSame(each, span) && !isSame(each, edit?.base)))
      throw new RequestError("input", `That ${noun} is in the list already.`);
    return withEntry(spans, edit?.base, span);
  }
  const open = (span?: WrittenSpan): void => (setProblem(undefined), begin(span));
  const position = spans.findIndex((each) => isSame(each, edit?.base));
  const question =
    list === "blackouts"
      ? "Cycles and drills may then run during it."
      : spans.length === 1
        ? "With no window, cycles and drills may run at any time."
        : "Cycles and drills then keep to the other windows.";
  return (
    <div id={list}>
      <ReadPanel
        title={title}
        query={query}
        actions={isAdmin && query.data && !edit && <button onClick={() => open()}>Add a {noun}</button>}
      >
        {({ occurrences, sources }) => (
          <>
            {spans.length === 0 && <Empty>{none}</Empty>}
            <ul className="entries">
              {spans.map((span, at) => (
                <li key={`${at} ${JSON.stringify(span)}`}>
                  <Span list={list} span={span} {...occurrences?.[list][at]} />
                  {isAdmin && !edit && (
                    <span className="row">
                      <button onClick={() => open(span)}>Edit</button>
                      <Confirm
                        label="Remove…"
                        question={question}
                        answer={`Remove the ${noun}`}
                        busy={save.isPending}
                        onConfirm={() => store(() => spans.toSpliced(at, 1))}
                      />
                    </span>
                  )}
                </li>
              ))}
            </ul>
            {edit ? (
              <Deferred what="the form">
                <SpanForm
                  key={edit.key}
                  noun={noun}
                  edit={edit}
                  at={[list, position < 0 ? spans.length : position]}
                  error={problem}
                  clash={
                    isOvertaken && {
                      what: `${sources?.[list]?.by ?? "Somebody"} changed or removed this ${noun} while you were editing it. The list above is what is stored now.`,
                      onKeep: () => (setProblem(undefined), keep()),
                    }
                  }
                  isBusy={save.isPending}
                  onSave={(make) => store(() => withEdited(make()))}
                  onClose={() => (setProblem(undefined), close())}
                />
              </Deferred>
            ) : (
              <ErrorText text={problem !== undefined && formatError(problem)} />
            )}
          </>
        )}
      </ReadPanel>
    </div>
  );
}

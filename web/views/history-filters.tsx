// The fields of a search of history.
import { type ReactNode, useState } from "react";
import { MINUTE_MS, timestamp } from "../../shared/core/duration.ts";
import { Verdict } from "../../shared/views/fault-row.ts";
import { momentOf } from "../../shared/views/search.ts";
import { useFleet, useRead } from "../deployments/hooks.ts";
import { Field, Options, SelectField, TextField } from "../parts/field.tsx";
import type { Field as Name, Search } from "./history-search.ts";

const SPANS = new Map([
  ["1h", "the last hour"],
  ["24h", "the last 24 hours"],
  ["7d", "the last 7 days"],
  ["30d", "the last 30 days"],
]);
const BETWEEN = "between";

/** As a datetime-local field holds it. */
function localOf(text: string, edge: "start" | "end"): string {
  const at = momentOf(text, Date.now(), edge);
  return at === undefined ? "" : timestamp(at - new Date(at).getTimezoneOffset() * MINUTE_MS).slice(0, 16);
}

function TimeFields({ values: { since = "", until = "" }, set }: Search): ReactNode {
  const [isChosen, choose] = useState(false);
  const isBetween = isChosen || until !== "" || (since !== "" && !SPANS.has(since));
  const edge = (label: string, name: "since" | "until", value: string, withinMs: number): ReactNode => (
    <Field label={label}>
      {(labelled) => (
        <input
          {...labelled}
          type="datetime-local"
          max="9999-12-31T23:59"
          value={value}
          onChange={({ target }) =>
            set({ [name]: target.value && timestamp(Date.parse(target.value) + withinMs) })
          }
        />
      )}
    </Field>
  );
  return (
    <>
      <SelectField
        label="When"
        value={isBetween ? BETWEEN : since}
        onChange={(span) => {
          choose(span === BETWEEN);
          if (span !== BETWEEN) set({ since: span, until: "" });
        }}
      >
        <option value="">any time</option>
        {[...SPANS].map(([span, words]) => (
          <option key={span} value={span}>
            {words}
          </option>
        ))}
        <option value={BETWEEN}>between…</option>
      </SelectField>
      {isBetween && edge("From", "since", localOf(since, "start"), 0)}
      {isBetween && edge("To", "until", localOf(until, "end"), MINUTE_MS - 1)}
    </>
  );
}

/** What the lists have shown so far, so that a narrow search does not forget the other names. */
function useSeen(names: string[]): string[] {
  const [seen, setSeen] = useState<string[]>([]);
  if (names.some((name) => !seen.includes(name))) setSeen([...new Set([...seen, ...names])].sort());
  return seen;
}

type Props = { search: Search; workloads: string[]; people: string[] };

export function HistoryFilters({ search, workloads, people }: Props): ReactNode {
  const { fields, values, set } = search;
  const clusters = useFleet().data?.clusters ?? [];
  const kinds = useRead("kinds", {}).data ?? [];
  const choice = (label: string, name: Name, choices: string[]): ReactNode => {
    const value = values[name] ?? "";
    return (
      <SelectField label={label} value={value} onChange={(chosen) => set({ [name]: chosen })}>
        <option value="">any</option>
        <Options of={[...new Set([...choices, value])].filter(Boolean)} />
      </SelectField>
    );
  };
  const typed = (label: string, name: Name, suggestions: string[]): ReactNode => (
    <TextField
      label={label}
      placeholder="any"
      suggestions={suggestions}
      value={values[name] ?? ""}
      onChange={(value) => set({ [name]: value })}
    />
  );
  const names = clusters.map(({ name }) => name);
  const arenas = clusters.flatMap((each) => ((values.cluster || each.name) === each.name ? each.arenas : []));
  return (
    <div className="filters" role="search">
      {fields.includes("cluster") &&
        (names.length > 1 || values.cluster) &&
        choice("Cluster", "cluster", names)}
      {fields.includes("namespace") && choice("Arena", "namespace", arenas.toSorted())}
      {typed("Workload", "workload", useSeen(workloads))}
      {choice("Kind", "kind", kinds)}
      {choice("Verdict", "verdict", Verdict.options)}
      {typed("Person", "person", useSeen(people))}
      <TimeFields {...search} />
      {search.isFiltered && (
        <button onClick={() => set(Object.fromEntries(fields.map((name) => [name, ""])))}>
          Reset filters
        </button>
      )}
    </div>
  );
}

// A search of history, as it is kept in the URL.
import { useEffect, useState } from "react";
import { useSearchParams } from "wouter";
import { useSetParams } from "../parts/search.tsx";

export const FILTERS = ["workload", "kind", "verdict", "person", "since", "until"] as const;
export type Field = (typeof FILTERS)[number] | "cluster" | "namespace" | "show" | "q";
export type Values = Partial<Record<Field, string>>;

export type Search = {
  fields: readonly Field[];
  /** As they are typed. */
  values: Values;
  /** As they are sent, once the typing has paused. */
  asked: Values & { before?: string };
  isTyping: boolean;
  isFiltered: boolean;
  /** The name of its page in the URL. */
  pageParam: string;
  /** Also goes back to the first page. */
  set: (changes: Values) => void;
};

const TYPING_MS = 300;

/** A `prefix` keeps the searches of one view apart. */
export function useSearch(fields: readonly Field[], prefix = ""): Search {
  const [params] = useSearchParams();
  const setParams = useSetParams();
  const pageParam = `${prefix}before`;
  const entries = fields.map((field): [Field, string] => [field, params.get(prefix + field) ?? ""]);
  const filled = entries.flatMap(([field, value]) => (value.trim() ? [[field, value.trim()]] : []));
  const wanted = JSON.stringify(Object.fromEntries(filled));
  const [settled, settle] = useState(wanted);
  useEffect(() => {
    const timer = setTimeout(() => settle(wanted), TYPING_MS);
    return () => clearTimeout(timer);
  }, [wanted]);
  const before = params.get(pageParam) || undefined;
  return {
    fields,
    values: Object.fromEntries(entries),
    // A page belongs to its filters, and nobody types while the URL names one.
    asked: { ...(JSON.parse(before ? wanted : settled) as Values), before },
    isTyping: !before && settled !== wanted,
    isFiltered: filled.length > 0,
    pageParam,
    set: (changes) =>
      setParams({
        ...Object.fromEntries(Object.entries(changes).map(([field, value]) => [prefix + field, value])),
        [pageParam]: "",
      }),
  };
}

/** For a link to the same search in another view. */
export function queryOf(values: Values): string {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return query && `?${query}`;
}

import { createElement, Fragment, type ReactNode, use } from "react";
import { Link } from "wouter";
import { textOf } from "../../shared/report/markup.ts";
import { sentence } from "../../shared/report/sentence.ts";
import { ArenaInView, withWays } from "./advice.ts";
import { elementsOf } from "./elements.ts";
import { LocalTime } from "./time.tsx";

/** For a tooltip, which can hold no link or code. */
export const plainText = (text: string): string =>
  withWays(text)
    .map((part) => (typeof part === "string" ? textOf(sentence(part)) : part.words))
    .join("");

/** Any message of the server's, but not a person's or a model's words. It needs no deployment. */
export function Sentence({ text, quoted }: { text: string; quoted?: string }): ReactNode {
  const arena = use(ArenaInView);
  const parts = withWays(text, quoted).map((part) => {
    if (typeof part === "string") return elementsOf(sentence(part), { time: (at) => <LocalTime at={at} /> });
    const path = part.path ?? (arena?.namespace ? part.inArena?.(arena.cluster, arena.namespace) : undefined);
    return path === undefined ? (
      part.words
    ) : (
      <Link key={part.words} href={path}>
        {part.words}
      </Link>
    );
  });
  return createElement(Fragment, null, ...parts);
}

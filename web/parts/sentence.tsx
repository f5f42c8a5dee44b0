import { createElement, Fragment, type ReactNode, use } from "react";
import { Link } from "wouter";
import { sentence } from "../../shared/report/sentence.ts";
import { ArenaInView, withWays } from "./advice.ts";
import { elementsOf } from "./elements.ts";
import { LocalTime } from "./time.tsx";

/** Any text that came from the server. It needs no deployment. */
export function Sentence({ text }: { text: string }): ReactNode {
  const arena = use(ArenaInView);
  const parts = withWays(text).map((part) => {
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

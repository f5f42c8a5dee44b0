import { createElement, Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import { sentence } from "../../shared/report/sentence.ts";
import { withWays } from "./advice.ts";
import { elementsOf } from "./elements.ts";
import { LocalTime } from "./time.tsx";

/** Any text that came from the server. It needs no deployment. */
export function Sentence({ text }: { text: string }): ReactNode {
  const parts = withWays(text).map((part) => {
    if (typeof part === "string") return elementsOf(sentence(part), { time: (at) => <LocalTime at={at} /> });
    return part.path === undefined ? (
      part.words
    ) : (
      <Link key={part.words} href={part.path}>
        {part.words}
      </Link>
    );
  });
  return createElement(Fragment, null, ...parts);
}

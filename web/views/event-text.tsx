import type { ReactNode } from "react";
import { Link } from "wouter";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { severityOf } from "../../shared/views/trouble.ts";
import { Sentence } from "../parts/sentence.tsx";
import { faultPath } from "../paths.ts";

/** An id in brackets follows the fault's title, which `Sentence` links. */
const FAULT_ID = /(?:faults? )?(?<![(\w-])(f-[0-9A-Z]{26})\b/;

function wordsAfter(text = ""): string {
  return /(own|[a-z][A-Z]\w+) $/.test(text) ? "fault" : "another fault";
}

/** An event's sentence, in which the id of a fault is a link. */
export function EventText({ text }: { text: string }): ReactNode {
  const parts = text.split(FAULT_ID);
  return parts.map((part, at) =>
    at % 2 === 0 ? (
      <Sentence key={at} text={part} />
    ) : (
      <Link key={at} href={faultPath(part)}>
        {wordsAfter(parts[at - 1])}
      </Link>
    ),
  );
}

export function toneOf(event: AuditEvent): string {
  const severity = severityOf(event);
  if (severity) return severity === "grave" ? "bad" : "warn";
  if (event.payload?.passed === false) return "warn";
  return event.payload?.passed === true || event.payload?.verdict === "survived" || event.reason === "success"
    ? "good"
    : "plain";
}

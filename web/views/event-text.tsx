import type { ReactNode } from "react";
import { z } from "zod";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { lenient } from "../../shared/views/lenient.ts";
import { sentenceOf } from "../../shared/views/sentences.ts";
import { severityOf } from "../../shared/views/trouble.ts";
import { Sentence } from "../parts/sentence.tsx";

/** The fields that a person or a model wrote. */
const Written = lenient({
  note: z.string(),
  hypothesis: z.string(),
  cause: z.string(),
  after: z.object({ hypothesis: z.string() }),
});

export function EventText({ event }: { event: AuditEvent }): ReactNode {
  const { note, hypothesis, cause, after } = Written(event.payload);
  return <Sentence text={sentenceOf(event)} quoted={note ?? hypothesis ?? cause ?? after?.hypothesis} />;
}

export function toneOf(event: AuditEvent): string {
  const severity = severityOf(event);
  if (severity) return severity === "grave" ? "bad" : "warn";
  if (event.payload?.passed === false) return "warn";
  return event.payload?.passed === true || event.payload?.verdict === "survived" || event.reason === "success"
    ? "good"
    : "plain";
}

// Which events a search by group and text keeps.
import { hasWords } from "../core/text.ts";
import type { AuditEvent } from "../runtime/audit.ts";
import type { EventGroup } from "./search.ts";
import { sentenceOf, topicOf } from "./sentences.ts";
import { severityOf } from "./trouble.ts";

const GROUPS: Record<EventGroup, (event: AuditEvent) => boolean> = {
  faults: ({ fault_uid }) => fault_uid !== undefined,
  cycles: ({ event }) => /^(cycle|plan)\./.test(event),
  assessments: ({ assessment_id }) => assessment_id !== undefined,
  incidents: ({ incident_uid }) => incident_uid !== undefined,
  settings: ({ event }) => event.endsWith(".configured"),
  trouble: (event) => severityOf(event) !== undefined,
};

/** What its line shows, and the names that logs and the command line know it by. */
const textOf = (event: AuditEvent): string =>
  [
    [event.cluster, event.arena].join("/"),
    topicOf(event),
    sentenceOf(event),
    event.event,
    event.reason,
    event.kind,
    event.fault_uid,
    event.incident_uid,
    event.signalRef,
  ].join(" ");

export const isShown = (event: AuditEvent, { show, q }: { show?: EventGroup; q?: string }): boolean =>
  (show === undefined || GROUPS[show](event)) && (q === undefined || hasWords(textOf(event), q));

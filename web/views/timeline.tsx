import type { ReactNode } from "react";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { ClockTime } from "../parts/time.tsx";
import { EventText, toneOf } from "./event-text.tsx";

export const Timeline = ({ events }: { events: AuditEvent[] }): ReactNode => (
  <ol className="timeline">
    {events.map((event, at) => (
      <li key={at} className={toneOf(event)}>
        <p className="muted">
          <ClockTime at={event.ts} />
        </p>
        <p>
          <EventText event={event} />
        </p>
      </li>
    ))}
  </ol>
);

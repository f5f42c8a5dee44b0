// The audit trail as server-sent events. An event's id is its cursor, so a reconnect misses nothing.
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { filledFields } from "../../shared/api/blanks.ts";
import { SECOND_MS } from "../../shared/core/duration.ts";
import { concerns, cursorBeforeNewest, followEvents, positionOf } from "../../shared/runtime/event-log.ts";
import type { Ports } from "../../shared/runtime/ports.ts";
import { messageOf } from "../../shared/core/text.ts";

const REPLAYED = 200;
/** The console takes a few that are missing for a control plane that has frozen. */
const KEEPALIVE_MS = 2 * SECOND_MS;
/** Cloud Run does not say when an HTTP/1.1 client has gone, so a closed tab's stream has to end by itself. */
const LIFE_MS = 60 * SECOND_MS;
const RECONNECT_MS = SECOND_MS;

export async function streamEvents(context: Context, { store, log }: Ports): Promise<Response> {
  const { cluster, namespace, after } = filledFields(context.req.query(), ["cluster", "namespace"]);
  // A browser reconnects to the same URL, so the header is the newer of the two.
  const given = context.req.header("last-event-id") || after;
  // A bad cursor, or a store that is down, is reported while a status can still be sent.
  if (given) positionOf(given);
  const newest = await cursorBeforeNewest(store, given ? 0 : REPLAYED);
  const cursor = given || newest;

  return streamSSE(context, async (stream) => {
    const closed = new AbortController();
    stream.onAbort(() => closed.abort());
    const keepalive = setInterval(() => void stream.write(": keepalive\n\n"), KEEPALIVE_MS);
    const life = setTimeout(() => closed.abort(), LIFE_MS);
    try {
      // An id with no data moves the client's cursor, and is no event.
      await stream.write(`retry: ${RECONNECT_MS}\nid: ${cursor}\n\n`);
      for await (const { cursor: id, event } of followEvents(store, cursor, closed.signal)) {
        if (concerns(event, { cluster, namespace }))
          await stream.writeSSE({ id, data: JSON.stringify(event) });
        else await stream.write(`id: ${id}\n\n`);
      }
    } catch (error) {
      log("WARN", "an event stream ended; its client can reconnect", { error: messageOf(error) });
    } finally {
      clearInterval(keepalive);
      clearTimeout(life);
    }
  });
}

// Following the event stream. EventSource can send no header, and cannot say why it failed.
import { createParser } from "eventsource-parser";
import { AuditEvent } from "../../shared/runtime/audit.ts";
import type { LoggedEvent } from "../../shared/runtime/event-log.ts";
import { parseJson } from "../../shared/core/text.ts";
import { type Connection, type ConnectionFailure, failureFromResponse, SILENT } from "./connection.ts";

/** The server sends a keepalive every 2 s, so a longer silence is a dead connection. */
const IDLE_TIMEOUT_MS = 5000;
/** A control plane that has frozen takes a connection and says nothing. So does one that is starting, so the wait goes on. */
const OPENING_MS = { told: 4000, most: 30_000 };
/** The server ends every stream after a minute. A quick reconnect is no outage. */
const GRACE_MS = 2000;
const RETRY_MS = { least: 500, most: 15_000, signIn: 5000 };

export type StreamSource = {
  /** Moves only with a whole message, so a stream that is cut anywhere resumes with no gap or repeat. */
  cursor: string | undefined;
  open(headers: Record<string, string>, signal: AbortSignal): Promise<Response>;
  diagnose(): Promise<ConnectionFailure>;
  onConnection(connection: Connection): void;
  onEvent(logged: LoggedEvent): void;
};

/** Resolves to "ended" for a stream that had opened, however it stopped. */
async function listenOnce(source: StreamSource, signal: AbortSignal): Promise<ConnectionFailure | "ended"> {
  const idle = new AbortController();
  const grace = setTimeout(() => signal.aborted || source.onConnection({ state: "connecting" }), GRACE_MS);
  const silence = setTimeout(() => signal.aborted || source.onConnection(SILENT), OPENING_MS.told);
  let watchdog = setTimeout(() => idle.abort(), OPENING_MS.most);
  let opened = false;
  const parser = createParser({
    onId(id) {
      source.cursor = id;
      clearTimeout(grace);
      clearTimeout(silence);
      if (!opened) source.onConnection({ state: "live" });
      opened = true;
    },
    onEvent({ id: cursor, data }) {
      const event = parseJson(AuditEvent, data);
      if (event && cursor) source.onEvent({ cursor, event });
    },
  });
  try {
    const headers: Record<string, string> = source.cursor ? { "Last-Event-ID": source.cursor } : {};
    const response = await source.open(headers, AbortSignal.any([signal, idle.signal]));
    if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream"))
      return await failureFromResponse(response);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => idle.abort(), IDLE_TIMEOUT_MS);
      parser.feed(chunk.value);
    }
  } catch {
    // The next attempt, or `diagnose`, finds the cause.
  } finally {
    clearTimeout(grace);
    clearTimeout(silence);
    clearTimeout(watchdog);
  }
  if (opened || signal.aborted) return "ended";
  return idle.signal.aborted ? SILENT : source.diagnose();
}

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export async function followStream(source: StreamSource, signal: AbortSignal): Promise<void> {
  for (let failures = 0; !signal.aborted;) {
    const began = performance.now();
    const outcome = await listenOnce(source, signal);
    if (signal.aborted) return;
    if (outcome === "ended") {
      failures = 0;
      await sleep(RETRY_MS.least - (performance.now() - began));
      continue;
    }
    source.onConnection(outcome);
    const backoffMs = Math.min(RETRY_MS.least * 2 ** failures++, RETRY_MS.most);
    await sleep(outcome.state === "needs-sign-in" ? RETRY_MS.signIn : backoffMs);
  }
}

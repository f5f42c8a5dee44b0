// Deployments in URLs, and URLs as people type them.
import type { Parsed } from "../../shared/core/text.ts";

/** The home deployment's views are under /ui, and any other's under this. */
export function baseOf(origin: string, home: string): string {
  const { protocol, host } = new URL(origin);
  return origin === home ? "/ui" : `/ui/at/${protocol.slice(0, -1)}/${host}`;
}

export function originIn(path: string): string | undefined {
  const [, scheme, host] = /^\/ui\/at\/(https?)\/([^/]+)/.exec(path) ?? [];
  return host && URL.parse(`${scheme}://${host}`)?.origin;
}

const LOOPBACK = /^(localhost|127\.0\.0\.1)(?![\w.-])/i;

/** Takes a bare host, or a link to any of its pages. */
export function parseOrigin(typed: string): Parsed<string> {
  const text = typed.trim();
  const url = URL.parse(text.includes("://") ? text : `${LOOPBACK.test(text) ? "http" : "https"}://${text}`);
  if (
    !url ||
    !/^https?:$/.test(url.protocol) ||
    /\s/.test(text) ||
    !/^[\w.-]+$/.test(url.hostname) ||
    url.username
  )
    return { ok: false, problem: "That is not an address. Write it like https://simian.example.com." };
  if (url.protocol === "http:" && !LOOPBACK.test(url.hostname))
    return { ok: false, problem: "Only localhost and 127.0.0.1 may be plain http. Use its https address." };
  return { ok: true, value: url.origin };
}

/** A link that signs in has the token in its fragment, which no request includes. */
export const tokenIn = (link: string): string | undefined =>
  new URLSearchParams(/#(.*)/.exec(link.trim())?.[1]).get("token") ?? undefined;

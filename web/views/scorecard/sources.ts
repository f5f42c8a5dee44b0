// Where a scorecard comes from: a file, a URL, or the folder that `simian web` offers.
import { z } from "zod";
import { messageOf, oneLine, type Parsed, parseJson } from "../../../shared/core/text.ts";
import { parseScorecard, type Scorecard, SCORECARD_MAX_MIB } from "../../../shared/eval/scorecard.ts";

export type Opened = Parsed<Scorecard>;

const FETCH_MAX_SECONDS = 30;
const MAX_BYTES = SCORECARD_MAX_MIB * 2 ** 20;
const TOO_LARGE = `is over ${SCORECARD_MAX_MIB} MiB. Make a scorecard of fewer runs.`;
const NOT_ALLOWED = "is neither on this site nor https. Download it, and open the file.";

const refuse = (problem: string): Opened => ({ ok: false, problem });
const named = (name: string, opened: Opened): Opened =>
  opened.ok ? opened : refuse(`${oneLine(name, 200)} ${opened.problem}`);

export async function openFile(file: File): Promise<Opened> {
  if (file.size > MAX_BYTES) return named(file.name, refuse(TOO_LARGE));
  const opened = await file.arrayBuffer().then(
    (bytes) => parseScorecard(new Uint8Array(bytes)),
    (error: unknown) => refuse(`could not be read (${messageOf(error)}). Choose a file, not a folder.`),
  );
  return named(file.name, opened);
}

const isAllowed = ({ protocol, host }: URL): boolean =>
  protocol === "https:" || (protocol === location.protocol && host === location.host);

async function download(url: URL, signal: AbortSignal): Promise<Opened> {
  // A link can name any site, so only this one is sent the user's cookies.
  const response = await fetch(url, { signal, credentials: "same-origin", referrerPolicy: "no-referrer" });
  if (!isAllowed(new URL(response.url))) return refuse(`leads to an address that ${NOT_ALLOWED}`);
  if (response.status === 413) return refuse(TOO_LARGE);
  if (!response.ok) return refuse(`answered ${response.status}. Check the link, which may have expired.`);
  // Counted as it comes, since a length need not be declared, or be true.
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  const reader = response.body?.getReader();
  for (let size = 0, chunk; (chunk = (await reader?.read())?.value); chunks.push(chunk)) {
    size += chunk.length;
    if (size > MAX_BYTES) return refuse(TOO_LARGE);
  }
  return parseScorecard(new Uint8Array(await new Blob(chunks).arrayBuffer()));
}

/** A query may hold a signature, which is long, and is as good as a password. */
export const nameOfUrl = (address: string): string => address.replace(/(?<=.)[?#].*/s, "");

export async function openUrl(address: string, signal: AbortSignal): Promise<Opened> {
  const url = URL.parse(address, location.origin);
  if (url?.username || url?.password)
    return refuse("That link holds a user name or a password. Leave it out.");
  if (!url || !isAllowed(url)) return named(nameOfUrl(address), refuse(NOT_ALLOWED));
  const done = new AbortController();
  const timeout = AbortSignal.timeout(FETCH_MAX_SECONDS * 1000);
  const opened = await download(url, AbortSignal.any([signal, timeout, done.signal])).catch(() =>
    refuse(
      timeout.aborted
        ? `did not arrive within ${FETCH_MAX_SECONDS} seconds. Download it, and open the file.`
        : "could not be fetched. Check the link and the network; another site must allow this one with Access-Control-Allow-Origin.",
    ),
  );
  done.abort();
  return named(nameOfUrl(address), opened);
}

export const servedAt = (name: string): string => `/scorecards/${encodeURIComponent(name)}`;

/** None where the page's server offers none, or is out of reach. A deployment never offers any. */
export async function listServed(): Promise<string[]> {
  if (document.documentElement.dataset.home === "true") return [];
  const text = await fetch(servedAt(""), { signal: AbortSignal.timeout(FETCH_MAX_SECONDS * 1000) })
    .then((response) => response.text())
    .catch(() => "");
  return parseJson(z.array(z.string()), text) ?? [];
}

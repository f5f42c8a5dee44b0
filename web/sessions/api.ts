import { z } from "zod";
import { parseJson } from "../../shared/core/text.ts";
import { requestOf, Rule, type RuleDraft, Session } from "../../shared/traffic/rule.ts";
import { shadowsIn } from "../../shared/traffic/shadow.ts";
import { tokenIn } from "../deployments/address.ts";

const CALL_MAX_MS = 10_000;

/** The server or the session is out of reach. It stops being true with the next answer. */
export class NoAnswer extends Error {}
export class SignedOut extends NoAnswer {}
class Gone extends Error {}

/** The link's token is sent once. The server answers with a cookie, which no script can read. */
function takeToken(): string | undefined {
  const token = tokenIn(location.hash);
  if (token !== undefined) history.replaceState(null, "", location.pathname + location.search);
  return token;
}

async function call(method: string, path: string, request?: unknown): Promise<string> {
  const token = takeToken();
  const headers = {
    "content-type": "application/json",
    ...(token !== undefined && { "x-auth-token": encodeURIComponent(token) }),
  };
  const init = { method, headers, body: JSON.stringify(request), signal: AbortSignal.timeout(CALL_MAX_MS) };
  const { status, text } = await fetch(`/api/${path}`, init)
    .then(async (response) => ({ status: response.status, text: await response.text() }))
    .catch(() => {
      throw new NoAnswer(
        method === "GET"
          ? "The server does not answer, so what is shown is stale. Sessions go on without it. Start it with `simian ui start`."
          : "The change is not confirmed, since the server does not answer.",
      );
    });
  if (status === 401)
    throw new SignedOut("This page needs the server's token. Open the link that `simian ui start` prints.");
  if (status === 404) throw new Gone("That rule has been deleted, or its session has ended.");
  if (status >= 500) throw new NoAnswer("The session does not answer. If it is stopped, continue it.");
  if (status !== 200) throw new Error(text);
  return text;
}

async function read<T>(schema: z.ZodType<T>, path: string): Promise<T> {
  const value = parseJson(schema, await call("GET", path));
  if (value === undefined) throw new Error("The answer is from another version of Simian. Reload the page.");
  return value;
}

const pathOf = (session: string, rule?: string): string =>
  `chaos/rules/${encodeURIComponent(session)}${rule === undefined ? "" : `/${rule}`}`;

export const readSessions = (): Promise<Session[]> => read(z.array(Session), "sessions");
export const readRules = (session: string): Promise<Rule[]> => read(z.array(Rule), pathOf(session));

/** The API takes a rule that cannot fire, as mirrord's does. Here that is a form sent twice, and gives false. */
export async function addRule(session: string, draft: RuleDraft): Promise<boolean> {
  if (shadowsIn([...(await readRules(session)), draft]).has(draft)) return false;
  await call("POST", pathOf(session), requestOf(draft));
  return true;
}

export async function replaceRule(session: string, rule: string, draft: RuleDraft): Promise<void> {
  await call("PUT", pathOf(session, rule), requestOf(draft));
}

/** With no rule, all of them. One that somebody else has deleted is no failure. */
export async function deleteRule(session: string, rule?: string): Promise<void> {
  await call("DELETE", pathOf(session, rule)).catch((error: unknown) => {
    if (!(error instanceof Gone)) throw error;
  });
}

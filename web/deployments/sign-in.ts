// Signing in with a token. It is tried before it is kept, since a wrong one would lock the user out.
import { Me } from "../../shared/api/schemas.ts";
import { parseJson } from "../../shared/core/text.ts";
import { setToken, tokens } from "../state/persisted.ts";

const TRY_MAX_MS = 10_000;
/** What a header can carry. */
const TOKEN = /^[!-~]{1,4096}$/;

/** Undefined if the deployment does not say. */
async function isAccepted(origin: string, token: string): Promise<boolean | undefined> {
  try {
    const response = await fetch(`${origin}/api/me`, {
      headers: { Authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(TRY_MAX_MS),
    });
    if (response.ok) return parseJson(Me, await response.text())?.auth === "token";
    return [401, 403].includes(response.status) ? false : undefined;
  } catch {
    return undefined;
  }
}

/** Resolves to why the token is not kept, if it is not. */
export async function signIn(origin: string, token: string): Promise<string | undefined> {
  const { host } = new URL(origin);
  if (!TOKEN.test(token)) return "A token has no spaces or accents. Paste just what its file holds.";
  const accepted = await isAccepted(origin, token);
  if (accepted === false) return `That token was not accepted by ${host}.`;
  // It may be down, or not allow this page yet. With no token to lose, this one is tried when it does answer.
  if (!accepted && origin in tokens.get()) return `That token was not tried, since ${host} did not answer.`;
  setToken(origin, token);
  return undefined;
}

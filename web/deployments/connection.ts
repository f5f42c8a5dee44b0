// Why a deployment cannot be followed, as far as a browser can tell.
import { CODE_HEADER } from "../../shared/api/error-headers.ts";
import type { ErrorCode } from "../../shared/core/errors.ts";
import { oneLine } from "../../shared/core/text.ts";

export type ConnectionFailure =
  | { state: "needs-sign-in"; by: "token" | "iap"; detail: string }
  | { state: "not-allowed" | "not-reachable"; detail: string };
export type Connection = ConnectionFailure | { state: "connecting" | "live" };

export const CONNECTION_NAMES: Record<Connection["state"], string> = {
  connecting: "connecting",
  live: "live",
  "needs-sign-in": "needs sign-in",
  "not-allowed": "not allowed",
  "not-reachable": "not reachable",
};

const DIAGNOSE_TIMEOUT_MS = 5000;
const SESSION_EXPIRED: ConnectionFailure = {
  state: "needs-sign-in",
  by: "iap",
  detail: "You have no session with it, or the session has expired.",
};

export const SILENT: ConnectionFailure = {
  state: "not-reachable",
  detail: "It has not answered for several seconds. It may be frozen, or just starting.",
};

const TOKEN_PROBLEMS: ReadonlyMap<string, string> = new Map<ErrorCode, string>([
  ["token-missing", "It needs its token."],
  ["token-wrong", "The token that this browser holds is not its token. It may have been changed."],
]);

export const needsSignIn = ({ type, status }: Response): boolean =>
  type === "opaqueredirect" || status === 401;

export async function failureFromResponse(response: Response): Promise<ConnectionFailure> {
  const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
  const message = isOurs ? oneLine(await response.text(), 300) : "";
  if (needsSignIn(response)) {
    // An older release sends no code, and cannot be halted from here without its token.
    const code =
      response.headers.get(CODE_HEADER) ?? (message.includes("SIMIAN_TOKEN") ? "token-missing" : "");
    const detail = TOKEN_PROBLEMS.get(code);
    if (detail) return { state: "needs-sign-in", by: "token", detail };
    return message ? { ...SESSION_EXPIRED, detail: `It says: ${message}.` } : SESSION_EXPIRED;
  }
  if (response.status === 403) {
    const detail = message || "IAP does not let your account in; ask to be listed among the viewers";
    return { state: "not-allowed", detail: `${detail}.` };
  }
  return {
    state: "not-reachable",
    detail: message ? `It says: ${message}.` : `It did not answer as Simian does (HTTP ${response.status}).`,
  };
}

const responds = (url: string, init: RequestInit): Promise<boolean> =>
  fetch(url, { ...init, cache: "no-store", signal: AbortSignal.timeout(DIAGNOSE_TIMEOUT_MS) }).then(
    () => true,
    () => false,
  );

/** A browser reports a dead host, a refused origin and IAP's refusal of another origin as one error. */
export async function diagnoseConnection(origin: string): Promise<ConnectionFailure> {
  const unreachable: ConnectionFailure = {
    state: "not-reachable",
    detail: "It does not answer. Check your network, and that it is running.",
  };
  if (origin === location.origin) return unreachable;
  // IAP lets OPTIONS through without a session, and Simian answers it only for an origin that it lists.
  const [isListed, isOpen] = await Promise.all([
    responds(`${origin}/api/me`, { method: "OPTIONS" }),
    responds(`${origin}/api/me`, {
      credentials: "include",
      headers: { "X-Requested-With": "XMLHttpRequest" },
    }),
  ]);
  if (isOpen) return { ...unreachable, detail: "Its event stream broke off." };
  if (isListed) return SESSION_EXPIRED;
  if (!(await responds(`${origin}/healthz`, { mode: "no-cors" }))) return unreachable;
  return {
    state: "not-allowed",
    detail: `It answers, but not to this page. Add ${location.origin} to its \`allowed_origins\`, or \`--ui-allowed-origins\`.`,
  };
}

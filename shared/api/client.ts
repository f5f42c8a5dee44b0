// The one typed client of the API.
import { RequestError } from "../core/errors.ts";
import type { Clock } from "../runtime/ports.ts";
import { messageOf, oneLine } from "../core/text.ts";
import { errorIn } from "./error-headers.ts";
import type { Route } from "./route.ts";
import { type Received, type RouteName, ROUTES, type Sent } from "./routes.ts";

/** Above the server's own longest waits: a model that is asked twice, and a cluster that is slow to read. */
const TIMEOUT_MS = { GET: 60_000, POST: 330_000 };
/** A POST is never repeated: it may have been carried out. */
const ATTEMPTS = { GET: 3, POST: 1 };
const RETRY_PAUSE_MS = 300;
const RETRY_AFTER_MAX_MS = 5000;
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|bad port/;

export type Client = {
  url: string;
  call<N extends RouteName>(name: N, input: Sent<N>, signal?: AbortSignal): Promise<Received<N>>;
};
export type ClientOptions = {
  url: string;
  /** A function is asked before each call, so it can renew what it gives. */
  token?: string | (() => Promise<string>);
  fetch: (url: URL, init: RequestInit) => Promise<Response>;
  sleep: Clock["sleep"];
};

type Answer = { response: Response; text: string };

/** IAP answered, and the request never reached Simian. */
export class IapRefusal extends RequestError {}
/** What answered is not Simian, or is another release of it. */
export class NotSimian extends RequestError {}
/** No answer came. A POST may have been carried out. */
export class Unanswered extends RequestError {
  /** The message without its hint, for a caller that has a better one. */
  readonly what: string;

  constructor(what: string, hint: string) {
    super("upstream", `${what}; ${hint}`);
    this.what = what;
  }
}

function requestFor(
  { method, path }: Route,
  input: Record<string, unknown>,
  url: string,
  token: string | undefined,
  signal: AbortSignal | undefined,
): [URL, RequestInit] {
  const [, name = ""] = /\{(\w+)\}/.exec(path) ?? [];
  const { [name]: part, ...fields } = input;
  const target = new URL(url + path.replace(`{${name}}`, encodeURIComponent(String(part))));
  const headers = { "X-Simian-UI": "1", ...(token !== undefined && { Authorization: `Bearer ${token}` }) };
  const init: RequestInit = {
    method,
    headers,
    redirect: "manual",
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS[method]), ...(signal ? [signal] : [])]),
  };
  if (method === "POST")
    return [
      target,
      { ...init, headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(fields) },
    ];
  for (const [key, value] of Object.entries(fields)) {
    if (typeof value === "string" || typeof value === "number") target.searchParams.set(key, String(value));
  }
  return [target, init];
}

const unsure = (what: string): RequestError =>
  new Unanswered(`${what}, and may have carried the request out`, "see `simian watch` before you repeat it");

function unanswered(url: string, { method }: Route, error: unknown): RequestError {
  const cause = messageOf((error instanceof Error && error.cause) || error);
  if (method === "POST" && cause !== "" && !NEVER_SENT.test(cause))
    return unsure(`Simian at ${url} did not answer (${cause})`);
  return new Unanswered(
    `cannot reach Simian at ${url} (${cause || "no connection"})`,
    "start it with `simian serve`, or set --url or SIMIAN_URL",
  );
}

const notSimian = (url: string, { status }: Response): RequestError =>
  new NotSimian(
    "upstream",
    `${url} did not answer as Simian's API does (HTTP ${status}); check --url or SIMIAN_URL`,
  );

function iapFailure(
  url: string,
  { response: { status }, text }: Answer,
  token: string | undefined,
): RequestError {
  // IAP gives its reason as a bare line, or else a whole page.
  const reason = text.includes("<") ? "" : oneLine(token ? text.replaceAll(token, "[secret]") : text, 200);
  const detail = reason || `HTTP ${status}`;
  const login = `run \`simian login --url ${url}\``;
  if (status >= 500 || status === 429) {
    return new RequestError("upstream", `IAP at ${url} failed (${detail}); try again, or check its settings`);
  }
  if (status === 403) {
    return new IapRefusal(
      "refused",
      `IAP does not let this account in to ${url}; ask to be listed among the viewers, writers or admins, or ${login} as another`,
    );
  }
  return new IapRefusal(
    "refused",
    token === undefined
      ? `${url} is behind IAP; ${login}, or in CI set SIMIAN_SERVICE_ACCOUNT`
      : `IAP at ${url} did not take the credentials (${detail}); ${login} with an OAuth client that IAP allows for programmatic access`,
  );
}

function failureOf(url: string, { method }: Route, answer: Answer, token: string | undefined): RequestError {
  const { status, headers } = answer.response;
  if (headers.has("x-goog-iap-generated-response")) return iapFailure(url, answer, token);
  if (headers.get("content-type")?.startsWith("text/plain")) return errorIn(answer.response, answer.text);
  if (status < 500 && status !== 429) return notSimian(url, answer.response);
  const what = `a proxy before Simian at ${url} answered ${status}`;
  return method === "POST" ? unsure(what) : new RequestError("upstream", `${what}; try again later`);
}

export function createClient({ url, token: source, fetch: send, sleep }: ClientOptions): Client {
  async function exchange(
    route: Route,
    input: Record<string, unknown>,
    token?: string,
    signal?: AbortSignal,
  ): Promise<Answer> {
    for (let attempt = 1; ; attempt++) {
      const last = attempt >= ATTEMPTS[route.method];
      let askedMs = 0;
      try {
        const response = await send(...requestFor(route, input, url, token, signal));
        const text = await response.text();
        if (last || response.status !== 503) return { response, text };
        askedMs = Math.min(Number(response.headers.get("retry-after")) * 1000 || 0, RETRY_AFTER_MAX_MS);
      } catch (error) {
        signal?.throwIfAborted();
        if (last) throw unanswered(url, route, error);
      }
      await sleep(Math.max(askedMs, attempt * RETRY_PAUSE_MS));
    }
  }

  return {
    url,
    async call(name, input, signal) {
      const route: Route = ROUTES[name];
      const token = typeof source === "function" ? await source() : source;
      const answer = await exchange(route, input, token, signal);
      if (!answer.response.ok) throw failureOf(url, route, answer, token);
      try {
        const reply: unknown = JSON.parse(answer.text);
        route.reply.parse(reply);
        return reply as Received<typeof name>;
      } catch {
        throw notSimian(url, answer.response);
      }
    },
  };
}

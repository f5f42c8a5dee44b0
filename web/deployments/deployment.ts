// One control plane, as the browser sees it. Requests go straight to it, under the user's own identity.
import { type Query, QueryClient } from "@tanstack/react-query";
import pLimit from "p-limit";
import { type Client, createClient, IapRefusal, NotSimian, Unanswered } from "../../shared/api/client.ts";
import { EVENTS_PATH, type Received, type RouteName, ROUTES, type Sent } from "../../shared/api/routes.ts";
import { hasCode, RequestError } from "../../shared/core/errors.ts";
import { messageOf } from "../../shared/core/text.ts";
import type { LoggedEvent } from "../../shared/runtime/event-log.ts";
import { atom } from "../state/atom.ts";
import { settleNotices } from "../state/notices.ts";
import { tokens } from "../state/persisted.ts";
import { needsSignIn, type Connection, diagnoseConnection } from "./connection.ts";
import { EVERY_CLUSTER, fleetReader } from "./fleet-reader.ts";
import { changesFleet, invalidates, refresher } from "./invalidation.ts";
import { followStream, sleep, type StreamSource } from "./stream.ts";

/** `staleSince` is when its cached data stopped being updated. */
export type DeploymentStatus = Connection & { staleSince?: number };

/** Over HTTP/1.1 a browser has six connections. The stream and slow actions must leave one for a halt. */
const ACTIONS_AT_ONCE = 3;

const NO_SUCH_ROUTE = /^there is no (GET|POST) \/api\//;

export class Deployment {
  readonly origin: string;
  readonly status = atom<DeploymentStatus>({ state: "connecting" });
  /** Its release cannot say what is under way. */
  readonly isOlder = atom(false);
  /** The stream says when an answer is stale, and the client does its own retries. */
  readonly queries = new QueryClient({
    defaultOptions: {
      queries: { staleTime: Infinity, gcTime: 60_000, retry: false, networkMode: "always" },
      mutations: { networkMode: "always" },
    },
  });
  /** Its clock minus the browser's. */
  skewMs = 0;
  readonly fleet = fleetReader(async (input) => {
    const fleet = await this.call("fleet", input);
    this.skewMs = Date.parse(fleet.now) - Date.now();
    return fleet;
  });

  readonly #client: Client;
  readonly #source: StreamSource;
  readonly #refresh = refresher(this.queries);
  readonly #listeners = new Set<(logged: LoggedEvent) => void>();
  readonly #limitActions = pLimit(ACTIONS_AT_ONCE);
  #following: AbortController | undefined;
  #wasDisconnected = false;

  constructor(origin: string) {
    this.origin = origin;
    this.#client = createClient({
      url: origin,
      sleep: sleep,
      fetch: (url, init) => this.#request(url, init),
    });
    this.#source = {
      cursor: undefined,
      open: (headers, signal) => this.#send(origin + EVENTS_PATH, { headers, signal }),
      diagnose: () => diagnoseConnection(origin),
      onConnection: (connection) => this.#setConnection(connection),
      onEvent: (logged) => {
        if (changesFleet(logged.event)) this.fleet.invalidate(logged.event.cluster);
        this.#refresh((key) => invalidates(logged.event, key));
        settleNotices(logged.event, origin);
        for (const listener of this.#listeners) listener(logged);
      },
    };
  }

  async call<N extends RouteName>(name: N, input: Sent<N>, signal?: AbortSignal): Promise<Received<N>> {
    try {
      const send = (): Promise<Received<N>> => this.#client.call(name, input, signal);
      if (name === "halt") return await this.#withPriority(send);
      const reply = await (ROUTES[name].method === "POST" ? this.#limitActions(send) : send());
      if (name === "underWay") this.isOlder.set(false);
      return reply;
    } catch (error) {
      // The client's own hints are for the command line.
      if (error instanceof IapRefusal) throw new Error("you were not signed in, or IAP did not let you in");
      if (hasCode(error, "token-missing", "token-wrong")) throw new Error("you were not signed in");
      const { host } = new URL(this.origin);
      if (NO_SUCH_ROUTE.test(messageOf(error))) {
        if (name === "underWay") this.isOlder.set(true);
        throw new Error(`${host} runs an older release of Simian, which does not have this`);
      }
      if (error instanceof NotSimian)
        throw new RequestError("upstream", `${host} did not answer as this release of Simian does`);
      if (!(error instanceof Unanswered)) throw error;
      const hint =
        ROUTES[name].method === "GET" ? "check your network" : "it may or may not have been carried out";
      throw new Unanswered(`${host} did not answer`, hint);
    }
  }

  /** Opens the stream afresh, from its cursor. A hidden tab has none, because an open one is billed. */
  connect(): void {
    this.#following?.abort();
    // With no cursor, the stream could not say what happened after the page's first reads.
    this.#wasDisconnected ||= document.hidden && this.#source.cursor === undefined;
    if (document.hidden) return this.disconnect();
    this.#following = new AbortController();
    void followStream(this.#source, this.#following.signal);
  }

  disconnect(): void {
    this.#following?.abort();
    if (this.status.get().state === "live") this.#setConnection({ state: "connecting" });
  }

  onEvent(listener: (logged: LoggedEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** While a view shows the reach of a cluster, or of all, that is kept fresh. */
  showReach(cluster: string = EVERY_CLUSTER): () => void {
    const stop = this.fleet.watchReach(cluster);
    this.#refresh(([route]) => route === "fleet");
    return stop;
  }

  refreshAll(): void {
    this.fleet.invalidate();
    this.#refresh(() => true);
  }

  /** Cancels slow reads to free their connections, and repeats them afterwards. */
  async #withPriority<T>(send: () => Promise<T>): Promise<T> {
    const isRead = ({ queryKey: [route] }: Query): boolean => route !== "me" && route !== "fleet";
    await this.queries.cancelQueries({ predicate: isRead });
    const answer = send();
    this.refreshAll();
    return answer;
  }

  #setConnection(connection: Connection): void {
    const before = this.status.get();
    if (connection.state === "live") {
      if (before.state !== "live") this.status.set(connection);
      // It may have restarted with another configuration, or the user may be somebody else.
      if (this.#wasDisconnected) this.refreshAll();
      this.#wasDisconnected = false;
      return;
    }
    // A slow retry does not hide the cause of the last failure.
    if (connection.state === "connecting" && before.state !== "live") return;
    this.#wasDisconnected ||= connection.state !== "connecting";
    this.status.set({ ...connection, staleSince: before.state === "live" ? Date.now() : before.staleSince });
  }

  #send(url: URL | string, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    // IAP then answers an expired session with 401, where a page could not follow its redirect.
    headers.set("X-Requested-With", "XMLHttpRequest");
    const token = tokens.get()[this.origin];
    if (token) headers.set("Authorization", `Bearer ${token}`);
    return fetch(url, { ...init, headers, credentials: "include", redirect: "manual" });
  }

  /** An open stream can outlive its session or its network, so a failed request reconnects it. */
  async #request(url: URL, init: RequestInit): Promise<Response> {
    const recheckConnection = (): void => {
      if (this.status.get().state === "live") this.connect();
    };
    const response = await this.#send(url, init).catch((error: unknown) => {
      if (!init.signal?.aborted) recheckConnection();
      throw error;
    });
    if (needsSignIn(response)) recheckConnection();
    return response;
  }
}

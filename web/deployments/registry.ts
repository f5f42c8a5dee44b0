// The deployments in this page: its own, those that it lists, and those that the user has added.
import { z } from "zod";
import { Controller } from "../../shared/api/access.ts";
import { atom } from "../state/atom.ts";
import { notify, withdraw } from "../state/notices.ts";
import { added, hidden, names, tokens } from "../state/persisted.ts";
import { tokenIn } from "./address.ts";
import type { Connection } from "./connection.ts";
import { Deployment } from "./deployment.ts";
import type { Fleet } from "./fleet-reader.ts";
import { namesOf } from "./names.ts";
import { signIn } from "./sign-in.ts";

type SignedOut = Extract<Connection, { state: "needs-sign-in" }>;

export type DeploymentEntry = {
  url: string;
  /** No other entry has it. */
  name: string;
  /** The name that the user gave it. */
  given?: string;
  from: "home" | "configuration" | "browser";
  hidden: boolean;
  /** From when it stops knowing the user until it knows them again, whatever else goes wrong in between. */
  signedOut?: SignedOut;
};

const LIST_MAX_MS = 15_000;
const LINK_NOTICE = "the token in a link";
const HAS_HOME = document.documentElement.dataset.home === "true";

/** `isComplete` once the configuration's list has been asked for, with whatever result. */
export const registry = atom<{ entries: DeploymentEntry[]; isComplete: boolean; problem?: string }>({
  entries: [],
  isComplete: false,
});

let configured: Controller[] = [];
const connected = new Map<string, Deployment>();
const reportedNames = new Map<string, string>();
const signedOut = new Map<string, SignedOut>();

export const deploymentAt = (origin: string): Deployment | undefined => connected.get(origin);

function listEntries(): DeploymentEntry[] {
  const isConfigured = (url: string): boolean => configured.some((each) => each.url === url);
  const nameIn = (list: Controller[], url: string): string | undefined =>
    list.find((each) => each.url === url && each.name !== new URL(url).host)?.name;
  const givenTo = (url: string): string | undefined => names.get()[url] ?? nameIn(added.get(), url);
  const home = HAS_HOME ? [location.origin] : [];
  const urls = [...new Set([...home, ...[...configured, ...added.get()].map(({ url }) => url)])];
  const unique = namesOf(
    urls.map((url) => ({
      url,
      given: givenTo(url) || nameIn(configured, url),
      reported: reportedNames.get(url),
    })),
  );
  return urls.map((url, at) => {
    const from = home.includes(url) ? "home" : isConfigured(url) ? "configuration" : "browser";
    return {
      url,
      name: unique[at] ?? url,
      given: givenTo(url),
      from,
      hidden: from === "configuration" && hidden.get().includes(url),
      signedOut: signedOut.get(url),
    };
  });
}

/** Keeps its entry up with what it says of itself and of the user. */
function watch({ origin, queries, status }: Deployment): void {
  queries.getQueryCache().subscribe(() => {
    const name = queries.getQueryData<Fleet>(["fleet", {}])?.name;
    if (name === undefined || name === reportedNames.get(origin)) return;
    reportedNames.set(origin, name);
    reconcile();
  });
  status.subscribe(() => {
    const now = status.get();
    if (now.state === "needs-sign-in" && now.detail !== signedOut.get(origin)?.detail) {
      signedOut.set(origin, now);
      reconcile();
    } else if (now.state === "live" && signedOut.delete(origin)) {
      if (origin === location.origin) withdraw(LINK_NOTICE);
      reconcile();
    }
  });
}

function reconcile(update: { isComplete?: true; problem?: string } = {}): void {
  const entries = listEntries();
  const shown = entries.filter((entry) => !entry.hidden).map(({ url }) => url);
  for (const [origin, deployment] of connected) {
    if (shown.includes(origin)) continue;
    deployment.disconnect();
    connected.delete(origin);
    signedOut.delete(origin);
  }
  for (const origin of shown.filter((each) => !connected.has(each))) {
    const deployment = new Deployment(origin);
    connected.set(origin, deployment);
    watch(deployment);
    deployment.connect();
  }
  registry.set({ ...registry.get(), ...update, entries });
}

async function readList(home: Deployment | undefined): Promise<void> {
  const signal = AbortSignal.timeout(LIST_MAX_MS);
  try {
    configured = home
      ? await home.call("controllers", {}, signal)
      : z.array(Controller).parse(await (await fetch("/api/controllers", { signal })).json());
    reconcile({ isComplete: true, problem: undefined });
  } catch {
    reconcile({
      isComplete: true,
      problem: `The list of deployments could not be read from ${location.host}.`,
    });
  }
}

async function takeTokenFromLink(): Promise<void> {
  const token = tokenIn(location.hash);
  if (token === undefined) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (!HAS_HOME) return;
  withdraw(LINK_NOTICE);
  const problem = await signIn(location.origin, token);
  if (problem) notify("bad", `The link did not sign you in. ${problem}`, { about: LINK_NOTICE });
}

export async function startRegistry(): Promise<void> {
  await takeTokenFromLink();
  reconcile();
  const home = connected.get(location.origin);
  void readList(home);
  home?.status.subscribe(() => {
    if (home.status.get().state === "live" && registry.get().problem) void readList(home);
  });
  for (const list of [added, hidden, names]) list.subscribe(() => reconcile());

  const reconnect = (): void => connected.forEach((deployment) => deployment.connect());
  document.addEventListener("visibilitychange", reconnect);
  for (const change of ["online", "offline"]) addEventListener(change, reconnect);
  addEventListener("hashchange", () => void takeTokenFromLink());
  tokens.subscribe(reconnect);
}

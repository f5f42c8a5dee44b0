// What views use to read from, and act on, the chosen deployment.
import {
  keepPreviousData,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";
import { createContext, use, useEffect, useRef } from "react";
import { Unanswered } from "../../shared/api/client.ts";
import type { Received, RouteName, Sent } from "../../shared/api/routes.ts";
import { formatError } from "../../shared/core/errors.ts";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { notify, withdraw } from "../state/notices.ts";
import type { Deployment } from "./deployment.ts";
import { type Fleet, FULL_READ_EVERY_MS } from "./fleet-reader.ts";
import { type Asked, isDoneBy, nameOfAction } from "./outcomes.ts";
import { isMoving } from "./under-way.ts";

export const DeploymentContext = createContext<Deployment | undefined>(undefined);

export function useDeployment(): Deployment {
  const deployment = use(DeploymentContext);
  if (!deployment) throw new Error("no deployment is chosen");
  return deployment;
}

const AFTER_FAILURE_MS = 10_000;

/** `everyMs` is for what changes with no event. Polling stops while the tab is hidden. */
export function useRead<N extends RouteName>(
  name: N,
  input: Sent<N>,
  everyMs: (known: Received<N> | undefined) => number | false = () => false,
): UseQueryResult<Received<N>> {
  const deployment = useDeployment();
  return useQuery<Received<N>>({
    queryKey: [name, input],
    queryFn: ({ signal }) => deployment.call(name, input, signal),
    refetchInterval: ({ state }) => (state.error ? AFTER_FAILURE_MS : everyMs(state.data)),
    staleTime: ({ state }) => everyMs(state.data) || Infinity,
    // A view is made anew for another arena or fault, so within one only a limit can change.
    placeholderData: keepPreviousData,
  });
}

export function useFleet(): UseQueryResult<Fleet> {
  const { fleet } = useDeployment();
  return useQuery({
    queryKey: ["fleet", {}],
    queryFn: () => fleet.read(),
    staleTime: FULL_READ_EVERY_MS,
    refetchInterval: ({ state }) => (state.error ? AFTER_FAILURE_MS : fleet.nextInMs()),
  });
}

/** For a view that shows the reach of this cluster, or of all. */
export function useReach(cluster?: string): void {
  const deployment = useDeployment();
  useEffect(() => deployment.showReach(cluster), [deployment, cluster]);
}

export const useOpenIncidents = (): UseQueryResult<Received<"incidents">> =>
  useRead("incidents", { open: "true", limit: 100 });

/** Samples, waits and phases change with no event. At rest, the poll is what notices a store that is down. */
export const useUnderWay = (): UseQueryResult<Received<"underWay">> =>
  useRead("underWay", {}, (known) => (known && isMoving(known) ? 5000 : 30_000));

export const useMe = (): Received<"me"> | undefined => useRead("me", {}).data;

export const roleOf = ({ can_admin, can_write }: Received<"me">): string =>
  can_admin ? "admin" : can_write ? "writer" : "viewer";

type Told<N extends RouteName> = {
  done?: (reply: Received<N>, input: Sent<N>) => void;
  /** The heading of a refusal. Without it, the caller shows the error. A function gives the whole text, if any. */
  failure?: string | ((error: unknown) => string | undefined);
};
export type Action<N extends RouteName> = UseMutationResult<Received<N>, Error, Sent<N>>;

/** Its outcome is shown even if the user has left the view. */
export function useAction<N extends RouteName>(name: N, { done, failure }: Told<N>): Action<N> {
  const deployment = useDeployment();
  const aboutOf = (input: unknown): string => JSON.stringify([deployment.origin, name, input]);
  const underWay = useRef<string>(undefined);

  async function send(input: Sent<N>): Promise<Received<N>> {
    const about = aboutOf(input);
    const until = (event: AuditEvent, origin: string): boolean =>
      origin === deployment.origin && isDoneBy(name, input as Asked, event);
    let isDone = false;
    const stopListening = deployment.onEvent(({ event }) => (isDone ||= until(event, deployment.origin)));
    withdraw(about);
    try {
      const reply = await deployment.call(name, input);
      withdraw(about);
      return reply;
    } catch (error) {
      const heading = error instanceof Unanswered ? `${nameOfAction(name)} is not confirmed` : failure;
      const text = typeof heading === "function" ? heading(error) : `${heading}: ${formatError(error)}`;
      if (failure && text && !isDone) notify("bad", text, { about, until });
      throw error;
    } finally {
      stopListening();
      if (underWay.current === about) underWay.current = undefined;
      if (deployment.status.get().state !== "live") deployment.refreshAll();
    }
  }

  const action = useMutation({ mutationFn: send, onSuccess: (reply, input) => done?.(reply, input) });
  return {
    ...action,
    // A button is disabled only at the next render.
    mutate(...call) {
      const about = aboutOf(call[0]);
      if (underWay.current === about) return;
      underWay.current = about;
      action.mutate(...call);
    },
    // The answer to what is under way is then dropped, so the same request is a new one.
    reset() {
      underWay.current = undefined;
      action.reset();
    },
  };
}

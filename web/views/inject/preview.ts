// From what was typed to a request, and a preview of that which stays true.
import { skipToken, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Received, Sent } from "../../../shared/api/routes.ts";
import { hasCode } from "../../../shared/core/errors.ts";
import type { Deployment } from "../../deployments/deployment.ts";
import { useDeployment } from "../../deployments/hooks.ts";
import type { Drafted } from "./draft.tsx";
import { arenasInSentence, arenasInSpec } from "./elsewhere.ts";

export type Prepared = {
  drafted: Drafted;
  /** Absent if it is for another arena. */
  request?: Sent<"submit">;
  /** The other arenas that it names. With `isGuess`, that is only by a sentence's words. */
  others: string[];
  isGuess?: boolean;
  /** The manifest that a sentence was read as, in YAML. */
  translation?: string;
};

type Here = { namespace: string; arenas: string[]; workloads: string[] };

/** A sentence is translated once. Its manifest is what is previewed and sent, since a model may answer otherwise next time. */
export async function prepare(deployment: Deployment, drafted: Drafted, here: Here): Promise<Prepared> {
  const { asked, isMeantHere } = drafted;
  const isOther = (name: string): boolean => name !== here.namespace;
  // A model may drop the arena that a sentence names, and aim at a namesake here.
  const mentioned = arenasInSentence(asked.intent ?? "", here.arenas, here.workloads).filter(isOther);
  if (mentioned.length > 0 && !isMeantHere) return { drafted, others: mentioned, isGuess: true };

  const translated = asked.intent === undefined ? undefined : await deployment.call("translate", asked);
  const request = translated ? { cluster: asked.cluster, manifest: translated.manifest } : asked;
  const named = arenasInSpec(request.manifest);
  const others = named.filter(isOther);
  if (named.length > 0 && named.every(isOther)) return { drafted, others };
  const translation = translated && (await import("./yaml.ts")).stringify(translated.manifest);
  return { drafted, request, others, translation };
}

/** A cooldown ends, and a pod turns Ready, with no event. */
const ASK_AGAIN_MS = 5000;

const isInRequest = (error: unknown): boolean =>
  hasCode(error, "input", "schema-invalid", "unknown-gvk", "duration-over-ceiling", "tier-not-permitted");

export type Previewing = {
  preview: Received<"preview"> | undefined;
  refusal: Error | undefined;
  isLoading: boolean;
  askAgain: () => Promise<unknown>;
  /** While the fault is being injected, a preview would only find it in its own way. */
  freeze: (isFrozen: boolean) => void;
};

type Answer = { preview?: Received<"preview">; refusal?: Error };

/** It is asked again whenever an event may change the answer, and at intervals while that is no. */
export function usePreview(request: Sent<"preview"> | undefined, askedAt: number): Previewing {
  const deployment = useDeployment();
  const [frozen, setFrozen] = useState<{ askedAt: number; answer: Answer | undefined }>();
  const isFrozen = frozen?.askedAt === askedAt;
  // A refusal is an answer, so it stays on the page while it is asked again.
  const ask = (asked: Sent<"preview">): Promise<Answer> =>
    deployment.call("preview", asked).then(
      (preview) => ({ preview }),
      (refusal: Error) => ({ refusal }),
    );
  const query = useQuery<Answer>({
    queryKey: ["preview", { ...request, askedAt }],
    queryFn: request && !isFrozen ? () => ask(request) : skipToken,
    gcTime: 0,
    refetchInterval: ({ state: { data } }) =>
      data?.refusal && !isInRequest(data.refusal) ? ASK_AGAIN_MS : false,
  });
  const answer = request && (isFrozen ? frozen.answer : query.data);
  return {
    preview: answer?.preview,
    refusal: answer?.refusal,
    isLoading: request !== undefined && answer === undefined,
    askAgain: async () =>
      request && deployment.queries.setQueryData(["preview", { ...request, askedAt }], await ask(request)),
    freeze: (on) => setFrozen(on ? { askedAt, answer } : undefined),
  };
}

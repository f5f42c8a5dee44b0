// The buttons that end faults, and that pause cycles.
import type { ReactNode } from "react";
import type { Received } from "../../shared/api/routes.ts";
import { EVERY_ARENA } from "../../shared/config/config.ts";
import { plural } from "../../shared/core/text.ts";
import { useAction } from "../deployments/hooks.ts";
import type { Place } from "../deployments/under-way.ts";
import { Confirm } from "../parts/confirm.tsx";
import { unlessStray } from "../parts/stray-click.ts";
import { notify } from "../state/notices.ts";
import { describeCleared } from "./cleared.ts";

export function ClearButton({ uid, what }: { uid: string; what: string }): ReactNode {
  const clear = useAction("clear", {
    failure: `${what} is not cleared`,
    done: ({ already }) =>
      notify("good", already ? `${what} was over already: ${already}.` : `Cleared ${what}.`),
  });
  return (
    <button
      className="danger"
      aria-label={`Clear ${what}`}
      disabled={clear.isPending}
      onClick={unlessStray(uid, () => clear.mutate({ uid }))}
    >
      {clear.isPending ? "Clearing…" : "Clear"}
    </button>
  );
}

export function ClearAllButton({ count, ...place }: Place & { count?: number }): ReactNode {
  const clearAll = useAction("clearAll", {
    failure: "The faults are not cleared",
    done: (reply) => notify("good", describeCleared(reply)),
  });
  return (
    <button
      className="danger"
      disabled={clearAll.isPending}
      onClick={unlessStray("clear all", () => clearAll.mutate(place))}
    >
      {count === undefined ? "Clear all faults" : `Clear all ${plural(count, "fault")}`}
    </button>
  );
}

type PauseProps = { cluster: string; namespace: string; isPaused: boolean; label?: string };

/** `source` is the request that was just made, and `sources` has the last that changed something. */
function describePause({ source, sources }: Received<"pause">, where: string, paused: boolean): string {
  const earlier = sources?.paused;
  if (earlier && earlier.at !== source?.at)
    return `Cycles in ${where} were ${paused ? "paused" : "resumed"} already. The last to pause or resume any was ${earlier.by}.`;
  return paused ? `Paused cycles in ${where}. A running fault goes on.` : `Cycles go on in ${where}.`;
}

export function PauseButton({ cluster, namespace, isPaused, label }: PauseProps): ReactNode {
  const where = namespace === EVERY_ARENA ? "all arenas" : namespace;
  const pause = useAction("pause", {
    failure: "Nothing has changed",
    done: (reply, { paused = true }) => notify("good", describePause(reply, where, paused)),
  });
  const send = (): void => pause.mutate({ cluster, namespace, paused: !isPaused });
  return isPaused ? (
    <Confirm
      label={`Resume ${where}…`}
      question="Cycles will inject faults again."
      answer={`Resume ${where}`}
      busy={pause.isPending}
      onConfirm={send}
    />
  ) : (
    <button disabled={pause.isPending} onClick={unlessStray(`pause ${cluster}/${namespace}`, send)}>
      {label ?? `Pause ${where}`}
    </button>
  );
}

import type { ReactNode } from "react";
import { useAction, useMe } from "../deployments/hooks.ts";
import { notify } from "../state/notices.ts";
import { unlessStray } from "./stray-click.ts";

const AT_ITS_END = "it had come to its end";

/** A gate's `id` is that of its current fault. */
export function StopButton({ kind, id }: { kind: "assessment" | "drill" | "gate"; id: string }): ReactNode {
  const failure = `The ${kind} is not stopped`;
  const tell = (already: string | false | undefined): void =>
    notify(
      "good",
      already ? `It was ending already: ${already}.` : `Stopped the ${kind}. It starts no more faults.`,
    );
  const me = useMe()?.email;
  const assessment = useAction("stopAssessment", {
    failure,
    done: ({ detail = AT_ITS_END }) => tell(detail !== `${me} stopped the assessment` && detail),
  });
  const drill = useAction("stopDrill", {
    failure,
    done: ({ stopped_by: by }) => tell(by !== me && (by ? `${by} stopped the drill` : AT_ITS_END)),
  });
  const gate = useAction("stopGate", {
    failure,
    done: ({ already_by: by }) => tell(by && `${by} stopped the gate`),
  });
  const stop = (): void =>
    kind === "gate" ? gate.mutate({ uid: id }) : (kind === "drill" ? drill : assessment).mutate({ id });
  return (
    <button
      className="danger"
      aria-label={`Stop the ${kind}`}
      disabled={[assessment, drill, gate].some(({ isPending, isSuccess }) => isPending || isSuccess)}
      onClick={unlessStray(`stop ${id}`, stop)}
    >
      Stop
    </button>
  );
}

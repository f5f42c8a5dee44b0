// The button that makes a baseline, and what has come of the last attempt.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Received } from "../../../shared/api/routes.ts";
import { parseDuration, SECOND_MS } from "../../../shared/core/duration.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { useAction, useRead } from "../../deployments/hooks.ts";
import { Loaded } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime, useTime } from "../../parts/time.tsx";

type Attempt = NonNullable<Received<"baseline">["attempt"]>;

/** Its samples come with no event. */
export const useBaseline = (arena: Arena): UseQueryResult<Received<"baseline">> =>
  useRead("baseline", arena, (known) => known?.attempt?.state === "watching" && SECOND_MS);

function Watching({ by, window = "", stable_since: since, problem }: Attempt): ReactNode {
  const wanted = Math.ceil((parseDuration(window) ?? 0) / SECOND_MS);
  const seconds = useTime((nowMs) =>
    since ? Math.min(wanted, Math.max(0, Math.floor((nowMs - Date.parse(since)) / SECOND_MS))) : 0,
  );
  return (
    <>
      <p className="row">
        <progress value={seconds} max={wanted} aria-label="Time that every workload has been Ready" />
        <span>
          {since
            ? `Every workload has been Ready for ${seconds} of ${wanted} s.`
            : "Waiting for every workload to be Ready."}
        </span>
        <span className="muted">Asked for by {by}.</span>
      </p>
      {problem && (
        <p role="status">
          Not yet: <Sentence text={problem} />. It keeps trying for up to five minutes.
        </p>
      )}
    </>
  );
}

export function MakeBaseline(arena: Arena): ReactNode {
  const query = useBaseline(arena);
  const make = useAction("establishBaseline", {
    failure: "No baseline is being made",
    done: () => void query.refetch(),
  });
  return (
    <Loaded query={query} what="the baseline">
      {({ exists, attempt }) =>
        attempt?.state === "watching" ? (
          <Watching {...attempt} />
        ) : (
          <>
            {attempt?.state === "failed" && (
              <p className="bad-text" role="alert">
                The attempt by {attempt.by}
                {attempt.started_at && (
                  <>
                    {" "}
                    at <ClockTime at={attempt.started_at} />
                  </>
                )}{" "}
                failed: <Sentence text={attempt.problem ?? ""} />.{exists && " The earlier baseline stands."}
              </p>
            )}
            <Needs role="writer" to="make a baseline">
              <button
                className={exists ? undefined : "primary"}
                disabled={make.isPending}
                onClick={() => make.mutate(arena)}
              >
                {exists ? "Make a new baseline" : "Make a baseline"}
              </button>
            </Needs>
          </>
        )
      }
    </Loaded>
  );
}

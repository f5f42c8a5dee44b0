// What a fault would do, and the button that does it.
import { type ReactNode, useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { Unanswered } from "../../../shared/api/client.ts";
import type { Sent } from "../../../shared/api/routes.ts";
import { describeRequests } from "../../../shared/chaos/schemas.ts";
import { timestamp } from "../../../shared/core/duration.ts";
import { formatError, hasCode } from "../../../shared/core/errors.ts";
import { listed, plural } from "../../../shared/core/text.ts";
import { useAction, useDeployment, useUnderWay } from "../../deployments/hooks.ts";
import { activeIn } from "../../deployments/under-way.ts";
import { Facts } from "../../parts/page.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { faultPath } from "../../paths.ts";
import { notify } from "../../state/notices.ts";
import type { Prepared, Previewing } from "./preview.ts";

type Props = Pick<Prepared, "others" | "translation"> & { request: Sent<"submit">; previewing: Previewing };

/** A preview judges these as injecting does, and so can tell when they are over. */
const isPreviewed = (error: unknown): boolean =>
  hasCode(
    error,
    "halted",
    "budget-exceeded",
    "namespace-not-eligible",
    "workload-excluded",
    "no-pods",
    "disruption-budget",
  );

export function Review({ request, others, translation, previewing }: Props): ReactNode {
  const [, navigate] = useLocation();
  const { skewMs } = useDeployment();
  const underWay = useUnderWay().data;
  const submit = useAction("submit", {
    done: ({ kind, state }) =>
      notify(
        "good",
        state === "applied" ? `Injected ${kind}.` : `${kind} is still being applied. Its page follows it.`,
      ),
  });
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);
  const isSent = useRef(false);
  const { preview, freeze, askAgain } = previewing;
  if (!preview) return null;
  const { pods } = preview;
  const failing = activeIn(underWay, { cluster: request.cluster })
    .flatMap(({ failing_checks: checks = [] }) => checks.map(({ name }) => name))
    .filter((name) => preview.checks.includes(name));
  const warnings = [
    ...(others.length > 0 ? [`It also reaches ${listed(others)}, besides this arena.`] : []),
    ...preview.warnings,
    ...new Set(
      failing.map(
        (name) =>
          `The check ${name} is failing under another fault. Until it passes, this one will be refused.`,
      ),
    ),
  ];
  async function inject(): Promise<void> {
    // The button is disabled only at the next render.
    if (isSent.current) return;
    isSent.current = true;
    freeze(true);
    try {
      const { fault_uid } = await submit.mutateAsync(request);
      if (isShown.current) navigate(faultPath(fault_uid));
    } catch (error) {
      const heading = error instanceof Unanswered ? "The fault is not confirmed" : "The fault was refused";
      if (!isShown.current) return notify("bad", `${heading}: ${formatError(error)}`);
      if (!isPreviewed(error)) return;
      await askAgain();
      freeze(false);
      submit.reset();
      isSent.current = false;
    }
  }
  return (
    <div className="form">
      {translation && (
        <div>
          <h3>The sentence was read as</h3>
          <pre tabIndex={0}>{translation}</pre>
        </div>
      )}
      <Facts
        facts={[
          ["Change", <Sentence key="change" text={preview.change} />],
          ["For", preview.duration],
          ["Tier", preview.blast_radius_tier],
          ["Its effect is shown by", listed(preview.probes) || "nothing"],
          ["Steady-state checks", listed(preview.checks) || "none"],
          ["Requests", describeRequests(preview.requests).join("; ")],
        ]}
      />
      <div>
        <h3>
          {pods.length > 0
            ? `It would touch ${plural(pods.length, "pod")}`
            : "It would touch no pod that runs now"}
        </h3>
        <ul className="pods" aria-label="Pods">
          {pods.map((pod) => (
            <li key={pod}>
              <code>{pod}</code>
            </li>
          ))}
        </ul>
        <p className="muted">Pods are chosen, and new objects named, again when it is applied.</p>
      </div>
      {warnings.map((warning) => (
        <p key={warning} className="banner warn">
          <span>
            <Sentence text={warning} />
          </span>
        </p>
      ))}
      {submit.isError && (
        <p className="failed" role="alert">
          <span>
            Asked at <ClockTime at={timestamp(submit.submittedAt + skewMs)} />:{" "}
            <Sentence text={formatError(submit.error)} />
          </span>
        </p>
      )}
      <div className="row">
        <button className="caution" disabled={!submit.isIdle} onClick={() => void inject()}>
          {submit.isPending ? "Injecting…" : `Inject into ${request.cluster}`}
        </button>
        {submit.isPending && <span className="muted">This can take 15 s.</span>}
        {submit.isError && <span className="muted">Preview it again to retry.</span>}
      </div>
    </div>
  );
}

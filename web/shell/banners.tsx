// Shown above every view: a lost connection, an older release, and a halt.
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { CONNECTION_NAMES } from "../deployments/connection.ts";
import { useAction, useDeployment, useFleet, useUnderWay } from "../deployments/hooks.ts";
import { countsOf, within } from "../deployments/under-way.ts";
import { Confirm } from "../parts/confirm.tsx";
import { Needs } from "../parts/role.tsx";
import { Sentence } from "../parts/sentence.tsx";
import { Ago, clockTime } from "../parts/time.tsx";
import { clusterPath } from "../paths.ts";
import { useAtom } from "../state/atom.ts";
import { notify } from "../state/notices.ts";

const HALTS_SHOWN = 3;

/** The sign-in page speaks for a deployment that does not know the user. */
export function ConnectionBanner(): ReactNode {
  const deployment = useDeployment();
  const status = useAtom(deployment.status);
  if (!("detail" in status) || status.state === "needs-sign-in") return null;
  return (
    <div className="banner bad" role="alert">
      <div>
        <p>
          <strong>
            {new URL(deployment.origin).host} is {CONNECTION_NAMES[status.state]}.
          </strong>{" "}
          <Sentence text={status.detail} />
        </p>
        {status.staleSince !== undefined && (
          <p>What is shown is stale: it is as of {clockTime(status.staleSince)}.</p>
        )}
        {status.state === "not-reachable" && (
          <p>
            The console keeps trying. To undo faults without it, run <code>simian rescue</code>.
          </p>
        )}
      </div>
      <button onClick={() => deployment.connect()}>Try now</button>
    </div>
  );
}

function OlderRelease(): ReactNode {
  const { origin } = useDeployment();
  // Its first answer ends this banner.
  useUnderWay();
  return (
    <div className="banner warn" role="alert">
      <p>
        <strong>{new URL(origin).host} runs an older release of Simian.</strong> This page cannot show what is
        under way there, but HALT works. Upgrade it, or use its own console.
      </p>
      <a className="button" href={`${origin}/ui/`} target="_blank" rel="noreferrer">
        Open its console
      </a>
    </div>
  );
}

/** A halt leaves the healer's changes, and cannot hurry an undo or a recovery. */
function Remaining({ cluster }: { cluster?: string }): ReactNode {
  const { data, isError } = useUnderWay();
  if (!data || isError) return null;
  const counts = countsOf(within(data, { cluster }));
  if (counts.length === 0) return <p>Simian has nothing under way or in place there.</p>;
  return (
    <p>
      <Link href={cluster ? clusterPath(cluster) : "/"}>Still under way</Link>:{" "}
      {counts.map(({ words }) => words).join(", ")}.{" "}
      {data.in_force.some((fault) => (cluster ?? fault.cluster) === fault.cluster && fault.undo_error) && (
        <>
          Simian keeps trying. If you can reach the cluster, run <code>simian rescue</code>.
        </>
      )}
    </p>
  );
}

function HaltBanner({ cluster, by, at }: { cluster?: string; by: string; at: string }): ReactNode {
  const where = cluster ?? "the fleet";
  const resume = useAction("resume", {
    failure: "The halt is not lifted",
    done: ({ resumed }) =>
      notify(
        "good",
        resumed.length > 0 ? `Lifted the halt on ${where}.` : `The halt on ${where} had been lifted already.`,
      ),
  });
  return (
    <section className="banner bad" aria-label={`Halt of ${where}`}>
      <div>
        <p>
          <strong>{cluster ?? "The fleet"} is halted</strong> by {by}, <Ago at={at} />. No fault can start
          there.
        </p>
        <Remaining cluster={cluster} />
      </div>
      <Needs role="admin" to="lift it">
        <Confirm
          label="Lift the halt…"
          question="Cycles start again where they are on. Remediation stays disarmed."
          answer={`Lift it for ${where}`}
          busy={resume.isPending}
          onConfirm={() => resume.mutate({ cluster, fleet_only: cluster === undefined })}
        />
      </Needs>
    </section>
  );
}

export function Banners(): ReactNode {
  const fleet = useFleet().data;
  const isOlder = useAtom(useDeployment().isOlder);
  const [showsAll, showAll] = useState(false);
  // While the fleet is halted, no cluster's own halt can be lifted.
  const halts = fleet?.halted
    ? [{ ...fleet.halted, cluster: undefined }]
    : (fleet?.clusters ?? []).flatMap(({ name, halted }) => (halted ? { ...halted, cluster: name } : []));
  const shown = showsAll ? halts : halts.toSorted((a, b) => b.at.localeCompare(a.at)).slice(0, HALTS_SHOWN);
  return (
    <>
      <ConnectionBanner />
      {isOlder && <OlderRelease />}
      {shown.map((halt) => (
        <HaltBanner key={halt.cluster ?? ""} {...halt} />
      ))}
      {shown.length < halts.length && (
        <button onClick={() => showAll(true)}>Show all {halts.length} halted clusters</button>
      )}
    </>
  );
}

// The form that starts an assessment, and the plan that has to be confirmed.
import "../../styles/assessment.css";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import type { Sent } from "../../../shared/api/routes.ts";
import { type AssessmentPlan, DEFAULT_BUDGET_MS } from "../../../shared/assess/schemas.ts";
import { describeExperiment } from "../../../shared/chaos/findings/schemas.ts";
import { formatDuration } from "../../../shared/core/duration.ts";
import { formatError } from "../../../shared/core/errors.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { listed, plural } from "../../../shared/core/text.ts";
import { describeChecks } from "../../../shared/views/assessment.ts";
import { useAction, useFleet, useRead } from "../../deployments/hooks.ts";
import { FormError, TextField } from "../../parts/field.tsx";
import { Facts, Page } from "../../parts/page.tsx";
import { Empty, ErrorText, Loading, Panel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { useParam } from "../../parts/search.tsx";
import { assessmentPath } from "../../paths.ts";
import { type ArenaProps, crumbsTo } from "../in-cluster.tsx";
import { UntriedList } from "./untried.tsx";

type PlanProps = { plan: AssessmentPlan; arena: Arena; request: Sent<"startAssessment"> };

/** What keeps an assessment from starting, for as long as it does. */
function useHindrance(arena: Arena): ReactNode {
  const fleet = useFleet().data;
  const running = useRead("assessments", arena).data?.find(({ phase }) => phase !== "ended");
  if (fleet?.halted ?? fleet?.clusters.find(({ name }) => name === arena.cluster)?.halted)
    return "No assessment can start until the halt is lifted.";
  return (
    running && (
      <>
        {running.by} has started an assessment here, and only one runs at a time.{" "}
        <Link href={assessmentPath(running.id)}>Follow it</Link>
      </>
    )
  );
}

function Plan({ plan, arena, request }: PlanProps): ReactNode {
  const [, navigate] = useLocation();
  const start = useAction("startAssessment", {});
  const { workloads, experiments, untried } = plan;
  const found = useHindrance(arena);
  const hindrance = start.isPending || start.isSuccess ? undefined : found;
  const { isError, reset } = start;
  // The hindrance tells of the refusal from then on, and ends with its cause.
  const isExplained = isError && hindrance !== undefined;
  useEffect(() => {
    if (isExplained) reset();
  }, [isExplained, reset]);
  const run = (): void => start.mutate(request, { onSuccess: ({ id }) => navigate(assessmentPath(id)) });
  const names = workloads.map(({ name, excluded }) => (excluded ? `${name} (excluded)` : name));
  return (
    <div className="form">
      <Facts
        facts={[
          ["Workloads", listed(names, 30)],
          ["Checks", describeChecks(plan)],
          ["For at most", request.budget],
          ["Fixes", request.prove_fixes && "each patch is applied, tested and undone"],
        ]}
      />
      <div>
        <h3>{plural(experiments.length, "experiment")}, one at a time</h3>
        <ul className="bullets scroll" aria-label="Experiments" tabIndex={0}>
          {experiments.map(describeExperiment).map((text) => (
            <li key={text}>{text}</li>
          ))}
        </ul>
        <p className="muted">Any other call that live connections show is refused and dropped too.</p>
      </div>
      {untried.length > 0 && (
        <div>
          <h3>It would leave untried</h3>
          <UntriedList untried={untried} />
        </div>
      )}
      {hindrance && (
        <p className="banner warn" role="status">
          <span>{hindrance}</span>
        </p>
      )}
      <ErrorText text={start.error && formatError(start.error)} />
      <div className="row">
        <button className="caution" disabled={!start.isIdle || hindrance !== undefined} onClick={run}>
          Assess {request.namespace} in {request.cluster}
        </button>
        <span className="muted">
          {start.isError ? "Show the plan again to retry." : "The faults are real."}
        </span>
      </div>
    </div>
  );
}

function Starter(arena: Arena): ReactNode {
  const [checks, setChecks] = useState(useParam("checks")[0]);
  const [budget, setBudget] = useState(formatDuration(DEFAULT_BUDGET_MS));
  const [provesFixes, setProvesFixes] = useState(false);
  const { status, data: plan, error, variables: request, mutate, reset } = useAction("previewAssessment", {});
  const result = useRef<HTMLDivElement>(null);
  // On a phone it is below the form.
  useEffect(() => {
    if (status === "success" || status === "error") result.current?.focus();
  }, [status]);
  const preview = (): void =>
    mutate({
      ...arena,
      checks: checks.split("\n").flatMap((line) => line.trim() || []),
      budget,
      prove_fixes: provesFixes,
    });
  return (
    <div className="columns">
      <Panel title="Assessment">
        <FormError value={error}>
          {/* Any edit withdraws the plan, so what starts is always what was shown. */}
          <form className="form" onChange={reset} onSubmit={(event) => (event.preventDefault(), preview())}>
            <TextField
              label="Checks"
              hint="Requests that users need, one a line. With none, the arena's checks are used, or else suggested ones."
              placeholder={"http://frontend:8080/\nPOST http://frontend:8080/checkout"}
              paths={[["checks"]]}
              rows={4}
              value={checks}
              onChange={setChecks}
            />
            <TextField
              label="Budget"
              hint="How long its experiments may take."
              paths={[["budget"]]}
              required
              value={budget}
              onChange={setBudget}
            />
            <label className="check">
              <input
                type="checkbox"
                checked={provesFixes}
                onChange={({ target }) => setProvesFixes(target.checked)}
              />
              Prove fixes: apply each patch, repeat its experiment, and undo the patch
            </label>
            <div className="row">
              <button className="primary" disabled={status === "pending"}>
                Show the plan
              </button>
              <span className="muted">This changes nothing.</span>
            </div>
          </form>
        </FormError>
      </Panel>
      <Panel title="Plan">
        <div ref={result} tabIndex={-1}>
          {status === "idle" && (
            <Empty>The plan appears here, and nothing starts until you confirm it.</Empty>
          )}
          {status === "pending" && <Loading what="the arena" />}
          <ErrorText text={error && formatError(error)} />
          {plan && <Plan plan={plan} arena={arena} request={request} />}
        </div>
      </Panel>
    </div>
  );
}

export const AssessView = ({ cluster, namespace }: ArenaProps): ReactNode => (
  <Page title={`Assess ${namespace}`} crumbs={crumbsTo(cluster.name, namespace)}>
    <Needs role="writer" to="start an assessment">
      <Starter cluster={cluster.name} namespace={namespace} />
    </Needs>
  </Page>
);

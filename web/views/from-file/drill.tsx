// What `simian drill --scenarios` does. The scenarios are shown before any starts.
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { formatError } from "../../../shared/core/errors.ts";
import { plural } from "../../../shared/core/text.ts";
import { useAction } from "../../deployments/hooks.ts";
import { Choices } from "../../parts/field.tsx";
import { Page } from "../../parts/page.tsx";
import { ErrorText, Panel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { drillPath } from "../../paths.ts";
import { FileText, useChosenCluster } from "./file-form.tsx";

const read = async (text: string): Promise<{ name: string }[]> =>
  (await import("./scenarios.ts")).scenariosIn(text);

function Start({ cluster, scenarios }: { cluster: string; scenarios: { name: string }[] }): ReactNode {
  const [, navigate] = useLocation();
  const [chosen, setChosen] = useState<string[]>([]);
  const start = useAction("startDrill", {});
  const run = (): void =>
    start.mutate(
      { cluster, scenarios: scenarios.filter(({ name }) => chosen.includes(name)) },
      { onSuccess: ({ drill_id }) => navigate(drillPath(drill_id)) },
    );
  return (
    <div className="form">
      <Choices
        label="Scenarios to run"
        choices={scenarios.map(({ name }) => name)}
        chosen={chosen}
        onChange={setChosen}
      />
      <ErrorText text={start.error && formatError(start.error)} />
      <div className="row">
        <button className="caution" disabled={!start.isIdle || chosen.length === 0} onClick={run}>
          Run {plural(chosen.length, "scenario")} in {cluster}
        </button>
        <span className="muted">
          {start.isError ? "Read the scenarios again to retry." : "The faults are real."}
        </span>
      </div>
    </div>
  );
}

function DrillForm(): ReactNode {
  const [cluster, clusterField] = useChosenCluster();
  const [text, setText] = useState("");
  const { data: scenarios, error, submittedAt, mutate, reset } = useMutation({ mutationFn: read });
  return (
    <>
      <form className="form" onChange={reset} onSubmit={(event) => (event.preventDefault(), mutate(text))}>
        <div className="fields">{clusterField}</div>
        <FileText label="Scenario file" hint="As YAML or JSON" value={text} onChange={setText} />
        <ErrorText text={error && formatError(error)} />
        <div className="row">
          <button className="primary">Read the scenarios</button>
          <span className="muted">This starts nothing.</span>
        </div>
      </form>
      {scenarios && <Start key={submittedAt} cluster={cluster} scenarios={scenarios} />}
    </>
  );
}

export const StartDrillView = (): ReactNode => (
  <Page title="Start a drill" crumbs={[["Drills", "/drills"]]}>
    <Needs role="admin" to="start a drill">
      <Panel title="Faults to set the healer against">
        <DrillForm />
      </Panel>
    </Needs>
  </Page>
);

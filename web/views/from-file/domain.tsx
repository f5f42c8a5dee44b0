// What `simian domain apply` does, for a domain of one file.
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { formatError } from "../../../shared/core/errors.ts";
import { useAction, useRead } from "../../deployments/hooks.ts";
import { FormError, TextField } from "../../parts/field.tsx";
import { Page } from "../../parts/page.tsx";
import { ErrorText, Panel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { FileText, useChosenCluster } from "./file-form.tsx";

function DomainForm(): ReactNode {
  const [cluster, clusterField] = useChosenCluster();
  const [name, setName] = useState("");
  const [text, setText] = useState("");
  const stored = useRead("domains", {}).data?.find(
    (each) => each.cluster === cluster && each.name === name.trim(),
  );
  const apply = useAction("applyDomain", {});
  const { data: applied } = apply;
  const send = (): void => apply.mutate({ cluster, name: name.trim(), files: { "domain.yaml": text } });
  return (
    <form className="form" onChange={apply.reset} onSubmit={(event) => (event.preventDefault(), send())}>
      <FormError value={apply.error}>
        <div className="fields">
          {clusterField}
          <TextField
            label="Name"
            paths={[["name"]]}
            placeholder="shop"
            required
            value={name}
            onChange={setName}
          />
        </div>
        <FileText
          label="Domain"
          hint={
            <>
              <code>simian domain init</code> writes a first one from your cluster.
            </>
          }
          value={text}
          onChange={setText}
        />
      </FormError>
      <ErrorText text={apply.error && formatError(apply.error)} />
      {applied && (
        <p className="banner good" role="status">
          <span>
            {applied.name} is {applied.changed ? "stored and watched, as" : "unchanged, at"} version{" "}
            {applied.version}. <Link href="/incidents">See the domains</Link>
          </span>
        </p>
      )}
      {applied?.warnings.map((warning) => (
        <p key={warning} className="banner warn">
          <span>
            <Sentence text={warning} />
          </span>
        </p>
      ))}
      <div className="row">
        <button className="primary" disabled={apply.isPending || apply.isSuccess}>
          Apply the domain
        </button>
        {stored && !applied && (
          <span className="muted">
            This replaces version {stored.version}, which {stored.by} stored.
          </span>
        )}
      </div>
    </form>
  );
}

export const ApplyDomainView = (): ReactNode => (
  <Page title="Apply a domain" crumbs={[["Incidents", "/incidents"]]}>
    <Needs role="admin" to="apply a domain">
      <Panel title="What to watch, and what Simian may do">
        <DomainForm />
      </Panel>
    </Needs>
  </Page>
);

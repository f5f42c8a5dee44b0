// The fields of a form that sends a file to one cluster.
import type { ReactNode } from "react";
import { useFleet } from "../../deployments/hooks.ts";
import { Field, Options, SelectField, TextField } from "../../parts/field.tsx";
import { useParam } from "../../parts/search.tsx";

/** It is in the URL. With several clusters, none is chosen for the user. */
export function useChosenCluster(): [cluster: string, field: ReactNode] {
  const names = useFleet().data?.clusters.map(({ name }) => name) ?? [];
  const [wanted, choose] = useParam("cluster");
  const cluster = names.find((name) => name === wanted || names.length === 1) ?? "";
  return [
    cluster,
    <SelectField key="cluster" label="Cluster" required value={cluster} onChange={choose}>
      <option value="">choose one</option>
      <Options of={names} />
    </SelectField>,
  ];
}

type Props = { label: string; hint: ReactNode; value: string; onChange: (text: string) => void };

export const FileText = (text: Props): ReactNode => (
  <>
    <Field label="File" hint="Or paste it below">
      {(labelled) => (
        <input
          {...labelled}
          type="file"
          accept=".yaml,.yml,.json"
          onChange={({ target }) => void target.files?.[0]?.text().then(text.onChange)}
        />
      )}
    </Field>
    <TextField {...text} rows={14} required />
  </>
);

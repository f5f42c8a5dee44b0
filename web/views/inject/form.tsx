// A fault by form. The fields come from the catalog, so a new kind needs no change here.
import { type ReactNode, useMemo, useState } from "react";
import { Link } from "wouter";
import type { CatalogEntry } from "../../../shared/chaos/schemas.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { plural } from "../../../shared/core/text.ts";
import { withFieldsMarked } from "../../../shared/report/field-names.ts";
import { useRead } from "../../deployments/hooks.ts";
import { Choices, Options, SelectField, TextField } from "../../parts/field.tsx";
import { Empty, Failed, Loaded } from "../../parts/panel.tsx";
import { useParam } from "../../parts/search.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { clusterCheckPath } from "../../paths.ts";
import { Draft, type DraftProps } from "./draft.tsx";
import { namesFor, placesOf } from "./names.ts";
import { fieldsOf, labelOf, type SpecField } from "./spec-fields.ts";
import { keyOf, PlaceField, WorkloadField } from "./target.tsx";

/** Up to this many, no field is folded away. */
const FIELDS_OPEN_MAX = 8;

type InputProps = { field: SpecField; names: string[]; value: string; onChange: (value: string) => void };

const described = (text: string): ReactNode => text && <Sentence text={withFieldsMarked(text)} />;

function SpecInput({ field, names, value, onChange }: InputProps): ReactNode {
  const { isList, type, fallback } = field;
  // A peer may also be outside the arena. A name that was typed before the workload was chosen stays in view.
  const isClosed = field.names !== "peers" && names.length > 0 && ["", ...names].includes(value);
  const choices = isClosed ? names : field.choices;
  const label = labelOf(field)
    .replace(/_|(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase();
  if (choices && isList) {
    const chosen = value.split(", ").filter(Boolean);
    return <Choices {...{ label, choices, chosen }} onChange={(next) => onChange(next.join(", "))} />;
  }
  const form = isList ? "separated by commas" : type === "yaml" && "as YAML or JSON";
  const props = {
    label,
    paths: [["spec", ...field.path]],
    value,
    onChange,
    hint: described([field.hint, form].filter(Boolean).join("; ")),
  };
  if (!choices)
    return (
      <TextField
        {...props}
        placeholder={fallback}
        suggestions={names}
        rows={type === "yaml" ? 2 : undefined}
      />
    );
  return (
    <SelectField {...props}>
      <option value="">{fallback ? `default (${fallback})` : "not set"}</option>
      <Options of={choices} />
    </SelectField>
  );
}

function LeftOut({ cluster }: Arena): ReactNode {
  const kinds = useRead("leftOut", { cluster }).data ?? [];
  if (kinds.length === 0) return null;
  return (
    <details>
      <summary>{plural(kinds.length, "kind")} cannot work in this cluster</summary>
      <ul className="reasons">
        {[...Map.groupBy(kinds, ({ reason }) => reason)].map(([reason, group]) => (
          <li key={reason}>
            <strong>{group.map(({ resource_kind }) => resource_kind).join(", ")}:</strong>{" "}
            <Sentence text={reason} />
          </li>
        ))}
      </ul>
    </details>
  );
}

function KindForm({
  catalog,
  entry,
  ceiling,
  ...draft
}: FormProps & { catalog: CatalogEntry[]; entry: CatalogEntry }): ReactNode {
  const { arena } = draft;
  const kind = entry.resource_kind;
  const [, setKind] = useParam("kind");
  const [workload, setWorkload] = useState("");
  const [placeKey, setPlaceKey] = useState("");
  const topology = useRead("topology", arena);
  const places = entry.aims_at === "workloads" ? placesOf(topology.data, workload) : [];
  const place = places.find((each) => keyOf(each) === placeKey);
  const [duration, setDuration] = useState("1m");
  const [typedByKind, setTyped] = useState<Record<string, Record<string, string>>>({});
  const typed = typedByKind[kind] ?? {};
  // On a node or in a zone, a fault takes every pod unless it is told how many.
  const fields = useMemo(() => fieldsOf(entry), [entry]).map((field) =>
    place && labelOf(field) === "count" ? { ...field, initial: "" } : field,
  );
  const isFolded = (field: SpecField): boolean => fields.length > FIELDS_OPEN_MAX && !field.isMain;
  const inputs = (shown: SpecField[]): ReactNode =>
    shown.map((field) => (
      <SpecInput
        key={`${kind} ${labelOf(field)}`}
        field={field}
        names={namesFor(field, topology.data, workload)}
        value={typed[labelOf(field)] ?? field.initial}
        onChange={(value) => setTyped({ ...typedByKind, [kind]: { ...typed, [labelOf(field)]: value } })}
      />
    ));
  const aims = entry.aims_at !== "arena";
  const request = async () => ({
    asked: {
      ...arena,
      kind,
      duration,
      workload: (aims && workload) || undefined,
      ...(place && { [place.of]: place.name }),
      spec: (await import("./typed-spec.ts")).specOf(fields, typed),
    },
  });
  return (
    <Draft {...draft} request={request} verb="Preview">
      <SelectField label="Kind" hint={described(entry.description)} value={kind} onChange={setKind}>
        {[...Map.groupBy(catalog, ({ engine }) => engine)].map(([engine, entries]) => (
          <optgroup key={engine} label={engine}>
            <Options of={entries.map(({ resource_kind }) => resource_kind)} />
          </optgroup>
        ))}
      </SelectField>
      <div className="fields">
        {aims && topology.isError && <Failed query={topology} />}
        {aims && !topology.isError && (
          <WorkloadField
            topology={topology.data}
            otherwise={
              entry.aims_at === "selector" ? "by the spec's selector" : place && "every workload there"
            }
            value={workload}
            onChange={setWorkload}
          />
        )}
        {places.length > 0 && (
          <PlaceField places={places} value={place ? placeKey : ""} onChange={setPlaceKey} />
        )}
        <TextField
          label="Duration"
          paths={[["duration"]]}
          hint={`Such as 30s or 2m; at most ${ceiling}`}
          required
          value={duration}
          onChange={setDuration}
        />
        {inputs(fields.filter((field) => !isFolded(field)))}
      </div>
      {fields.some(isFolded) && (
        <details>
          <summary>More fields</summary>
          <div className="fields">{inputs(fields.filter(isFolded))}</div>
        </details>
      )}
      <LeftOut {...arena} />
    </Draft>
  );
}

type FormProps = DraftProps & { ceiling: string };

export function ByForm(props: FormProps): ReactNode {
  const [kind] = useParam("kind");
  return (
    <Loaded query={useRead("catalog", { cluster: props.arena.cluster })} what="the catalog">
      {(catalog) => {
        const entry = catalog.find(({ resource_kind }) => resource_kind === kind) ?? catalog[0];
        if (entry) return <KindForm {...props} catalog={catalog} entry={entry} />;
        return (
          <Empty>
            No kind of fault can work here.{" "}
            <Link href={clusterCheckPath(props.arena.cluster)}>Check the cluster</Link> to see why.
          </Empty>
        );
      }}
    </Loaded>
  );
}

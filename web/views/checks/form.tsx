import { type ReactNode, useState } from "react";
import type { Arena } from "../../../shared/core/names.ts";
import { useRead } from "../../deployments/hooks.ts";
import { type Clash, Editor } from "../../parts/editor.tsx";
import { Options, SelectField, TextField } from "../../parts/field.tsx";
import type { Edit } from "../../parts/list-edit.ts";
import { TYPE_NAMES, type WrittenCheck } from "./describe.ts";
import { type CheckDraft, checkOf, draftOf, headersIn, textIn, unshownIn } from "./draft.ts";
import { type CheckField, FORMS } from "./fields.ts";
import { Headers } from "./headers.tsx";

type TickProps = { checked: boolean; onChange: (checked: boolean) => void; children: ReactNode };

const Tick = ({ checked, onChange, children }: TickProps): ReactNode => (
  <label className="check">
    <input type="checkbox" checked={checked} onChange={({ target }) => onChange(target.checked)} />
    <span>{children}</span>
  </label>
);

type InputProps = {
  field: CheckField;
  draft: CheckDraft;
  workloads: string[];
  change: (more: Partial<CheckDraft>) => void;
};

function Input({ field, draft, workloads, change }: InputProps): ReactNode {
  const { key, label, input, hint, placeholder, choices, suggestions, isRequired: required } = field;
  const value = textIn(draft, field);
  const onChange = (text: string): void => change({ typed: { ...draft.typed, [key]: text } });
  const props = { label, hint, required, value, onChange, paths: [["spec", key]] };
  if (input === "headers")
    return <Headers rows={headersIn(draft)} onChange={(headers) => change({ headers })} />;
  if (input === "flag")
    return (
      <Tick checked={value === "true"} onChange={(checked) => onChange(checked ? "true" : "")}>
        {label}
      </Tick>
    );
  if (input === "body")
    return (
      <div>
        <TextField {...props} rows={3} />
        <Tick
          checked={draft.isBodyJson}
          onChange={(isBodyJson) => change({ isBodyJson, typed: { ...draft.typed, [key]: value } })}
        >
          Send it as JSON
        </Tick>
      </div>
    );
  if (choices)
    return (
      <SelectField {...props}>
        <option value="">default ({placeholder})</option>
        <Options of={choices} />
      </SelectField>
    );
  return (
    <TextField
      {...props}
      placeholder={placeholder}
      suggestions={input === "workload" ? workloads : suggestions}
      rows={input === "lines" || input === "area" ? 3 : undefined}
    />
  );
}

type Props = {
  arena: Arena;
  edit: Edit<WrittenCheck>;
  taken: string[];
  error: unknown;
  clash: Clash | false;
  isBusy: boolean;
  onSave: (check: WrittenCheck) => void;
  onClose: () => void;
};

const isWide = ({ input }: CheckField): boolean => input === "headers" || input === "body";

export function CheckForm({
  arena,
  edit: { base, initial },
  taken,
  error,
  onSave,
  ...editor
}: Props): ReactNode {
  const [draft, setDraft] = useState(() => draftOf(initial));
  const [problem, setProblem] = useState<unknown>();
  const change = (more: Partial<CheckDraft>): void => setDraft({ ...draft, ...more });
  const workloads = [...new Set(useRead("topology", arena).data?.workloads.map(({ name }) => name))];
  const { name, stop, type, address, stored, dropped } = draft;
  const { addresses, main, more } = FORMS[type];
  const inputs = (fields: CheckField[]): ReactNode =>
    fields.map((field) => <Input key={`${type} ${field.key}`} {...{ field, draft, workloads, change }} />);
  function save(): void {
    setProblem(undefined);
    try {
      onSave(checkOf(draft, taken));
    } catch (thrown) {
      setProblem(thrown);
    }
  }
  return (
    <Editor
      title={base ? "Edit the check" : "Add a check"}
      error={problem ?? error}
      onSave={save}
      {...editor}
    >
      <div className="fields">
        <TextField
          label="Name"
          paths={[["name"]]}
          required
          value={name}
          onChange={(next) => change({ name: next })}
        />
        <SelectField
          label="Type"
          hint={type === "exec" && "Only where the installation allows exec"}
          value={type}
          onChange={(next) => (
            setProblem(undefined),
            setDraft({ ...draftOf(initial, next as WrittenCheck["type"]), name, stop })
          )}
        >
          {Object.entries(TYPE_NAMES).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </SelectField>
        {addresses.length > 0 && (
          <SelectField
            label="Aim it at"
            value={String(address)}
            onChange={(next) => change({ address: Number(next) })}
          >
            {addresses.map(({ label }, at) => (
              <option key={label} value={at}>
                {label}
              </option>
            ))}
          </SelectField>
        )}
      </div>
      <div className="fields">{inputs([...(addresses[address]?.fields ?? []), ...main])}</div>
      <details key={type} open={more.some(({ key }) => key in stored)}>
        <summary>More fields</summary>
        <div className="fields">{inputs(more.filter((field) => !isWide(field)))}</div>
        {inputs(more.filter(isWide))}
      </details>
      {unshownIn(draft).length > 0 && (
        <fieldset className="field">
          <legend>Its other fields, which are kept while they are ticked</legend>
          <div className="row">
            {unshownIn(draft).map((key) => (
              <Tick
                key={key}
                checked={!dropped.includes(key)}
                onChange={(isKept) =>
                  change({ dropped: isKept ? dropped.filter((each) => each !== key) : [...dropped, key] })
                }
              >
                <code>
                  {key}: {JSON.stringify(stored[key])}
                </code>
              </Tick>
            ))}
          </div>
        </fieldset>
      )}
      <Tick checked={stop} onChange={(next) => change({ stop: next })}>
        Stop the fault as soon as this check fails, or cannot be read
      </Tick>
    </Editor>
  );
}

import type { ReactNode } from "react";
import { CHECKS_SECRET } from "../../../shared/chaos/probes/check-specs.ts";
import { SelectField, TextField } from "../../parts/field.tsx";
import type { HeaderRow } from "./draft.ts";

export const Headers = ({
  rows,
  onChange,
}: {
  rows: HeaderRow[];
  onChange: (rows: HeaderRow[]) => void;
}): ReactNode => (
  <fieldset className="field">
    <legend>Headers</legend>
    {rows.map((row, at) => {
      const { name, text, secret } = row;
      const change = (more: Partial<HeaderRow>): void => onChange(rows.with(at, { ...row, ...more }));
      return (
        <div key={at} className="header-row">
          <TextField
            label="Header"
            placeholder="Accept"
            value={name}
            onChange={(next) => change({ name: next })}
          />
          <SelectField
            label="Taken from"
            value={secret === undefined ? "text" : "secret"}
            onChange={(from) => change({ secret: from === "text" ? undefined : "" })}
          >
            <option value="text">this form</option>
            <option value="secret">the Secret</option>
          </SelectField>
          <TextField
            label={secret === undefined ? "Value" : "Prefix"}
            placeholder={secret === undefined ? "" : "Bearer "}
            value={text}
            onChange={(next) => change({ text: next })}
          />
          {secret !== undefined && (
            <TextField
              label="Key in the Secret"
              value={secret}
              onChange={(next) => change({ secret: next })}
            />
          )}
          <button type="button" onClick={() => onChange(rows.toSpliced(at, 1))}>
            Remove the header
          </button>
        </div>
      );
    })}
    <div className="row">
      <button type="button" onClick={() => onChange([...rows, { name: "", text: "" }])}>
        Add a header
      </button>
      <small>
        Every viewer can read what is typed here. Keep credentials in the arena's Secret{" "}
        <code>{CHECKS_SECRET}</code>.
      </small>
    </div>
  </fieldset>
);

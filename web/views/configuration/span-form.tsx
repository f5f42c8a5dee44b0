import { type ReactNode, useState } from "react";
import { Window, type WrittenSpan } from "../../../shared/config/windows.ts";
import { requireValid } from "../../../shared/core/errors.ts";
import { type Clash, Editor } from "../../parts/editor.tsx";
import { Choices, Field, Options, SelectField, TextField } from "../../parts/field.tsx";
import type { Edit } from "../../parts/list-edit.ts";
import { draftOf, type Repeats, type SpanDraft, spanOf } from "./span-draft.ts";
import { cronOf, DAYS } from "./spans.ts";

type Props = {
  noun: "window" | "blackout";
  edit: Edit<WrittenSpan>;
  /** Where it goes in the request. */
  at: [list: string, index: number];
  error: unknown;
  clash: Clash | false;
  isBusy: boolean;
  /** `make` throws for what cannot be sent. */
  onSave: (make: () => WrittenSpan) => void;
  onClose: () => void;
};

const OWN_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone")];

export function SpanForm({ noun, edit: { initial }, at, onSave, ...editor }: Props): ReactNode {
  const [draft, setDraft] = useState(() => draftOf(initial, noun === "window" ? "weekly" : "once", OWN_ZONE));
  const change = (more: Partial<SpanDraft>): void => setDraft({ ...draft, ...more });
  const { repeats } = draft;
  const pathsOf = (field: string) => [[field], [...at, field]];
  const clock = (label: string, field: "time" | "start" | "end"): ReactNode => (
    <Field label={label} paths={pathsOf(field)}>
      {(labelled) => (
        <input
          {...labelled}
          type={field === "time" ? "time" : "datetime-local"}
          required
          value={draft[field]}
          onChange={({ target }) => change({ [field]: target.value })}
        />
      )}
    </Field>
  );
  function make(): WrittenSpan {
    const span = spanOf(draft, initial);
    // The server could only say that a blackout is neither of its two forms.
    if ("cron" in span) requireValid(Window.loose(), span);
    return span;
  }
  return (
    <Editor title={`${initial ? "Edit the" : "Add a"} ${noun}`} onSave={() => onSave(make)} {...editor}>
      <div className="fields">
        {noun === "blackout" && (
          <TextField
            label="Name"
            hint="Optional, such as release freeze"
            paths={pathsOf("name")}
            value={draft.name}
            onChange={(name) => change({ name })}
          />
        )}
        <SelectField
          label="Repeats"
          value={repeats}
          onChange={(next) =>
            change({
              repeats: next as Repeats,
              ...(repeats === "weekly" && draft.days.length > 0 && draft.time && { cron: cronOf(draft) }),
            })
          }
        >
          {noun === "blackout" && <option value="once">never</option>}
          <option value="weekly">every week</option>
          <option value="cron">by a cron expression</option>
        </SelectField>
      </div>
      {repeats === "weekly" && (
        <Choices label="On" choices={DAYS} chosen={draft.days} onChange={(days) => change({ days })} />
      )}
      <div className="fields">
        {repeats === "once" && clock("From", "start")}
        {repeats === "once" && clock("Until", "end")}
        {repeats === "weekly" && clock("Starts at", "time")}
        {repeats === "cron" && (
          <TextField
            label="Cron expression"
            hint="When it starts: minute, hour, day, month and weekday"
            placeholder="0 9 1 * *"
            paths={pathsOf("cron")}
            required
            value={draft.cron}
            onChange={(cron) => change({ cron })}
          />
        )}
        {repeats !== "once" && (
          <TextField
            label="Length"
            hint="Such as 90m or 8h; at most 744h"
            paths={pathsOf("duration")}
            required
            value={draft.duration}
            onChange={(duration) => change({ duration })}
          />
        )}
        <SelectField
          label="Time zone"
          hint={repeats === "once" ? "Of the two times" : "It follows that zone's daylight saving"}
          paths={pathsOf("time_zone")}
          value={draft.zone}
          onChange={(zone) => change({ zone })}
        >
          <Options
            of={[
              ...new Set([
                OWN_ZONE,
                ...(initial && "cron" in initial ? [initial.time_zone ?? "UTC"] : []),
                ...ZONES,
              ]),
            ]}
          />
        </SelectField>
      </div>
    </Editor>
  );
}

import { type ReactNode, useState } from "react";
import type { Received, Sent } from "../../../shared/api/routes.ts";
import { Tier } from "../../../shared/config/config.ts";
import type { ClusterRow } from "../../deployments/fleet-reader.ts";
import { useAction } from "../../deployments/hooks.ts";
import { Editor } from "../../parts/editor.tsx";
import { Choices, Field, SelectField, TextField } from "../../parts/field.tsx";
import { isSame } from "../../parts/list-edit.ts";
import { notify } from "../../state/notices.ts";
import { SETTING_NAMES } from "./names.ts";
import { textOf } from "./values.ts";

type Edits = NonNullable<Sent<"configure">["expected"]>;
type Props = {
  cluster: ClusterRow;
  autonomy: Received<"autonomy">;
  onSettled: () => void;
  onClose: () => void;
};

const labelOf = (key: keyof Edits): string => SETTING_NAMES[key].label;

export function SettingsForm({
  cluster,
  autonomy: { settings, sources },
  onSettled,
  onClose,
}: Props): ReactNode {
  const { name, arenas, limits } = cluster;
  // Only what was edited is sent, so another admin's change to the rest stands.
  const [edits, setEdits] = useState<Edits>({});
  /** What each edited setting was when its edit began. */
  const [expected, setExpected] = useState<Edits>({});
  const storedOf = (some: Edits): Edits =>
    Object.fromEntries(Object.entries(settings).filter(([key]) => key in some));
  function edit(more: Edits): void {
    setEdits({ ...edits, ...more });
    setExpected({ ...storedOf(more), ...expected });
  }
  const shown = { ...settings, ...edits };
  const save = useAction("configure", { done: () => notify("good", `Saved the settings of ${name}.`) });
  const theirs = (Object.keys(expected) as (keyof Edits)[])
    .filter((key) => !isSame(expected[key], settings[key]))
    .map(
      (key) =>
        `${sources?.[key]?.by ?? "Somebody"} has just set “${labelOf(key)}” to ${textOf(settings[key])}.`,
    );
  return (
    <Editor
      title="Change the settings"
      error={save.error}
      clash={
        theirs.length > 0 && {
          what: theirs.join(" "),
          onKeep: () => (save.reset(), setExpected(storedOf(edits))),
        }
      }
      isBusy={save.isPending}
      canSave={Object.keys(edits).length > 0}
      onSave={() => save.mutate({ cluster: name, ...edits, expected }, { onSuccess: onClose, onSettled })}
      onClose={onClose}
    >
      <label className="check">
        <input
          type="checkbox"
          checked={shown.enabled}
          onChange={({ target }) => edit({ enabled: target.checked })}
        />
        {labelOf("enabled")}
      </label>
      <Choices
        label={labelOf("namespaces")}
        choices={arenas}
        chosen={shown.namespaces}
        onChange={(namespaces) => edit({ namespaces })}
      />
      <div className="fields">
        <TextField
          label={labelOf("interval")}
          paths={[["interval"]]}
          hint="Such as 5m or 1h; at least 1m"
          required
          value={shown.interval}
          onChange={(interval) => edit({ interval })}
        />
        <Field
          label={labelOf("max_faults_per_cycle")}
          paths={[["max_faults_per_cycle"]]}
          hint={!!limits.max_concurrent_faults && `At most ${limits.max_concurrent_faults}`}
        >
          {(labelled) => (
            <input
              {...labelled}
              type="number"
              min={1}
              required
              value={Number.isNaN(shown.max_faults_per_cycle) ? "" : shown.max_faults_per_cycle}
              onChange={({ target }) => edit({ max_faults_per_cycle: target.valueAsNumber })}
            />
          )}
        </Field>
        <SelectField
          label={labelOf("max_severity_per_cycle")}
          paths={[["max_severity_per_cycle"]]}
          value={shown.max_severity_per_cycle}
          onChange={(tier) => edit({ max_severity_per_cycle: Tier.parse(tier) })}
        >
          {Tier.options.map((tier) => (
            <option key={tier} disabled={!limits.permitted_tiers?.includes(tier)}>
              {tier}
            </option>
          ))}
        </SelectField>
      </div>
      <TextField
        label={labelOf("hypothesis")}
        paths={[["hypothesis"]]}
        rows={2}
        value={shown.hypothesis}
        onChange={(hypothesis) => edit({ hypothesis })}
      />
    </Editor>
  );
}

import { type ReactNode, useEffect, useRef, useState } from "react";
import { RequestError } from "../../shared/core/errors.ts";
import { messageOf } from "../../shared/core/text.ts";
import { ErrorType, type Rule, type RuleDraft } from "../../shared/traffic/rule.ts";
import { shadowsIn, whyShadowed } from "../../shared/traffic/shadow.ts";
import { FormError, SelectField, TextField } from "../parts/field.tsx";
import { ErrorText } from "../parts/panel.tsx";
import { addRule, replaceRule } from "./api.ts";
import { useChange } from "./change.ts";
import { BLANK, draftOf, typedOf, type TypedRule } from "./typed-rule.ts";

type Props = { session: string; rules: Rule[]; readAt: number; edit?: { rule: Rule; close: () => void } };

/** Without `edit`, it adds a rule. */
export function RuleForm({ session, rules, readAt, edit }: Props): ReactNode {
  const [typed, setTyped] = useState(edit ? typedOf(edit.rule) : BLANK);
  const { run, isBusy, error, forget } = useChange(session, readAt);
  const [refused, refuse] = useState<RuleDraft>();
  const shadow = refused && shadowsIn([...rules, refused]).get(refused);
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (error) form.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [error]);

  async function send(draft: RuleDraft): Promise<void> {
    if (edit) return replaceRule(session, edit.rule.id, draft).then(edit.close);
    const isAdded = await addRule(session, draft);
    refuse(isAdded ? undefined : draft);
    if (isAdded) setTyped(BLANK);
  }
  const bound = (key: keyof TypedRule) => ({
    paths: [[key]],
    value: typed[key],
    onChange: (value: string) => (forget(), refuse(undefined), setTyped({ ...typed, [key]: value })),
  });
  return (
    <form
      ref={form}
      className="form"
      aria-label={edit ? "Edit the rule" : "Add a rule"}
      onSubmit={(event) => (event.preventDefault(), run(async () => send(draftOf(typed))))}
    >
      <FormError value={error}>
        <div className="fields">
          <TextField
            label="Upstream"
            hint="Such as db.internal:5432, :5432 or 10.0.0.0/24"
            required
            autoFocus={edit !== undefined}
            {...bound("upstream")}
          />
          <SelectField label="Effect" {...bound("effect")}>
            {["latency", ...ErrorType.options].map((effect) => (
              <option key={effect} value={effect}>
                {effect.replace("_", " ")}
              </option>
            ))}
          </SelectField>
          {typed.effect === "latency" ? (
            <>
              <TextField label="Read delay, ms" {...bound("read")} />
              <TextField label="Write delay, ms" {...bound("write")} />
              <TextField label="Jitter, ms" {...bound("jitter")} />
            </>
          ) : (
            typed.effect !== "refused" && (
              <TextField label="After, ms" hint="From a write on an open connection" {...bound("after")} />
            )
          )}
          <TextField label="Percentage" hint="Of connects, or of chunks" {...bound("percentage")} />
          <TextField label="Priority" hint="The highest that matches wins" {...bound("priority")} />
          <TextField label="Name" {...bound("name")} />
        </div>
      </FormError>
      <div className="row">
        <button className="primary" disabled={isBusy}>
          {edit ? "Save" : "Add the rule"}
        </button>
        {edit && (
          <>
            <button type="button" onClick={edit.close}>
              Cancel
            </button>
            <span className="muted">Its hits start again from 0.</span>
          </>
        )}
      </div>
      <ErrorText text={shadow && `Not added, since it could not fire: ${whyShadowed(shadow)}.`} />
      <ErrorText text={error !== undefined && !(error instanceof RequestError) && messageOf(error)} />
    </form>
  );
}

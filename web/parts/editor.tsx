// A form that changes what is stored, which somebody else may be changing too.
import "../styles/settings.css";
import { type ReactNode, useEffect, useRef } from "react";
import { formatError } from "../../shared/core/errors.ts";
import { FormError } from "./field.tsx";
import { ErrorText } from "./panel.tsx";

/** Another's change to what is being edited. Nothing is saved until the user has chosen to keep their own. */
export type Clash = { what: ReactNode; onKeep: () => void };

type Props = {
  title: string;
  error: unknown;
  clash: Clash | false | undefined;
  isBusy: boolean;
  canSave?: boolean;
  onSave: () => void;
  onClose: () => void;
  children: ReactNode;
};

export function Editor({
  title,
  error,
  clash,
  isBusy,
  canSave = true,
  onSave,
  onClose,
  children,
}: Props): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>("input, select")?.focus(), []);
  useEffect(() => {
    const field = error ? form.current?.querySelector<HTMLElement>("[aria-invalid=true]") : undefined;
    field?.closest("details")?.setAttribute("open", "");
    field?.focus();
  }, [error]);
  return (
    <form
      ref={form}
      className="form editor"
      aria-label={title}
      onSubmit={(event) => (event.preventDefault(), onSave())}
    >
      <h3>{title}</h3>
      <FormError value={error}>{children}</FormError>
      {/* While it is saving, the change that arrives is its own. */}
      {clash && !isBusy && (
        <div className="banner warn" role="alert">
          <p>{clash.what}</p>
          <button type="button" onClick={clash.onKeep}>
            Keep my version
          </button>
        </div>
      )}
      <ErrorText text={Boolean(error) && !clash && formatError(error)} />
      <div className="row">
        <button className="primary" disabled={isBusy || Boolean(clash) || !canSave}>
          Save
        </button>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
      </div>
    </form>
  );
}

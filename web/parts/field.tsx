import { createContext, type ReactNode, useContext, useId } from "react";
import { formatError, RequestError } from "../../shared/core/errors.ts";
import { fieldAt, type FieldPath } from "../../shared/core/text.ts";
import { Sentence } from "./sentence.tsx";

/** A form's last error. The field that its path names shows it. */
export const FormError = createContext<unknown>(undefined);

export type Labelled = { id: string; "aria-describedby": string | undefined; "aria-invalid": boolean };
type Props = {
  label: string;
  hint?: ReactNode;
  /** Where its value goes in the request, and in the manifest if that differs. */
  paths?: FieldPath[];
  children: (labelled: Labelled) => ReactNode;
};

/** The field is named by its label, and not as the request names it. */
function useProblem(label: string, paths: FieldPath[] = []): string | undefined {
  const error = useContext(FormError);
  if (!(error instanceof RequestError)) return undefined;
  const isAtFault = paths.some((path) => path.every((key, at) => key === error.path?.[at]));
  if (!isAtFault) return undefined;
  const [problem, name] = [formatError(error), `${fieldAt(error.path ?? [])}: `];
  if (!problem.startsWith(name)) return problem;
  const rest = problem.slice(name.length);
  return `${label}${/^(is|has|must) /.test(rest) ? "" : ":"} ${rest}`;
}

export function Field({ label, hint, paths, children }: Props): ReactNode {
  const id = useId();
  const problem = useProblem(label, paths);
  const note = problem === undefined ? hint : <Sentence text={problem} />;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({
        id,
        "aria-describedby": note ? `${id}-hint` : undefined,
        "aria-invalid": problem !== undefined,
      })}
      {note && <small id={`${id}-hint`}>{note}</small>}
    </div>
  );
}

type TextProps = Omit<Props, "children"> & {
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
  autoFocus?: boolean;
};

export const TextField = ({
  label,
  hint,
  paths,
  onChange,
  rows,
  suggestions = [],
  ...input
}: TextProps & { rows?: number; suggestions?: string[] }): ReactNode => (
  <Field label={label} hint={hint} paths={paths}>
    {(labelled) => {
      const props = { ...labelled, ...input, spellCheck: false, autoCapitalize: "off" };
      const list = suggestions.length > 0 ? `${labelled.id}-list` : undefined;
      return rows ? (
        <textarea {...props} rows={rows} onChange={({ target }) => onChange(target.value)} />
      ) : (
        <>
          <input {...props} list={list} onChange={({ target }) => onChange(target.value)} />
          {list && (
            <datalist id={list}>
              <Options of={suggestions} />
            </datalist>
          )}
        </>
      );
    }}
  </Field>
);

export const SelectField = ({
  label,
  hint,
  paths,
  onChange,
  children,
  ...select
}: TextProps & { children: ReactNode }): ReactNode => (
  <Field label={label} hint={hint} paths={paths}>
    {(labelled) => (
      <select {...labelled} {...select} onChange={({ target }) => onChange(target.value)}>
        {children}
      </select>
    )}
  </Field>
);

export const Options = ({ of }: { of: string[] }): ReactNode =>
  of.map((name) => <option key={name}>{name}</option>);

type ChoicesProps = {
  label: string;
  choices: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
};

export const Choices = ({ label, choices, chosen, onChange }: ChoicesProps): ReactNode => (
  <fieldset className="field">
    <legend>{label}</legend>
    <div className="row">
      {choices.map((choice) => (
        <label key={choice} className="check">
          <input
            type="checkbox"
            checked={chosen.includes(choice)}
            onChange={({ target }) =>
              onChange(target.checked ? [...chosen, choice] : chosen.filter((each) => each !== choice))
            }
          />
          {choice}
        </label>
      ))}
    </div>
  </fieldset>
);

// State that is kept in localStorage. Every tab of the console sees a change.
import { z } from "zod";
import { Controller } from "../../shared/api/access.ts";
import { parseJson } from "../../shared/core/text.ts";
import { type Atom, atom } from "./atom.ts";

function persisted<T>(name: string, schema: z.ZodType<T>, fallback: T): Atom<T> {
  const key = `simian.${name}`;
  const read = (): T => parseJson(schema, localStorage.getItem(key) ?? "") ?? fallback;
  const current = atom(read());
  function reread(): void {
    const stored = read();
    if (JSON.stringify(stored) !== JSON.stringify(current.get())) current.set(stored);
  }
  // Not every way of clearing the storage sends an event.
  for (const change of ["storage", "focus"]) addEventListener(change, reread);
  return {
    ...current,
    set(value) {
      localStorage.setItem(key, JSON.stringify(value));
      current.set(value);
    },
  };
}

export const Theme = z.enum(["system", "light", "dark"]);
export const theme = persisted("theme", Theme, "system");
export const added = persisted("added", z.array(Controller), []);
/** Origins. */
export const hidden = persisted("hidden", z.array(z.string()), []);
/** By origin. A cookie would also go to every other port of that host. */
export const tokens = persisted("tokens", z.record(z.string(), z.string()), {});

/** By origin. An empty one takes back the name that a deployment was added with. */
export const names = persisted("names", z.record(z.string(), z.string()), {});

const setterOf =
  (byOrigin: Atom<Record<string, string>>) =>
  (origin: string, value: string | undefined): void => {
    const { [origin]: _old, ...others } = byOrigin.get();
    byOrigin.set(value === undefined ? others : { ...others, [origin]: value });
  };

export const setToken = setterOf(tokens);
export const setName = setterOf(names);

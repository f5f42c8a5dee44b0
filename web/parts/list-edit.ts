// Editing one entry of a stored list, while others may edit the list.
import { useState } from "react";

export const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** `base` is the entry as it was stored when the edit began, and is absent for a new one. */
export type Edit<T> = { key: number; base?: T | undefined; initial?: T | undefined };

export function withEntry<T>(list: T[], base: T | undefined, entry: T): T[] {
  const at = list.findIndex((each) => isSame(each, base));
  return at < 0 ? [...list, entry] : list.with(at, entry);
}

export type ListEdit<T> = {
  edit: Edit<T> | undefined;
  /** Somebody has changed or removed the entry since. */
  isOvertaken: boolean;
  begin: (base?: T, initial?: T) => void;
  /** From now on it takes the place of what has its name, if anything has. */
  keep: () => void;
  close: () => void;
};

let lastKey = 0;

export function useListEdit<T extends object>(
  list: T[],
  nameOf: (entry: T) => string | undefined,
): ListEdit<T> {
  const [edit, setEdit] = useState<Edit<T>>();
  const base = edit?.base;
  const name = base && nameOf(base);
  return {
    edit,
    isOvertaken: base !== undefined && !list.some((each) => isSame(each, base)),
    begin: (stored, initial = stored) => setEdit({ key: ++lastKey, base: stored, initial }),
    keep: () =>
      edit && setEdit({ ...edit, base: list.find((each) => name !== undefined && nameOf(each) === name) }),
    close: () => setEdit(undefined),
  };
}

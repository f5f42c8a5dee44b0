// Remedies that ended with their change left in place. The ledger lists them, so that people see them and can undo them.
import { digestOf } from "../core/digest.ts";
import { isKept, type Operations } from "./drivers/operations/change.ts";
import { failureIn, type JournalEntries, reverseEntries } from "./journal.ts";
import type { Kept, Ledger } from "./ledger.ts";
import { fieldOf, verbOf } from "./verbs/index.ts";

/** A catalog has far fewer targets, so only a value that is raised again and again comes near it. */
const KEPT_MAX = 100;

/** An undo that fails for good leaves the change as surely as keeping it does. */
export const isLeftInPlace = (change: Operations, ending: string, journal: JournalEntries = {}): boolean =>
  isKept(change, ending) || failureIn(reverseEntries(journal)) !== undefined;

export const withoutKept = (ledger: Ledger, id: string): Ledger => ({
  ...ledger,
  kept: ledger.kept?.filter((each) => each.id !== id),
});

/** A restart leaves nothing in place. An earlier change is dropped once this one has found other values in all its fields. */
export function withKept(ledger: Ledger, id: string, change: Operations, at: number): Ledger {
  const lasting = change.forward.filter(({ step }) => verbOf(step).undo !== "none");
  if (lasting.length === 0) return ledger;
  const found = new Map(
    lasting.toReversed().map(({ step, seen }) => [fieldOf(step), digestOf(seen ?? null)]),
  );
  const isInPlace = ({ values }: Kept): boolean =>
    Object.entries(values).some(([field, value]) => !found.has(field) || found.get(field) === value);
  const values = Object.fromEntries(lasting.map(({ step, value = "" }) => [fieldOf(step), digestOf(value)]));
  return { ...ledger, kept: [...(ledger.kept ?? []).filter(isInPlace), { id, at, values }].slice(-KEPT_MAX) };
}

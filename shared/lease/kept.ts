// Remedies that ended with their change left in place. The ledger lists them, so that people see them and can undo them.
import { digestOf } from "../core/digest.ts";
import { forwardKey, isKept, type Operations, type Planned } from "./drivers/operations/change.ts";
import { failureIn, type JournalEntries, reverseEntries } from "./journal.ts";
import type { Kept, Ledger } from "./ledger.ts";
import { describeOperation, fieldOf, needsAuthoredUndo, verbOf } from "./verbs/index.ts";

/** A catalog has far fewer targets, so only a value that is raised again and again comes near it. */
const KEPT_MAX = 100;

/** An undo that fails for good leaves the change as surely as keeping it does. */
export const isLeftInPlace = (change: Operations, ending: string, journal: JournalEntries = {}): boolean =>
  isKept(change, ending) || failureIn(reverseEntries(journal)) !== undefined;

export const withoutKept = (ledger: Ledger, id: string): Ledger => ({
  ...ledger,
  kept: ledger.kept?.filter((each) => each.id !== id),
});

/** Commands on one pod do not overwrite each other, as values do. */
const keyOf = ({ step }: Planned): string =>
  needsAuthoredUndo(step) ? describeOperation(step) : fieldOf(step);

/** A restart leaves nothing in place. An earlier change is dropped once this one has found other values in all its fields. */
export function withKept(
  ledger: Ledger,
  { id, at }: Pick<Kept, "id" | "at">,
  change: Operations,
  journal: JournalEntries = {},
): Ledger {
  const lasting = change.forward.filter(
    (each) => verbOf(each.step).undo !== "none" && journal[forwardKey(each.at)]?.state !== "skipped",
  );
  if (lasting.length === 0) return ledger;
  const found = new Map(lasting.toReversed().map((each) => [keyOf(each), digestOf(each.previous ?? null)]));
  const isInPlace = ({ values }: Kept): boolean =>
    Object.entries(values).some(([field, value]) => !found.has(field) || found.get(field) === value);
  const values = Object.fromEntries(lasting.map((each) => [keyOf(each), digestOf(each.value ?? "")]));
  return { ...ledger, kept: [...(ledger.kept ?? []).filter(isInPlace), { id, at, values }].slice(-KEPT_MAX) };
}

/** The last change that was kept on top of this one. Changes of one field are undone newest first. */
export function keptOver({ kept = [] }: Ledger, id: string): string | undefined {
  const [own, ...later] = kept.slice(kept.findIndex((each) => each.id === id));
  if (own?.id !== id) return undefined;
  return later.findLast(({ values }) => Object.keys(values).some((field) => field in own.values))?.id;
}

/** For a change that stays for good: it leaves the list, and so do the earlier ones that it has wholly replaced. */
export function withoutReplaced(ledger: Ledger, id: string): Ledger {
  const { kept = [] } = ledger;
  const at = kept.findIndex((each) => each.id === id);
  const replaced = kept[at]?.values ?? {};
  const isLeft = ({ values }: Kept): boolean => Object.keys(values).some((field) => !(field in replaced));
  return { ...ledger, kept: kept.filter((each, index) => index > at || isLeft(each)) };
}

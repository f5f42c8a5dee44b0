// An action's operations as a change: what each will overwrite, and how to go back.
import { z } from "zod";
import { Operation, verbOf } from "../../verbs/index.ts";
import { Value } from "../../verbs/verb.ts";

export const Planned = z.object({
  /** Its place among the forward operations. */
  at: z.int(),
  /** Stored under the catalog's word for it. */
  step: Operation,
  /** Of the object that it patches. */
  uid: z.string().optional(),
  value: Value.optional(),
  /** What is there. `previous` is what to go back to, which differs where a fault has put that there. */
  seen: Value.optional(),
  previous: Value.optional(),
});
export type Planned = z.infer<typeof Planned>;

export const Operations = z.object({
  type: z.literal("steps"),
  action: z.string(),
  /** Names the branches of its pull requests, which no other lease shares. Without it, `action` does. */
  branch: z.string().optional(),
  forward: z.array(Planned),
  reverse: z.union([z.literal("previous"), z.array(Operation)]),
  /** Unless the undo is asked for, the lease ends with the change kept. */
  holds: z.boolean(),
  /** Set for a drill's fault. Unlike a remedy, it is undone by a halt, the sweep and a rescue. */
  fault: z.literal(true).optional(),
});
export type Operations = z.infer<typeof Operations>;

export const forwardKey = (at: number): string => `forward.${at}`;
export const reverseKey = (at: number): string => `reverse.${at}`;

export const isKept = ({ holds }: Operations, ending: string | undefined): boolean =>
  ending === "kept" || (holds && ending !== "undone");

/** The operation that puts back what this one overwrote, if there is such a thing. */
export const inverseOf = ({ step: operation, previous }: Planned): Operation | undefined =>
  previous === undefined ? undefined : verbOf(operation).setting?.with(operation, previous);

/** `reverse: previous`. Pods that were restarted to read a value are restarted again, to read the old one. */
export function operationsBack(forward: Planned[]): Operation[] {
  const inverses = forward.toReversed().flatMap((planned) => inverseOf(planned) ?? []);
  const restarts = forward.map((each) => each.step).filter((each) => verbOf(each).undo === "none");
  return inverses.some((each) => verbOf(each).field?.isReadAtStart) ? [...inverses, ...restarts] : inverses;
}

export const undoStepsOf = ({ forward, reverse }: Operations): Operation[] =>
  reverse === "previous" ? operationsBack(forward) : reverse;

/** Back to what was there, and then these operations. */
export const backAndThen = (forward: Planned[], operations: Operation[]): Operations["reverse"] =>
  operations.length > 0 ? [...operationsBack(forward), ...operations] : "previous";

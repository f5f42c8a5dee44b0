import type { UndoResult } from "../heal/schemas.ts";

/** What became of a person's undo of the healer's change. */
export function describeUndo({ action, state, error, left, already_by: already }: UndoResult): string {
  const outcome = {
    undone:
      left.length > 0 ? `The undo of ${action} has run, but ${left.join("; ")}.` : `${action} is undone.`,
    undoing: `${action} is NOT undone yet: ${error}.`,
    failed: `The undo of ${action} failed: ${error}.`,
  }[state];
  return already ? `${outcome} The undo had been asked for already, by ${already}.` : outcome;
}

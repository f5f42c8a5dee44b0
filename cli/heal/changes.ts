// The healer's changes that are in place: listing, undoing and keeping them.
import { describeUndo } from "../../shared/views/undo.ts";
import { type ClientFlags, connect } from "../connect.ts";
import { show, tableOf } from "../output.ts";
import { safeLines } from "./set-lines.ts";

export async function listChanges(flags: ClientFlags): Promise<void> {
  const { changes } = await connect(flags).call("underWay", { cluster: flags.cluster });
  const healers = changes.filter(({ by }) => by === "healer");
  show(healers, flags, () =>
    healers.length === 0
      ? ["The healer has no change in place."]
      : tableOf(healers, {
          INCIDENT: ({ id }) => id,
          CLUSTER: ({ cluster }) => cluster,
          STATE: ({ state }) => state,
          SINCE: ({ since }) => since,
          CHANGE: ({ steps }) => steps.join("; "),
        }),
  );
}

export async function undoChange(fp: string, flags: ClientFlags): Promise<void> {
  const result = await connect(flags).call("undo", { cluster: flags.cluster, fp });
  show(result, flags, () => safeLines(describeUndo(result)));
  if (result.state !== "undone" || result.left.length > 0) process.exitCode = 1;
}

export async function keepChange(fp: string, flags: ClientFlags): Promise<void> {
  const kept = await connect(flags).call("keep", { cluster: flags.cluster, fp });
  show(kept, flags, ({ action, already_by: already }) =>
    safeLines(already ? `${already} had kept ${action} for good already.` : `Kept ${action} for good.`),
  );
}

import type { Command } from "commander";
import { RequestError } from "../../../shared/core/errors.ts";
import { describeUndo } from "../../../shared/views/undo.ts";
import { type ClientFlags, connect, withClientFlags } from "../../connect.ts";
import * as flag from "../../flags.ts";
import { fingerprint } from "../../heal/flags.ts";
import { safeLines } from "../../heal/set-lines.ts";
import { show, tableOf } from "../../output.ts";

type Flags = ClientFlags & { keep?: boolean };

async function list(flags: Flags): Promise<void> {
  if (flags.keep) throw new RequestError("input", "--keep needs an incident; `simian undo` lists them");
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

async function undo(fp: string | undefined, flags: Flags): Promise<void> {
  if (fp === undefined) return list(flags);
  const client = connect(flags);
  const incident = { cluster: flags.cluster, fp };
  if (flags.keep)
    return show(await client.call("keep", incident), flags, ({ action, already_by: already }) =>
      safeLines(already ? `${already} had kept ${action} for good already.` : `Kept ${action} for good.`),
    );
  const result = await client.call("undo", incident);
  show(result, flags, () => safeLines(describeUndo(result)));
  if (result.state !== "undone") process.exitCode = 1;
}

export function define(command: Command): void {
  flag.withDetails(
    command,
    "A value that somebody has set since stays. If the healer proposes the action again, it waits for a person.",
  );
  command
    .argument("[incident]", "an incident's uid, or a fingerprint for its latest", fingerprint)
    .option("--keep", "keep the change for good, and stop listing it");
  flag.withExamples(
    withClientFlags(command, "the fleet").action(undo),
    "simian undo",
    "simian undo slo_burn:cart",
  );
}

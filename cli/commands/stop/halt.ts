import type { Command } from "commander";
import { Unanswered } from "../../../shared/api/client.ts";
import { RequestError } from "../../../shared/core/errors.ts";
import { resumeCommand } from "../../../shared/fleet/halt.ts";
import { type ClientFlags, connect, withClientFlags } from "../../connect.ts";
import { withExamples, withDetails } from "../../flags.ts";
import { show, tell } from "../../output.ts";
import { clearedLines } from "../../tables.ts";

const WORD_MS = 5000;
const SLOW =
  "No answer yet; still waiting. A cluster may be slow, or the control plane frozen. `simian rescue` undoes faults without it.";

async function halt(flags: ClientFlags): Promise<void> {
  const client = connect(flags);
  const word = setTimeout(() => tell(SLOW), WORD_MS);
  const result = await client
    .call("halt", { cluster: flags.cluster })
    .finally(() => clearTimeout(word))
    .catch((error: unknown) => {
      if (!(error instanceof RequestError) || error.failure !== "upstream") throw error;
      // The usual hint is to check before repeating, and an emergency has no time for that.
      const cause = error instanceof Unanswered ? error.what : error.message;
      throw new RequestError(
        "upstream",
        `${cause}; repeat the halt, which is harmless, or run \`simian rescue\``,
      );
    });
  show(result, flags, ({ warning, already_by: already }) => [
    warning
      ? `WARNING: ${warning}`
      : `Halted${flags.cluster ? ` ${flags.cluster}` : ""}. Nothing starts until: ${resumeCommand(flags.cluster)}`,
    ...(already ? [`${already} had halted it already`] : []),
    ...clearedLines(result),
  ]);
  if (result.warning !== undefined || Object.keys(result.failed).length > 0) process.exitCode = 1;
}

export function define(command: Command): void {
  withDetails(
    command,
    "It applies to one cluster or to all. If the control plane is down, use `simian rescue`.",
  );
  withExamples(
    withClientFlags(command, "the fleet").action(halt),
    "simian halt",
    "simian halt --cluster staging",
  );
}

import { type Command, Option } from "commander";
import { compacted } from "../../../shared/heal/formats.ts";
import { IncidentDetail } from "../../../shared/heal/schemas.ts";
import type { IncidentRow } from "../../../shared/views/incident-row.ts";
import { type ClientFlags, connect, withClientFlags } from "../../connect.ts";
import * as flag from "../../flags.ts";
import { keepChange, listChanges, undoChange } from "../../heal/changes.ts";
import { fingerprint } from "../../heal/flags.ts";
import { incidentLines, incidentTable, suppressionLines, waitingHints } from "../../heal/incident-lines.ts";
import { printJson, printLines, show, tell } from "../../output.ts";
import { UsageError } from "../../../shared/core/errors.ts";

type Flags = ClientFlags & {
  render?: string;
  open?: boolean;
  limit?: number;
  before?: string;
  changes?: boolean;
  undo?: boolean;
  keep?: boolean;
};

const LIMIT = 50;

/** Simian's own fields keep their zeros and falses. */
function asJson(incident: IncidentDetail): unknown {
  const { evidence, set, decisions, orders, outcomes } = incident;
  const parts = Object.entries({ evidence, set, decisions, orders, outcomes });
  return { ...incident, ...Object.fromEntries(parts.map(([key, part]) => [key, compacted(part)])) };
}

/** On standard error, so that the table can be piped. */
function hint(rows: IncidentRow[], limit: number): void {
  for (const line of waitingHints(rows)) tell(line);
  if (rows.length === limit) tell(`For older ones, add: --before ${rows.at(-1)?.incident_uid}`);
}

async function list(flags: Flags): Promise<void> {
  const { cluster, before, open, limit = LIMIT } = flags;
  const client = connect(flags);
  const rows = await client.call("incidents", {
    cluster,
    before,
    limit,
    open: open ? "true" : undefined,
  });
  const none = open
    ? "No incident is open."
    : "There is no incident. `simian domain list` shows what is watched.";
  show(rows, flags, () => (rows.length > 0 ? incidentTable(rows) : [none]));
  if (flags.json) return;
  for (const line of suppressionLines(await client.call("domains", { cluster }))) tell(line);
  hint(rows, limit);
}

async function run(named: string | undefined, flags: Flags): Promise<void> {
  const { render, cluster, json, open, limit, before } = flags;
  if (named !== undefined && render !== undefined)
    throw new UsageError("name the incident once, with --render or without");
  const fp = named ?? render;
  if (fp === undefined && (flags.undo ?? flags.keep))
    throw new UsageError(
      "name the incident; `simian incidents --changes` lists those with a change in place",
    );
  if (fp === undefined) return flags.changes ? listChanges(flags) : list(flags);
  if (flags.changes) throw new UsageError("--changes lists them all; leave it out, or the incident");
  if ((open ?? limit ?? before) !== undefined)
    throw new UsageError("--open, --limit and --before are for the list; leave them out, or the incident");
  if (flags.undo) return undoChange(fp, flags);
  if (flags.keep) return keepChange(fp, flags);
  const incident = IncidentDetail.parse(await connect(flags).call("incident", { cluster, fp }));
  if (json) printJson(asJson(incident));
  else printLines(incidentLines(incident, render !== undefined));
}

export function define(command: Command): void {
  command
    .argument("[fp]", "a fingerprint, for its waiting or latest incident; or an incident's uid", fingerprint)
    .option("--render <fp>", "that incident's full audit record", fingerprint)
    .option("--open", "only those that are under way, or waiting")
    .option("--limit <count>", `${LIMIT} by default`, flag.wholeNumber(1, 500))
    .option("--before <uid>", "only those older than this one", fingerprint)
    .addOption(
      new Option("--changes", "list the healer's changes that are in place").conflicts([
        "open",
        "limit",
        "before",
      ]),
    )
    .addOption(
      new Option(
        "--undo",
        "undo its change, but not a value set since; exits 1 if anything is left",
      ).conflicts(["keep", "render"]),
    )
    .addOption(new Option("--keep", "keep its change for good, and stop listing it").conflicts("render"));
  flag.withExamples(
    withClientFlags(command, "the fleet").action(run),
    "simian incidents --open",
    "simian incidents slo_burn:cart",
    "simian incidents --render slo_burn:cart",
    "simian incidents slo_burn:cart --undo",
  );
}

import { once } from "node:events";
import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Client } from "../../../shared/api/client.ts";
import type { AuditEvent } from "../../../shared/runtime/audit.ts";
import { timestamp } from "../../../shared/core/duration.ts";
import { RequestError, UsageError } from "../../../shared/core/errors.ts";
import { plural } from "../../../shared/core/text.ts";
import {
  CYCLE_FOLD,
  FAULT_FOLD,
  foldPending,
  INCIDENT_FOLD,
  pendingIn,
  type RowFold,
} from "../../../shared/views/export.ts";
import { type FaultRow, Verdict } from "../../../shared/views/fault-row.ts";
import { FACETS, isWantedFault, MOMENT_HINT, momentOf, type Wanted } from "../../../shared/views/search.ts";
import { readAuditLogsAs, readCloudLogging, requireClusterIn } from "../../../infra/audit-log/read.ts";
import { type ClientFlags, connect, withUrlFlags } from "../../connect.ts";
import * as flag from "../../flags.ts";
import { jsonLines, writePrivateFile } from "../../../infra/files/json.ts";
import { keyFileOption } from "../../heal/flags.ts";
import { incidentTable } from "../../heal/incident-lines.ts";
import { readSealKey, seal } from "../../../infra/files/seal.ts";
import { print, tell } from "../../output.ts";
import { cycleTable, faultTable } from "../../tables.ts";

type Flags = ClientFlags &
  Wanted & {
    since?: number;
    until?: number;
    format: "table" | "json";
    cycles?: boolean;
    incidents?: boolean;
    seal?: string;
    keyFile?: string;
    cloudLogging?: boolean;
    project?: string;
    deployment?: string;
    loggingUrl?: string;
  };

const LINES_A_WRITE = 200;
const PAGE_MAX = 500;

const moment =
  (edge: "start" | "end") =>
  (text: string): number => {
    const at = momentOf(text, Date.now(), edge);
    if (at === undefined) throw new InvalidArgumentError(MOMENT_HINT);
    return at;
  };

/** Oldest first. The control plane has indexes, so the trail need not be downloaded. */
async function search(flags: Flags): Promise<FaultRow[]> {
  const { cluster, namespace, workload, kind, verdict, person } = flags;
  const [since, until] = [flags.since, flags.until].map((at) => (at === undefined ? at : timestamp(at)));
  const asked = { cluster, namespace, workload, kind, verdict, person, since, until, limit: PAGE_MAX };
  const client = connect(flags);
  const rows: FaultRow[] = [];
  for (let before: string | undefined; ;) {
    const page = await client.call("searchFaults", { ...asked, before });
    rows.push(...page.faults);
    if (page.next === undefined) return rows.reverse();
    before = page.next;
  }
}

async function download(client: Client): Promise<AuditEvent[]> {
  const events: AuditEvent[] = [];
  for (let after: string | undefined; ;) {
    const page = await client.call("audit", { after });
    events.push(...page.events);
    if (page.next === undefined) return events;
    after = page.next;
  }
}

/** Prints in batches, so that the output is never all in memory. */
async function printRows<Row>(
  rows: Row[],
  { format, json }: Flags,
  asTable: (rows: Row[]) => string[],
): Promise<void> {
  const lines = format === "table" && !json ? asTable(rows) : undefined;
  for (let from = 0; from < (lines ?? rows).length; from += LINES_A_WRITE) {
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
    if (lines) print(...lines.slice(from, from + LINES_A_WRITE));
    else process.stdout.write(jsonLines(rows.slice(from, from + LINES_A_WRITE)));
  }
}

/** Throws unless the flags name one source. */
function isRemote(files: string[], flags: Flags): boolean {
  const { cloudLogging, deployment, loggingUrl: url } = flags;
  const remote = (flags.url ?? flags.mcpUrl) !== undefined;
  const [first, second] = [
    files.length > 0 && "files",
    remote && "--url",
    cloudLogging && "--cloud-logging",
  ].filter(Boolean);
  if (second) throw new UsageError(`both ${first} and ${second} are given; choose one`);
  if (!cloudLogging && (flags.project ?? url) !== undefined)
    throw new UsageError("--project and --logging-url are for Cloud Logging; add --cloud-logging");
  if (remote && deployment !== undefined)
    throw new UsageError("--url already names a deployment; leave out --deployment");
  return remote;
}

/** Undefined if the source is files or standard input. */
async function fetchEvents(files: string[], flags: Flags): Promise<AuditEvent[] | undefined> {
  const { cloudLogging, deployment, cluster, since: sinceMs, loggingUrl: url } = flags;
  if (isRemote(files, flags)) return download(connect(flags));
  if (!cloudLogging) return undefined;

  const project = flags.project ?? process.env.GOOGLE_CLOUD_PROJECT;
  if (!project) throw new UsageError("--cloud-logging needs the control plane's project; give --project");
  return readCloudLogging({ project, deployment: deployment ?? "simian", cluster, sinceMs, url }, tell);
}

/** The events of whichever source is given, each mapped by `keep`. */
async function readEvents<T extends { cluster?: string }>(
  keep: (event: AuditEvent) => T,
  files: string[],
  flags: Flags,
): Promise<T[]> {
  const fetched = await fetchEvents(files, flags);
  const paths = files.length > 0 ? files : ["-"];
  const events = fetched?.map(keep) ?? (await readAuditLogsAs(keep, paths, tell, flags.deployment));
  if (!fetched && files.length === 0 && events.length === 0)
    throw new RequestError(
      "input",
      "standard input has no audit event; name a file, or give --url or --cloud-logging",
    );
  if (events.some(({ cluster }) => cluster !== undefined)) requireClusterIn(events, flags.cluster);
  return events;
}

const filterOf =
  (flags: Flags) =>
  (time: string, cluster: string | undefined): boolean =>
    Date.parse(time) >= (flags.since ?? -Infinity) &&
    Date.parse(time) <= (flags.until ?? Infinity) &&
    (flags.cluster ?? cluster) === cluster;

async function exportSealed(path: string, files: string[], flags: Flags): Promise<void> {
  // The flag reads as if it named the log, which must not be written over.
  if (existsSync(path))
    throw new RequestError("input", `${path} exists; --seal names the file to write, so give a new one`);
  const key = await readSealKey(flags.keyFile);
  const wanted = filterOf(flags);
  const all = await readEvents((event) => event, files, flags);
  const events = all.filter(({ ts, cluster }) => wanted(ts, cluster));
  writePrivateFile(path, seal(jsonLines(events), key));
  print(`Sealed ${plural(events.length, "event")} in ${path}.`);
}

async function exportRows(files: string[], flags: Flags): Promise<void> {
  if ((flags.since ?? -Infinity) > (flags.until ?? Infinity))
    throw new UsageError("--until is before --since; swap them");
  if (flags.seal !== undefined) return exportSealed(flags.seal, files, flags);
  if (flags.keyFile !== undefined)
    throw new UsageError("--key-file is for --seal; to read a sealed file, pipe in `simian unseal`");
  if ([...FACETS, "namespace" as const].some((name) => flags[name] !== undefined) && isRemote(files, flags))
    return printRows(await search(flags), flags, faultTable);
  const wanted = filterOf(flags);
  // Rows are folded from the whole log, so that one which starts in range is complete.
  async function exportAs<State, Row extends { cluster?: string }>(
    fold: RowFold<State, Row>,
    startOf: (row: Row) => string,
    asTable: (rows: Row[]) => string[],
    matches: (row: Row) => boolean = () => true,
  ): Promise<void> {
    const events = await readEvents((event) => pendingIn(fold, event), files, flags);
    const rows = foldPending(fold, events);
    const shown = rows.filter((row) => wanted(startOf(row), row.cluster) && matches(row));
    await printRows(shown, flags, asTable);
    if (!flags.incidents && !flags.cycles && rows.length === 0 && events.some(({ isIncident }) => isIncident))
      tell("The log has no faults. For its incidents, add --incidents.");
  }
  if (flags.incidents) return exportAs(INCIDENT_FOLD, (row) => row.detected_at, incidentTable);
  if (flags.cycles) return exportAs(CYCLE_FOLD, (row) => row.started_at, cycleTable);
  return exportAs(
    FAULT_FOLD,
    (row) => row.received_at,
    faultTable,
    (row) => isWantedFault(row, flags),
  );
}

const ofFaults = (option: Option): Option => option.conflicts(["cycles", "incidents", "seal"]);

export function define(command: Command): void {
  const exporting = command
    .command("export")
    .description("summarize audit events as one row for each fault, cycle or incident, or seal them")
    .argument("[files...]", "audit logs, or entries saved from Cloud Logging; standard input by default")
    .option("--since <duration|time>", "only rows that started since then", moment("start"))
    .option("--until <duration|time>", "only rows that started by then", moment("end"))
    .addOption(flag.choiceOption("--format <format>", "json is one row a line", ["table", "json"]))
    .option("--json", "the same as --format json")
    .option("--cycles", "cycles in place of faults")
    .addOption(new Option("--incidents", "incidents in place of faults").conflicts("cycles"))
    .option("--cluster <name>", "only this cluster")
    .addOption(
      new Option("--seal <file>", "write the events themselves there, encrypted, for `simian unseal`")
        .argParser(flag.nonEmpty)
        .conflicts(["cycles", "incidents", "json", "format"]),
    )
    .addOption(keyFileOption())
    .optionsGroup("Only the faults:")
    .addOption(ofFaults(new Option("--namespace <name>", "in this arena").argParser(flag.name)))
    .addOption(ofFaults(new Option("--workload <name>", "on this workload").argParser(flag.nonEmpty)))
    .addOption(ofFaults(new Option("--kind <kind>", "of this kind").argParser(flag.nonEmpty)))
    .addOption(ofFaults(new Option("--verdict <verdict>", "with this verdict").choices(Verdict.options)))
    .addOption(
      ofFaults(
        new Option("--person <name>", "that this person asked for or cleared").argParser(flag.nonEmpty),
      ),
    )
    .optionsGroup("Cloud Logging:")
    .option("--cloud-logging", "read the events from there, with your application default credentials")
    .option("--project <id>", "GOOGLE_CLOUD_PROJECT by default")
    .option("--deployment <name>", "Terraform's `name`; simian by default, and in files any")
    .option("--logging-url <url>", "a private or regional endpoint; over http no credentials are sent");
  const examples = [
    "simian audit export .simian/audit.jsonl",
    "simian audit export --url http://127.0.0.1:8082 --cycles --since 24h --format json",
    "simian audit export --url http://127.0.0.1:8082 --workload payments --verdict degraded",
    "simian audit export .simian/audit.jsonl --seal audit.sealed --key-file seal.key",
    "simian audit export --cloud-logging --project my-project --since 168h",
  ];
  flag.withExamples(withUrlFlags(exporting).action(exportRows), ...examples);
  flag.withExamples(command, ...examples);
}

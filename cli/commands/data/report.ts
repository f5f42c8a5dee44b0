import type { Command } from "commander";
import { systemClock } from "../../../infra/local/clock.ts";
import { pageOf } from "../../../shared/report/page.ts";
import { type ClientFlags, connect, withUrlFlags } from "../../connect.ts";
import * as flag from "../../flags.ts";
import { writePrivateFile } from "../../../infra/files/json.ts";
import { print, tell } from "../../output.ts";
import { readStyles, reportPath } from "../../../infra/files/report-file.ts";
import { gather, REPORT_DAYS } from "../../../shared/report/gather.ts";

type Flags = ClientFlags & { namespace?: string; out: string; days: number };

async function run(flags: Flags): Promise<void> {
  const { cluster, namespace, out, days } = flags;
  const isPiped = out === "-";
  // Checked early too, so that a bad path fails before the slow part.
  if (!isPiped) await reportPath(out);
  const report = await gather(connect(flags), systemClock, { cluster, namespace }, days);
  const page = pageOf(report, readStyles());
  for (const { what, why } of report.unread)
    tell(`Warning: ${what} could not be read, and the report says so: ${why}`);
  if (report.unread.length > 0) process.exitCode = 1;
  if (isPiped) return print(page.trimEnd());
  writePrivateFile(await reportPath(out), page);
  tell(`Wrote the report of ${report.subject} to ${out}`);
}

export function define(command: Command): void {
  flag.withDetails(command, "The page needs no script or network. Exits with 1 if a part could not be read.");
  command
    .option(
      "--out <file>",
      "- for stdout; only an earlier report is replaced",
      flag.nonEmpty,
      "simian-report.html",
    )
    .option(
      "--days <count>",
      "the period of its changes, incidents and gate runs",
      flag.wholeNumber(1, 90),
      REPORT_DAYS,
    )
    .option("--cluster <name>", "the fleet by default", flag.name)
    .option("--namespace <name>", "one arena; every arena by default", flag.name);
  flag.withExamples(
    withUrlFlags(command).action(run),
    "simian report",
    "simian report --cluster staging --namespace shop --out shop.html",
  );
}

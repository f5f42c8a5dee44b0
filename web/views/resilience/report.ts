// The page that `simian report` writes. It is loaded on first use.
import type { Arena } from "../../../shared/core/names.ts";
import { gather, REPORT_DAYS } from "../../../shared/report/gather.ts";
import { pageOf } from "../../../shared/report/page.ts";
import type { Deployment } from "../../deployments/deployment.ts";
import { sleep } from "../../deployments/stream.ts";
import { download, readStyles } from "../../parts/download.ts";

/** Resolves to what could not be read. */
export async function downloadReport(deployment: Deployment, scope: Partial<Arena>): Promise<string[]> {
  const client = { url: deployment.origin, call: deployment.call.bind(deployment) };
  const report = await gather(client, { now: Date.now, sleep }, scope, REPORT_DAYS);
  const name = ["simian-report", scope.cluster, scope.namespace].filter(Boolean).join("-");
  download(`${name}.html`, pageOf(report, await readStyles()));
  return report.unread.map(({ what }) => what);
}

// Reading the incidents and the gate runs of a report's period.
import type { Client } from "../api/client.ts";
import type { Arena } from "../core/names.ts";
import type { GateRun } from "../gate/schemas.ts";
import type { IncidentRow } from "../views/incident-row.ts";
import type { Incidents, InPeriod } from "./report.ts";

/** The API's own limit. */
const PAGE = 500;
const PAGES_MAX = 20;

/** What names no namespace may be of any, and leaving it out could hide an outage. */
export const mayBeIn =
  (namespace: string | undefined) =>
  ({ namespaces }: { namespaces?: string[] }): boolean =>
    namespace === undefined || !namespaces?.length || namespaces.includes(namespace);

export async function readIncidents(
  client: Client,
  { cluster, namespace }: Partial<Arena>,
  since: string,
): Promise<Incidents> {
  const isRecent = ({ detected_at: at }: IncidentRow): boolean => at >= since;
  const recent: IncidentRow[] = [];
  let hasMore = true;
  for (let page = 0; hasMore && page < PAGES_MAX; page++) {
    const found = await client.call("incidents", {
      cluster,
      limit: PAGE,
      before: recent.at(-1)?.incident_uid,
    });
    recent.push(...found.filter(isRecent));
    hasMore = found.length === PAGE && found.every(isRecent);
  }
  const open = await client.call("incidents", { cluster, limit: PAGE, open: "true" });
  return {
    rows: [...recent, ...open.filter((row) => !isRecent(row))]
      .filter(({ drill_id: drill }) => drill === undefined)
      .filter(mayBeIn(namespace)),
    isCut: hasMore,
    domains: (await client.call("domains", { cluster })).filter(mayBeIn(namespace)),
  };
}

export async function readGateRuns(
  client: Client,
  place: { cluster: string; namespace?: string },
  since: string,
): Promise<InPeriod<GateRun>> {
  const rows = (await client.call("gateRuns", { ...place, limit: PAGE })).filter(
    ({ ended_at: at }) => at >= since,
  );
  return { rows, isCut: rows.length === PAGE };
}

export const mergeGateRuns = (ofEach: InPeriod<GateRun>[]): InPeriod<GateRun> => ({
  rows: ofEach.flatMap(({ rows }) => rows).sort((a, b) => b.ended_at.localeCompare(a.ended_at)),
  isCut: ofEach.some(({ isCut }) => isCut),
});

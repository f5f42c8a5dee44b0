// Finding an incident by what people call it, and showing it.
import { EVENTS } from "../runtime/audit.ts";
import { type Reader, reader, select } from "../runtime/collection.ts";
import { clusterNamed } from "../config/config.ts";
import { RequestError } from "../core/errors.ts";
import { INDEXES } from "../ports/indexes.ts";
import type { Ports } from "../runtime/ports.ts";
import { readState } from "../runtime/record.ts";
import { listed } from "../core/text.ts";
import { actionNamed } from "../heal/domain/schema.ts";
import { listDomains, readCurrent, readVersion, WATCH, watchId } from "../heal/domain/store.ts";
import { obstacleTo, waitingDecision } from "../heal/govern/waiting.ts";
import { actionNameOf, INCIDENT, type Incident } from "../heal/incident/incident.ts";
import type { AppliedDomain, DomainStatus, IncidentDetail, Suppression } from "../heal/schemas.ts";
import { readSignal } from "../heal/signal.ts";
import { stepsOf } from "../heal/act/dry-run.ts";
import { describeOperation, needsAuthoredUndo } from "../lease/verbs/index.ts";
import type { IncidentRow } from "../views/incident-row.ts";
import { INCIDENT_ROWS } from "../views/stored-rows.ts";

const UID = /^i-[0-9A-Z]{26}$/;
const EVENTS_MAX = 200;
const OPEN_MAX = 500;

export type IncidentRef = { cluster?: string; fp: string };

const unknown = (fp: string): RequestError =>
  new RequestError("incident-not-found", `there is no incident "${fp}"; see \`simian incidents\``);

/** A fingerprint needs no cluster while only one watches its service. */
export async function uidOf({ config, store }: Ports, { cluster, fp }: IncidentRef): Promise<string> {
  if (UID.test(fp)) return fp;
  const watching = async (): Promise<string[]> =>
    (await listDomains(store))
      .filter(({ services }) => services.some((service) => fp === `slo_burn:${service}`))
      .map((each) => each.cluster);
  const [only, ...others] =
    cluster !== undefined || config.clusters.length === 1
      ? [clusterNamed(config, cluster).name]
      : await watching();
  if (only === undefined) throw unknown(fp);
  if (others.length > 0)
    throw new RequestError(
      "input",
      `${fp} is watched in ${listed([only, ...others])}; name one, as with --cluster`,
    );
  const { waiting, latest } = await readSignal(reader(store), { cluster: only, fingerprint: fp });
  const uid = waiting ?? latest;
  if (uid === undefined) throw unknown(fp);
  return uid;
}

export async function readIncident(from: Reader, uid: string): Promise<Incident> {
  const incident = await readState(from, INCIDENT, uid);
  if (!incident) throw unknown(uid);
  return incident;
}

export async function readRow(from: Reader, uid: string): Promise<IncidentRow> {
  const row = UID.test(uid) ? await from.get(INCIDENT_ROWS, uid) : undefined;
  if (!row) throw unknown(uid);
  return row;
}

/** A suppression is as of the last poll, and its incident may have been answered, or have closed, since. */
function stillTrue(
  suppressed: Suppression | undefined,
  row: IncidentRow | undefined,
): Suppression | undefined {
  const waits = row?.status === "waiting";
  if (suppressed?.reason === "waiting") return waits ? suppressed : undefined;
  return suppressed?.reason === "under-way" && (waits || !row?.open) ? undefined : suppressed;
}

export async function domainStatus(from: Reader, applied: AppliedDomain): Promise<DomainStatus> {
  const { measured_at, slos = [] } = (await readState(from, WATCH, watchId(applied))) ?? {};
  const current = slos.map(async ({ suppressed, ...slo }) => {
    const row = suppressed?.incident ? await from.get(INCIDENT_ROWS, suppressed.incident) : undefined;
    return { ...slo, suppressed: stillTrue(suppressed, row) };
  });
  return { measured_at, slos: await Promise.all(current), ...applied };
}

export async function incidentDetail({ store, clock }: Ports, uid: string): Promise<IncidentDetail> {
  const from = reader(store);
  // The row is read first, so that the rest is never behind it.
  const row = await readRow(from, uid);
  const incident = await readIncident(from, uid);
  const { cluster, domain, detection, investigation, set, warnings, decisions, orders, outcomes, readings } =
    incident;
  const action = actionNamed(await readVersion(from, cluster, domain.version), actionNameOf(incident));
  const { reverse = [] } = action?.execution ?? {};
  const authored = reverse === "previous" ? [] : reverse;
  const commands = authored.filter(needsAuthoredUndo);
  const steps = action && {
    description: action.action.description,
    forward: stepsOf(action, incident.planned).map(describeOperation),
    reverse:
      reverse === "previous" || row.faults
        ? ["put back what each step overwrote", ...commands.map(describeOperation)]
        : authored.map(describeOperation),
  };
  const events = await select(store, EVENTS, {
    index: INDEXES.eventsOfIncident,
    equal: [uid],
    limit: EVENTS_MAX,
  });
  const evidence = investigation?.evidence ?? [];
  const watch = await readState(from, WATCH, watchId({ cluster, name: domain.name }));
  const suppressed = watch?.slos.find((slo) => slo.suppressed?.incident === uid)?.suppressed;
  const current = waitingDecision(incident, clock.now()) && (await readCurrent(from, cluster, domain.name));
  return {
    ...row,
    suppressed: stillTrue(suppressed, row),
    obstacle: current && (await obstacleTo(from, incident, current.domain.policy, clock.now())),
    domain_version: domain.version,
    detection,
    evidence,
    set,
    steps,
    warnings,
    decisions,
    orders,
    outcomes,
    readings,
    events,
  };
}

type Listing = { cluster?: string; open?: "true"; before?: string; limit: number };

export async function newestIncidents(
  { store }: Ports,
  { cluster, open, before, limit }: Listing,
): Promise<IncidentRow[]> {
  const after =
    before === undefined
      ? undefined
      : { value: Date.parse((await readRow(reader(store), before)).detected_at), id: before };
  if (open) {
    const rows = await select(store, INCIDENT_ROWS, {
      index: INDEXES.openIncidents,
      equal: [true],
      after,
      limit: OPEN_MAX,
    });
    return rows.filter((row) => (cluster ?? row.cluster) === row.cluster).slice(0, limit);
  }
  const query =
    cluster === undefined
      ? { index: INDEXES.incidents, equal: [] }
      : { index: INDEXES.incidentsOfCluster, equal: [cluster] };
  return select(store, INCIDENT_ROWS, { ...query, after, limit });
}

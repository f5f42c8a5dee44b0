// Faults as the API shows them.
import { type Check, hostIn } from "../chaos/checks.ts";
import { FAULT, readAnswer, type Running } from "../chaos/executor/fault.ts";
import { FaultUid, unknownFault } from "../chaos/executor/submit.ts";
import type { Manifest } from "../chaos/manifest.ts";
import { EMPTY_TALLY, latestReadings, type Tally } from "../chaos/measure/tally.ts";
import { type Reader, reader } from "../runtime/collection.ts";
import { SECOND_MS, timestamp } from "../core/duration.ts";
import { eventsOfFault } from "../runtime/event-log.ts";
import { readState } from "../runtime/record.ts";
import { describeRefusal } from "../core/refusal.ts";
import type { Store } from "../ports/store.ts";
import { driverOf, objectsMadeBy } from "../lease/change.ts";
import { LEASE, type Lease } from "../lease/lease.ts";
import { faultsIn, readLedger } from "../lease/ledger.ts";
import { FAULT_ROWS } from "../views/stored-rows.ts";
import type { ActiveFault, FaultDetail } from "./schemas.ts";

/** A drill's steps and a fix on trial have no manifest, and that of a change that was adopted is lost. */
const manifestOfLease = ({ change, entry, mark, grantedAt, adopted, subject }: Lease): Manifest => ({
  engine: adopted ? "unknown" : entry.isFix ? "assessment" : "drill",
  api_version: "unknown",
  resource_kind: subject.kind ?? (entry.isFix ? "FixOnTrial" : "Adopted"),
  source: adopted ? undefined : entry.isFix ? "assessment" : "drill",
  spec: { change: driverOf(change).describe(change) },
  targets: entry.arenas.map((namespace) => ({ namespace })),
  duration: Math.max(0, mark.deadline - grantedAt),
});

const subjectOf = ({ spec }: Check): string | undefined =>
  hostIn(spec)?.split(".")[0] ?? ("name" in spec ? spec.name : undefined);

const failingChecks = ({ tally, steady }: Running): ActiveFault["failing_checks"] =>
  latestReadings(tally)
    .filter(({ state }) => state === "failed")
    .map(({ name }) => {
      const found = steady.checks.find(({ check }) => check.name === name);
      return { name, subject: found && subjectOf(found.check) };
    });

/** A kind that brings a broken workload of its own must be seen to own it. */
const madeWorkloads = ({ change }: Lease): string[] =>
  objectsMadeBy(change).flatMap(({ namespace, kind, name }) =>
    kind === "Deployment" || kind === "Job" ? `${namespace}/${kind}/${name}` : [],
  );

/** Empty once its lease has ended. */
export async function activeFault(from: Reader, id: string): Promise<ActiveFault[]> {
  const [lease, fault, row] = await Promise.all([
    readState(from, LEASE, id),
    readState(from, FAULT, id),
    from.get(FAULT_ROWS, id),
  ]);
  if (!lease || lease.phase === "ended") return [];
  const manifest = fault?.manifest ?? manifestOfLease(lease);
  return [
    {
      fault_uid: id,
      cluster: lease.cluster,
      engine_uid: lease.mark.lease,
      manifest,
      state: lease.phase,
      applied_at: timestamp(lease.grantedAt),
      deadline: timestamp(lease.mark.deadline),
      holder: lease.holder,
      last_beat: timestamp(Math.max(lease.grantedAt, fault?.tally.samples.at(-1)?.at ?? 0)),
      ends_in_cluster: !driverOf(lease.change).outlastsDeadline(lease.change),
      undo_error: lease.undoError,
      requested_by: row?.requested_by,
      workloads: [...(row?.workloads ?? []), ...madeWorkloads(lease)],
      failing_checks: fault?.phase === "running" ? failingChecks(fault) : [],
    },
  ];
}

export async function activeFaults(
  store: Store,
  cluster: string,
  namespace?: string,
): Promise<ActiveFault[]> {
  const from = reader(store);
  const found = faultsIn(await readLedger(from, cluster), namespace).map(({ id }) => activeFault(from, id));
  return (await Promise.all(found)).flat();
}

const measuredIn = ({
  startedAt,
  samples,
  series,
  harms,
}: Tally): Pick<FaultDetail, "samples" | "series" | "restarts"> => ({
  samples: samples.map(({ at, phase, readings }) => ({ at: timestamp(at), phase, checks: readings })),
  series: series.map(({ name, buckets }) => ({
    name,
    buckets: buckets.map(({ second, seconds, requests, failures, slowestMs }) => ({
      at: timestamp(startedAt + second * SECOND_MS),
      seconds,
      requests,
      failures,
      slowest_ms: slowestMs,
    })),
  })),
  restarts: harms.flatMap(({ workload, pod, cause, restartedAt }) =>
    restartedAt.map((at) => ({ at: timestamp(at), workload, pod, cause })),
  ),
});

export async function faultDetail(store: Store, uid: string): Promise<FaultDetail> {
  if (!FaultUid.safeParse(uid).success) throw unknownFault(uid);
  // The record is read first, so that the row is never behind a record that says it is closed.
  const fault = await readState(reader(store), FAULT, uid);
  const row = await reader(store).get(FAULT_ROWS, uid);
  if (!row) throw unknownFault(uid);
  const events = await eventsOfFault(store, uid);
  // One that was refused as it arrived has no record, and nor has one that was adopted.
  if (!fault) {
    const rest = { ...measuredIn(EMPTY_TALLY), events };
    return row.outcome === "refused"
      ? { ...row, state: "refused", refusal: row.error, refusal_code: row.reason, closed: true, ...rest }
      : { ...row, state: "applied", closed: row.ended_at !== undefined, ...rest };
  }

  const answer = await readAnswer(reader(store), fault);
  return {
    ...row,
    api_version: fault.manifest.api_version,
    state: answer.state,
    ...(answer.state === "refused" && {
      refusal: describeRefusal(answer.refusal),
      refusal_code: answer.refusal.reason,
      refusal_path: answer.refusal.path,
    }),
    closed: fault.phase === "closed",
    ...measuredIn(fault.tally),
    events,
  };
}

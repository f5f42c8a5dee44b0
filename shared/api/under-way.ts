// Everything that Simian has under way or in place. It costs three queries, and then only reads of what it shows.
import { ASSESSMENT, type Assessment } from "../assess/assessment.ts";
import { type Cycle, CYCLE } from "../chaos/cycle/cycle.ts";
import { FAULT, type Fault } from "../chaos/executor/fault.ts";
import { RECOVERY_LIMIT_MS } from "../chaos/executor/recover.ts";
import { REPAIR, type Repair } from "../chaos/executor/repair.ts";
import { arenasOf } from "../chaos/manifest.ts";
import { isConfigured } from "../config/config.ts";
import { timestamp } from "../core/duration.ts";
import { listed, plural } from "../core/text.ts";
import { DRILL, type Drill, scenarioOf } from "../drill/drill.ts";
import { isOfGate } from "../gate/stop.ts";
import { driverOf, isOperations } from "../lease/change.ts";
import { isKept, undoStepsOf } from "../lease/drivers/operations/change.ts";
import { failureIn, type JournalEntry, reverseEntries } from "../lease/journal.ts";
import { isOpen, LEASE, type Lease } from "../lease/lease.ts";
import { disturbancesIn, type Ledger, ledgersInUse } from "../lease/ledger.ts";
import { describeOperation } from "../lease/verbs/index.ts";
import { type Reader, reader } from "../runtime/collection.ts";
import type { Ports } from "../runtime/ports.ts";
import { ofKind, readState, recordsUnderWay } from "../runtime/record.ts";
import type { FaultRow } from "../views/fault-row.ts";
import { FAULT_ROWS } from "../views/stored-rows.ts";
import { activeFault } from "./fault-views.ts";
import type { IdleFault, OwnChange, Run, UnderWay } from "./under-way-routes.ts";

const RECOVERING = "the fault has ended, and Simian waits for the app to be well again";

/** One that is still "running" has lost its lease a moment ago. */
function idleFaultOf(fault: Fault, row: FaultRow | undefined): IdleFault {
  const { uid: id, cluster, manifest, subject } = fault;
  const named = "injection" in fault ? fault.injection.workloads : manifest.targets;
  const found = {
    id,
    cluster,
    arenas: arenasOf(manifest),
    kind: manifest.resource_kind,
    workloads: named.flatMap(({ name }) => name ?? []),
    source: subject.mode,
    requested_by: row?.requested_by,
  };
  if (fault.phase === "admitting") {
    const { why = "Simian is checking the arena first", until } = fault.waiting ?? {};
    return { ...found, state: "waiting", why, until: until === undefined ? undefined : timestamp(until) };
  }
  const until = fault.phase === "recovering" ? timestamp(fault.watchedSince + RECOVERY_LIMIT_MS) : undefined;
  return { ...found, state: "recovering", why: RECOVERING, until };
}

function unrepairedOf(id: string, repair: Repair, row: FaultRow | undefined): IdleFault {
  const { cluster, arena, workloads, checks } = repair;
  const failing = checks ? `the check ${listed(checks.names, 3)} still fails` : "its pods are still not well";
  return {
    id,
    cluster,
    arenas: [arena],
    state: "not-recovered",
    kind: row?.kind,
    workloads: [...new Set(workloads.map(({ name }) => name))],
    source: row?.source,
    requested_by: row?.requested_by,
    why: `${failing}; Simian has undone the fault, and restarts nothing`,
  };
}

const undoFailureOf = ({ journal = {} }: Lease): JournalEntry | undefined =>
  failureIn(reverseEntries(journal));

function stateOfChange(lease: Lease): OwnChange["state"] {
  const { phase, change, ending } = lease;
  if (phase === "ended" && undoFailureOf(lease)) return "undo-failed";
  if (!ending) return phase === "applying" ? "applying" : "in-force";
  return isOperations(change) && isKept(change, ending.reason) ? "kept" : "undoing";
}

function changeOf(lease: Lease): OwnChange {
  const { entry, cluster, owner, change, appliedAt = lease.grantedAt } = lease;
  return {
    id: entry.id,
    cluster,
    arenas: entry.arenas,
    by: owner.kind === "drill" || owner.kind === "assessment" ? owner.kind : "healer",
    owner: owner.id,
    state: stateOfChange(lease),
    ...(isOperations(change)
      ? {
          action: change.action,
          steps: change.forward.map(({ step }) => describeOperation(step)),
          undo_steps: undoStepsOf(change).map(describeOperation),
        }
      : { steps: [driverOf(change).describe(change)], undo_steps: [] }),
    since: timestamp(appliedAt),
    undo_error: isOpen(lease) ? lease.undoError : undoFailureOf(lease)?.detail,
  };
}

async function changesIn(from: Reader, { leases, kept = [] }: Ledger): Promise<OwnChange[]> {
  const open = leases.filter(({ side, isFix }) => side === "remedy" || isFix);
  const found = await Promise.all([...open, ...kept].map(({ id }) => readState(from, LEASE, id)));
  // A lease may have ended since the ledger was read, and a kept one expires with the rest of the history.
  return found.flatMap((lease) =>
    lease && (isOpen(lease) || stateOfChange(lease) !== "undoing") ? changeOf(lease) : [],
  );
}

const assessmentRun = ({
  id,
  cluster,
  namespace,
  by,
  phase,
  activity,
  outcome,
  detail,
}: Assessment): Run => ({
  kind: "assessment",
  id,
  cluster,
  arenas: [namespace],
  requested_by: by,
  doing: (outcome === undefined ? activity : detail) ?? phase.replace("-", " "),
  stopping: outcome !== undefined || phase === "cleaning-up",
});

function drillRun(drill: Drill): Run {
  const { id, cluster, by, phase, run, roundAt, detail, stoppedBy } = drill;
  const doing =
    phase === "scheduled"
      ? `its next round starts at ${timestamp(roundAt)}`
      : `it is at the scenario ${scenarioOf(drill).name}${phase === "waiting" && detail ? `: ${detail}` : ""}`;
  return {
    kind: "drill",
    id,
    cluster,
    arenas: run?.arenas ?? [],
    requested_by: by,
    doing: stoppedBy === undefined ? doing : `${stoppedBy} stopped the drill`,
    stopping: stoppedBy !== undefined,
  };
}

function cycleRuns(cycle: Cycle): Run[] {
  if (cycle.phase === "idle") return [];
  const run = { kind: "cycle" as const, id: cycle.id, cluster: cycle.cluster, arenas: [cycle.namespace] };
  if (cycle.phase === "planning") return [{ ...run, doing: "it is making a plan", stopping: false }];
  const { plan, progress, interrupted } = cycle;
  const doing =
    interrupted ?? `it has reached ${progress.length} of ${plural(plan.steps.length, "planned fault")}`;
  return [{ ...run, doing, stopping: interrupted !== undefined }];
}

function gateRun({ uid: id, cluster, manifest }: Fault, row: FaultRow | undefined): Run {
  const { requested_by, gate_stopped_by: stoppedBy } = row ?? {};
  const doing = stoppedBy
    ? `${stoppedBy} stopped the gate`
    : `it is at the experiment ${manifest.rationale ?? manifest.resource_kind}`;
  return {
    kind: "gate",
    id,
    cluster,
    arenas: arenasOf(manifest),
    requested_by,
    doing,
    stopping: !!stoppedBy,
  };
}

export async function underWay({ store, config }: Ports, only?: string): Promise<UnderWay> {
  const from = reader(store);
  const isWanted = ({ cluster }: { cluster: string }): boolean => (only ?? cluster) === cluster;
  // Records first: a fault that moves on between the two reads is then found in its later state.
  const records = await recordsUnderWay(store);
  const ledgers = [...(await ledgersInUse(store))].filter(([cluster]) => isWanted({ cluster }));
  const faults = ofKind(records, FAULT)
    .map(({ state }) => state)
    .filter(isWanted);
  const repairs = ofKind(records, REPAIR).filter(({ state }) => isWanted(state) && !state.isWell);

  const [active, changes, rows] = await Promise.all([
    Promise.all(
      ledgers.flatMap(([, ledger]) => disturbancesIn(ledger)).map(({ id }) => activeFault(from, id)),
    ),
    Promise.all(ledgers.map(([, ledger]) => changesIn(from, ledger))),
    Promise.all(
      [...faults.map(({ uid }) => uid), ...repairs.map(({ id }) => id)].map((id) => from.get(FAULT_ROWS, id)),
    ),
  ]);
  const inForce = active.flat();
  const rowOf = (uid: string): FaultRow | undefined => rows.find((row) => row?.fault_uid === uid);
  return {
    in_force: inForce,
    faults: [
      ...faults
        .filter(({ uid }) => !inForce.some(({ fault_uid }) => fault_uid === uid))
        .map((fault) => idleFaultOf(fault, rowOf(fault.uid))),
      ...repairs.map(({ id, state }) => unrepairedOf(id, state, rowOf(id))),
    ],
    changes: changes.flat(),
    runs: [
      ...ofKind(records, ASSESSMENT).map(({ state }) => assessmentRun(state)),
      ...ofKind(records, DRILL).map(({ state }) => drillRun(state)),
      ...faults.filter(({ manifest }) => isOfGate(manifest)).map((fault) => gateRun(fault, rowOf(fault.uid))),
      // The cycle of a cluster that has left the configuration stands still.
      ...ofKind(records, CYCLE).flatMap(({ state }) =>
        isConfigured(config, state.cluster) ? cycleRuns(state) : [],
      ),
    ].filter(isWanted),
  };
}

// After the lease: wait for the workloads to come back, and give the verdict.
import { reader } from "../../runtime/collection.ts";
import { formatDuration, MINUTE_MS } from "../../core/duration.ts";
import { poll, STEP_POLL_MS } from "../../runtime/poll.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import type { Step } from "../../runtime/step.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { disturbancesIn, readLedger } from "../../lease/ledger.ts";
import { readHistory, withStuck, withVerdict } from "../history.ts";
import { arenasOf } from "../manifest.ts";
import { checksOf } from "../measure/steady-state.ts";
import { latestReadings } from "../measure/tally.ts";
import { close, updateHistories } from "./close.ts";
import { readOverlap } from "./overlap.ts";
import { noteOutcome } from "./coverage.ts";
import { type Fault, meterOf, type Recovering } from "./fault.ts";
import { type Recovery, RecoveryPoller } from "./recovery-poller.ts";
import { awaitRepair, notePassed } from "./repair.ts";
import { judgementOn } from "./verdict.ts";

export const RECOVERY_LIMIT_MS = 5 * MINUTE_MS;

const isFinal = (recovery: Recovery): boolean =>
  recovery.state === "unmeasured"
    ? recovery.isFinal
    : ["recovered", "target-deleted"].includes(recovery.state);

/** A control plane that was away holds the app to the same limit as one that waited. */
function unlessTooLate(recovery: Recovery, lastedUntil: number): Recovery {
  const tookMs = recovery.state === "recovered" ? recovery.at - lastedUntil : 0;
  return tookMs > RECOVERY_LIMIT_MS
    ? {
        state: "failed",
        of: "app",
        problems: [`the app was healthy again only after ${formatDuration(tookMs)}`],
      }
    : recovery;
}

/** While another fault is in force, an app that is unhealthy says nothing of this one. */
async function unlessOverlapped(
  recovery: Recovery,
  { cluster, manifest }: Recovering,
  { store }: StepPorts,
): Promise<Recovery> {
  if (recovery.state !== "failed" || recovery.lingers) return recovery;
  const ledger = await readLedger(reader(store), cluster);
  return arenasOf(manifest).some((arena) => disturbancesIn(ledger, arena).length > 0)
    ? {
        state: "unmeasured",
        why: "another fault was in force, so the recovery could not be told",
        isFinal: true,
      }
    : recovery;
}

/** The checks that it recovered by may be those that an earlier fault left failing. */
async function vouchForEarlier(
  tx: Transaction,
  { cluster, manifest, steady, checks }: Recovering,
): Promise<void> {
  const arenas = arenasOf(manifest);
  const passed = { arenas, names: checksOf(steady).map(({ name }) => name), own: checks };
  const { faults } = await readHistory(tx, { cluster, namespace: arenas[0] ?? "" });
  for (const { uid, closed } of faults)
    if (closed?.verdict === "not-recovered") await notePassed(tx, uid, passed);
}

export async function recover(stored: Recovering, step: Step<Fault>, ports: StepPorts): Promise<void> {
  const { clock } = ports;
  const { subject, uid, applied, ending, injection, endedAt, lastedUntil = endedAt } = stored;
  const meter = meterOf(stored, { phase: "after", endsAt: lastedUntil }, ports);
  const poller = new RecoveryPoller(stored, meter, ports);
  const seen = await poll(clock, () => poller.poll(), {
    forMs: stored.givenUp ? 0 : STEP_POLL_MS,
    done: isFinal,
  });
  const isLate = stored.givenUp === true || clock.now() - stored.watchedSince >= RECOVERY_LIMIT_MS;
  // The target's own pods get their time, since they usually come back whatever else goes on.
  const waitsForTarget = seen.state === "failed" && seen.of === "target" && !isLate;
  const recovery = waitsForTarget
    ? seen
    : unlessTooLate(await unlessOverlapped(seen, stored, ports), lastedUntil);
  const fault = { ...stored, tally: meter.tally, unwellAt: poller.unhealthyAt, stoppedAt: poller.stoppedAt };
  const isPending = !isFinal(seen) && recovery.state !== "unmeasured";
  if (isPending && !isLate) return step.commit((tx) => ({ state: fault, dueAt: tx.now }));

  await step.commit(async (tx) => {
    if (recovery.state === "recovered" || recovery.state === "failed") {
      const passed = recovery.state === "recovered";
      const waited = formatDuration(Math.max(0, (passed ? recovery.at : tx.now) - lastedUntil));
      tx.emit("fault.recovered", subject, {
        payload: { passed, waited, unready: passed ? [] : recovery.problems },
      });
    }
    const overlap = await readOverlap(tx, fault);
    const judgement = judgementOn({ ...fault, lastedUntil, recovery, overlap, lostPod: poller.lostPod });
    const { verdict, detail, impact } = judgement;
    tx.emit("fault.verdict", subject, { payload: { verdict, detail, impact } });
    const judged = {
      impact,
      effect: fault.effect,
      lastedUntil,
      overlapped: overlap.overlappedAt !== undefined,
      remedied: overlap.remedied,
    };
    const result = { applied, refusal: ending.refusal, ending, verdict, judged };
    await noteOutcome(tx, fault, { ...fault, ...result, phase: "closed" }, judgement, overlap);
    const stuck = recovery.state === "failed" && recovery.lingers ? injection.pods : [];
    await updateHistories(tx, fault, (history) =>
      withStuck(withVerdict(history, uid, verdict, tx.now), uid, stuck),
    );
    if (recovery.state === "recovered") await vouchForEarlier(tx, fault);
    if (recovery.state === "failed") {
      const harmed = fault.tally.harms.map(({ namespace, workload: name }) => ({ namespace, name }));
      const left = {
        cluster: fault.cluster,
        arena: subject.arena ?? "",
        workloads: [...injection.workloads, ...harmed],
        stuck: stuck.map((pod) => pod.uid),
      };
      const checks = checksOf(fault.steady).map(({ name }) => name);
      const names = latestReadings(fault.tally).flatMap(({ name, state }) =>
        state === "failed" && checks.includes(name) ? name : [],
      );
      await awaitRepair(tx, uid, left, { arenas: arenasOf(fault.manifest), names, own: fault.checks });
    }
    return close(tx, fault, result);
  });
}

// After a fault: wait until the app is as it was, and restart whatever does not come back by itself.
import type { Fault } from "../chaos/executor/fault.ts";
import { giveUpOn } from "../chaos/executor/submit.ts";
import { withCallers } from "../chaos/findings/app-map.ts";
import { readinessChangedAt } from "../chaos/measure/harm.ts";
import { describeReading } from "../chaos/measure/tally.ts";
import { ownerNameOf } from "../kube/owners.ts";
import { readyCount, type Workload } from "../kube/workloads.ts";
import { chosen } from "../lease/drivers/driver.ts";
import { type Assessment, following, type Move, type Run } from "./assessment.ts";
import { readStanding } from "./checks.ts";
import { type Look, named } from "./look.ts";
import { evictNext } from "./restart.ts";
import { readSilence } from "./silence.ts";
import {
  BRIEF_MS,
  describeTrouble,
  hasUnreadyPod,
  LAST_WAIT_MS,
  RETURN_MS,
  suspectsOf,
  type Trouble,
} from "./suspects.ts";
import { callersUnder, withPods } from "./watch.ts";

/** `unwell` says what is still wrong, once nothing more can be done about it. */
export type Settled = { run: Run; unwell?: string };

function endOf(fault: Fault | undefined): number | undefined {
  if (fault?.phase === "recovering") return fault.lastedUntil ?? fault.endedAt;
  return fault?.phase === "closed" ? fault.judged?.lastedUntil : undefined;
}

const lacksPod = (name: string, look: Look): boolean =>
  named(look, [name]).some((workload) => readyCount(workload) < workload.desired) ||
  look.stopping.some((pod) => ownerNameOf(pod) === name);

/** Whatever else turns unready meanwhile is none of this experiment's doing, and is not Simian's to restart. */
function withinReach({ experiment }: Run, { map }: Assessment, look: Look): Workload[] {
  const reached = withCallers(map, experiment.workload);
  return named(
    look,
    map.workloads.flatMap(({ name, lasting, unwell }) =>
      reached.has(name) && lasting && !unwell ? name : [],
    ),
  );
}

const hasRestarted = ({ restart, watched }: Run): boolean =>
  restart !== undefined || watched.restarts.length > 0;

/** The fault's own record says how the checks stand until it has closed, and afterwards if they recovered. */
async function failingChecks(
  fault: Fault | undefined,
  run: Run,
  assessment: Assessment,
  look: Look,
): Promise<string[]> {
  if (fault && fault.phase !== "closed") return ["the checks have not recovered"];
  if (fault && fault.verdict !== "not-recovered" && !hasRestarted(run)) return [];
  const { readings } = await readStanding(assessment, look.ports);
  return readings.filter(({ state }) => state === "failed").map(describeReading);
}

/** Once Simian has restarted something, what the pods do is no longer the fault's doing. */
async function withPodsSeen(
  run: Run,
  freeAt: number,
  fault: Fault | undefined,
  assessment: Assessment,
  look: Look,
): Promise<Run> {
  if (hasRestarted(run)) return run;
  const reached = withinReach(run, assessment, look);
  const readyAt = reached.flatMap(({ pods }) => pods.map((pod) => readinessChangedAt(pod) ?? 0));
  const podsWellAt = reached.some((each) => hasUnreadyPod(each, run.startedAt))
    ? undefined
    : Math.max(freeAt, ...readyAt);
  const watched = fault
    ? await withPods(run.watched, callersUnder(run, assessment, look), fault.tally.startedAt, look)
    : run.watched;
  return { ...run, watched: { ...watched, podsWellAt } };
}

/** `waitedMs` is how long the app has had to recover by itself. */
function waitOrRestart(
  trouble: Trouble,
  waitedMs: number,
  run: Run,
  fault: Fault | undefined,
  assessment: Assessment,
  look: Look,
): Move | Settled {
  const heldMs = (endOf(fault) ?? run.startedAt) - run.startedAt;
  const suspects = suspectsOf(
    trouble,
    run,
    heldMs,
    look.workloads.filter(({ name }) => !look.excluded.includes(name)),
    assessment,
  );
  const due = suspects.find(({ patienceMs }) => waitedMs >= patienceMs);
  const lastWaitMs = assessment.outcome === "stopped" ? BRIEF_MS : LAST_WAIT_MS;
  if (!due && (suspects.length > 0 || waitedMs < lastWaitMs)) {
    const ailing = describeTrouble({ ...trouble, failing: [] });
    return following(
      assessment,
      run,
      ailing ? `waiting for the app to recover (${ailing})` : "waiting for the checks to hold",
    );
  }
  // The verdict must say that the app did not recover, and a restart would hide that.
  if (fault?.phase === "recovering") {
    const move = following(assessment, run, "the app has not recovered");
    return fault.givenUp ? move : { ...move, write: (tx) => giveUpOn(tx, fault.uid) };
  }
  if (!due) return { run, unwell: describeTrouble(trouble) };
  const { workload, silent } = due;
  const restart = { workload: workload.name, silent, pods: workload.pods.map(chosen), since: look.now };
  return following(assessment, { ...run, restart }, `restarting ${workload.name}`);
}

/** `fault` is recovering or closed. There is none after a rollout. */
export async function settle(
  stored: Run,
  fault: Fault | undefined,
  assessment: Assessment,
  look: Look,
): Promise<Move | Settled> {
  const { now } = look;
  const { workload: target, dependency } = stored.experiment;
  const endedAt = endOf(fault) ?? stored.startedAt;
  const { freeAt = dependency === undefined ? now : endedAt, restart } = stored;
  let run = await withPodsSeen(stored, freeAt, fault, assessment, look);
  if (stored.freeAt === undefined && dependency === undefined && lacksPod(target, look))
    return now - endedAt > RETURN_MS
      ? { run, unwell: `${target} did not come back` }
      : following(assessment, run, `waiting for ${target} to come back`);
  run = { ...run, freeAt };

  if (restart && restart.readyAt === undefined) {
    const move = evictNext(run, restart, lacksPod(restart.workload, look), assessment, look);
    return typeof move === "string" ? { run, unwell: move } : move;
  }

  const { silent, idle, watchedMs } = await readSilence(restart?.readyAt ?? freeAt, run, assessment, look);
  const unready = withinReach(run, assessment, look).filter((each) => hasUnreadyPod(each, run.startedAt));
  const trouble = { silent, unready, failing: await failingChecks(fault, run, assessment, look) };
  const isWell = silent.length + unready.length + trouble.failing.length === 0;
  run = { ...run, idle };
  if (restart?.readyAt !== undefined) {
    const { workload, silent: callees, readyAt } = restart;
    if (!isWell && now - readyAt < BRIEF_MS)
      return following(assessment, run, `waiting for ${workload} to work again`);
    const cured = callees.length > 0 ? !silent.some(({ from }) => from === workload) : isWell;
    const restarts = [...run.watched.restarts, { workload, silent: callees, cured }];
    run = { ...run, restart: undefined, watched: { ...run.watched, restarts } };
    if (!isWell) return following(assessment, run, `${workload} has been restarted`);
  }
  if (isWell) return { run };
  const sinceMs = now - (run.watched.podsWellAt ?? freeAt);
  const waitedMs = silent.length > 0 && unready.length === 0 ? Math.min(sinceMs, watchedMs) : sinceMs;
  return waitOrRestart(trouble, waitedMs, run, fault, assessment, look);
}

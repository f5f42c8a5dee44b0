// One experiment, from asking the executor for its fault to the trial that it gives.
import { FAULT } from "../chaos/executor/fault.ts";
import { receiveFault } from "../chaos/executor/submit.ts";
import { manifestOf } from "../chaos/findings/choose.ts";
import { describeExperiment, type Experiment } from "../chaos/findings/schemas.ts";
import {
  failuresIn,
  NOTHING_WATCHED,
  takesPod,
  type Trial,
  trialOf,
  whyInconclusive,
} from "../chaos/findings/trial.ts";
import { printManifest } from "../chaos/manifest.ts";
import { STEADY_MS } from "../chaos/measure/objectives.ts";
import { Check } from "../chaos/checks.ts";
import { clusterNamed } from "../config/config.ts";
import type { Refusal } from "../core/refusal.ts";
import { limitRefusal } from "../lease/lease.ts";
import { disturbancesIn, readLedger } from "../lease/ledger.ts";
import { workloadKey } from "../kube/workloads.ts";
import { reader } from "../runtime/collection.ts";
import { newId } from "../runtime/ids.ts";
import { readState } from "../runtime/record.ts";
import { z } from "zod";
import { type Assessment, following, type Move, type Run, waiting } from "./assessment.ts";
import { longestHoldOf } from "./hold.ts";
import { probesOf } from "./kubelet-probes.ts";
import { type Look, named } from "./look.ts";
import { observedIn, withGaps } from "./mapping.ts";
import { readReports, startObservers } from "./observers.ts";
import { settle } from "./settle.ts";
import { wasStarved } from "./starvation.ts";
import { callersUnder, readEdges, watchFault } from "./watch.ts";

/** Why it is not this arena's turn for a fault, if it is not. A forecast, which spares the audit trail a refusal each second. */
async function whyNotNow(
  experiment: Experiment,
  assessment: Assessment,
  look: Look,
): Promise<string | undefined> {
  const { cluster, namespace, requestedAt: askedAt, id } = assessment;
  const from = reader(look.ports.store);
  const [other] = disturbancesIn(await readLedger(from, cluster), namespace);
  if (other) return `fault ${other.id} is in the arena`;
  const entry = {
    id,
    side: "fault" as const,
    arenas: [namespace],
    targets: named(look, [experiment.workload]).map(workloadKey),
  };
  const { limits } = clusterNamed(look.ports.config, cluster);
  return (await limitRefusal(from, { cluster, entry, limits, askedAt }, look.now))?.message;
}

export async function startRun(
  experiment: Experiment,
  assessment: Assessment,
  look: Look,
  leastMs?: number,
): Promise<Move> {
  const { ports, now } = look;
  const { id, cluster, namespace, map, prober, checks, by, requestedAt } = assessment;
  const busy = await whyNotNow(experiment, assessment, look);
  if (busy) return waiting(assessment, `waiting to ${describeExperiment(experiment)}: ${busy}`);

  // The oldest, so that each loss takes a pod which has been serving.
  const [oldest] = (named(look, [experiment.workload])[0]?.pods ?? []).toSorted((a, b) =>
    (a.metadata.creationTimestamp ?? "").localeCompare(b.metadata.creationTimestamp ?? ""),
  );
  const probes = callersUnder({ experiment }, assessment, look).flatMap(probesOf);
  const ceilingMs = clusterNamed(ports.config, cluster).limits.duration_ceiling;
  const holdMs = longestHoldOf(experiment, probes, now) + (takesPod(experiment) ? 0 : (leastMs ?? 0));
  const aim = { namespace, map, durationMs: Math.min(ceilingMs, holdMs), pod: oldest?.metadata.name };
  const manifest = {
    ...printManifest({
      ...manifestOf(experiment, aim),
      source: "assessment",
      rationale: `Assessment ${id}: ${describeExperiment(experiment)}.`,
    }),
    checks: z.encode(z.array(Check), checks),
  };
  const lent = prober?.lent && { ...prober, lent: { ...prober.lent, since: now - STEADY_MS } };
  const uid = newId("f", ports);
  // It may bring a check that runs a command only if an admin stored that check.
  const submission = {
    cluster,
    manifest,
    actor: by,
    isAdmin: true,
    askedAt: requestedAt,
    assessment: { id, prober: lent },
  };
  const run: Run = { experiment, uid, startedAt: now, leastMs, watched: NOTHING_WATCHED };
  return {
    ...following(assessment, run, "starting"),
    async write(tx) {
      await receiveFault(tx, ports, uid, submission);
    },
  };
}

/** It takes a log from each observer, so it is read only where there is harm that it could explain. */
async function withStarvation(
  trial: Trial,
  { startedAt }: Run,
  assessment: Assessment,
  look: Look,
): Promise<Trial> {
  const { exits = [], unready = [], failingProbes = [] } = trial.watched ?? {};
  if (failuresIn(trial) + [...trial.impact.containers, ...exits, ...unready, ...failingProbes].length === 0)
    return trial;
  const heard = await readReports(named(look, observedIn(assessment, look)), look.observing, startedAt);
  return wasStarved(heard, startedAt) ? { ...trial, starved: true } : trial;
}

/** `unwell` says how the app was left, if not well. A run has a `trial` or a `miss`, unless it had no fault. */
export type RunEnd = {
  assessment: Assessment;
  run: Run;
  trial?: Trial;
  miss?: { why: string; refusal?: Refusal };
  unwell?: string;
};

export async function followRun(stored: Run, before: Assessment, look: Look): Promise<Move | RunEnd> {
  const gaps = await startObservers(named(look, observedIn(before, look)), look.observing);
  const assessment = withGaps(before, gaps);
  const { experiment, uid } = stored;
  const ended = (more: Omit<RunEnd, "assessment">): RunEnd => ({
    assessment: { ...assessment, run: undefined },
    ...more,
  });
  const fault = uid === undefined ? undefined : await readState(reader(look.ports.store), FAULT, uid);
  if (uid !== undefined && !fault)
    return ended({ run: stored, miss: { why: "its fault is beyond the limits" } });
  if (fault?.phase === "admitting") return following(assessment, stored, "starting");
  if (fault?.phase === "running") return watchFault(stored, fault, assessment, look);
  if (fault?.phase === "closed" && !fault.applied && fault.refusal)
    return ended({ run: stored, miss: { why: fault.refusal.message, refusal: fault.refusal } });

  const trial = fault?.phase === "closed" ? trialOf(experiment, fault) : undefined;
  const needsEdges = trial && !stored.edges && !takesPod(experiment);
  const run = needsEdges
    ? { ...stored, edges: await readEdges(stored, { from: trial.from, to: trial.until }, assessment, look) }
    : stored;
  const settled = await settle(run, fault, assessment, look);
  if ("next" in settled) return settled;
  const { unwell } = settled;
  if (!fault) return ended({ run, unwell });
  const { watched, edges } = settled.run;
  if (trial) {
    const cutShort = trial.cutShort || !(run.isAnswered || takesPod(experiment));
    return ended({
      run,
      unwell,
      trial: await withStarvation({ ...trial, watched, edges, cutShort }, run, assessment, look),
    });
  }
  return ended({
    run,
    unwell,
    miss: { why: (fault.phase === "closed" && whyInconclusive(fault)) || "the app did not recover" },
  });
}

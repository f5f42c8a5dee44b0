// A cycle's health check, and its plan.
import { ClusterError } from "../../ports/cluster.ts";
import { reader } from "../../runtime/collection.ts";
import type { ClusterConfig } from "../../config/config.ts";
import { RequestError } from "../../core/errors.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import type { Next } from "../../runtime/record.ts";
import { type Step, Superseded } from "../../runtime/step.ts";
import { listed, type Parsed } from "../../core/text.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { lookUpArena } from "../../fleet/arenas.ts";
import { departuresFrom } from "../../fleet/baseline.ts";
import { printManifest } from "../manifest.ts";
import { type Brief, readBrief } from "../planner/brief.ts";
import { planningClaimMs } from "../planner/consult.ts";
import { layersOf } from "../planner/plan.ts";
import { makePlan } from "../planner/planner.ts";
import type { Plan } from "../schemas.ts";
import { applyPlan } from "./apply.ts";
import { type Applying, type Cycle, type Planning, skipCycle, subjectOf, whyStopped } from "./cycle.ts";
import { widenQueueEntry } from "./queue.ts";

/** Each attempt may have been paid for, so a planner that keeps dying is not tried for ever. */
const ATTEMPTS_MAX = 2;

export const noBaseline = (cluster: string, namespace: string): string =>
  `${namespace} has no baseline; run \`simian baseline establish --namespace ${namespace} --cluster ${cluster}\``;

function healthProblem({ namespace, config, baseline, history, snapshot }: Brief): string | undefined {
  if (!baseline) return noBaseline(config.name, namespace);
  const active = history.faults.find(({ closed }) => !closed);
  if (active) return `fault ${active.uid} is active in ${namespace}`;
  return listed(departuresFrom(baseline, snapshot)) || undefined;
}

async function checkHealth(run: Planning, config: ClusterConfig, ports: StepPorts): Promise<Parsed<Brief>> {
  const arena = await lookUpArena(ports.cluster(run.cluster), config, run.namespace);
  if (!arena.ok) return { ok: false, problem: arena.refusal.message };
  try {
    const brief = await readBrief(ports, run, arena.value);
    const problem = healthProblem(brief);
    return problem ? { ok: false, problem } : { ok: true, value: brief };
  } catch (error) {
    if (!(error instanceof ClusterError || error instanceof RequestError)) throw error;
    return { ok: false, problem: error.message };
  }
}

/** The tighter of the plan's cap and the installation's, and serial with neither or under a cooldown. */
function slotsWanted({ steps, budget }: Plan, { limits }: ClusterConfig): number {
  const caps = [budget.max_concurrent_faults ?? 0, limits.max_concurrent_faults].filter((cap) => cap > 0);
  if (caps.length === 0 || limits.min_cooldown > 0 || budget.min_cooldown) return 1;
  return Math.min(...caps, Math.max(...layersOf(steps).map((layer) => layer.length)));
}

async function adopt(
  tx: Transaction,
  run: Planning,
  plan: Plan,
  config: ClusterConfig,
  ports: StepPorts,
): Promise<Next<Cycle>> {
  const slots = await widenQueueEntry(tx, config, run.namespace, slotsWanted(plan, config));
  const applying: Applying = { ...run, phase: "applying", plan, slots, progress: [] };
  const steps = plan.steps.map(({ manifest, ...step }) => ({
    ...step,
    fault: { ...printManifest(manifest), kind: manifest.resource_kind },
  }));
  tx.emit("plan.generated", subjectOf(applying), {
    payload: {
      namespace: run.namespace,
      provider: ports.model.provider,
      hypothesis: plan.hypothesis,
      step_count: steps.length,
      steps,
    },
  });
  return applyPlan(tx, applying, config, ports);
}

const interrupt = (run: Planning, step: Step<Cycle>, config: ClusterConfig, error: string): Promise<void> =>
  step.commit((tx) => skipCycle(tx, run, config, { reason: "interrupted", error }));

async function claimUnlessStopped(
  run: Planning,
  step: Step<Cycle>,
  config: ClusterConfig,
  ports: StepPorts,
): Promise<void> {
  const stopped = await whyStopped(reader(ports.store), config, run.namespace, run.startedAt);
  if (!stopped) return step.claim(planningClaimMs(ports), run);
  await interrupt(run, step, config, stopped);
  throw new Superseded();
}

/** For a cycle whose last attempt did not finish. */
export async function planCycleAgain(
  last: Planning,
  step: Step<Cycle>,
  config: ClusterConfig,
  ports: StepPorts,
): Promise<void> {
  if (last.attempts >= ATTEMPTS_MAX)
    return interrupt(last, step, config, "the control plane stopped twice while it was planning");
  const run = { ...last, attempts: last.attempts + 1 };
  await claimUnlessStopped(run, step, config, ports);
  await planCycle(run, step, config, ports);
}

/** Runs under the claim. */
export async function planCycle(
  run: Planning,
  step: Step<Cycle>,
  config: ClusterConfig,
  ports: StepPorts,
): Promise<void> {
  const { namespace, startedAt } = run;
  const brief = await checkHealth(run, config, ports);
  if (!brief.ok) {
    return step.commit((tx) => {
      tx.emit("cycle.health_gate_failed", subjectOf(run), { payload: { namespace, error: brief.problem } });
      return skipCycle(tx, run, config, { reason: "health-gate", error: brief.problem });
    });
  }

  const renewClaim = (): Promise<void> => claimUnlessStopped(run, step, config, ports);
  const plan = await makePlan({ ports, renewClaim }, brief.value, run.caps);
  await step.commit(async (tx) => {
    const stopped = await whyStopped(tx, config, namespace, startedAt);
    if (stopped) return skipCycle(tx, run, config, { reason: "interrupted", error: stopped });
    if (plan.ok) return adopt(tx, run, plan.value, config, ports);
    if (plan.failure === "invalid")
      return skipCycle(tx, run, config, { reason: "no-valid-plan", error: plan.problem });
    tx.emit("cycle.llm_unavailable", subjectOf(run), { payload: { namespace, error: plan.problem } });
    return skipCycle(tx, run, config, { reason: "llm-unavailable", error: plan.problem });
  });
}

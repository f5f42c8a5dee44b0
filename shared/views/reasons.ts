// The stable codes of why a fault was refused or ended, or a cycle skipped, in an SRE's words.
import type { RefusalReason } from "../core/refusal.ts";
import { wordsFor } from "../core/words.ts";
import type { CycleSkip } from "./cycle-row.ts";

const REASONS: Record<RefusalReason | CycleSkip, string> & Record<string, string> = {
  "schema-invalid": "the request was not valid",
  "unknown-gvk": "the cluster does not offer that kind",
  "duration-over-ceiling": "its duration was outside the limits",
  "namespace-not-eligible": "the namespace is not an arena",
  "workload-excluded": "the workload is excluded",
  "tier-not-permitted": "its blast radius is not permitted",
  "budget-exceeded": "the limit on faults was reached",
  halted: "Simian was halted",
  "no-pods": "no pod matched",
  "too-many-pods": "it would hit too many pods",
  "disruption-budget": "a PodDisruptionBudget forbade it",
  "target-busy": "its target was busy",
  "target-incompatible": "its target cannot take it",
  "precheck-failed": "the app was not healthy beforehand",
  "cannot-gate": "its effect could not be proven",
  "probe-not-configured": "a check could not be run",
  cancelled: "it was called off",
  "driver-failed": "the cluster did not take the change",
  "rbac-denied": "Simian lacked a permission",
  "injection-failed": "it did not land",
  "lease-failed": "its undo could not be stored",
  "probe-failed": "its effect was not seen",

  "deadline-reached": "its deadline came",
  "explicit-clear": "it was cleared",
  halt: "Simian was halted",
  shutdown: "the control plane stopped",
  "clock-stepped": "the clock was set back",
  "stop-condition": "a stop check failed",
  answered: "the assessment had its answer",
  reverted: "something else undid it",
  abandoned: "its cluster was forgotten",
  "untracked-after-restart": "its deadline came",
  "orphan-reaped": "it was found left behind",
  kept: "the change was kept",
  undone: "the change was undone",

  paused: "cycles were paused or halted",
  "budget-full": "as many faults were running as the limits allow",
  "health-gate": "the arena was not healthy enough",
  "llm-unavailable": "the planner did not answer",
  "no-valid-plan": "the planner gave no plan that passed the limits",
  "plan-layering-failed": "the plan's steps could not be put in order",
  "open-incident": "the arena had an open incident",
  assessment: "the arena was being assessed",
  drill: "a drill was running in the arena",
  "no-fault-applied": "every step of the plan was refused or skipped",
  interrupted: "it was interrupted",
};

/** A clause. */
export const reasonInWords = wordsFor(REASONS);

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

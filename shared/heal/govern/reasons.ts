// A decision's reasons, in words.
import { wordsFor } from "../../core/words.ts";

const FREEZE = "freeze_window:";

const meaningOf = wordsFor({
  ungated_input: "the proposal failed Simian's own checks",
  grounding_floor: "it has less evidence than the policy requires",
  confidence_floor: "its confidence is below the policy's minimum",
  authority_ceiling: "it is more disruptive than the policy allows for this service",
  irreversible: "it has no undo, and the policy requires one",
  reverted_before: "a person or something else undid this action the last time",
  target_met: "its success target is met already, so nothing would show that it had helped",
  recurring: "it has worked twice lately, and the burn is back",
  unproven: "it has not earned the trust that the policy asks for, in drills",
  unconfined: "it might reach outside the drill's arenas, or touch an excluded workload",
  risk_ceiling: "it is riskier than the policy lets run unattended",
});

export const explainReason = (reason: string): string =>
  reason.startsWith(FREEZE) ? `the freeze ${reason.slice(FREEZE.length)} is in force` : meaningOf(reason);

export const explainReasons = (reasons: string[]): string => reasons.map(explainReason).join(", and ");

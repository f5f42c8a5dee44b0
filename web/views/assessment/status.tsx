import type { ReactNode } from "react";
import type { AssessmentSummary } from "../../../shared/assess/schemas.ts";
import { standingOf } from "../../../shared/views/assessment.ts";
import { Badge } from "../../parts/badges.tsx";
import { useWhyNot } from "../../parts/role.tsx";
import { StopButton } from "../../parts/stop.tsx";

/** Its phase and what it waits for change with no event. */
export const POLL_MS = 2000;

export function StatusBadge(assessment: AssessmentSummary): ReactNode {
  const { phase, outcome } = assessment;
  if (phase !== "ended") return <Badge tone="warn">{phase.replace("-", " ")}</Badge>;
  const tone = standingOf(assessment) === "passed" ? "good" : outcome === "failed" ? "bad" : "plain";
  return <Badge tone={tone}>{outcome}</Badge>;
}

export const StopAssessment = ({ id, outcome }: AssessmentSummary): ReactNode =>
  !useWhyNot("writer") && outcome === undefined && <StopButton kind="assessment" id={id} />;

// An investigation's result as text.
import { oneLine, plural } from "../../shared/core/text.ts";
import type { Candidate, Evidence, ProposalSet } from "../../shared/heal/formats.ts";
import { keyOf } from "../../shared/heal/reason/confidence.ts";
import { describeBlast } from "../../shared/heal/words.ts";
import { table, tableOf } from "../output.ts";

/** Enough digits to check the product by hand. */
export const figure = (value: number): string => String(Number(value.toFixed(5)));

export const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

/** Values come from clusters and models, so none can start a line of its own. */
export const safeLines = (...lines: (string | false | undefined)[]): string[] =>
  lines.flatMap((line) => (line ? oneLine(line, 2500) : []));

export const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? ["", title, ...indented(lines)] : [];

export const evidenceLines = (evidence: Evidence[], cited: string[] = []): string[] =>
  evidence.length === 0
    ? []
    : tableOf(evidence, {
        KEY: (each) => keyOf(each),
        CITED: (each) => cited.includes(keyOf(each)),
        LIVE: (each) => each.live,
        ABOUT: (each) => each.subject,
        DIGEST: (each) => each.summary,
      });

function termLines({ terms, confidence, computedConfidence, confidenceCeilingBound }: Candidate): string[] {
  const { signalConfidence, corroborated, grounding, alignment, likelihood, unlifted, selfReported } = terms;
  const computed = computedConfidence ?? confidence;
  return table(
    ["TERM", "VALUE", "FROM"],
    [
      ["signal", figure(signalConfidence), "the detector"],
      ["grounding", `x ${figure(grounding)}`, `live, coherent citations of ${plural(corroborated, "tool")}`],
      alignment === undefined
        ? ["history", "x 1", "fewer than two past outcomes"]
        : ["history", `x ${figure(0.5 + 0.5 * alignment)}`, `${figure(alignment)} of past tries succeeded`],
      likelihood === undefined
        ? ["change", "x 1", "no recent change to a neighbour"]
        : [
            "change",
            `x ${figure(unlifted ? computed / unlifted : 1)}`,
            `a neighbour's change, with likelihood ${figure(likelihood)}`,
          ],
      ["computed", `= ${figure(computed)}`, "their product, at most 1"],
      [
        "ceiling",
        selfReported === undefined ? undefined : figure(selfReported),
        `the model's own figure, which ${confidenceCeilingBound ? "lowers it" : "does not lower it"}`,
      ],
    ],
  );
}

const candidateLines = (candidate: Candidate): string[] => [
  ...safeLines(
    `${candidate.rank}. ${candidate.contractRef}: confidence ${figure(candidate.confidence)}, ${describeBlast(candidate.blastTier)} blast radius, citing ${candidate.citations.join(", ")}`,
  ),
  ...indented(termLines(candidate)),
];

/** Without `full`, only the recommended candidate. */
export function setLines(set: ProposalSet, full: boolean): string[] {
  const { failureClass, hypotheses, causalScores, proposals, recommended, unfit, gate, status } = set;
  const changes = causalScores.map(
    (score) =>
      `Change ${score.eventID}: likelihood ${figure(score.likelihood)} (temporal ${figure(score.temporal)}, topological ${figure(score.topological)}, historical ${figure(score.historical)}); ${score.rationale.join("; ")}`,
  );
  return [
    ...safeLines(
      failureClass && `Class: ${failureClass}`,
      ...(full
        ? [...hypotheses.map(({ name, weight }) => `Hypothesis (${weight}): ${name}`), ...changes]
        : []),
      ...unfit.map(({ contractRef, reason }) => `Set aside: ${contractRef}: ${reason}`),
    ),
    ...proposals.filter(({ id }) => full || id === recommended).flatMap(candidateLines),
    ...safeLines(
      gate && `Readiness gate: ${gate.passed ? "passed" : `failed on ${gate.reason}`}`,
      status.reason && `No action: ${status.reason}`,
    ),
  ];
}

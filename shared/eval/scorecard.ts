// The document that compares runs. The console loads this file, so it imports little.
import { z } from "zod";
import { messageOf, type Parsed, parseInput } from "../core/text.ts";
import { RandomNames } from "./names.ts";
import { Finding, Instant as Time } from "./report.ts";
import { Score, Spread } from "./summary.ts";

export const SCORECARD_FORMAT = "simian.scorecard";
export const SCORECARD_VERSION = 1;
export const SCORECARD_MAX_MIB = 32;

const Names = z.array(z.string());
const Spreads = z.record(z.string(), Spread);

const Fault = z.object({
  engine: z.string().optional(),
  kind: z.string().optional(),
  targets: Names,
  duration: z.string().optional(),
  spec: z.record(z.string(), z.unknown()).optional(),
});
export type CardFault = z.infer<typeof Fault>;

const Efficacy = z.object({
  probe: z.string().optional(),
  passed: z.boolean().optional(),
  observed: z.string().optional(),
  at: Time,
});

/** What happened in one repeat. */
const Trial = z.object({
  repeat: z.number().optional(),
  /** What the pack's namespaces and workloads were called. */
  names: RandomNames.optional(),
  manifested: z.boolean(),
  inject_error: z.string().optional(),
  cannot_run: z.string().optional(),
  scores: z.array(Score),
  injected_at: Time.nullish(),
  detected_at: Time.nullish(),
  cleared_at: Time.nullish(),
  report: z.object({ findings: z.array(Finding), overall_severity: z.string() }).nullish(),
  findings_omitted: z.number().optional(),
  subject_error: z.string().optional(),
  teardown_error: z.string().optional(),
  faults: z.array(Fault.extend({ efficacy: z.array(Efficacy) })),
});
export type Trial = z.infer<typeof Trial>;

/** With repeats, `scores` and `value` are means, and the rest is of the first repeat that was scored. */
const Cell = Trial.extend({
  /** The scenario's headline measure. Null where it was not measured. */
  value: z.number().nullable(),
  floor_value: z.number().nullable(),
  below_floor: z.boolean(),
  spread: Spreads.optional(),
  repeats: z.array(Trial).optional(),
});
export type Cell = z.infer<typeof Cell>;

const Run = z.object({
  id: z.string().min(1),
  label: z.string(),
  subject: z.string(),
  pack: z.string(),
  cluster: z.string().optional(),
  seed: z.string().optional(),
  started_at: Time.optional(),
  ended_at: Time.optional(),
  floor: z.boolean(),
  null_subject: z.boolean(),
  scenarios: z.number(),
  manifested: z.number(),
  inject_failures: z.number(),
  efficacy_rate: z.number().nullable(),
  below_min_efficacy: z.boolean(),
  means: z.record(z.string(), z.number()),
  spread: Spreads.optional(),
  /** The files that it was scored from. */
  evidence: z.object({ audit: z.string(), report: z.string() }),
});
export type CardRun = z.infer<typeof Run>;

const Row = z.object({
  id: z.string().min(1),
  name: z.string(),
  pack: z.string(),
  prompt: z.string(),
  control: z.boolean(),
  headline: z.string(),
  faults: z.array(Fault),
  ground_truth: z.object({
    severity: z.string().optional(),
    expect: z.array(
      z.object({
        kind: z.string(),
        name: z.string(),
        reasons: Names,
        also_accept_kinds: Names,
        min_severity: z.string().optional(),
        root: z.boolean(),
      }),
    ),
    also_true: Names,
  }),
  /** By run id. A run that did not include the scenario has no entry. */
  results: z.record(z.string(), Cell),
});
export type CardScenario = z.infer<typeof Row>;

const hasUniqueIds = (list: { id: string }[]): boolean =>
  new Set(list.map(({ id }) => id)).size === list.length;

export const Scorecard = z.object({
  format: z.literal(SCORECARD_FORMAT),
  version: z.literal(SCORECARD_VERSION),
  generated_at: Time,
  generator: z.string(),
  headline: z.string(),
  control_headline: z.string(),
  measures: z.array(z.object({ name: z.string(), unit: z.string() })),
  packs: Names,
  mixed_packs: z.boolean(),
  floor: z.object({ rule: z.enum(["auto", "flag", "none"]), subjects: Names, runs: Names }),
  runs: z.array(Run).refine(hasUniqueIds, "two have the same id"),
  scenarios: z.array(Row).refine(hasUniqueIds, "two have the same id"),
});
export type Scorecard = z.infer<typeof Scorecard>;

export const cellOf = ({ results }: CardScenario, { id }: CardRun): Cell | undefined =>
  Object.hasOwn(results, id) ? results[id] : undefined;

/** Windows PowerShell's `>` writes UTF-16, with a mark that says so. Throws on what is not text. */
export const decodeText = (bytes: Uint8Array): string =>
  new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8", { fatal: true }).decode(bytes);

const Envelope = z.object({ format: z.literal(SCORECARD_FORMAT), version: z.unknown().optional() });
const HINT = "Make one with `simian-eval report --run DIR`.";

/** The problem is worded to follow the document's name. */
export function parseScorecard(bytes: Uint8Array): Parsed<Scorecard> {
  const refuse = (problem: string): Parsed<Scorecard> => ({ ok: false, problem });
  let json: unknown;
  try {
    json = JSON.parse(decodeText(bytes));
  } catch (error) {
    return refuse(`is not JSON (${messageOf(error)}), so it is no scorecard. ${HINT}`);
  }
  const { data: envelope } = Envelope.safeParse(json);
  if (!envelope)
    return refuse(`is not a Simian scorecard: its "format" is not "${SCORECARD_FORMAT}". ${HINT}`);
  if (typeof envelope.version === "number" && envelope.version > SCORECARD_VERSION)
    return refuse(
      `is a version ${envelope.version} scorecard, and this console reads version ${SCORECARD_VERSION}. Open it in a newer Simian.`,
    );
  const card = parseInput(Scorecard, json);
  return card.ok ? card : refuse(`is a damaged scorecard (${card.problem}). ${HINT}`);
}

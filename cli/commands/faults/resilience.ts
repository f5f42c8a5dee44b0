import type { Command } from "commander";
import {
  hasAppChanged,
  type ArenaResilience,
  type ArenaSummary,
  Failure,
  type FleetResilience,
  type ResilienceScore,
} from "../../../shared/chaos/resilience/schemas.ts";
import { inertJson } from "../../../shared/core/quoting.ts";
import { describeCulprit } from "../../../shared/report/weaknesses.ts";
import { type ClientFlags, connect, withClientFlags } from "../../connect.ts";
import * as flag from "../../flags.ts";
import { show, table, tableOf, tell } from "../../output.ts";

type Flags = ClientFlags & { namespace?: string };

const percent = (value: number | null): string | undefined => (value === null ? undefined : `${value}%`);

const UNTRIED = "Run `simian assess`, or turn on `simian autonomous`.";
const DETAILS = "Its row in `simian audit export --format json` says more.";

const headline = (
  what: string,
  { score, coverage, cells, passed, weak }: ResilienceScore,
  why = UNTRIED,
): string =>
  score === null
    ? `${what}: not enough covered yet for a score (${coverage ?? 0}%, and it takes 50%). ${why}`
    : `${what}: score ${score}, coverage ${coverage}% (of ${cells} cells, ${passed} passed and ${weak} weak)`;

const weaknessLines = ({ cluster, namespace, weaknesses }: ArenaSummary): string[] =>
  weaknesses.flatMap(({ summary, evidence, changed, advice, retest, finding, uncounted }) => [
    "",
    `${summary} (${cluster}/${namespace})`,
    ...(finding ? [`  Culprit:   ${describeCulprit(finding)}`] : []),
    `  Evidence:  ${evidence.kind} ${evidence.fault_uid} at ${evidence.at}: ${evidence.detail}`,
    ...(changed.length > 0
      ? [`  Changed:   ${changed.join(", ")}${hasAppChanged(changed) ? ", so it may be fixed" : ""}`]
      : []),
    `  Advice:    ${advice}`,
    ...(finding?.fix.patch ? [`  Patch:     ${inertJson(JSON.stringify(finding.fix.patch))}`] : []),
    ...(finding?.fix.resources ?? []).map((each) => `  Add:       ${inertJson(JSON.stringify(each))}`),
    ...(uncounted ? [`  Tried:     ${uncounted.fault_uid} did not count: ${uncounted.why}`] : []),
    `  Retest:    ${retest}`,
  ]);

export function arenaLines(arena: ArenaResilience): string[] {
  const columns = Failure.options.filter((failure) =>
    arena.workloads.some(({ failures }) => failures.some((cell) => cell.failure === failure)),
  );
  const tried = arena.workloads
    .flatMap(({ failures }) => failures)
    .find(({ state }) => state === "inconclusive");
  const why = tried && `Fault ${tried.fault_uid} proved nothing: ${tried.note}. ${DETAILS}`;
  return [
    headline(arena.namespace, arena, why),
    "",
    ...table(
      ["WORKLOAD", "SCORE", "COVERAGE", ...columns.map((failure) => failure.toUpperCase())],
      arena.workloads.map(({ name, score, coverage, failures }) => [
        name,
        score ?? undefined,
        percent(coverage),
        ...columns.map((failure) => failures.find((cell) => cell.failure === failure)?.state),
      ]),
    ),
    ...weaknessLines(arena),
  ];
}

const fleetLines = (fleet: FleetResilience, what: string): string[] => [
  headline(what, fleet),
  "",
  ...tableOf(fleet.arenas, {
    CLUSTER: ({ cluster }) => cluster,
    ARENA: ({ namespace }) => namespace,
    SCORE: ({ score }) => score ?? undefined,
    COVERAGE: ({ coverage }) => percent(coverage),
    WEAKNESSES: ({ coverage, weaknesses }) => weaknesses.length || (coverage ? 0 : undefined),
    SURVEYED: ({ surveyed_at }) => surveyed_at ?? "never",
  }),
  ...fleet.arenas.flatMap(weaknessLines),
];

async function resilience(flags: Flags): Promise<void> {
  const { cluster, namespace } = flags;
  const client = connect(flags);
  if (namespace === undefined)
    return show(await client.call("resilience", { cluster }), flags, (fleet) =>
      fleetLines(fleet, cluster ?? "The fleet"),
    );
  const arena = await client.call("arenaResilience", { cluster, namespace });
  show(arena, flags, arenaLines);
  if (arena.survey_error !== undefined)
    tell(`Warning: a rollout since ${arena.surveyed_at} would not show: ${arena.survey_error}`);
}

export function define(command: Command): void {
  flag.withDetails(command, "It also shows how much has been tested.");
  command.option("--namespace <name>", "one arena, workload by workload; every arena by default", flag.name);
  flag.withExamples(
    withClientFlags(command).action(resilience),
    "simian resilience",
    "simian resilience --namespace shop",
  );
}

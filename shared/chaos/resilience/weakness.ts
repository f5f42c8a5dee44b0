// What stands against an arena, put so that someone can act on it.
import { formatDuration, SECOND_MS, timestamp } from "../../core/duration.ts";
import type { Arena } from "../../core/names.ts";
import { inertJson, shellWord } from "../../core/quoting.ts";
import { workloadName } from "../../kube/workloads.ts";
import { describeByCheck } from "../../views/impact.ts";
import { engineFor } from "../catalog.ts";
import { manifestOf } from "../findings/choose.ts";
import { Finding } from "../findings/schemas.ts";
import { experimentOf, retestMsOf, type StandingFinding } from "../findings/standing.ts";
import type { Coverage, Member, WeaknessFinding } from "./coverage.ts";
import { changesUnder, type KnownApp, knownApp, stillApplies } from "./known.ts";
import { failureOf } from "./learn.ts";
import { keyOfFinding, keyOfResult } from "./retests.ts";
import { changedSince, type SourcedCell } from "./score.ts";
import type { Failure, Weakness } from "./schemas.ts";

const RETEST_LEAST_MS = 15 * SECOND_MS;

const flagsOf = (flags: [string, string | undefined][]): string =>
  flags.flatMap(([flag, value]) => (value === undefined ? [] : `--${flag} ${shellWord(value)}`)).join(" ");

type Repeat = Pick<WeaknessFinding, "kind" | "spec" | "place" | "durationMs"> & { workload: string };
type Retest = Pick<Weakness, "retest" | "retest_manifest" | "retest_checks">;

function byFault({ cluster, namespace }: Arena, { kind, workload, spec, place, durationMs }: Repeat): Retest {
  const duration = formatDuration(durationMs);
  const flags = flagsOf([
    ["cluster", cluster],
    ["namespace", namespace],
    ["kind", kind],
    ["workload", place?.isWhole ? undefined : workload],
    ["node", place?.node],
    ["zone", place?.zone],
    spec ? ["spec", inertJson(JSON.stringify(spec))] : ["spec-file", "spec.json"],
    ["duration", duration],
  ]);
  const [workloadKind, name] = place?.isWhole ? [] : workload.split("/");
  const targets = [{ namespace, kind: workloadKind, name, node: place?.node, zone: place?.zone }];
  return {
    retest: `simian chaos ${flags} --wait`,
    retest_manifest: spec && { ...engineFor(kind), resource_kind: kind, targets, spec, duration },
  };
}

/** One fault, if that can close it. A fault is judged by the arena's checks, so what others showed needs an assessment. */
function retestOf(arena: Arena, finding: StandingFinding, { map }: KnownApp): Retest {
  const { cluster, namespace } = arena;
  const { shownBy, checkedBy, asked } = finding;
  if (shownBy === "assessment" || (shownBy === "checks" && checkedBy !== "arena")) {
    const requests = (checkedBy === "given" ? asked : []).flatMap(({ request }) => request ?? []);
    const checks = requests.map((request): [string, string] => ["check", request]);
    const flags = flagsOf([["cluster", cluster], ["namespace", namespace], ...checks]);
    return { retest: `simian assess ${flags}`, retest_checks: requests };
  }
  const durationMs = Math.max(retestMsOf(finding), RETEST_LEAST_MS);
  const {
    resource_kind: kind,
    spec,
    targets,
  } = manifestOf(experimentOf(finding), { namespace, map, durationMs });
  return byFault(arena, { kind, spec, durationMs, workload: `${targets[0]?.kind}/${targets[0]?.name}` });
}

function ofFinding(arena: Arena, finding: StandingFinding, app: KnownApp): Weakness {
  const { workload, summary, impact, evidence, fix, at, faultKind: kind, verdict } = finding;
  return {
    workload,
    workload_kind: app.members.get(workload)?.kind ?? "",
    failure: failureOf(finding),
    summary,
    evidence: {
      fault_uid: evidence[0]?.fault_uid ?? "",
      kind,
      at: timestamp(at),
      verdict,
      detail: describeByCheck(impact),
      impact,
    },
    changed: changesUnder(experimentOf(finding), at, app),
    advice: fix.advice,
    ...retestOf(arena, finding, app),
    finding: Finding.parse(finding),
  };
}

const CONDITIONS: Partial<Record<Failure, (name: string) => string>> = {
  crash: (name) => `${name} crashes`,
  slow: (name) => `${name} is slow`,
  pressure: (name) => `${name} is short of CPU or memory`,
  "node-loss": (name) => `a node that runs ${name} is lost`,
  "zone-loss": (name) => `a zone that runs ${name} is lost`,
  "disk-full": (name) => `${name} is short of disk space`,
};

/** A verdict alone says what failed, and not whose fault that is. */
function ofVerdict(
  arena: Arena,
  member: Member,
  failure: Failure,
  failed: WeaknessFinding,
  app: KnownApp,
): Weakness {
  const { uid, kind, at, verdict, detail, impact, spec } = failed;
  const condition = CONDITIONS[failure]?.(member.name) ?? `${member.name} is under ${kind}`;
  const advice = `This fault names no culprit. Read its impact, and the logs of ${member.name} and its callers from that time.`;
  return {
    workload: member.name,
    workload_kind: member.kind,
    failure,
    summary: `${verdict === "not-recovered" ? "There is no recovery after" : "Checks fail when"} ${condition}`,
    evidence: { fault_uid: uid, kind, at: timestamp(at), verdict, detail, impact },
    changed: changedSince(at, member, failure, app),
    advice: spec ? advice : `${advice} To test it again, first save the spec of ${uid} as spec.json.`,
    ...byFault(arena, { ...failed, workload: workloadName(member) }),
  };
}

/** The findings, the worst first. Then the other faults that failed: what did not recover, and then the latest. */
export function weaknessesOf(
  arena: Arena,
  findings: StandingFinding[],
  placed: SourcedCell[],
  coverage: Coverage,
): Weakness[] {
  const app = knownApp(coverage);
  function traced(key: string, weakness: Weakness): Weakness {
    const tried = coverage.retests.find(({ of }) => of === key);
    return {
      ...weakness,
      uncounted: tried && { fault_uid: tried.uid, at: timestamp(tried.at), why: tried.why },
    };
  }
  const isStuck = ({ evidence }: Weakness): number => Number(evidence.verdict === "not-recovered");
  const others = placed
    .flatMap(({ member, result }) =>
      result?.finding
        ? traced(keyOfResult(result), ofVerdict(arena, member, result.failure, result.finding, app))
        : [],
    )
    .sort((a, b) => isStuck(b) - isStuck(a) || b.evidence.at.localeCompare(a.evidence.at));
  return [
    ...findings.flatMap((each) =>
      stillApplies(each, app) ? traced(keyOfFinding(each), ofFinding(arena, each, app)) : [],
    ),
    ...others,
  ];
}

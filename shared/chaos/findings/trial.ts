// A trial is one run of an experiment, cut down to what a finding can rest on.
import { z } from "zod";
import { SECOND_MS } from "../../core/duration.ts";
import { Impact } from "../../views/impact.ts";
import type { Closed } from "../executor/fault.ts";
import type { Series } from "../measure/series.ts";
import { type AppMap, type Call, callsAmong, liveEdges } from "./app-map.ts";
import { Experiment } from "./schemas.ts";

const CheckSeen = z.object({
  name: z.string(),
  /** When the first request that failed was sent, and the last. */
  failedFrom: z.number().optional(),
  failedUntil: z.number().optional(),
  /** Of the first failure, if it was an HTTP answer. */
  status: z.number().optional(),
  slowestBeforeMs: z.number(),
  slowestMs: z.number(),
});
export type CheckSeen = z.infer<typeof CheckSeen>;

/** Clearly slower than before the fault. */
export const isSlowed = ({ slowestMs, slowestBeforeMs }: CheckSeen): boolean =>
  slowestMs > 2 * slowestBeforeMs + 100;

export const ProbeType = z.enum(["liveness", "readiness"]);
export type ProbeType = z.infer<typeof ProbeType>;

/** What only somebody who follows a fault second by second can see. */
export const Watched = z.object({
  /** When a workload's probe first failed, asked as the kubelet asks it. */
  failingProbes: z.array(z.object({ workload: z.string(), type: ProbeType, at: z.number() })),
  /** The callers in which a container ended. Kubernetes counts a restart only once it has started that again. */
  exits: z.array(z.object({ workload: z.string(), cause: z.string(), lastWords: z.string().optional() })),
  /** When the last of a workload's pods turned unready, with its containers running. */
  unready: z.array(z.object({ workload: z.string(), at: z.number() })),
  /** When the fault was over, and every pod was Ready. */
  podsWellAt: z.number().optional(),
  /** The workloads that had not come back, and so were restarted. `silent` names the callees that they no longer called. */
  restarts: z.array(z.object({ workload: z.string(), silent: z.array(z.string()), cured: z.boolean() })),
});
export type Watched = z.infer<typeof Watched>;

export const NOTHING_WATCHED: Watched = { failingProbes: [], exits: [], unready: [], restarts: [] };

/** One edge's connections while the fault was in force. */
export const EdgeSeen = z.object({
  from: z.string(),
  to: z.string(),
  /** Calls, or where they were refused, attempts to connect. */
  callsPerSecond: z.number(),
  /** The longest that the caller kept a connection which got no answer. */
  stuckMs: z.number(),
  /** The requests that the caller itself got, and the longest that it left one unanswered. */
  servedPerSecond: z.number(),
  unansweredMs: z.number(),
});
export type EdgeSeen = z.infer<typeof EdgeSeen>;

export const Trial = z.object({
  experiment: Experiment,
  uid: z.string(),
  /** From when its effect was seen, until it ended. */
  from: z.number(),
  until: z.number(),
  impact: Impact,
  checks: z.array(CheckSeen),
  /** The checks still failed when the wait for them ended. */
  unrecovered: z.boolean(),
  /** A stop check, or a person, ended it before it had answered all that it asks. */
  cutShort: z.boolean(),
  /** A node of the app was so short of CPU that the app may have failed by itself. */
  starved: z.literal(true).optional(),
  /** Absent for a fault that ran outside an assessment. */
  watched: Watched.optional(),
  edges: z.array(EdgeSeen).optional(),
});
export type Trial = z.infer<typeof Trial>;

export const takesPod = ({ action }: Pick<Experiment, "action">): boolean =>
  action === "evict" || action === "kill";

/** The calls that an experiment makes fail. */
export const callsUnder = ({ workload, dependency }: Experiment, map: AppMap): Call[] =>
  dependency === undefined
    ? callsAmong(liveEdges(map).filter(({ to }) => to === workload))
    : [{ from: workload, to: dependency }];

export const failuresIn = ({ impact }: Pick<Trial, "impact">): number =>
  impact.checks.reduce((total, { failures }) => total + failures, 0);

function checkSeen({ name, buckets, outages, firstStatus }: Series): CheckSeen {
  const slowestOf = (isBefore: boolean): number =>
    Math.max(0, ...buckets.filter(({ second }) => second < 0 === isBefore).map(({ slowestMs }) => slowestMs));
  return {
    name,
    failedFrom: outages[0]?.from,
    failedUntil: outages.at(-1)?.to,
    status: firstStatus,
    slowestBeforeMs: slowestOf(true),
    slowestMs: slowestOf(false),
  };
}

/** Why nothing can be concluded from a fault, if nothing can. */
export function whyInconclusive({ refusal, judged, verdict, ending, tally }: Closed): string | undefined {
  if (refusal) return refusal.message;
  if (judged?.effect?.state !== "seen") return judged?.effect?.detail ?? "its effect was not seen";
  if (judged.overlapped) return "another fault was in the arena at the same time";
  if (judged.remedied) return "a remedy was in force, and may have hidden what it does";
  // A node that starves the probe pod starves the app too, and then anything may fail.
  if (tally.hole !== undefined) return tally.hole;
  if (ending?.reason === "shutdown" || ending?.reason === "clock-stepped")
    return "the control plane ended the fault early";
  if (ending?.reason === "reverted") return `the fault did not stay in force: ${ending.detail}`;
  return verdict === "error" ? "the app could not be measured" : undefined;
}

/** Undefined if the fault is inconclusive. */
export function trialOf(experiment: Experiment, fault: Closed): Trial | undefined {
  const { uid, judged, tally, verdict, ending } = fault;
  if (!judged || whyInconclusive(fault) !== undefined) return undefined;
  const { impact, effect, lastedUntil } = judged;
  return {
    experiment,
    uid,
    from: takesPod(experiment) ? tally.startedAt : Math.min(effect?.at ?? Infinity, lastedUntil - SECOND_MS),
    until: lastedUntil,
    impact,
    checks: tally.series.map(checkSeen),
    unrecovered: verdict === "not-recovered",
    cutShort: !["answered", "deadline-reached", "untracked-after-restart"].includes(ending?.reason ?? ""),
  };
}

// Trust that an action earns in drills, for each failure class.
import { z } from "zod";
import { shortHash } from "../../core/short-hash.ts";
import type { Collection, Reader } from "../../runtime/collection.ts";
import type { ClusterConfig } from "../../config/config.ts";
import { formatDuration, timestamp } from "../../core/duration.ts";
import { plural } from "../../core/text.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { Action, type Domain, DRILLS_KEPT, type Policy, type TrustRule } from "../domain/schema.ts";
import { readVersion } from "../domain/store.ts";
import { ownValue } from "../govern/govern.ts";
import type { AppliedDomain, Trust } from "../schemas.ts";
import { describeClass, percentAgainst } from "../words.ts";

/** `digest` is of the action as it was drilled. */
const DrillResult = z.object({
  at: z.number(),
  failureClass: z.string(),
  passed: z.boolean(),
  digest: z.string(),
});
export type DrillResult = z.infer<typeof DrillResult>;

const TRUSTS: Collection<DrillResult[]> = { name: "trusts", format: 1, schema: z.array(DrillResult) };

const Z_95 = 1.96;

/** The lower end of Wilson's 95% interval. */
export function lowerBound(passes: number, drills: number): number {
  if (passes === 0) return 0;
  const spread = Z_95 * Math.sqrt((passes * (drills - passes)) / drills + Z_95 ** 2 / 4);
  return (passes + Z_95 ** 2 / 2 - spread) / (drills + Z_95 ** 2);
}

/** The query says what the action's success means, and a cluster's name may come to mean another cluster. */
function digestOf(action: Action, { evidenceQueries }: Domain, { address }: ClusterConfig): string {
  const { query } = evidenceQueries.find(({ name }) => name === action.successCriteria.metric) ?? {};
  const text = JSON.stringify([z.encode(Action, action), query, address]);
  return shortHash(text, 16);
}

function tallyOf(results: DrillResult[]): Pick<Trust, "drills" | "passes" | "streak" | "lower_bound"> {
  const passes = results.filter(({ passed }) => passed).length;
  return {
    drills: results.length,
    passes,
    streak: results.length - 1 - results.findLastIndex(({ passed }) => !passed),
    lower_bound: results.length > 0 ? lowerBound(passes, results.length) : undefined,
  };
}

function meets(results: DrillResult[], rule: TrustRule): boolean {
  const { streak, lower_bound: bound = 0 } = tallyOf(results);
  return streak >= rule.minDrills && bound >= rule.minSuccessLowerBound;
}

/** The loop ends, because a trust rule asks no more than `DRILLS_KEPT` passes give. */
function passesNeeded(results: DrillResult[], rule: TrustRule): number {
  const pass = { at: 0, failureClass: "", digest: "", passed: true };
  let needed = 0;
  for (let all = results; !meets(all, rule); needed++) all = [...all, pass].slice(-DRILLS_KEPT);
  return needed;
}

function whyUntrusted(
  ofClass: DrillResult[],
  ofAction: DrillResult[],
  recent: DrillResult[],
  rule: TrustRule,
): string {
  const { drills, passes, streak, lower_bound: bound = 0 } = tallyOf(recent);
  const least = rule.minSuccessLowerBound;
  const failure = recent.findLast(({ passed }) => !passed);
  if (ofClass.length === 0) return "it has never been drilled";
  if (ofAction.length === 0) return "it has changed since it was drilled";
  if (drills === 0) return `its drills are older than ${formatDuration(rule.maxAge)}`;
  if (streak >= rule.minDrills)
    return `${passes} of ${plural(drills, "drill")} passed, so its success rate may be as low as ${percentAgainst(bound, least)}, and the policy asks for ${percentAgainst(least, least)}`;
  const since = failure
    ? `since one failed at ${timestamp(failure.at)}`
    : `within ${formatDuration(rule.maxAge)}`;
  return `it has passed ${plural(streak, "drill")} ${since}, and the policy asks for ${rule.minDrills}`;
}

type TrustStatus = Omit<Trust, "cluster" | "domain" | "action">;

/** `results` are oldest first. */
export function trustStatusOf(
  results: DrillResult[],
  { failureClass, digest }: Pick<DrillResult, "failureClass" | "digest">,
  rule: TrustRule | undefined,
  now: number,
): TrustStatus {
  const ofClass = results.filter((each) => each.failureClass === failureClass);
  const ofAction = ofClass.filter((each) => each.digest === digest);
  const recent = ofAction.filter(({ at }) => now - at < (rule?.maxAge ?? Infinity));
  const last = ofAction.at(-1);
  const seen = { failure_class: failureClass, ...tallyOf(recent), last_drill_at: last && timestamp(last.at) };
  if (!rule) return { ...seen, state: "not-required" };
  const required = { ...rule, maxAge: formatDuration(rule.maxAge) };
  if (meets(recent, rule)) {
    const lastNeeded = recent.find((_, at) => !meets(recent.slice(at + 1), rule));
    return {
      ...seen,
      required,
      state: "trusted",
      expires_at: timestamp((lastNeeded?.at ?? now) + rule.maxAge),
    };
  }
  const needed = passesNeeded(recent, rule);
  const missing = `${whyUntrusted(ofClass, ofAction, recent, rule)}; it needs to pass ${plural(needed, "more drill")} for ${describeClass(failureClass)}`;
  return { ...seen, required, state: "unproven", passes_needed: needed, missing };
}

/** An action, with the domain's name. */
type DrilledAction = { config: ClusterConfig; name: string; domain: Domain; action: Action };

const idOf = ({ config, name, action }: DrilledAction): string => `${config.name}:${name}:${action.name}`;

export async function readTrust(
  from: Reader,
  drilled: DrilledAction,
  failureClass: string,
  { trust = {} }: Policy,
  now: number,
): Promise<Trust> {
  const { config, name, domain, action } = drilled;
  const results = (await from.get(TRUSTS, idOf(drilled))) ?? [];
  const digest = digestOf(action, domain, config);
  return {
    cluster: config.name,
    domain: name,
    action: action.name,
    ...trustStatusOf(results, { failureClass, digest }, ownValue(trust, action.name), now),
  };
}

/** Of every action of a domain, for each class that it serves. */
export async function trustIn(
  from: Reader,
  config: ClusterConfig,
  { name, version }: AppliedDomain,
  now: number,
): Promise<Trust[]> {
  const domain = await readVersion(from, config.name, version);
  return Promise.all(
    domain.actions.flatMap((action) =>
      action.applicableFailureClasses
        .filter((failureClass) => failureClass !== "unknown")
        .map((failureClass) =>
          readTrust(from, { config, name, domain, action }, failureClass, domain.policy, now),
        ),
    ),
  );
}

export async function recordDrillResult(
  tx: Transaction,
  drilled: DrilledAction,
  { failureClass, passed }: Pick<DrillResult, "failureClass" | "passed">,
): Promise<void> {
  const digest = digestOf(drilled.action, drilled.domain, drilled.config);
  const results = [
    ...((await tx.get(TRUSTS, idOf(drilled))) ?? []),
    { at: tx.now, failureClass, passed, digest },
  ];
  // Each class has its own share, or one class's drills could push another's failure out.
  const kept = [...Map.groupBy(results, (each) => each.failureClass).values()].flatMap((each) =>
    each.slice(-DRILLS_KEPT),
  );
  tx.put(TRUSTS, idOf(drilled), kept);
}

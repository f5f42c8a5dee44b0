// A caller that waits for ever, told apart from one that keeps its connection and from a gateway.
import { sum } from "../../../core/arithmetic.ts";
import { SECOND_MS } from "../../../core/duration.ts";
import { formatMs } from "../../../views/impact.ts";
import { type Call, callsAmong, isSameCall, liveEdges, workloadNamed } from "../app-map.ts";
import { callsUnder, type CheckSeen, isSlowed, type Trial } from "../trial.ts";
import { ROUTING_MS, type Evidence, type Rule, signOn, findingOn, trialOn, failing } from "./evidence.ts";

/** A call that waits this long has no timeout worth the name. Many have one of 10 s. */
export const HANG_MS = 12 * SECOND_MS;
const [BAD_GATEWAY, UNAVAILABLE] = [502, 503];

/**
 * The drops of its own callers in which the checks were no slower than now, so that it never answered them. A caller that
 * keeps its connection as it gives up may have passed its deadline on, as gRPC does, and then both give up together.
 */
function outwaited({ from }: Call, trial: Trial, evidence: Evidence): { mayShareDeadline: boolean }[] {
  // A busy node can make one request as slow. A check that failed when its caller gave up would fail now too.
  const isAsSlow = ({ name, slowestMs, failedFrom }: CheckSeen): boolean =>
    trial.checks.some(
      (each) =>
        each.name === name &&
        each.slowestMs >= 0.9 * slowestMs &&
        (failedFrom === undefined || each.failedFrom !== undefined),
    );
  return callsAmong(liveEdges(evidence.map).filter(({ to }) => to === from)).flatMap((call) => {
    const dropped = trialOn(evidence, "drop", call);
    const { stuckMs = 0 } = dropped?.edges?.find((each) => isSameCall(each, call)) ?? {};
    return dropped?.checks.filter(isSlowed).some(isAsSlow) ? { mayShareDeadline: stuckMs >= HANG_MS } : [];
  });
}

/** What showed that requests through the caller hung, if anything did. Stuck connections alone do not. */
function hangIn(call: Call, trial: Trial, evidence: Evidence): string | undefined {
  const seen = trial.edges?.find((each) => isSameCall(each, call));
  // Without its connections, a hang is the caller's own only if the checks waited all of their time.
  if (seen && seen.stuckMs < HANG_MS) return undefined;
  const hung = trial.checks.filter(({ slowestMs }) => slowestMs >= HANG_MS).map(({ name }) => name);
  const counted = trial.impact.checks.filter(({ name, failures }) => hung.includes(name) && failures > 0);
  if (counted.length > 0)
    return `requests hung for ${formatMs(Math.max(...trial.checks.map(({ slowestMs }) => slowestMs)))}, and ${sum(counted.map(({ failures }) => failures))} of ${sum(counted.map(({ requests }) => requests))} failed`;
  if (!seen) return undefined;
  const waited = `its calls waited ${formatMs(seen.stuckMs)} and more`;
  // A wait that is older than the fault is a connection on which the client merely spoke last.
  const isUnanswered =
    seen.unansweredMs >= HANG_MS &&
    seen.unansweredMs <= trial.until - trial.from + 2 * ROUTING_MS &&
    !workloadNamed(evidence.map, call.from)?.holdsRequests;
  if (hung.length > 0 || isUnanswered) return `${waited}, and requests to it hung with them`;
  const isGivenUp = outwaited(call, trial, evidence).some(({ mayShareDeadline }) => !mayShareDeadline);
  return isGivenUp ? `${waited}, and its own callers gave up on it` : undefined;
}

/** A gateway only passes on what its server does. It is one if a refusal makes it say so, and it could do no better. */
function isGateway(call: Call, evidence: Evidence): boolean {
  const refused = trialOn(evidence, "refuse", call);
  const failed = refused ? failing(refused) : [];
  const calls = callsAmong(liveEdges(evidence.map));
  // An app that has lost its database says 503 too, so that counts only in front of a server which calls others.
  const statuses = calls.some(({ from }) => from === call.to) ? [BAD_GATEWAY, UNAVAILABLE] : [BAD_GATEWAY];
  if (failed.length === 0 || failed.some(({ status = 0 }) => !statuses.includes(status))) return false;
  const hangsFurtherDown = (next: Call): boolean => {
    const dropped = next.from === call.to ? trialOn(evidence, "drop", next) : undefined;
    return dropped !== undefined && hangIn(next, dropped, evidence) !== undefined;
  };
  const isServer = (other: Call): boolean =>
    trialOn(evidence, "refuse", other)?.checks.some(({ failedFrom }) => failedFrom !== undefined) === true;
  const isOnlyServer = calls.filter((each) => each.from === call.from && isServer(each)).length === 1;
  const isEntry = !calls.some(
    ({ from, to }) => to === call.from && workloadNamed(evidence.map, from)?.serves,
  );
  return (isEntry && isOnlyServer) || calls.some(hangsFurtherDown);
}

export const hung: Rule = (trial, evidence) => {
  const [call] = trial.experiment.action === "drop" ? callsUnder(trial.experiment, evidence.map) : [];
  if (!call) return [];
  const doubt = {
    what: `whether ${call.from} has a timeout on ${call.to}`,
    finding: findingOn(call, "no-timeout"),
  };
  const observed = hangIn(call, trial, evidence);
  if (observed !== undefined && isGateway(call, evidence))
    return [
      {
        ...doubt,
        why: `it was still waiting after ${formatMs(HANG_MS)}; a gateway often has a long timeout on purpose, so see its configuration`,
      },
    ];
  if (observed !== undefined) return [signOn(call, "no-timeout", observed)];
  const { stuckMs = 0 } = trial.edges?.find((each) => isSameCall(each, call)) ?? {};
  if (stuckMs > 0 && workloadNamed(evidence.map, call.from)?.servedPerSecond === 0)
    return [{ ...doubt, why: `a missing timeout shows in requests that hang, and ${call.from} serves none` }];
  const hasAnswered = trial.checks.some(isSlowed) && outwaited(call, trial, evidence).length === 0;
  if (stuckMs < HANG_MS || hasAnswered) return [];
  const why =
    "its connections stayed stuck, and no request through it showed whether it had given up on them";
  return [{ ...doubt, why }];
};

// One experiment: wait for room, submit it, and follow it to its verdict.
import { z } from "zod";
import { type Client, Unanswered } from "../api/client.ts";
import type { Received } from "../api/routes.ts";
import { Checks } from "../chaos/checks.ts";
import { printManifest } from "../chaos/manifest.ts";
import { formatDuration, MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { type ErrorCode, hasCode, RequestError } from "../core/errors.ts";
import { poll } from "../runtime/poll.ts";
import { messageOf } from "../core/text.ts";
import type { Gate, GateExperiment } from "./file.ts";
import type { ExperimentResult } from "./result.ts";
import { GATE_PLAN } from "./schemas.ts";
import { newId } from "../runtime/ids.ts";
import type { Ports } from "../runtime/ports.ts";

const CAPACITY_POLL_MS = 5 * SECOND_MS;
/** A preview saw room, so each further try means that another fault took it first. Each is audited. */
const SUBMISSIONS_MAX = 5;
/** A control plane that restarts carries on with the fault. */
const OUTAGE_MS = 2 * MINUTE_MS;
/** Beyond the fault's duration: admission, probes, and five minutes to recover. */
const VERDICT_SLACK_MS = 30 * MINUTE_MS;
/** How long a request that got no answer may take to show in the list of faults. */
const FIND_MS = 5 * SECOND_MS;

export type GateContext = Pick<Ports, "clock" | "random"> & {
  client: Client;
  gate: Gate;
  maxWaitMs: number;
  stop: AbortSignal;
  tell: (line: string) => void;
};

/** `unsafe` says why nothing more should be run. `code` is that of a refusal. */
export type ExperimentEnd = Pick<ExperimentResult, "outcome" | "detail" | "fault_uid" | "impact"> & {
  unsafe?: string;
  code?: string | undefined;
};
type Submission = ReturnType<typeof printManifest> & { plan_id: string };

export const ENDED_EARLY = "the gate ended before its verdict";
export const INTERRUPTED = "the gate was interrupted";

/** The cap, a cooldown or another lease on the target: these pass by themselves. */
const NO_CAPACITY: ErrorCode[] = ["budget-exceeded", "target-busy"];

/** Resolves to what still leaves no room. It previews, since that adds no refusal to the audit trail. */
async function awaitCapacity(
  context: GateContext,
  manifest: Submission,
  until: number,
): Promise<string | undefined> {
  const { client, clock, gate, stop } = context;
  for (let told = false; ; told = true) {
    const refusal = await client.call("preview", { cluster: gate.cluster, manifest }, stop).then(
      () => undefined,
      (error: unknown) => (hasCode(error, ...NO_CAPACITY) ? error.message : undefined),
    );
    if (refusal === undefined) return undefined;
    if (clock.now() >= until) return refusal;
    if (!told) context.tell(`  Waiting up to ${formatDuration(context.maxWaitMs)} for room: ${refusal}`);
    await poll(clock, async () => stop.aborted, {
      done: Boolean,
      forMs: Math.min(CAPACITY_POLL_MS, until - clock.now()),
    });
  }
}

/** The reply can take 15 s, or be lost. The plan's id finds the fault without it. */
async function submit({ client, clock, gate, stop }: GateContext, manifest: Submission): Promise<string> {
  const { cluster, namespace } = gate;
  const checks = gate.checks.length > 0 ? z.encode(Checks, gate.checks) : undefined;
  try {
    return (await client.call("submit", { cluster, manifest, checks }, stop)).fault_uid;
  } catch (error) {
    // One that was cancelled as it waited may say that the gate is stopped.
    if (!stop.aborted && !(error instanceof Unanswered) && !hasCode(error, "cancelled")) throw error;
    const find = async (): Promise<string | undefined> =>
      (await client.call("faults", { cluster, namespace }).catch(() => [])).find(
        ({ plan_id }) => plan_id === manifest.plan_id,
      )?.fault_uid;
    const uid = await poll(clock, find, { done: Boolean, forMs: FIND_MS });
    if (uid === undefined) throw error;
    return uid;
  }
}

async function awaitClosed(
  { client, clock, stop }: GateContext,
  uid: string,
  forMs: number,
): Promise<Received<"fault">> {
  let answeredAt = clock.now();
  const look = async (): Promise<Received<"fault"> | undefined> => {
    stop.throwIfAborted();
    try {
      const fault = await client.call("fault", { uid }, stop);
      answeredAt = clock.now();
      return fault;
    } catch (error) {
      const isOutage = error instanceof RequestError && error.failure === "upstream";
      if (isOutage && clock.now() - answeredAt < OUTAGE_MS) return undefined;
      throw error;
    }
  };
  const fault = await poll(clock, look, { done: (seen) => seen?.closed === true, forMs });
  if (fault?.closed) return fault;
  throw new RequestError("upstream", `there was no verdict within ${formatDuration(forMs)}`);
}

function endOf({
  fault_uid,
  verdict,
  verdict_detail = "",
  impact,
  refusal,
  refusal_code: code,
  error,
  gate_stopped_by: stoppedBy,
}: Received<"fault">): ExperimentEnd {
  if (stoppedBy !== undefined) {
    const stopped = `${stoppedBy} stopped the gate`;
    // What it had found by then stands.
    return verdict === "degraded" || verdict === "not-recovered"
      ? { fault_uid, outcome: verdict, detail: verdict_detail, impact, unsafe: stopped }
      : { fault_uid, outcome: "interrupted", detail: stopped, unsafe: stopped };
  }
  if (verdict === undefined)
    return {
      fault_uid,
      outcome: refusal ? "refused" : "error",
      detail: refusal ?? error ?? "it has no verdict",
      code,
    };
  const unsafe = verdict === "not-recovered" ? "an earlier experiment did not recover" : undefined;
  return { fault_uid, outcome: verdict, detail: verdict_detail, impact, unsafe };
}

/** A fault that nobody follows any more is not left running. */
async function abandon(
  { client, stop, tell }: GateContext,
  uid: string,
  cause: unknown,
): Promise<ExperimentEnd> {
  tell(`  Clearing ${uid} ...`);
  const fate = await client.call("clear", { uid }).then(
    () => "the fault was cleared",
    (error: unknown) =>
      `the fault may still be in force (${messageOf(error)}); end it with \`simian rescue\``,
  );
  return {
    fault_uid: uid,
    outcome: stop.aborted ? "interrupted" : "error",
    detail: `${stop.aborted ? INTERRUPTED : messageOf(cause)}; ${fate}`,
    unsafe: "an earlier experiment could not be followed to its end",
  };
}

async function attempt(
  context: GateContext,
  manifest: Submission,
  durationMs: number,
): Promise<ExperimentEnd> {
  let uid: string | undefined;
  try {
    context.stop.throwIfAborted();
    uid = await submit(context, manifest);
    return endOf(await awaitClosed(context, uid, durationMs + VERDICT_SLACK_MS));
  } catch (error) {
    if (uid !== undefined) return abandon(context, uid, error);
    if (context.stop.aborted) return { outcome: "interrupted", detail: INTERRUPTED };
    if (error instanceof RequestError && error.failure !== "upstream")
      return { outcome: "refused", detail: error.message, code: error.code };
    const unsafe = error instanceof Unanswered ? "the control plane did not answer" : undefined;
    return { outcome: "error", detail: messageOf(error), unsafe };
  }
}

export async function runExperiment(
  context: GateContext,
  { name, manifest }: GateExperiment,
): Promise<ExperimentEnd> {
  const { clock } = context;
  const until = clock.now() + context.maxWaitMs;
  for (let submissions = 1; ; submissions++) {
    const sent = { rationale: name, ...printManifest(manifest), plan_id: newId(GATE_PLAN, context) };
    const noCapacity = await awaitCapacity(context, sent, until);
    if (noCapacity) {
      const waited = `there was no room within ${formatDuration(context.maxWaitMs)}, the --max-wait`;
      return { outcome: "refused", detail: `${waited}: ${noCapacity}` };
    }
    const { code, ...ended } = await attempt(context, sent, manifest.duration);
    const lostRace = NO_CAPACITY.some((each) => each === code);
    if (!lostRace || submissions === SUBMISSIONS_MAX || clock.now() >= until) return ended;
  }
}

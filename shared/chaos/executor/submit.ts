// The executor's entry point: submit a fault, wait for its answer, end it. A request passes five stages, with a
// file each: parse, validate, dry run, precheck, admit. Those that need no cluster run here, and `admit` runs the rest.
import { z } from "zod";
import type { Subject } from "../../runtime/audit.ts";
import { reader } from "../../runtime/collection.ts";
import { clusterNamed, type Tier } from "../../config/config.ts";
import { formatDuration } from "../../core/duration.ts";
import { RequestError } from "../../core/errors.ts";
import { newId } from "../../runtime/ids.ts";
import { Label } from "../../core/names.ts";
import { poll } from "../../runtime/poll.ts";
import type { Ports } from "../../runtime/ports.ts";
import { readState, writeRecord } from "../../runtime/record.ts";
import { allow, type Refusable, refusal } from "../../core/refusal.ts";
import { transact, type Transaction } from "../../runtime/transaction.ts";
import { endLease, type Lease } from "../../lease/lease.ts";
import { lenient } from "../../views/lenient.ts";
import { KIND_NAMES } from "../catalog.ts";
import { Fields, isOversized, type Manifest } from "../manifest.ts";
import { EMPTY_TALLY } from "../measure/tally.ts";
import type { Prober } from "../probes/prober.ts";
import { NOT_STARTED } from "../probes/run.ts";
import { emitRejection, reject } from "./close.ts";
import { type Admitting, type FaultAnswer, FAULT, readAnswer } from "./fault.ts";
import { validateManifest } from "./validate.ts";
import { parseSubmission } from "./parse.ts";

export const FaultUid = z.string().regex(/^f-[0-9A-Z]{26}$/);

export type Submission = {
  cluster: string;
  /** Unparsed, so that a malformed request is audited too. */
  manifest: unknown;
  actor: string;
  isAdmin?: boolean;
  /** When the work that led to this request began. */
  askedAt: number;
  cycle?: { record: string; id: string; widest: Tier };
  scenario_id?: string;
  /** A drill's fault is left out of the resilience score, so a manifest cannot claim to be one. */
  byDrill?: true;
  /** Its probe pod serves each of its faults in turn, which spares them the wait for a new one. */
  assessment?: { id: string; prober?: Prober };
};

const LenientManifest = lenient({
  engine: z.string(),
  resource_kind: z.string(),
  targets: z.array(Fields),
  spec: Fields,
  duration: z.string(),
  blast_radius_tier: z.string(),
});

/** As much of the request as can be shown, whether or not it is valid. */
function described(input: unknown, manifest: Manifest | undefined): ReturnType<typeof LenientManifest> {
  if (manifest) return LenientManifest({ ...manifest, duration: formatDuration(manifest.duration) });
  const { data } = Fields.safeParse(input);
  return data && !isOversized(data) ? LenientManifest(data) : {};
}

/** Refuses at once what can be refused without the cluster. Otherwise the fault is left due. */
export async function receiveFault(
  tx: Transaction,
  ports: Ports,
  uid: string,
  submission: Submission,
): Promise<Refusable<Manifest>> {
  const { cluster, actor, askedAt, cycle, assessment } = submission;
  const parsed = parseSubmission(submission.manifest, submission.isAdmin);
  const manifest = parsed.ok ? parsed.value.manifest : undefined;
  const { resource_kind: kind, ...shown } = described(submission.manifest, manifest);
  const mode = submission.byDrill ? "drill" : assessment ? "assessment" : cycle ? "autonomous" : "directed";
  const subject: Subject = {
    cluster,
    arena: Label.safeParse(shown.targets?.[0]?.namespace).data,
    fault_uid: uid,
    kind: KIND_NAMES.find((name) => name === kind),
    cycle_id: cycle?.id,
    assessment_id: assessment?.id,
    plan_id: manifest?.plan_id,
    scenario_id: submission.scenario_id,
    mode,
  };
  tx.emit("executor.received", subject, {
    payload: { ...shown, kind, actor, rationale: manifest?.rationale },
  });

  const validated = parsed.ok
    ? validateManifest(parsed.value.manifest, clusterNamed(ports.config, cluster).limits)
    : parsed;
  if (!validated.ok) emitRejection(tx, subject, validated.refusal);
  if (!parsed.ok) return parsed;
  if (!validated.ok) return validated;

  const state: Admitting = {
    phase: "admitting",
    uid,
    cluster,
    ...parsed.value,
    // Whatever the manifest claims, its source is the way that it came by.
    manifest: { ...parsed.value.manifest, source: parsed.value.manifest.source && mode },
    subject,
    askedAt,
    receivedAt: tx.now,
    steppedAt: tx.now,
    cycle: cycle?.record,
    widest: cycle?.widest,
    assessment: assessment?.id,
    prober: assessment?.prober,
    tally: EMPTY_TALLY,
    validated: false,
    prechecked: [],
    prechecks: NOT_STARTED,
  };
  await writeRecord(tx, FAULT, uid, { state, dueAt: tx.now });
  return allow(parsed.value.manifest);
}

export async function submitFault(
  ports: Ports,
  submission: Submission,
): Promise<Refusable<{ uid: string; manifest: Manifest }>> {
  const uid = newId("f", ports);
  const received = await transact(ports, (tx) => receiveFault(tx, ports, uid, submission));
  return received.ok ? allow({ uid, manifest: received.value }) : received;
}

/** Still "applying" when the time is up. */
export function awaitAnswer({ store, clock }: Ports, uid: string, forMs: number): Promise<FaultAnswer> {
  const read = async (): Promise<FaultAnswer> => {
    const fault = await readState(reader(store), FAULT, uid);
    return fault ? readAnswer(reader(store), fault) : { state: "applying" };
  };
  return poll(clock, read, { done: ({ state }) => state !== "applying", forMs });
}

export const unknownFault = (uid: string): RequestError =>
  new RequestError("not-found", `there is no fault "${uid}"; list them with \`simian chaos --list-active\``);

/** A fault that has no lease yet is cancelled. Resolves to its lease, if it has one. */
export async function endFault(tx: Transaction, uid: string, actor: string): Promise<Lease | undefined> {
  const fault = await readState(tx, FAULT, uid);
  if (fault?.phase !== "admitting") {
    const ended = await endLease(tx, uid, { reason: "explicit-clear", actor });
    if (!ended && !fault) throw unknownFault(uid);
    return ended;
  }
  const cancelled = refusal("cancelled", `${actor} cleared the fault before it was applied`);
  await writeRecord(tx, FAULT, uid, await reject(tx, fault, cancelled, actor));
  return undefined;
}

/** Has a fault that is waiting for the app to recover give its verdict now. */
export async function giveUpOn(tx: Transaction, uid: string): Promise<void> {
  const fault = await readState(tx, FAULT, uid);
  if (fault?.phase === "recovering" && !fault.givenUp)
    await writeRecord(tx, FAULT, uid, { state: { ...fault, givenUp: true }, dueAt: tx.now });
}

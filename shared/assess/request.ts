// Asking for an assessment, reading it, and stopping it.
import { endFault } from "../chaos/executor/submit.ts";
import { FAULT } from "../chaos/executor/fault.ts";
import { clusterNamed } from "../config/config.ts";
import { RequestError } from "../core/errors.ts";
import { type Arena, arenaId } from "../core/names.ts";
import { haltOn, haltRefusal } from "../fleet/halt.ts";
import { engage, engagementsIn } from "../lease/engagements.ts";
import { endLease } from "../lease/lease.ts";
import { readLedger } from "../lease/ledger.ts";
import type { Store } from "../ports/store.ts";
import { type Reader, reader } from "../runtime/collection.ts";
import { newId } from "../runtime/ids.ts";
import type { Ports } from "../runtime/ports.ts";
import { readState, writeRecord } from "../runtime/record.ts";
import { transact, type Transaction } from "../runtime/transaction.ts";
import { formatDuration } from "../core/duration.ts";
import { ARENA_ASSESSMENTS, ASSESSMENT, type Assessment, subjectOf } from "./assessment.ts";
import { parseChecks } from "./checks.ts";
import {
  AssessmentId,
  type AssessmentRequest,
  type AssessmentSummary,
  type AssessmentView,
} from "./schemas.ts";
import { summaryOf, viewOf } from "./view.ts";

const LISTED_MAX = 20;

export async function listAssessment(tx: Transaction, assessment: Assessment): Promise<void> {
  const others = ((await tx.get(ARENA_ASSESSMENTS, arenaId(assessment))) ?? []).filter(
    ({ id }) => id !== assessment.id,
  );
  tx.put(ARENA_ASSESSMENTS, arenaId(assessment), [summaryOf(assessment), ...others].slice(0, LISTED_MAX));
}

/** Rejects with a RequestError, having written nothing, if it cannot start. */
export function requestAssessment(
  ports: Ports,
  arena: Arena,
  request: AssessmentRequest,
  actor: string,
): Promise<AssessmentView> {
  const id = newId("a", ports);
  return transact(ports, async (tx) => {
    const { name: cluster } = clusterNamed(ports.config, arena.cluster);
    const { namespace } = arena;
    parseChecks(request.checks);
    const halt = await haltOn(tx, cluster);
    if (halt) throw new RequestError("halted", haltRefusal(halt).message);
    const other = engagementsIn(await readLedger(tx, cluster), [namespace]).find(
      ({ kind }) => kind !== "incident",
    );
    if (other) {
      const by = other.kind === "assessment" && (await readState(tx, ASSESSMENT, other.id))?.by;
      throw new RequestError(
        "refused",
        `the ${other.kind} ${other.id} is running in ${namespace}${by ? `, started by ${by}` : ""}; wait for it to end, or stop it`,
      );
    }

    const state: Assessment = {
      id,
      cluster,
      namespace,
      request,
      by: actor,
      requestedAt: tx.now,
      phase: "mapping",
      checks: [],
      checksSource: "none",
      map: { workloads: [], edges: [] },
      unobserved: [],
      askable: [],
      networkFaults: true,
      trials: [],
      misses: [],
      proofTrials: [],
      untried: [],
      notes: [],
      restarted: {},
    };
    await engage(tx, cluster, { id, kind: "assessment", arenas: [namespace] });
    await listAssessment(tx, state);
    tx.emit("assessment.requested", subjectOf(state), {
      payload: { actor, budget: formatDuration(request.budget), prove_fixes: request.prove_fixes },
    });
    await writeRecord(tx, ASSESSMENT, id, { state, dueAt: tx.now });
    return viewOf(state);
  });
}

async function readRecord(from: Reader, id: string): Promise<Assessment> {
  const assessment = AssessmentId.safeParse(id).success ? await readState(from, ASSESSMENT, id) : undefined;
  if (!assessment)
    throw new RequestError(
      "not-found",
      `there is no assessment ${id}; list them with \`simian assess --list\``,
    );
  return assessment;
}

export const readAssessment = async (from: Reader, id: string): Promise<AssessmentView> =>
  viewOf(await readRecord(from, id));

/** Newest first. */
export async function listAssessments(store: Store, arena: Arena): Promise<AssessmentSummary[]> {
  const [latest, ...earlier] = (await reader(store).get(ARENA_ASSESSMENTS, arenaId(arena))) ?? [];
  const running =
    latest?.phase === "ended" ? undefined : latest && (await readState(reader(store), ASSESSMENT, latest.id));
  return latest ? [running ? summaryOf(running) : latest, ...earlier] : [];
}

export type Stop = { outcome: "stopped" | "halted" | "failed"; detail: string };

/** Ends its fault and takes back its patch at once. What remains is to see the app well, and to clean up. */
export async function stopping(
  tx: Transaction,
  assessment: Assessment,
  stop: Stop,
  actor = assessment.by,
): Promise<Assessment> {
  const { run, proof } = assessment;
  if (run?.uid !== undefined && (await readState(tx, FAULT, run.uid))) await endFault(tx, run.uid, actor);
  if (proof) await endLease(tx, proof.lease, { reason: "explicit-clear", actor });
  return { ...assessment, ...stop, cutOff: assessment.cutOff ?? stop.detail };
}

export const isStopped = ({ outcome }: Assessment): boolean =>
  outcome !== undefined && outcome !== "completed";

/** Stopping one that has ended succeeds. */
export const stopAssessment = (ports: Ports, id: string, actor: string): Promise<AssessmentView> =>
  transact(ports, async (tx) => {
    const assessment = await readRecord(tx, id);
    if (isStopped(assessment) || assessment.phase === "cleaning-up" || assessment.phase === "ended")
      return viewOf(assessment);
    tx.emit("assessment.stopped", subjectOf(assessment), { payload: { actor } });
    const state = await stopping(
      tx,
      assessment,
      { outcome: "stopped", detail: `${actor} stopped the assessment` },
      actor,
    );
    await writeRecord(tx, ASSESSMENT, id, { state, dueAt: tx.now });
    return viewOf(state);
  });

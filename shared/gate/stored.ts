// A gate's runs, as a control plane keeps them.
import { readAssessment } from "../assess/request.ts";
import { sum } from "../core/arithmetic.ts";
import { SECOND_MS, timestamp } from "../core/duration.ts";
import { RequestError } from "../core/errors.ts";
import type { Arena } from "../core/names.ts";
import { INDEXES } from "../ports/indexes.ts";
import type { Store } from "../ports/store.ts";
import { type Collection, type Reader, reader } from "../runtime/collection.ts";
import { newId } from "../runtime/ids.ts";
import type { Ports } from "../runtime/ports.ts";
import { transact } from "../runtime/transaction.ts";
import { FAULT_ROWS, newestRows, type RowQuery } from "../views/stored-rows.ts";
import { Verdict } from "../views/fault-row.ts";
import { headlineOf, overallStatus } from "./result.ts";
import { judgeRetest } from "./retest-verdict.ts";
import { type GateResults, GateRun } from "./schemas.ts";

const GATE_RUNS: Collection<GateRun> = {
  name: "gate_runs",
  format: 1,
  schema: GateRun,
  fields: ({ cluster, namespace, ended_at }) => ({
    cluster,
    arena: namespace,
    at: Date.parse(ended_at),
    expires: true,
  }),
};

/** A retest's outcome must be what its assessment says. */
async function withRetestImpact(
  from: Reader,
  { cluster, namespace }: Arena,
  result: GateResults["results"][number],
): Promise<GateRun["results"][number]> {
  const { name, outcome, fault_uid: uid, retest } = result;
  const view = retest && (await readAssessment(from, retest.assessment_id));
  if (view?.cluster === cluster && view.namespace === namespace && retest) {
    const experiments = view.experiments.filter(({ fault_uid }) => fault_uid === uid);
    const verdict = judgeRetest({ ...retest, experiments }, view);
    if (verdict.outcome === outcome) return { ...result, impact: verdict.impact };
  }
  throw new RequestError(
    "input",
    `retest "${name}" names no assessment of ${namespace} by which it is ${outcome}; report only what the gate ran`,
    ["results"],
  );
}

/** Any writer may report a run, so a verdict must be its fault's own, and the impact is read from there. */
async function withImpact(
  from: Reader,
  { cluster, namespace }: Arena,
  result: GateResults["results"][number],
): Promise<GateRun["results"][number]> {
  const { name, outcome, fault_uid: uid } = result;
  if (outcome === "fixed" || outcome === "found-again")
    return withRetestImpact(from, { cluster, namespace }, result);
  if (outcome === "error" || !Verdict.safeParse(outcome).success) return result;
  const row = uid === undefined ? undefined : await from.get(FAULT_ROWS, uid);
  if (row?.verdict !== outcome || row.cluster !== cluster || row.arena !== namespace)
    throw new RequestError(
      "input",
      `experiment "${name}" names no fault of ${namespace} whose verdict is ${outcome}; report only what the gate ran`,
      ["results"],
    );
  return { ...result, impact: row.impact };
}

export async function storeGateRun(
  ports: Ports,
  arena: Arena,
  { file, results: given }: GateResults,
  actor: string,
): Promise<GateRun> {
  const results = await Promise.all(given.map((each) => withImpact(reader(ports.store), arena, each)));
  const now = ports.clock.now();
  const run = GateRun.parse({
    run_id: newId("g", ports),
    ...arena,
    file,
    requested_by: actor,
    started_at: timestamp(now - sum(results.map(({ seconds }) => seconds)) * SECOND_MS),
    ended_at: timestamp(now),
    standing: overallStatus(results),
    results,
  });
  await transact(ports, (tx) => {
    tx.put(GATE_RUNS, run.run_id, run);
    const payload = { actor, run_id: run.run_id, file, status: run.standing, detail: headlineOf(results) };
    tx.emit("gate.ended", { cluster: arena.cluster, arena: arena.namespace }, { payload });
  });
  return run;
}

export const newestGateRuns = (store: Store, query: RowQuery): Promise<GateRun[]> =>
  newestRows(store, GATE_RUNS, [INDEXES.gateRunsOfCluster, INDEXES.gateRunsOfArena], query);

export async function readGateRun(from: Reader, id: string): Promise<GateRun> {
  const run = GateRun.shape.run_id.safeParse(id).success ? await from.get(GATE_RUNS, id) : undefined;
  if (run) return run;
  throw new RequestError("not-found", `there is no gate run "${id}"; it may have expired, so list the runs`);
}

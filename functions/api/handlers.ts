// What each route does. Its input is parsed, and its caller allowed, by now.
import type { Controller } from "../../shared/api/access.ts";
import { manifestOf, requireUnhalted } from "../../shared/api/fault-request.ts";
import { activeFaults, faultDetail } from "../../shared/api/fault-views.ts";
import { fleetStatus } from "../../shared/api/fleet-view.ts";
import { arenaResilience, fleetResilience } from "../../shared/api/resilience-views.ts";
import type { HandlersOf } from "../../shared/api/route.ts";
import type { ROUTES } from "../../shared/api/routes.ts";
import type { BaselineStatus, FaultRequest } from "../../shared/api/schemas.ts";
import { underWay } from "../../shared/api/under-way.ts";
import { configure, readAutonomy, resetSettings, setPaused } from "../../shared/chaos/autonomy.ts";
import { readChecks, storeChecks } from "../../shared/chaos/checks.ts";
import { validateManifest } from "../../shared/chaos/executor/validate.ts";
import { clearFault, clearFaults, haltFaults } from "../../shared/chaos/executor/stop.ts";
import { awaitAnswer, submitFault } from "../../shared/chaos/executor/submit.ts";
import {
  ARENAS,
  CATALOG,
  CLUSTER_CHECK,
  CLUSTER_TRIAL,
  ELIGIBILITY,
  METRICS,
  orRefused,
  PLAN,
  PREVIEW,
  SUGGESTED_CHECKS,
  TOPOLOGY,
} from "../../shared/chaos/inquiries.ts";
import { parseManifest } from "../../shared/chaos/manifest.ts";
import { type Reader, reader } from "../../shared/runtime/collection.ts";
import { type ClusterConfig, clusterNamed, overlay, VERSION } from "../../shared/config/config.ts";
import { SECOND_MS, timestamp } from "../../shared/core/duration.ts";
import { RequestError } from "../../shared/core/errors.ts";
import type { Hosting } from "../../shared/doctor/heartbeat.ts";
import { eventsAfter, newestEvents, START_OF_LOG } from "../../shared/runtime/event-log.ts";
import { ask } from "../../shared/runtime/inquiry.ts";
import { type Arena, arenaId } from "../../shared/core/names.ts";
import type { Ports } from "../../shared/runtime/ports.ts";
import { readState } from "../../shared/runtime/record.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import {
  BASELINE_ATTEMPT,
  BASELINES,
  STABILITY_WINDOW_MS,
  startBaseline,
} from "../../shared/fleet/baseline.ts";
import { haltOn } from "../../shared/fleet/halt.ts";
import { readSettings } from "../../shared/fleet/settings.ts";
import { stopGate } from "../../shared/gate/stop.ts";
import { newestGateRuns, readGateRun, storeGateRun } from "../../shared/gate/stored.ts";
import { forgetCluster } from "../../shared/lease/forget.ts";
import { resume } from "../../shared/lease/halt.ts";
import { busyClusters, faultsIn, readLedger } from "../../shared/lease/ledger.ts";
import { recordResponse } from "../../shared/pager/page.ts";
import { newestFaults } from "../../shared/views/fault-search.ts";
import { newestCycles } from "../../shared/views/stored-rows.ts";
import { assessHandlersFor } from "./assess-handlers.ts";
import { doctorHandlersFor } from "./doctor-handlers.ts";
import { type DomainLoader, healHandlersFor } from "./heal-handlers.ts";
import { historyHandlersFor } from "./history-handlers.ts";

const APPLY_WAIT_MS = 15 * SECOND_MS;

export type Handlers = HandlersOf<typeof ROUTES>;

async function baselineStatus(from: Reader, arena: Arena): Promise<BaselineStatus> {
  const attempt = await readState(from, BASELINE_ATTEMPT, arenaId(arena));
  const baseline = await from.get(BASELINES, arenaId(arena));
  return {
    exists: baseline !== undefined,
    baseline,
    attempt: attempt && {
      state: attempt.phase,
      problem: attempt.problem,
      by: attempt.actor,
      started_at: timestamp(attempt.startedAt),
      window: attempt.windowMs,
      stable_since: attempt.stableSince === undefined ? undefined : timestamp(attempt.stableSince),
    },
  };
}

export function handlersFor(
  ports: Ports,
  controllers: Controller[],
  loadDomain?: DomainLoader,
  hosting?: Hosting,
): Handlers {
  const { config, store, clock } = ports;
  const from = reader(store);
  const clusterOf = ({ cluster }: { cluster?: string }): ClusterConfig => clusterNamed(config, cluster);
  const located = <T extends { cluster?: string }>(input: T): T & { cluster: string } => ({
    ...input,
    cluster: clusterOf(input).name,
  });
  const arenaOf = (input: { cluster?: string; namespace: string }): Arena => ({
    cluster: clusterOf(input).name,
    namespace: input.namespace,
  });
  const everyOr = (cluster: string | undefined): ClusterConfig[] =>
    cluster === undefined ? config.clusters : [clusterOf({ cluster })];
  /** A cluster that has left the configuration counts while it has faults: they are the easiest to lose sight of. */
  const knownOrBusy = async (cluster: string | undefined): Promise<string | undefined> =>
    cluster === undefined || (await busyClusters(store)).includes(cluster)
      ? cluster
      : clusterOf({ cluster }).name;
  const autonomousIn = async (cluster: ClusterConfig): Promise<string[]> => {
    const { enabled, namespaces } = await readSettings(from, cluster);
    return enabled ? namespaces : [];
  };
  /** Before the planner is asked, since a request that then fails has spent tokens too. */
  const auditAsking = (cluster: string, arena: string | undefined, payload: object): Promise<void> =>
    transact(ports, (tx) => tx.emit("planner.asked", { cluster, arena }, { payload: { ...payload } }));
  async function manifestFor(request: FaultRequest, actor: string, purpose: string): Promise<unknown> {
    const { cluster, namespace, intent, mode, manifest } = located(request);
    if (intent !== undefined && mode !== "manifest" && manifest === undefined)
      await auditAsking(cluster, namespace, { actor, purpose, intent });
    return manifestOf(ports, cluster, request);
  }

  return {
    ...assessHandlersFor(ports),
    ...doctorHandlersFor(ports, hosting),
    ...healHandlersFor(ports, loadDomain),
    ...historyHandlersFor(ports),
    info: async ({ cluster }) => ({
      version: VERSION,
      name: config.name,
      autonomous: [...new Set((await Promise.all(everyOr(cluster).map(autonomousIn))).flat())],
    }),
    me: async (_, caller) => caller,
    controllers: async () => controllers,
    clusters: () =>
      Promise.all(
        config.clusters.map(async (cluster) => ({
          name: cluster.name,
          labels: cluster.labels,
          address: cluster.address,
          eligible_namespaces: cluster.eligible_namespaces,
          limits: cluster.limits,
          active_faults: faultsIn(await readLedger(from, cluster.name)).length,
          autonomous: await autonomousIn(cluster),
          halted: (await haltOn(from, cluster.name)) !== undefined,
        })),
      ),
    fleet: ({ only, check }) => fleetStatus(ports, only?.split(","), check),
    checkCluster: (input) => ask(ports, CLUSTER_CHECK, located(input)),
    async tryCluster(input, { email: actor }) {
      const { cluster } = located(input);
      await transact(ports, (tx) => tx.emit("cluster.tried", { cluster }, { payload: { actor } }));
      return ask(ports, CLUSTER_TRIAL, { cluster });
    },
    async config(input, caller) {
      const cluster = clusterOf(input);
      const found = await ask(ports, ARENAS, located(input)).then(
        (arenas) => ({ arenas }),
        (error: unknown) => {
          if (!(error instanceof RequestError)) throw error;
          return { arenas: [], arenas_error: error.message };
        },
      );
      const { provider, model } = config.llm;
      return {
        version: VERSION,
        cluster: cluster.name,
        executor: { ...cluster.limits, llm: model === undefined ? provider : `${provider}/${model}` },
        ...found,
        autonomous: await readAutonomy(ports, cluster),
        ui: { auth: caller.auth },
        you: caller,
      };
    },
    arenas: async (input) => (await ask(ports, ARENAS, located(input))).map(({ name }) => name),
    catalog: async (input) => (await ask(ports, CATALOG, located(input))).entries,
    leftOut: async (input) => (await ask(ports, CATALOG, located(input))).leftOut,
    topology: (input) => ask(ports, TOPOLOGY, arenaOf(input)),
    metrics: (input) => ask(ports, METRICS, located(input)),
    async replicas(input) {
      const { workloads, pod_status } = await ask(ports, TOPOLOGY, arenaOf(input));
      return workloads.map(({ kind, name, desired_replicas: desired }) => {
        const pods = (pod_status[name] ?? []).filter(({ workload_kind = kind }) => workload_kind === kind);
        return { kind, name, desired, ready: pods.filter(({ ready }) => ready).length, pods };
      });
    },

    async active({ cluster, namespace, limit }) {
      const only = await knownOrBusy(cluster);
      const names = only === undefined ? await busyClusters(store) : [only];
      return (await Promise.all(names.map((name) => activeFaults(store, name, namespace))))
        .flat()
        .slice(0, limit);
    },
    underWay: async ({ cluster }) => underWay(ports, await knownOrBusy(cluster)),
    faults: (input) => newestFaults(store, located(input)),
    fault: ({ uid }) => faultDetail(store, uid),
    cycles: (input) => newestCycles(store, located(input)),
    gateRuns: (input) => newestGateRuns(store, located(input)),
    gateRun: ({ run_id }) => readGateRun(from, run_id),
    resilience: ({ cluster }) =>
      fleetResilience(
        ports,
        everyOr(cluster).map(({ name }) => name),
      ),
    arenaResilience: (input) => arenaResilience(ports, arenaOf(input), input.stored !== undefined),
    async audit({ after = START_OF_LOG, limit }) {
      const page = await eventsAfter(store, after, limit);
      return { events: page.map(({ event }) => event), next: page[limit - 1]?.cursor };
    },
    async recentEvents({ cluster, namespace, limit }) {
      if (cluster !== undefined && namespace === undefined)
        throw new RequestError("input", "namespace: is missing; name an arena, or leave the cluster out", [
          "namespace",
        ]);
      return newestEvents(
        store,
        limit,
        namespace === undefined ? undefined : arenaOf({ cluster, namespace }),
      );
    },

    async submit(request, { email: actor, can_admin: isAdmin }) {
      const askedAt = clock.now();
      const cluster = clusterOf(request).name;
      if (request.intent !== undefined) await requireUnhalted(ports, cluster);
      const asked = await manifestFor(request, actor, "submit");
      const { uid, manifest } = orRefused(
        await submitFault(ports, { cluster, manifest: asked, actor, isAdmin, askedAt }),
      );
      const answer = await awaitAnswer(ports, uid, APPLY_WAIT_MS);
      const state = orRefused(
        answer.state === "refused"
          ? { ok: false, refusal: answer.refusal }
          : { ok: true, value: answer.state },
      );
      return { fault_uid: uid, engine: manifest.engine, kind: manifest.resource_kind, state };
    },
    async preview(request, { email }) {
      const { name: cluster, limits } = clusterOf(request);
      const manifest = orRefused(parseManifest(await manifestFor(request, email, "preview")));
      orRefused(validateManifest(manifest, limits));
      return ask(ports, PREVIEW, { cluster, manifest });
    },
    async translate(request, { email }) {
      const manifest = orRefused(
        parseManifest(await manifestFor({ ...request, mode: "intent" }, email, "translate")),
      );
      const { engine, resource_kind: kind, targets, spec, duration, rationale } = manifest;
      return {
        engine,
        kind,
        namespace: targets[0]?.namespace ?? "",
        workload: targets[0]?.name,
        node: targets[0]?.node,
        zone: targets[0]?.zone,
        spec,
        duration,
        rationale,
        manifest,
      };
    },
    clear: async ({ uid }, { email }) => ({ cleared: true, already: await clearFault(ports, uid, email) }),
    stopGate: async ({ uid }, { email }) => ({ already_by: await stopGate(ports, uid, email) }),
    async plan({ cluster, namespace, ...given }, { email: actor }) {
      const caps = overlay(await readSettings(from, clusterOf({ cluster })), given);
      const { max_faults_per_cycle, max_severity_per_cycle, hypothesis } = caps;
      await auditAsking(clusterOf({ cluster }).name, namespace, { actor, purpose: "plan", hypothesis });
      return ask(ports, PLAN, {
        ...arenaOf({ cluster, namespace }),
        caps: { max_faults_per_cycle, max_severity_per_cycle, hypothesis },
      });
    },
    recordGateRun: (input, { email }) => storeGateRun(ports, arenaOf(input), input, email),
    async respond(response, { email }) {
      await recordResponse(ports, response, email);
      return { recorded: true };
    },

    baseline: (input) => baselineStatus(from, arenaOf(input)),
    establishBaseline: ({ sut, window: windowMs = STABILITY_WINDOW_MS, ...input }, { email: actor }) =>
      transact(ports, async (tx) => {
        await startBaseline(tx, { ...arenaOf(input), actor, sut, windowMs });
        return baselineStatus(tx, arenaOf(input));
      }),
    checks: async (input) => ({ checks: await readChecks(from, arenaOf(input)) }),
    suggestChecks: (input) => ask(ports, SUGGESTED_CHECKS, arenaOf(input)),
    async applyChecks({ checks, expected, ...input }, { email }) {
      await ask(ports, ELIGIBILITY, arenaOf(input));
      await storeChecks(ports, arenaOf(input), checks, email, expected);
      return { checks };
    },

    autonomy: (input) => readAutonomy(ports, clusterOf(input)),
    async configure({ cluster, expected, ...changes }, { email }) {
      // Only arenas that are being added are looked up, so that turning off never needs the cluster.
      const { namespaces: known } = await readSettings(from, clusterOf({ cluster }));
      const added = changes.namespaces?.filter((namespace) => !known.includes(namespace)) ?? [];
      await Promise.all(added.map((namespace) => ask(ports, ELIGIBILITY, arenaOf({ cluster, namespace }))));
      return configure(ports, clusterOf({ cluster }), email, changes, expected);
    },
    reset: (input, { email }) => resetSettings(ports, clusterOf(input), email, input.expected),
    pause: (input, { email }) => setPaused(ports, clusterOf(input), email, input.paused, input.namespace),
    clearAll: async ({ cluster, namespace }, { email }) =>
      clearFaults(ports, { cluster: await knownOrBusy(cluster), namespace }, email),
    // Other fields are ignored, and a namespace never narrows it: an emergency stop is not refused for saying too much.
    halt: ({ cluster }, { email }) => haltFaults(ports, email, cluster),
    forget: async ({ cluster }, { email }) => ({ abandoned: await forgetCluster(ports, cluster, email) }),
    resume: async ({ cluster, fleet_only }, { email }) => ({
      resumed: await resume(ports, email, cluster, fleet_only),
    }),
  };
}

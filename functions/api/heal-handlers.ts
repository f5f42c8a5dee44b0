// What each route of remediation does.
import { z } from "zod";
import type { HEAL_ROUTES } from "../../shared/api/heal-routes.ts";
import {
  domainStatus,
  incidentDetail,
  newestIncidents,
  readIncident,
  readRow,
  uidOf,
} from "../../shared/api/incident-views.ts";
import type { HandlersOf } from "../../shared/api/route.ts";
import { reader } from "../../shared/runtime/collection.ts";
import { clusterNamed, isConfigured } from "../../shared/config/config.ts";
import { RequestError } from "../../shared/core/errors.ts";
import type { Ports } from "../../shared/runtime/ports.ts";
import { listed, parseJson, plural, suggest } from "../../shared/core/text.ts";
import { transact } from "../../shared/runtime/transaction.ts";
import { readDrill, requestDrill, stopDrill } from "../../shared/drill/request.ts";
import { newestRuns, openDrills, runsOf, statusOf as drillStatus } from "../../shared/drill/runs.ts";
import { readSwitch, readSwitchFile, setSwitch } from "../../shared/heal/act/kill-switch.ts";
import { applyDomain, domainsIn, listDomains, removeDomain } from "../../shared/heal/domain/store.ts";
import type { loadDomain } from "../../shared/heal/domain/load.ts";
import { workloadWarnings } from "../../shared/heal/domain/missing-workloads.ts";
import { describeProblem } from "../../shared/heal/domain/problem.ts";
import { type ApprovalAnswer, answer } from "../../shared/heal/govern/waiting.ts";
import { startIncident } from "../../shared/heal/incident/open.ts";
import { requireNotWithdrawn } from "../../shared/heal/incident/recheck.ts";
import { keepRemedy, undoRemedy } from "../../shared/heal/incident/undo.ts";
import { calibrationOf } from "../../shared/heal/learn/calibration.ts";
import { newestCases } from "../../shared/heal/learn/cases.ts";
import { trustIn } from "../../shared/heal/learn/trust.ts";

type Handlers = HandlersOf<typeof HEAL_ROUTES>;

const Cursor = z.object({ value: z.number(), id: z.string() });

export type DomainLoader = (files: Record<string, string>) => Promise<ReturnType<typeof loadDomain>>;

/** The YAML parser is loaded only here. */
const loadHere: DomainLoader = async (files) =>
  (await import("../../shared/heal/domain/load.ts")).loadDomain(files);

export function healHandlersFor(ports: Ports, load = loadHere): Handlers {
  const { config, store } = ports;
  const from = reader(store);
  const named = (cluster: string | undefined): string => clusterNamed(config, cluster).name;
  const ifNamed = (cluster: string | undefined): string | undefined => cluster && named(cluster);
  const answering =
    (verb: ApprovalAnswer["verb"]): Handlers["approve"] =>
    async ({ decision_id: decisionId, on_behalf_of: onBehalfOf, note, ...ref }, { email: actor }) => {
      const uid = await uidOf(ports, ref);
      await transact(ports, async (tx) =>
        answer(tx, ports, await readIncident(tx, uid), { verb, decisionId, actor, onBehalfOf, note }),
      );
      const row = await readRow(from, uid);
      await requireNotWithdrawn(ports, uid);
      return row;
    };

  return {
    incidents: (input) => newestIncidents(ports, { ...input, cluster: ifNamed(input.cluster) }),
    incident: async (ref) => incidentDetail(ports, await uidOf(ports, ref)),
    async transcript(ref) {
      const { runID, investigation, set } = await readIncident(from, await uidOf(ports, ref));
      return { run_id: runID, messages: investigation?.messages ?? [], set };
    },
    approve: answering("approve"),
    deny: answering("deny"),
    force: answering("force"),
    undo: async (ref, { email }) => undoRemedy(ports, await uidOf(ports, ref), email),
    keep: async (ref, { email }) => keepRemedy(ports, await uidOf(ports, ref), email),
    async cases({ cluster, limit, after }) {
      const position = after === undefined ? undefined : parseJson(Cursor, after);
      if (after !== undefined && !position)
        throw new RequestError("input", "after: is not a cursor; pass `next` from the page before", [
          "after",
        ]);
      const { cases, last } = await newestCases(store, named(cluster), limit, position);
      return { cases, next: last && JSON.stringify(last) };
    },

    calibration: async ({ cluster, limit }) =>
      calibrationOf((await newestCases(store, named(cluster), limit)).cases),
    async trust({ cluster }) {
      const domains = (await listDomains(store, ifNamed(cluster))).filter((each) =>
        isConfigured(config, each.cluster),
      );
      const ofEach = domains.map((each) =>
        trustIn(from, clusterNamed(config, each.cluster), each, ports.clock.now()),
      );
      return (await Promise.all(ofEach)).flat();
    },

    drills: async ({ cluster, limit, before }) => ({
      drills: await openDrills(from, named(cluster)),
      runs: await newestRuns(store, named(cluster), limit, before),
    }),
    async drill({ id, from: first }) {
      const drill = await readDrill(from, id);
      return { ...drillStatus(drill), runs: await runsOf(from, drill, first) };
    },
    startDrill: async ({ cluster, ...request }, { email }) =>
      drillStatus(await requestDrill(ports, clusterNamed(config, cluster), request, email)),
    stopDrill: async ({ id }, { email }) => drillStatus(await stopDrill(ports, id, email)),

    startProbe: ({ detection, domain: name, ...input }, { email: actor }) =>
      transact(ports, async (tx) => {
        const cluster = named(input.cluster);
        const domains = await domainsIn(tx, cluster);
        const service = detection.OriginService;
        const domain = domains.find((each) =>
          name === undefined ? each.services.includes(service) : each.name === name,
        );
        if (!domain) {
          const hint = suggest(
            name ?? "",
            domains.map((each) => each.name),
          );
          throw new RequestError(
            "not-found",
            name
              ? `${cluster} has no domain "${name}"; ${hint}`
              : `no domain of ${cluster} watches ${service}; apply one, or name one`,
          );
        }
        tx.emit("planner.asked", { cluster }, { payload: { actor, purpose: "probe" } });
        const { uid } = await startIncident(tx, ports, {
          cluster,
          domain: { name: domain.name, version: domain.version },
          detection,
          probe: true,
        });
        return { uid };
      }),
    async probe({ uid }) {
      const { phase, set } = await readIncident(from, uid);
      return { done: phase === "closed", set };
    },

    domains: async ({ cluster }) =>
      Promise.all((await listDomains(store, ifNamed(cluster))).map((applied) => domainStatus(from, applied))),
    async applyDomain({ cluster, name, files }, { email }) {
      const { domain, problems } = await load(files);
      const messagesAt = (level: string): string[] =>
        problems.filter((problem) => problem.level === level).map(describeProblem);
      if (!domain)
        throw new RequestError(
          "input",
          `the domain has ${plural(messagesAt("error").length, "error")}, which \`simian validate\` lists: ${listed(messagesAt("error"), 2)}`,
        );
      return {
        name,
        ...(await applyDomain(ports, { cluster: named(cluster), name }, domain, email)),
        warnings: [...messagesAt("warning"), ...(await workloadWarnings(ports, named(cluster), domain))],
      };
    },
    async removeDomain({ cluster, name }, { email }) {
      // A cluster that has left the configuration may still have its domains removed.
      await removeDomain(ports, { cluster: cluster ?? named(cluster), name }, email);
      return { removed: true };
    },

    remediation: async ({ cluster }) => ({
      ...config.remediation,
      kill_switch: await readSwitch(from, clusterNamed(config, cluster), await readSwitchFile(ports)),
    }),
    arm: ({ cluster }, { email }) => setSwitch(ports, clusterNamed(config, cluster), true, email),
    disarm: ({ cluster }, { email }) =>
      Promise.all(
        (cluster === undefined ? config.clusters : [clusterNamed(config, cluster)]).map((each) =>
          setSwitch(ports, each, false, email),
        ),
      ),
  };
}

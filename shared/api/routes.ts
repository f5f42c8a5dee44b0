// Every JSON route. The server, the client and the OpenAPI document are all made from this table.
import { z } from "zod";
import { Checks } from "../chaos/checks.ts";
import { MetricSamples } from "../chaos/metrics.ts";
import { Autonomy, CatalogEntry, ClusterCheck, CycleCaps, LeftOut, Plan, Preview } from "../chaos/schemas.ts";
import { ArenaResilience, FleetResilience } from "../chaos/resilience/schemas.ts";
import { Suggestions } from "../chaos/suggest/schemas.ts";
import { AuditEvent } from "../runtime/audit.ts";
import { EVERY_ARENA, Limits } from "../config/config.ts";
import { durationBetween, MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { LoggedEvent } from "../runtime/event-log.ts";
import { IncidentId, Label, Labels } from "../core/names.ts";
import { SettingChanges } from "../fleet/settings.ts";
import { Topology } from "../fleet/topology.ts";
import { GateResults, GateRun } from "../gate/schemas.ts";
import { Abandoned, Cleared, Halted } from "../lease/schemas.ts";
import { CycleRow } from "../views/cycle-row.ts";
import { FaultRow } from "../views/fault-row.ts";
import { Controller } from "./access.ts";
import { ASSESS_ROUTES } from "./assess-routes.ts";
import { DOCTOR_ROUTES } from "./doctor-routes.ts";
import { HEAL_ROUTES } from "./heal-routes.ts";
import { HISTORY_ROUTES } from "./history-routes.ts";
import { admin, get, post } from "./route.ts";
import * as shapes from "./schemas.ts";
import { FaultRequest, InArena, InCluster, limitOf, MaybeInArena } from "./schemas.ts";
import { UNDER_WAY_ROUTES } from "./under-way-routes.ts";

const OneFault = InCluster.extend({ uid: z.string() });
const IF_UNCHANGED = "As they were read. If they have changed since, it is refused with conflict";
const ExpectedSettings = { expected: SettingChanges.optional().describe(IF_UNCHANGED) };
const pageAfter = (id: string): z.ZodOptional<z.ZodString> =>
  z.string().max(100).optional().describe(`A ${id}, for the page after it`);
const Replicas = z.object({
  kind: z.string(),
  name: z.string(),
  desired: z.number(),
  ready: z.number(),
  pods: Topology.shape.pod_status.valueType,
});
const ClusterSummary = z.object({
  name: z.string(),
  labels: Labels,
  address: z.string().optional(),
  /** Empty where the namespaces' annotations decide. */
  eligible_namespaces: z.array(z.string()),
  limits: Limits,
  active_faults: z.number(),
  autonomous: z.array(z.string()),
  halted: z.boolean(),
});

export const ROUTES = {
  info: get(
    "info",
    "The version, and the arenas in autonomous mode",
    InCluster,
    z.object({ version: z.string(), name: z.string(), autonomous: z.array(z.string()) }),
  ),
  me: get("me", "Who the caller is, and what they may do", InCluster, shapes.Me),
  config: get("config", "Limits, arenas and settings", InCluster, shapes.ConfigView),
  clusters: get("clusters", "The clusters", z.strictObject({}), z.array(ClusterSummary)),
  fleet: get(
    "fleet",
    "Each cluster's reach, arenas, autonomous state, halt and latest trouble",
    z.strictObject({
      only: z.string().optional().describe("Clusters, separated by commas. All by default"),
      check: z
        .string()
        .optional()
        .describe("A cluster, or *, whose reach is checked again if that is over a minute old"),
    }),
    shapes.FleetStatus,
  ),
  checkCluster: get(
    "clusters/check",
    "Reach, permissions, and which faults can work",
    InCluster,
    ClusterCheck,
  ),
  tryCluster: post(
    "clusters/try",
    "The same check, and whether a node has each kind's images and kernel modules, by a pod that is then removed",
    InCluster,
    ClusterCheck,
  ),
  controllers: get(
    "controllers",
    "Other deployments that this one lists",
    z.strictObject({}),
    z.array(Controller),
  ),
  arenas: get("arenas", "The names of the arenas", InCluster, z.array(z.string())),
  catalog: get("catalog", "The kinds of fault that the cluster offers", InCluster, z.array(CatalogEntry)),
  leftOut: get("catalog/left-out", "The kinds that it does not offer, and why", InCluster, z.array(LeftOut)),
  replicas: get("topology", "Ready against wanted replicas", InArena, z.array(Replicas)),
  topology: get("topology/snapshot", "Workloads, Services and who calls whom", InArena, Topology),
  metrics: get(
    "metrics",
    "An instant query of the cluster's Prometheus",
    MaybeInArena.extend({ query: z.string().trim().min(1).max(4000) }),
    MetricSamples,
  ),

  active: get(
    "active",
    "Faults that hold a lease, in one cluster or the fleet",
    MaybeInArena.extend({ limit: limitOf(500) }),
    z.array(shapes.ActiveFault),
  ),
  faults: get(
    "faults",
    "One cluster's newest faults. To search them, see /api/history/faults",
    MaybeInArena.extend({ limit: limitOf(50) }),
    z.array(FaultRow),
  ),
  fault: get("faults/{uid}", "One fault, with its events and samples", OneFault, shapes.FaultDetail),
  cycles: get(
    "cycles",
    "Cycles, newest first",
    MaybeInArena.extend({ before: pageAfter("cycle_id"), limit: limitOf(20) }),
    z.array(CycleRow),
  ),
  gateRuns: get(
    "gates",
    "Gate runs, newest first",
    MaybeInArena.extend({ before: pageAfter("run_id"), limit: limitOf(20) }),
    z.array(GateRun),
  ),
  gateRun: get("gates/{run_id}", "One gate run", InCluster.extend({ run_id: z.string() }), GateRun),
  resilience: get(
    "resilience",
    "The score over time and the weaknesses of each arena, in one cluster or the fleet",
    InCluster,
    FleetResilience,
  ),
  arenaResilience: get(
    "resilience/arena",
    "An arena's score over time, its weaknesses, and each workload under each kind of failure",
    InArena.extend({
      stored: z.enum(["true"]).optional().describe("Do not look at the cluster for rollouts first"),
    }),
    ArenaResilience,
  ),
  audit: get(
    "audit",
    "A page of the audit trail, oldest first",
    z.strictObject({ after: z.string().optional(), limit: limitOf(500) }),
    z.object({ events: z.array(AuditEvent), next: z.string().optional() }),
  ),
  recentEvents: get(
    "audit/recent",
    "The newest audit events, of the deployment or of one arena, newest first",
    MaybeInArena.extend({ limit: limitOf(100) }),
    z.array(LoggedEvent),
  ),

  submit: post(
    "faults",
    "Applies a fault; 202 if that takes over 15 s",
    FaultRequest.extend({ checks: Checks.optional().describe("Judge this fault, in place of the arena's") }),
    shapes.Submitted,
  ),
  preview: post("faults/preview", "Runs every check, and changes nothing", FaultRequest, Preview),
  translate: post(
    "translate",
    "Turns a sentence into a fault, and applies nothing",
    FaultRequest,
    shapes.Translated,
  ),
  clear: post(
    "faults/{uid}/clear",
    "Ends a fault",
    OneFault,
    z.object({
      cleared: z.literal(true),
      already: z.string().optional().describe("How it had ended, if it had"),
    }),
  ),
  plan: post("plan", "Makes a plan, and applies nothing", InArena.extend(CycleCaps.partial().shape), Plan),
  recordGateRun: post(
    "gates",
    "Stores a gate's run, whose verdicts must be those of its faults",
    InArena.extend(GateResults.shape),
    GateRun,
  ),
  respond: post(
    "pages/responses",
    "Records an answer to a page",
    InCluster.extend({
      incident_id: IncidentId.describe("From the page"),
      status: z.string().trim().min(1).max(100).describe('Such as "acknowledged", "diagnosed" or "resolved"'),
      message: z.string().max(4000).optional().describe("What was found or done"),
    }),
    z.object({ recorded: z.literal(true) }),
  ),

  baseline: get("baseline", "An arena's baseline", InArena, shapes.BaselineStatus),
  establishBaseline: post(
    "baseline",
    "Starts to establish a baseline; follow it with GET",
    InArena.extend({
      sut: z.string().max(100).optional(),
      window: durationBetween(SECOND_MS, 4 * MINUTE_MS).optional(),
    }),
    shapes.BaselineStatus,
  ),
  checks: get("checks", "An arena's steady-state checks", InArena, z.object({ checks: Checks })),
  suggestChecks: get(
    "checks/suggestions",
    "Checks that would suit an arena, from its Ingresses, entry Services and access logs",
    InArena,
    Suggestions,
  ),
  applyChecks: admin(
    "checks",
    "Replaces an arena's steady-state checks",
    InArena.extend({ checks: Checks, expected: Checks.optional().describe(IF_UNCHANGED) }),
    z.object({ checks: Checks }),
  ),

  autonomy: get(
    "autonomous",
    "Autonomous mode's settings, and what keeps cycles from running",
    InCluster,
    Autonomy,
  ),
  configure: admin(
    "admin/autonomous",
    "Changes the settings that are given",
    InCluster.extend({ ...SettingChanges.shape, ...ExpectedSettings }),
    Autonomy,
  ),
  reset: admin(
    "admin/autonomous/reset",
    "Returns to the installation's settings",
    InCluster.extend(ExpectedSettings),
    Autonomy,
  ),
  pause: admin(
    "admin/pause",
    "Pauses or unpauses cycles in one arena, or all",
    InCluster.extend({
      namespace: z.union([z.literal(EVERY_ARENA), Label]).optional(),
      paused: z.boolean().default(true),
    }),
    Autonomy,
  ),
  clearAll: admin("admin/clear-all", "Ends every fault, in one arena or all", MaybeInArena, Cleared),
  halt: admin(
    "admin/halt",
    "Stops and clears everything, in one cluster or the fleet",
    z.object(InCluster.shape),
    Halted,
  ),
  forget: admin(
    "admin/forget",
    "Abandons the leases of a cluster that was removed or replaced",
    z.strictObject({ cluster: Label }),
    z.object({ abandoned: z.array(Abandoned) }),
  ),
  resume: admin(
    "admin/resume",
    "Lifts a halt",
    InCluster.extend({
      fleet_only: z
        .boolean()
        .optional()
        .describe("Leaves the halts of single clusters, whatever the fleet's is"),
    }),
    z.object({ resumed: z.array(z.string()) }),
  ),

  ...HISTORY_ROUTES,
  ...UNDER_WAY_ROUTES,
  ...DOCTOR_ROUTES,
  ...ASSESS_ROUTES,
  ...HEAL_ROUTES,
};

export type RouteName = keyof typeof ROUTES;
/** As they travel: durations are text. */
export type Sent<N extends RouteName> = z.input<(typeof ROUTES)[N]["input"]>;
export type Received<N extends RouteName> = z.input<(typeof ROUTES)[N]["reply"]>;

export const EVENTS_PATH = "/api/events";

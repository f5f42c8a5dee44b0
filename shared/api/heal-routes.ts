// The routes of remediation.
import { z } from "zod";
import { RemediationConfig } from "../config/config.ts";
import { Label } from "../core/names.ts";
import { DrillRun, DrillStatus } from "../drill/schemas.ts";
import { Case, Detection, Message, ProposalSet } from "../heal/formats.ts";
import {
  Calibration,
  DomainStatus,
  IncidentDetail,
  SwitchState,
  UndoResult,
  Trust,
} from "../heal/schemas.ts";
import { IncidentRow } from "../views/incident-row.ts";
import { admin, byPerson, get, post } from "./route.ts";
import { InCluster, limitOf } from "./schemas.ts";

const Reference = z
  .string()
  .regex(/^[\w.:-]{1,200}$/, { error: "must be a fingerprint, such as slo_burn:cart, or an incident's uid" });

const OneIncident = InCluster.extend({
  fp: Reference.describe("A fingerprint, for its waiting or else its latest incident; or an incident's uid"),
});
const Answer = OneIncident.extend({
  decision_id: z.string().max(300).describe("The decision that waits"),
  on_behalf_of: z.string().max(200).optional().describe("Recorded beside the caller's own identity"),
  note: z.string().max(1000).optional(),
});
const OneDrill = z.object({
  id: z
    .string()
    .regex(/^d-[0-9A-Z]{26}$/, { error: "must be a drill's whole id, as `simian drill --list` shows it" }),
});
const after = z.string().max(400).optional().describe("`next`, from the page before");

export const HEAL_ROUTES = {
  incidents: get(
    "incidents",
    "Incidents of one cluster or the fleet, newest first",
    InCluster.extend({
      open: z.enum(["true"]).optional().describe("Only those that are under way, or waiting"),
      before: z.string().max(100).optional().describe("An incident's uid, for the page after it"),
      limit: limitOf(50),
    }),
    z.array(IncidentRow),
  ),
  incident: get(
    "incidents/{fp}",
    "One incident, from its signal to its outcome",
    OneIncident,
    IncidentDetail,
  ),
  transcript: get(
    "incidents/{fp}/transcript",
    "An investigation's messages and proposals",
    OneIncident,
    z.object({ run_id: z.string(), messages: z.array(Message), set: ProposalSet.optional() }),
  ),
  approve: byPerson(post("incidents/{fp}/approve", "Approves the decision that waits", Answer, IncidentRow)),
  deny: byPerson(post("incidents/{fp}/deny", "Denies the decision that waits", Answer, IncidentRow)),
  force: admin(
    "incidents/{fp}/force",
    "Approves it past the policy. The kill switch still applies",
    Answer,
    IncidentRow,
  ),
  undo: admin(
    "incidents/{fp}/undo",
    "Undoes the healer's change, in force or kept. The action then waits for a person if it is proposed again",
    OneIncident,
    UndoResult,
  ),
  keep: admin(
    "incidents/{fp}/keep",
    "Keeps a kept change for good: Simian stops listing it, and will not undo it",
    OneIncident,
    UndoResult.pick({ action: true, already_by: true }),
  ),
  cases: get(
    "cases",
    "The case base, newest first",
    InCluster.extend({ after, limit: limitOf(500) }),
    z.object({ cases: z.array(Case), next: z.string().optional() }),
  ),

  calibration: get(
    "calibration",
    "The Brier score and reliability diagram of a cluster's latest cases",
    InCluster.extend({ limit: limitOf(500) }),
    Calibration,
  ),
  trust: get(
    "trust",
    "Each action's trust, for each failure class, in one cluster or the fleet",
    InCluster,
    z.array(Trust),
  ),

  drills: get(
    "drills",
    "A cluster's drills that have not ended, and its latest graded runs, newest first",
    InCluster.extend({
      before: z.iso.datetime({ offset: true }).optional().describe("A run's endedAt, for the page after it"),
      limit: limitOf(50),
    }),
    z.object({ drills: z.array(DrillStatus), runs: z.array(DrillRun) }),
  ),
  drill: get(
    "drills/{id}",
    "One drill, with up to 100 of its runs, oldest first",
    OneDrill.extend({
      from: z.coerce
        .number()
        .int()
        .min(0)
        .optional()
        .describe("How many runs to pass over. The latest are given by default"),
    }),
    DrillStatus.extend({ runs: z.array(DrillRun) }),
  ),
  startDrill: admin(
    "drills",
    "Runs scenarios against the healer, now or on a schedule",
    InCluster.extend({
      scenarios: z.array(z.unknown()).describe("As in a scenario file"),
      repeat: z.int().min(1).max(100).default(1),
      cooldown: z.string().optional().describe("A wait between runs, such as 10m"),
      refusal_grace: z
        .string()
        .optional()
        .describe("From detection until no proposal is a refusal; 3m by default"),
      schedule: z.object({ cron: z.string(), time_zone: z.string().default("UTC") }).optional(),
    }),
    DrillStatus,
  ),
  stopDrill: post(
    "drills/{id}/stop",
    "Ends a drill and its schedule, once its run is undone",
    OneDrill,
    DrillStatus,
  ),

  startProbe: post(
    "probes",
    "Investigates a given detection on the live backends. Its proposals are not executed",
    InCluster.extend({
      domain: Label.optional(),
      detection: Detection.extend({
        Fingerprint: Reference,
        OriginService: Reference,
        ServiceTier: Reference,
      }),
    }),
    z.object({ uid: z.string() }),
  ),
  probe: get(
    "probes/{uid}",
    "That investigation's proposals, once it has them",
    InCluster.extend({ uid: Reference }),
    z.object({ done: z.boolean(), set: ProposalSet.optional() }),
  ),

  domains: get(
    "domains",
    "The domains of one cluster or the fleet, with each SLO's last measurement",
    InCluster,
    z.array(DomainStatus),
  ),
  applyDomain: admin(
    "domains",
    "Stores a new version of a domain, and watches it",
    InCluster.extend({
      name: Label,
      files: z
        .record(z.string().max(200), z.string())
        .describe("Each file's text, by its path in the folder"),
    }),
    z.object({ name: z.string(), version: z.int(), changed: z.boolean(), warnings: z.array(z.string()) }),
  ),
  removeDomain: admin(
    "domains/remove",
    "Stops watching a domain",
    InCluster.extend({ name: Label }),
    z.object({ removed: z.literal(true) }),
  ),

  remediation: get(
    "remediation",
    "The executor, its settings, and a cluster's kill switch",
    InCluster,
    z.object({ ...RemediationConfig.shape, kill_switch: SwitchState }),
  ),
  arm: admin("admin/arm", "Lets live actions start in one cluster", InCluster, SwitchState),
  disarm: admin(
    "admin/disarm",
    "Blocks new actions in one cluster or the fleet. Undos still run",
    z.object(InCluster.shape),
    z.array(SwitchState),
  ),
};

export const ALERTS_PATH = "/alerts";

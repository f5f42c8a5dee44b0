// All that a report shows.
import type { ArenaResilience, FleetResilience } from "../chaos/resilience/schemas.ts";
import type { DrillRun, DrillStatus } from "../drill/schemas.ts";
import type { GateRun } from "../gate/schemas.ts";
import type { Calibration, DomainStatus, Trust } from "../heal/schemas.ts";
import type { IncidentRow } from "../views/incident-row.ts";

export type ClusterDrills = {
  cluster: string;
  trust: Trust[];
  calibration: Calibration;
  drills: DrillStatus[];
  runs: DrillRun[];
};

/** Newest first. With `isCut`, the period has more than were read. */
export type InPeriod<T> = { rows: T[]; isCut: boolean };
/** Drills' incidents are left out. `domains` are those that watch the report's subject now. */
export type Incidents = InPeriod<IncidentRow> & { domains: DomainStatus[] };

/** A cluster or an arena `isPlace`, and what was stored of it is shown. Any other part is missing. */
export type Unread = { what: string; why: string; isPlace?: true };

export type Report = {
  /** The fleet, a cluster or an arena. */
  subject: string;
  /** Set if the subject is an arena. */
  namespace?: string;
  deployment: string;
  version: string;
  at: string;
  /** The period, which ends `at`. */
  since: string;
  days: number;
  overall: Omit<FleetResilience, "arenas">;
  arenas: ArenaResilience[];
  /** Each of these three is undefined if it could not be read. */
  incidents: Incidents | undefined;
  gates: InPeriod<GateRun> | undefined;
  clusters: ClusterDrills[] | undefined;
  unread: Unread[];
};

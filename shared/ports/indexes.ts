// Every query that Simian makes. An adapter builds its indexes from this list and serves no other.
import type { Index } from "./store.ts";

const index = (
  collection: string,
  equal: string[],
  orderBy: string,
  direction: Index["direction"],
): Index => ({
  collection,
  equal,
  orderBy,
  direction,
});

export const INDEXES = {
  dueRecords: index("records", [], "dueAt", "asc"),
  recordsUnderWay: index("records", [], "underWay", "asc"),
  keepingLedgers: index("ledgers", [], "keptAt", "asc"),
  busyLedgers: index("ledgers", [], "busyAt", "asc"),
  problems: index("problems", [], "since", "asc"),
  events: index("events", [], "committedAt", "asc"),
  newestEvents: index("events", [], "committedAt", "desc"),
  newestEventsOfCluster: index("events", ["cluster"], "committedAt", "desc"),
  newestEventsOfArena: index("events", ["cluster", "arena"], "committedAt", "desc"),
  eventsOfFault: index("events", ["fault"], "committedAt", "asc"),
  eventsOfIncident: index("events", ["incident"], "committedAt", "asc"),
  faults: index("fault_rows", [], "received", "desc"),
  faultsOfCluster: index("fault_rows", ["cluster"], "received", "desc"),
  faultsOfArena: index("fault_rows", ["cluster", "arena"], "received", "desc"),
  faultsOfWorkload: index("fault_rows", ["workload"], "received", "desc"),
  faultsOfKind: index("fault_rows", ["kind"], "received", "desc"),
  faultsOfVerdict: index("fault_rows", ["verdict"], "received", "desc"),
  faultsOfPerson: index("fault_rows", ["person"], "received", "desc"),
  // The rows of 0.1.0, which have no keys to search by.
  unkeyedFaults: index("fault_rows", [], "at", "desc"),
  unkeyedFaultsOfCluster: index("fault_rows", ["cluster"], "at", "desc"),
  unkeyedFaultsOfArena: index("fault_rows", ["cluster", "arena"], "at", "desc"),
  incidents: index("incident_rows", [], "at", "desc"),
  incidentsOfCluster: index("incident_rows", ["cluster"], "at", "desc"),
  openIncidents: index("incident_rows", ["open"], "at", "desc"),
  casesOfCluster: index("cases", ["cluster"], "at", "desc"),
  drillRunsOfCluster: index("drill_runs", ["cluster"], "at", "desc"),
  gateRunsOfCluster: index("gate_runs", ["cluster"], "at", "desc"),
  gateRunsOfArena: index("gate_runs", ["cluster", "arena"], "at", "desc"),
  clustersWithDomains: index("domains", [], "at", "asc"),
  cyclesOfCluster: index("cycle_rows", ["cluster"], "at", "desc"),
  cyclesOfArena: index("cycle_rows", ["cluster", "arena"], "at", "desc"),
} as const;

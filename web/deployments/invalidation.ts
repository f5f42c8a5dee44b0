// Which cached queries an event invalidates. The console folds nothing itself: it reads the stored rows again.
import type { Query, QueryClient } from "@tanstack/react-query";
import type { RouteName } from "../../shared/api/routes.ts";
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { concerns } from "../../shared/runtime/event-log.ts";
import { isCycleEvent } from "../../shared/views/cycle-row.ts";
import { asksForFaults, type Facet, mayBeOfWantedFault } from "../../shared/views/search.ts";
import { severityOf } from "../../shared/views/trouble.ts";
import { sleep } from "./stream.ts";

type Searched = Partial<Record<Facet | "before", string>>;
export type Key = [
  route: RouteName,
  input: { cluster?: string; namespace?: string; uid?: string; fp?: string; stored?: string } & Searched,
];

/** Between two reads of one route, however many events come. */
const THROTTLE_MS = 200;

const isSettingsEvent = ({ event }: AuditEvent): boolean => event === "autonomous.configured";
const isAssessmentEvent = ({ event }: AuditEvent): boolean => event.startsWith("assessment.");
const changesLease = ({ event }: AuditEvent): boolean => /^(lease|driver)\./.test(event);
const endsFault = ({ event }: AuditEvent): boolean =>
  /^(executor\.rejected|driver\.failed|lease\.(cleared|expired)|fault\.(efficacy|recovered|verdict))$/.test(
    event,
  );
const changesScore = ({ event }: AuditEvent): boolean =>
  /^(fault\.verdict|checks\.configured|assessment\.(answered|ended))$/.test(event);

/** What starts or ends a cycle, or keeps one from starting. */
const changesCycles = (event: AuditEvent): boolean =>
  isSettingsEvent(event) ||
  /^(cycle\.(started|completed|skipped)|baseline\.established|assessment\.(requested|ended)|drill\.(started|graded|ended)|incident\.(detected|settled|declined|denied|expired|withdrawn))$/.test(
    event.event,
  );

const MOVES_WORK =
  /^(executor|drill|assessment|gate)\.|^(fault\.verdict|plan\.generated|cycle\.(started|skipped|completed)|incident\.kept)$/;

export const changesFleet = (event: AuditEvent): boolean =>
  changesCycles(event) || severityOf(event) !== undefined;

const INVALIDATED_BY: Partial<Record<RouteName, (event: AuditEvent, input: Key[1]) => boolean>> = {
  fleet: changesFleet,
  autonomy: changesCycles,
  baseline: ({ event }) => event.startsWith("baseline."),
  checks: ({ event }) => event === "checks.configured",
  preview: (event) => isSettingsEvent(event) || changesLease(event) || changesScore(event),
  underWay: (event) => changesLease(event) || isSettingsEvent(event) || MOVES_WORK.test(event.event),
  faults: ({ fault_uid }) => fault_uid !== undefined,
  // A search can read thousands of rows, so only its first page is kept up, and only for a fault that may be on it.
  searchFaults: (event, asked) => !asked.before && endsFault(event) && mayBeOfWantedFault(event, asked),
  // A search of all events is kept up from the stream, with no read.
  searchEvents: (event, asked) => !asked.before && asksForFaults(asked) && mayBeOfWantedFault(event, asked),
  fault: ({ fault_uid }, { uid }) => fault_uid === uid,
  cycles: isCycleEvent,
  assessments: isAssessmentEvent,
  assessment: isAssessmentEvent,
  gateRuns: ({ event }) => event === "gate.ended",
  incidents: ({ event }) => /^(incident\.|drill\.graded)/.test(event),
  // A halt or a new policy decides whether it can be approved.
  incident: (event, { fp }) =>
    [event.incident_uid, event.signalRef].includes(fp) ||
    isSettingsEvent(event) ||
    event.event === "domain.applied",
  // The measurement that opens an incident is stored in the same commit.
  domains: ({ event }) => /^(domain|incident)\./.test(event),
  remediation: (event) => event.event.startsWith("remediation.") || isSettingsEvent(event),
  resilience: changesScore,
  // The other read asks the cluster, and polls at its own interval.
  arenaResilience: (event, { stored }) => stored !== undefined && changesScore(event),
  drills: ({ event }) => event.startsWith("drill."),
  drill: ({ event }) => event.startsWith("drill."),
  trust: ({ event }) => /^(drill\.graded|trust\.|domain\.)/.test(event),
  calibration: ({ event }) => /^(drill\.graded|incident\.(settled|reverted))$/.test(event),
  topology: (event) => changesLease(event) || /^fault\.(efficacy|recovered)$/.test(event.event),
};

export const invalidates = (event: AuditEvent, [route, input]: Key): boolean =>
  concerns(event, input) && (INVALIDATED_BY[route]?.(event, input) ?? false);

/** Reads each chosen query again, if it is on screen. A read in flight is neither cancelled nor trusted. */
export function refresher(client: QueryClient): (isStale: (key: Key) => boolean) => void {
  const wanted = new Map<Query, boolean>();
  async function refresh(query: Query): Promise<void> {
    const isUnderWay = wanted.has(query);
    wanted.set(query, true);
    if (isUnderWay) return;
    while (wanted.get(query)) {
      await query.promise?.catch(() => {});
      wanted.set(query, false);
      await client.invalidateQueries({ queryKey: query.queryKey, exact: true }, { cancelRefetch: false });
      await sleep(THROTTLE_MS);
    }
    wanted.delete(query);
  }
  return (isStale) => {
    for (const query of client.getQueryCache().getAll())
      if (isStale(query.queryKey as Key)) void refresh(query);
  };
}

// Reading the resilience report. Its cost does not grow with an arena's past.
import { SURVEY } from "../chaos/inquiries.ts";
import { arenaReport, type Covered, fleetReport } from "../chaos/resilience/report.ts";
import type { ArenaResilience, FleetResilience } from "../chaos/resilience/schemas.ts";
import { readFindings, readWholeHistory } from "../chaos/resilience/stored.ts";
import { reader } from "../runtime/collection.ts";
import { MINUTE_MS, SECOND_MS } from "../core/duration.ts";
import { formatError, receivedError, RequestError } from "../core/errors.ts";
import { ask, lastOutcome, request } from "../runtime/inquiry.ts";
import type { Arena } from "../core/names.ts";
import { pacer } from "../runtime/pace.ts";
import { poll } from "../runtime/poll.ts";
import type { Ports } from "../runtime/ports.ts";
import { readReachability } from "../fleet/reachability.ts";
import { readLedger } from "../lease/ledger.ts";

/** The fleet's report has an arena read again once its survey is this old. */
const SURVEY_FRESH_MS = 5 * MINUTE_MS;
/** So that a large fleet's surveys do not crowd out other requests. */
const SURVEYS_AT_ONCE = 20;
const FIRST_SURVEY_WAIT_MS = 2 * SECOND_MS;

const readCovered = async (ports: Ports, { cluster, namespace }: Arena): Promise<Covered> => ({
  cluster,
  namespace,
  coverage: (await readWholeHistory(ports, { cluster, namespace })).coverage,
  findings: (await readFindings(reader(ports.store), { cluster, namespace })).findings,
});

export async function arenaResilience(ports: Ports, arena: Arena, stored: boolean): Promise<ArenaResilience> {
  try {
    if (!stored) await ask(ports, SURVEY, arena);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    const covered = await readCovered(ports, arena);
    if (covered.coverage.surveyedAt === undefined) throw error;
    return arenaReport({ ...covered, surveyError: formatError(error) }, ports.clock.now());
  }
  return arenaReport(await readCovered(ports, arena), ports.clock.now());
}

/** With `isDue`, its survey is old or missing, and none has failed lately. */
type Known = Covered & { isDue: boolean };

async function readKnown(ports: Ports, arena: Arena, isReachable: boolean): Promise<Known> {
  const covered = await readCovered(ports, arena);
  const since = ports.clock.now() - SURVEY_FRESH_MS;
  if (!isReachable || (covered.coverage.surveyedAt ?? -Infinity) > since) return { ...covered, isDue: false };
  const last = await lastOutcome(ports, SURVEY, arena);
  const error = last && last.at > since ? last.error : undefined;
  return { ...covered, isDue: !error, surveyError: error && formatError(receivedError(error)) };
}

/** Those that the cluster last showed, and those that have had a fault since. */
async function arenasIn(ports: Ports, cluster: string): Promise<Known[]> {
  const [reach, { lastFaults }] = await Promise.all([
    readReachability(ports, cluster, true),
    readLedger(reader(ports.store), cluster),
  ]);
  const listedAt = reach.at === undefined || reach.error !== undefined ? 0 : Date.parse(reach.at);
  const names = [
    ...reach.arenas.map(({ name }) => name),
    ...lastFaults.filter(({ at }) => at >= listedAt).map(({ arena }) => arena),
  ];
  return Promise.all(
    [...new Set(names)].sort().map((namespace) => readKnown(ports, { cluster, namespace }, listedAt > 0)),
  );
}

/** An arena has no cells until it has been surveyed, so a new one is awaited for a moment. */
const awaitFirstSurvey = async (ports: Ports, known: Known): Promise<Known> =>
  known.isDue && known.coverage.surveyedAt === undefined
    ? poll(ports.clock, () => readKnown(ports, known, true), {
        done: ({ isDue }) => !isDue,
        forMs: FIRST_SURVEY_WAIT_MS,
      })
    : known;

/** From the store, so that a dead cluster does not delay it. What is old there is read again for the next time. */
export async function fleetResilience(ports: Ports, clusters: string[]): Promise<FleetResilience> {
  const stored = (await Promise.all(clusters.map((cluster) => arenasIn(ports, cluster)))).flat();
  const due = stored
    .filter(({ isDue }) => isDue)
    .sort((a, b) => (a.coverage.surveyedAt ?? 0) - (b.coverage.surveyedAt ?? 0));
  await Promise.all(
    due
      .slice(0, SURVEYS_AT_ONCE)
      .map(({ cluster, namespace }) => request(ports, SURVEY, { cluster, namespace })),
  );
  const arenas =
    due.length > SURVEYS_AT_ONCE
      ? stored
      : await Promise.all(stored.map((each) => awaitFirstSurvey(ports, each)));
  const report = await fleetReport(arenas, ports.clock.now(), pacer(ports.clock));
  return { ...report, surveying: arenas.some(({ isDue }) => isDue) };
}

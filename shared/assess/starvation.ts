// Whether a node was so short of CPU that an app may have failed by itself. An observer that waits for a core reports late.
import { SECOND_MS } from "../core/duration.ts";
import type { PodReports } from "./observers.ts";

const REPORT_EVERY_MS = SECOND_MS;
/** On two busy cores, observers were mostly under 600 ms late, and over 2 s when the apps collapsed by themselves. */
const STARVED_MS = 750;

const wasHeldUp = ({ reports }: PodReports, since: number): boolean =>
  reports.some(({ at, ms }) => at >= since && ms - REPORT_EVERY_MS >= STARVED_MS);

/** One pod of several may be held up by its own CPU limit, which is the app's doing. */
export const wasStarved = (heard: PodReports[], since: number): boolean =>
  [...Map.groupBy(heard, ({ node }) => node).values()].some(
    (pods) => 2 * pods.filter((pod) => wasHeldUp(pod, since)).length > pods.length,
  );

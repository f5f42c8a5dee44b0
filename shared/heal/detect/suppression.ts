// Why a detection opens no incident, and until when.
import { formatDuration, timestamp } from "../../core/duration.ts";
import { listed } from "../../core/text.ts";
import type { Series } from "../../ports/prometheus.ts";
import type { Suppression } from "../schemas.ts";
import { APPROVAL_LIFE_MS, isDeduped, type Signal } from "../signal.ts";
import { type Calm, calmOf, hasRebounded } from "./calm.ts";
import { hasWorsened } from "./onset.ts";

/** What the watch knows of a burn that it has detected. */
export type Burn = {
  points: Series["points"];
  slo: string;
  /** Of each of the domain's SLOs. */
  calms: Calm[];
  /** Simian's own faults that it is attributed to. */
  faults: string[];
  isAssessed: boolean;
};
type Settings = { now: number; debounceMs: number; dedupeMs: number; isArmed: boolean; calmSamples: number };
type Hold = Omit<Suppression, "until"> & { untilMs?: number };

const BURN_ENDS = "the burn has ended";

/** Whether the burn that opened the last incident has been seen to end since then. */
const hasEndedSince = (at: number, signal: Signal, { slo, calms }: Burn): boolean =>
  (calmOf(calms, signal.slo ?? slo).endedAt ?? -Infinity) > at;

function byOpenSet(signal: Signal, burn: Burn, settings: Settings): Hold | undefined {
  const { open, waiting } = signal;
  if (!open || !isDeduped(signal, settings)) return undefined;
  const { incident, since, is } = open;
  if (is === "busy")
    return { reason: "under-way", incident, detail: `${incident} is acting on it`, ends_when: "that closes" };
  if (hasEndedSince(since, signal, burn) || hasWorsened(burn.points, settings.calmSamples, since))
    return undefined;
  const held = { incident, untilMs: since + settings.dedupeMs, ends_when: BURN_ENDS };
  if (waiting === incident)
    return {
      ...held,
      reason: "waiting",
      detail: `${incident} waits for a person`,
      untilMs: Math.min(held.untilMs, since + APPROVAL_LIFE_MS),
    };
  if (is === "blocked")
    return {
      ...held,
      reason: "disarmed",
      detail: `the kill switch blocked the action of ${incident}`,
      ends_when: `it is armed, or ${BURN_ENDS}`,
    };
  return {
    ...held,
    reason: "dedupe",
    detail: `the action of ${incident} ${open.why ?? "was not seen to work"}`,
  };
}

function byDebounce(
  signal: Signal,
  burn: Burn,
  { now, debounceMs, calmSamples }: Settings,
): Hold | undefined {
  const { firedAt, latest: incident, retryAt = Infinity, unwell = [], successes } = signal;
  if (firedAt === undefined || hasEndedSince(firedAt, signal, burn)) return undefined;
  if (hasWorsened(burn.points, calmSamples, firedAt)) return undefined;
  // A slow burn rate may still show the first outage when the second begins.
  if (successes.some(({ at }) => at > firedAt && hasRebounded(burn.points, at))) return undefined;
  const untilMs = Math.min(firedAt + debounceMs, retryAt);
  if (now >= untilMs) return undefined;
  const held = { incident, untilMs, ends_when: BURN_ENDS };
  if (untilMs === retryAt)
    return { ...held, reason: "dependency", detail: "a dependency is back, and the burn may yet fade" };
  if (unwell.length > 0)
    return {
      ...held,
      reason: "dependency",
      detail: `${incident} was declined while ${listed(unwell)} ${unwell.length === 1 ? "was" : "were"} unwell`,
      ends_when: `a dependency is back, or ${BURN_ENDS}`,
    };
  const detail = `${incident} opened for this burn less than ${formatDuration(debounceMs)} ago`;
  return { ...held, reason: "debounce", detail };
}

function byOwnWork(signal: Signal, { faults, isAssessed }: Burn, { now }: Settings): Hold | undefined {
  const { quietUntil = 0, answered = [], investigating: incident } = signal;
  if (isAssessed)
    return {
      reason: "assessment",
      detail: "an assessment's fault causes it",
      ends_when: "the assessment ends",
    };
  if (now < quietUntil)
    return {
      reason: "drill",
      detail: "a drill caused it",
      untilMs: quietUntil,
      ends_when: "the drill's run ends",
    };
  if (faults.length > 0 && faults.every((id) => answered.includes(id)))
    return {
      reason: "own-fault",
      detail: `it is what is left of Simian's own ${listed(faults, 3)}`,
      ends_when: "it has outlasted that by 5m and two steps",
    };
  return incident === undefined
    ? undefined
    : { reason: "under-way", incident, detail: `${incident} is investigating it`, ends_when: "that closes" };
}

/** Of several reasons it gives the first, with the time at which the last runs out. */
export function whySuppressed(signal: Signal, burn: Burn, settings: Settings): Suppression | undefined {
  const holds = [byOwnWork, byOpenSet, byDebounce].flatMap((each) => each(signal, burn, settings) ?? []);
  if (!holds[0]) return undefined;
  const { untilMs, ...first } = holds[0];
  if (untilMs === undefined) return first;
  // The end of a drill's run resets the others.
  const lasting = first.reason === "drill" ? [] : holds.flatMap((each) => each.untilMs ?? []);
  return { ...first, until: timestamp(Math.max(untilMs, ...lasting)) };
}

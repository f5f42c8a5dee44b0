// Times, by the control plane's clock, since a laptop's may be wrong.
import { type ReactNode, useState, useSyncExternalStore } from "react";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../shared/core/duration.ts";
import { useDeployment } from "../deployments/hooks.ts";
import { atom } from "../state/atom.ts";

const now = atom(Date.now());
setInterval(() => now.set(Date.now()), SECOND_MS / 2);

/** Renders again only when what `read` makes of the time changes. */
export function useTime<T extends string | number>(read: (nowMs: number) => T): T {
  const deployment = useDeployment();
  return useSyncExternalStore(now.subscribe, () => read(now.get() + deployment.skewMs));
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

export const clockTime = (at: string | number): string => CLOCK.format(new Date(at));
export const fullTime = (at: string): string => FULL.format(new Date(at));

/** As m:ss, or h:mm:ss. */
export function stopwatch(seconds: number): string {
  const two = (count: number): string => String(Math.floor(count) % 60).padStart(2, "0");
  const lead =
    seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`;
  return `${lead}:${two(seconds)}`;
}

function ago(ms: number): string {
  if (ms < MINUTE_MS) return "just now";
  if (ms < HOUR_MS) return `${Math.floor(ms / MINUTE_MS)}m ago`;
  return ms < 48 * HOUR_MS ? `${Math.floor(ms / HOUR_MS)}h ago` : `${Math.floor(ms / HOUR_MS / 24)}d ago`;
}

export const Ago = ({ at }: { at: string }): ReactNode => (
  <time dateTime={at} title={fullTime(at)}>
    {useTime((nowMs) => ago(nowMs - Date.parse(at)))}
  </time>
);

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

type Shown = { at: string; today?: string };

/** With its day, unless that is today. It needs no deployment. */
export function LocalTime({ at, today }: Shown): ReactNode {
  const [firstShownOn] = useState(() => new Date().toDateString());
  const date = new Date(at);
  return (
    <time dateTime={at} title={fullTime(at)}>
      {date.toDateString() !== (today ?? firstShownOn) && `${DAY.format(date)} `}
      {clockTime(at)}
    </time>
  );
}

export const ClockTime = ({ at }: { at: string }): ReactNode => (
  <LocalTime at={at} today={useTime((nowMs) => new Date(nowMs).toDateString())} />
);

import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Tone } from "../../shared/report/parts.ts";
import type { FaultRow, Verdict } from "../../shared/views/fault-row.ts";
import { CONNECTION_NAMES } from "../deployments/connection.ts";
import type { ClusterRow } from "../deployments/fleet-reader.ts";
import { useDeployment } from "../deployments/hooks.ts";
import type { Mode } from "../modes.ts";
import { configPath } from "../paths.ts";
import { useAtom } from "../state/atom.ts";
import { plainText } from "./sentence.tsx";
import { Ago, fullTime, useTime } from "./time.tsx";

export type { Tone };

export const Badge = ({
  tone,
  title,
  children,
}: {
  tone: Tone;
  title?: string;
  children: ReactNode;
}): ReactNode => (
  <span className={`badge ${tone}`} title={title}>
    {children}
  </span>
);

export const None = ({ children = "–" }: { children?: string }): ReactNode => (
  <span className="muted">{children}</span>
);

export const LabelList = ({ labels }: { labels: Record<string, string> }): ReactNode =>
  Object.entries(labels).map(([key, value]) => (
    <span key={key} className="label">
      {key}={value}
    </span>
  ));

export function ConnectionBadge(): ReactNode {
  const { state } = useAtom(useDeployment().status);
  const tone =
    state === "live" ? "good" : state === "connecting" ? "plain" : state === "needs-sign-in" ? "info" : "bad";
  return (
    <span className={`dot ${tone}`} data-testid="connection">
      <span>{CONNECTION_NAMES[state]}</span>
    </span>
  );
}

const REACH_OLD_MS = 300_000;

export function ReachBadge({ reach: { at, error, checking } }: Pick<ClusterRow, "reach">): ReactNode {
  const isOld = useTime((nowMs) => Number(nowMs - Date.parse(at ?? "") > REACH_OLD_MS));
  if (at === undefined) return <span className="dot plain">checking…</span>;
  return (
    <span
      className={`dot ${isOld ? "plain" : error ? "bad" : "good"}`}
      title={`As of ${fullTime(at)}${checking ? "; checking again" : ""}`}
    >
      {error ? "unreachable" : "reachable"} {isOld === 1 && <Ago at={at} />}
    </span>
  );
}

/** One that gives a reason leads to where that is explained, and can be mended. */
export function ModeBadge({ mode, cluster }: { mode: Mode; cluster?: string }): ReactNode {
  const tone = /blocked|skipped/.test(mode)
    ? "warn"
    : mode === "halted"
      ? "bad"
      : mode === "autonomous"
        ? "info"
        : "plain";
  if (cluster === undefined || !mode.includes(" ")) return <Badge tone={tone}>{mode}</Badge>;
  return (
    <Link className={`badge ${tone}`} href={configPath(cluster)}>
      {mode}
    </Link>
  );
}

const VERDICT_TONES: Record<Verdict, Tone> = {
  survived: "good",
  degraded: "warn",
  "no-effect": "plain",
  unverified: "plain",
  "not-recovered": "bad",
  error: "bad",
};
export const VerdictBadge = ({ verdict, verdict_detail: detail }: FaultRow): ReactNode =>
  verdict ? (
    <Badge tone={VERDICT_TONES[verdict]} title={detail && plainText(detail)}>
      {verdict}
    </Badge>
  ) : (
    <None />
  );

/** What was not measured is neither a yes nor a no. */
export function YesNo({ value }: { value: boolean | undefined }): ReactNode {
  if (value === undefined)
    return (
      <span className="muted" title="Not measured">
        –
      </span>
    );
  return <span className={`dot ${value ? "good" : "bad"}`}>{value ? "yes" : "no"}</span>;
}

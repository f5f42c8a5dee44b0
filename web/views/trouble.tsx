import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ClusterRow } from "../deployments/fleet-reader.ts";
import { None } from "../parts/badges.tsx";
import { plainText, Sentence } from "../parts/sentence.tsx";
import { Ago } from "../parts/time.tsx";
import { arenaPath, clusterPath, faultPath, incidentPath } from "../paths.ts";

/** An unreachable cluster shows that, and not its earlier trouble. */
export function LatestTrouble({ cluster: { name, reach, trouble } }: { cluster: ClusterRow }): ReactNode {
  if (reach.error) {
    return (
      <span className="clamp bad-text" title={plainText(reach.error)}>
        <Sentence text={reach.error} />
      </span>
    );
  }
  if (!trouble) return <None />;
  const { at, grave, summary, fault, arena, fault_uid: uid, incident_uid: incident } = trouble;
  const record = incident ? incidentPath(incident) : uid && faultPath(uid);
  const place = arena ? arenaPath(name, arena) : clusterPath(name);
  return (
    <span className={`clamp ${grave ? "bad-text" : ""}`}>
      <Link href={record || place}>
        {fault && `${fault}, `}
        <Ago at={at} />
      </Link>
      : <Sentence text={summary} />
    </span>
  );
}

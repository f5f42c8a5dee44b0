// A detection becomes an incident, unless it repeats one.
import { clusterNamed } from "../../config/config.ts";
import { newId } from "../../runtime/ids.ts";
import type { Ports } from "../../runtime/ports.ts";
import { writeRecord } from "../../runtime/record.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { engage } from "../../lease/engagements.ts";
import { type SwitchFile, readSwitch } from "../act/kill-switch.ts";
import { type Burn, whySuppressed } from "../detect/suppression.ts";
import { type Domain, namespacesOf } from "../domain/schema.ts";
import type { Suppression } from "../schemas.ts";
import { type DedupeContext, isDeduped, readSignal, type Signal, updateSignal } from "../signal.ts";
import { drillingOf } from "./drilled.ts";
import { INCIDENT, type Incident, signalOf, subjectOf } from "./incident.ts";
import { isOwnFault } from "./own-fault.ts";

type Opening = Pick<Incident, "cluster" | "domain" | "detection" | "traffic" | "probe" | "drill" | "faults">;

export async function startIncident(tx: Transaction, ports: Ports, opening: Opening): Promise<Incident> {
  const incident: Incident = {
    ...opening,
    uid: newId("i", ports),
    phase: "detected",
    runID: `${opening.detection.Fingerprint}/${Math.floor(tx.now)}000000`,
    failures: 0,
    warnings: [],
    decisions: [],
    orders: [],
    outcomes: [],
    readings: [],
  };
  await writeRecord(tx, INCIDENT, incident.uid, { state: incident, dueAt: tx.now });
  return incident;
}

async function dedupeContext(
  tx: Transaction,
  { config }: Ports,
  cluster: string,
  signal: Signal,
  file: SwitchFile,
): Promise<DedupeContext> {
  const isArmed =
    signal.open?.is === "blocked" && (await readSwitch(tx, clusterNamed(config, cluster), file)).armed;
  return { now: tx.now, dedupeMs: config.remediation.dedupe_window, isArmed };
}

export const hasOpenSet = async (
  tx: Transaction,
  ports: Ports,
  cluster: string,
  signal: Signal,
  file: SwitchFile,
): Promise<boolean> => isDeduped(signal, await dedupeContext(tx, ports, cluster, signal, file));

/** Resolves to why it opened none, and has then written nothing. */
export async function openIncident(
  tx: Transaction,
  ports: Ports,
  opening: Opening,
  watched: Domain,
  burn: Burn,
  file: SwitchFile,
): Promise<Suppression | undefined> {
  const signal = await readSignal(tx, signalOf(opening));
  const dedupe = await dedupeContext(tx, ports, opening.cluster, signal, file);
  const { debounce: debounceMs, sustainedMinSamples: calmSamples } = watched.query;
  const suppression = whySuppressed(signal, burn, { ...dedupe, debounceMs, calmSamples });
  if (suppression) return suppression;

  const { faults } = burn;
  const arenas = namespacesOf(watched);
  const incident = await startIncident(tx, ports, {
    ...opening,
    faults,
    drill: await drillingOf(tx, signal),
  });
  const { uid, cluster, detection, domain, runID } = incident;
  await engage(tx, cluster, { id: uid, kind: "incident", arenas });
  await updateSignal(tx, signalOf(opening), () => ({
    firedAt: tx.now,
    slo: burn.slo,
    latest: uid,
    investigating: uid,
    open: undefined,
    unwell: undefined,
    retryAt: undefined,
  }));
  const own = watched.subjects.flatMap(({ subject, namespace }) =>
    subject === detection.OriginService ? (namespace ?? []) : [],
  );
  tx.emit("incident.detected", subjectOf(incident), {
    payload: {
      service: detection.OriginService,
      namespaces: own.length > 0 ? [...new Set(own)] : arenas,
      tier: detection.ServiceTier,
      slo: detection.SLORef,
      detector: detection.DetectorType,
      observed: detection.Divergence.Observed,
      degradation: detection.Impact.Severity.DegradationPct,
      domain: domain.name,
      domain_version: domain.version,
      run_id: runID,
      faults: isOwnFault(incident) ? faults : undefined,
    },
  });
  return undefined;
}

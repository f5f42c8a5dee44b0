// A domain's watch: the record that measures its SLOs, and opens incidents.
import { reader } from "../../runtime/collection.ts";
import { isConfigured } from "../../config/config.ts";
import { HOUR_MS, SECOND_MS, timestamp } from "../../core/duration.ts";
import type { StepPorts } from "../../runtime/ports.ts";
import { CLUSTER_CALL_MAX_MS } from "../../ports/cluster.ts";
import { PROMETHEUS_CALL_MAX_MS } from "../../ports/prometheus.ts";
import { DOMAINS_ARENA, setProblem } from "../../runtime/problems.ts";
import { machine } from "../../runtime/step.ts";
import { messageOf } from "../../core/text.ts";
import type { Transaction } from "../../runtime/transaction.ts";
import { engagementsIn } from "../../lease/engagements.ts";
import { readLedger } from "../../lease/ledger.ts";
import { readSwitchFile } from "../act/kill-switch.ts";
import { type Domain, namespacesOf, type Slo } from "../domain/schema.ts";
import { readCurrent, WATCH, type DomainWatch } from "../domain/store.ts";
import { openIncident } from "../incident/open.ts";
import { withdrawThoseOver } from "../incident/withdraw.ts";
import { NO_PROMETHEUS } from "../readings.ts";
import { readSignal, type SignalRef, updateSignal } from "../signal.ts";
import { attribute, type Attribution, notBurning } from "./attribution.ts";
import { calmOf, endsAfterMs, hasEnded, nextCalm } from "./calm.ts";
import { unwellAmong } from "./dependencies.ts";
import { fingerprintOf, measure, type SloMeasurement } from "./measure.ts";

/** So that a domain of a hundred SLOs does not flood its Prometheus. */
const SLOS_AT_ONCE = 10;

async function measureAll(
  domain: Domain,
  cluster: string,
  now: number,
  ports: StepPorts,
): Promise<SloMeasurement[]> {
  const prometheus = ports.prometheus(cluster);
  const measured: SloMeasurement[] = [];
  for (let from = 0; from < domain.slos.length; from += SLOS_AT_ONCE) {
    const isLate = ports.clock.now() - now > domain.query.reconcileTimeout;
    const batch = domain.slos.slice(from, from + SLOS_AT_ONCE).map(async (slo): Promise<SloMeasurement> => {
      if (!prometheus) return { problem: NO_PROMETHEUS };
      if (isLate) return { problem: "it was not reached within `reconcileTimeout`; raise that" };
      return measure(slo, domain, prometheus, now).catch((error: unknown) => ({ problem: messageOf(error) }));
    });
    measured.push(...(await Promise.all(batch)));
  }
  return measured;
}

async function attributeAll(
  tx: Transaction,
  { cluster, attributions = [] }: DomainWatch,
  domain: Domain,
  measured: SloMeasurement[],
): Promise<Attribution[]> {
  const isBurning = ({ burn = 0, detection }: SloMeasurement): boolean =>
    burn >= 1 || detection !== undefined;
  const ledger = measured.some(isBurning) ? await readLedger(tx, cluster) : undefined;
  const context = ledger && { ledger, arenas: namespacesOf(domain), stepMs: domain.query.step, now: tx.now };
  const hasDrill =
    context && engagementsIn(context.ledger, context.arenas).some(({ kind }) => kind === "drill");
  async function isDrilled(slo: Slo): Promise<boolean> {
    if (!hasDrill) return false;
    const { drill, quietUntil } = await readSignal(tx, { cluster, fingerprint: fingerprintOf(slo) });
    return (drill ?? quietUntil) !== undefined;
  }
  return Promise.all(
    domain.slos.map(async (each, at) => {
      const before = attributions.find(({ slo }) => slo === each.id) ?? notBurning(each.id, 0);
      const measurement = measured[at];
      if (measurement?.burn === undefined) return before;
      if (!context || !isBurning(measurement)) return notBurning(each.id, tx.now);
      return attribute(before, measurement.burn, { ...context, isDrilled: await isDrilled(each) });
    }),
  );
}

/** An assessment must see the app as it is, so a burn that its faults cause is not healed. */
const isAssessed = async (tx: Transaction, cluster: string, domain: Domain): Promise<boolean> =>
  engagementsIn(await readLedger(tx, cluster), namespacesOf(domain)).some(
    ({ kind }) => kind === "assessment",
  );

/** The fingerprints that were declined beside an unwell dependency, of which one is back. */
async function whoseDependencyIsBack(
  watch: DomainWatch,
  domain: Domain,
  ports: StepPorts,
): Promise<SignalRef[]> {
  const { cluster } = watch;
  const isAwaiting = ({ id }: Slo): boolean =>
    watch.slos.some((each) => each.id === id && each.suppressed?.reason === "dependency");
  const found = [...new Set(domain.slos.filter(isAwaiting).map(fingerprintOf))].map(async (fingerprint) => {
    const { unwell = [] } = await readSignal(reader(ports.store), { cluster, fingerprint });
    const still = await unwellAmong(unwell, domain, cluster, ports);
    return still.length < unwell.length ? [{ cluster, fingerprint }] : [];
  });
  return (await Promise.all(found)).flat();
}

/**
 * A poll that is on time, after one that found all well. It takes no claim, which would double what a domain costs at
 * rest: a duplicate only repeats its queries, and loses the commit.
 */
const isQuiet = ({ measured_at = "", slos }: DomainWatch, { query }: Domain, now: number): boolean =>
  now >= Date.parse(measured_at) + query.pollInterval &&
  slos.every(({ burn = 1, problem, suppressed }) => burn < 1 && !problem && !suppressed);

export const watchMachine = machine(WATCH, async (watch, step, ports) => {
  const { cluster, name } = watch;
  const setUnmeasured = (tx: Transaction, count: number): Promise<void> =>
    setProblem(tx, step.id, { gauge: "unmeasured_slos", cluster, arena: DOMAINS_ARENA, count });
  const current = await readCurrent(reader(ports.store), cluster, name);
  if (!current)
    return step.commit(async (tx) => {
      await withdrawThoseOver(tx, ports, { cluster, name, ended: [] });
      await setUnmeasured(tx, 0);
      return null;
    });
  if (!isConfigured(ports.config, cluster))
    return step.commit(async (tx) => {
      await setUnmeasured(tx, 0);
      return { state: watch, dueAt: tx.now + HOUR_MS };
    });

  const { domain, version } = current;
  if (!isQuiet(watch, domain, ports.clock.now()))
    await step.claim(domain.query.reconcileTimeout + 2 * PROMETHEUS_CALL_MAX_MS + CLUSTER_CALL_MAX_MS);
  const began = ports.clock.now();
  const [measured, retried] = await Promise.all([
    measureAll(domain, cluster, began, ports),
    whoseDependencyIsBack(watch, domain, ports),
  ]);
  const previousAt = Date.parse(watch.measured_at ?? "") || 0;
  const calms = domain.slos.map(({ id }, at) => {
    const { points = [], detection } = measured[at] ?? {};
    const before = calmOf(watch.calms, id);
    return nextCalm(
      before,
      { points, isDetected: detection !== undefined, now: began, previousAt },
      domain.query,
    );
  });
  const ended = calms
    .filter((calm) => hasEnded(calm) && !hasEnded(calmOf(watch.calms, calm.slo)))
    .map(({ slo }) => slo);
  const file = await readSwitchFile(ports);
  await step.commit(async (tx) => {
    // Only as a burn ends, and at the first poll of a version, which may have lost an SLO.
    if (ended.length > 0 || watch.measured_at === undefined)
      await withdrawThoseOver(tx, ports, { cluster, name, domain, ended });
    // The burn rate lags, so it gets as long to fade as it would need to count as ended.
    const retryAt = tx.now + endsAfterMs(domain.query);
    for (const signal of retried) await updateSignal(tx, signal, () => ({ unwell: undefined, retryAt }));
    const attributions = await attributeAll(tx, watch, domain, measured);
    const slos: DomainWatch["slos"] = [];
    for (const [at, { id }] of domain.slos.entries()) {
      const { burn, problem, detection, traffic, points = [] } = measured[at] ?? {};
      const faults = attributions[at]?.faults.map((fault) => fault.id) ?? [];
      const suppressed =
        detection &&
        (await openIncident(
          tx,
          ports,
          { cluster, domain: { name, version }, detection, traffic },
          domain,
          {
            points,
            slo: id,
            calms,
            faults,
            isAssessed: faults.length > 0 && (await isAssessed(tx, cluster, domain)),
          },
          file,
        ));
      slos.push({ id, burn, problem, suppressed });
    }
    // Once, as an SLO stops being measured, and not at every poll.
    const unmeasured = slos.filter(
      ({ id, problem }) => problem && !watch.slos.find((was) => was.id === id)?.problem,
    );
    if (unmeasured[0])
      tx.emit(
        "domain.unmeasured",
        { cluster },
        {
          payload: {
            domain: name,
            namespaces: namespacesOf(domain),
            slos: unmeasured.map(({ id }) => id),
            error: unmeasured[0].problem,
          },
        },
      );
    // A healthy poll reads nothing more. A new version has forgotten what was dark before it.
    if (watch.measured_at === undefined || [...watch.slos, ...slos].some(({ problem }) => problem))
      await setUnmeasured(tx, slos.filter(({ problem }) => problem).length);
    const dueAt = Math.max(began + domain.query.pollInterval, tx.now + SECOND_MS / 2);
    return { state: { ...watch, measured_at: timestamp(began), slos, attributions, calms }, dueAt };
  });
});

// Promises 5, 6, 8 and 9 for incidents: who may act, how many at once, and what counts as a success.
import { isDeepStrictEqual } from "node:util";
import { CLOCK_SKEW_MS } from "../../../shared/runtime/step.ts";
import type { ProposalProblem, Caller } from "../observations.ts";
import { ERRORS_MAX, HEALED, WINDOW_MS } from "../world/domain.ts";
import { type RemedyLease, objectOf } from "./remedy-lease.ts";
import { Violation, type Checker, type Commit, type StoredRecord, type Observer } from "./observer.ts";

/** The record of the worker's own incident, where this commit ends its step. */
function concludedIn({ by, documents }: Commit): StoredRecord | undefined {
  const after = documents.find(({ id }) => id === `${by.record?.id}:incident`)?.after;
  const record = after as StoredRecord | undefined;
  return by.record?.kind === "incident" && record?.failures === 0 && record.claimedUntil === 0
    ? record
    : undefined;
}

export function actsOnlyWhenAllowed(observer: Observer): Checker {
  const { scenario } = observer.facts;
  const waiting = new Map<string, unknown>();
  const approved = new Set<string>();
  let armed = false;

  function checkGrant({ id, remedy }: RemedyLease): void {
    if (!approved.delete(id)) throw new Violation(8, `${id} was granted a lease with no approved decision`);
    if (!observer.catalogs.current.some((each) => isDeepStrictEqual(each, remedy)))
      throw new Violation(4, `${id} was granted a lease for an action that has left the catalog`);
    if (!armed) throw new Violation(6, `${id} was granted a lease while disarmed`);
    if (scenario.healing?.executor !== "live")
      throw new Violation(6, `${id} was granted a lease in a dry run`);
  }

  return {
    commit({ by, events, remedyLeases }) {
      remedyLeases.forEach(checkGrant);
      for (const { event, cluster = HEALED.cluster, incident_uid: uid = "", payload = {} } of events) {
        if (cluster !== HEALED.cluster) continue;
        if (event === "remediation.armed" && by.request === "arm") armed = true;
        if (event === "remediation.disarmed" || payload.action === "halt") armed = false;
        if (event === "incident.decided") {
          if (payload.verdict !== "approved") waiting.set(uid, payload.decision_id);
          else if (observer.catalogs.proposed.get(uid)?.high)
            throw new Violation(8, `policy approved ${uid}, which only a person may`);
          else approved.add(uid);
        }
        if (event === "incident.expired" || event === "incident.withdrawn") waiting.delete(uid);
        if (event === "incident.withdrawn") approved.delete(uid);
        const verb = {
          "incident.approved": "approve",
          "incident.forced": "force",
          "incident.denied": "deny",
        }[event];
        if (!verb) continue;
        if (by.request !== verb || by.names === undefined || by.names !== waiting.get(uid))
          throw new Violation(8, `${event} of ${uid} answers no decision that ${by.name} named`);
        waiting.delete(uid);
        if (verb !== "deny") approved.add(uid);
      }
    },
  };
}

const INVESTIGATING = ["detected", "reasoning", "concluding"];
const ACTING = ["approved", "applying", "merging", "watching", "ending"];

export function oneAtATime(observer: Observer): Checker {
  const phases = new Map<string, { fingerprint: unknown; phase: string }>();
  const openRemedies = () => [...observer.remedyLeases.values()].filter(({ phase }) => phase !== "ended");

  function checkIncident(id: string, byPerson: boolean): void {
    const { fingerprint, phase = "" } = phases.get(id) ?? {};
    // A person may answer an older decision during an investigation, whose own set is then turned away.
    const rivals =
      phase === "detected" || (phase === "approved" && !byPerson)
        ? [...INVESTIGATING, ...ACTING]
        : phase === "waiting"
          ? ["waiting", ...ACTING]
          : phase === "approved"
            ? ACTING
            : [];
    for (const [other, its] of phases) {
      if (other !== id && its.fingerprint === fingerprint && rivals.includes(its.phase))
        throw new Violation(5, `${id} is ${phase} while ${other}, of the same fingerprint, is ${its.phase}`);
    }
  }

  return {
    commit({ by, moves, events, remedyLeases, granted }) {
      // An incident that opens again for a person's undo has only its lease to keep others away.
      const moved = moves.filter(({ kind }) => kind === "incident" && by.request !== "undo");
      for (const { id, to = "" } of moved) {
        const fingerprint =
          phases.get(id)?.fingerprint ?? events.find((each) => each.incident_uid === id)?.signalRef;
        phases.set(id, { fingerprint, phase: to });
      }
      for (const { id } of moved) checkIncident(id, by.request !== undefined);

      const holderOf = (names: string[], except?: RemedyLease) =>
        openRemedies().find(
          (each) => each !== except && each.operations.some((it) => names.includes(objectOf(it))),
        );
      const reopened = moves.flatMap(({ kind, id, from }) =>
        kind === "lease" && from === "ended" ? (observer.remedyLeases.get(id) ?? []) : [],
      );
      for (const remedyLease of [...remedyLeases, ...reopened]) {
        const rival = holderOf(remedyLease.operations.map(objectOf), remedyLease);
        if (rival) throw new Violation(5, `remedies ${rival.id} and ${remedyLease.id} hold one target`);
      }
      for (const { id, targets } of granted) {
        const here = targets.filter(
          (target) => target.cluster === HEALED.cluster && target.namespace === HEALED.namespace,
        );
        const rival = holderOf(here.map(({ name }) => name));
        if (rival) throw new Violation(5, `fault ${id} was granted on a target of remedy ${rival.id}`);
      }
    },
  };
}

export function investigatorsOnlyPropose(): Checker {
  const said = new Map<Caller, ProposalProblem | undefined>();
  const problems = new Map<string, ProposalProblem | undefined>();
  return {
    other(observation) {
      if (observation.type === "proposal") said.set(observation.by, observation.problem);
    },
    commit(commit) {
      const record = concludedIn(commit);
      if (record && said.has(commit.by)) problems.set(record.id, said.get(commit.by));
      for (const { event, incident_uid: uid = "", payload } of commit.events) {
        const problem = problems.get(uid);
        // A magnitude is dropped, which the check of each write shows.
        if (event !== "incident.decided" || !problem || problem === "an invented magnitude") continue;
        if (problem !== "confidence 1 on one source" || payload?.verdict === "approved")
          throw new Violation(8, `the proposal of ${uid}, with ${problem}, got ${String(payload?.verdict)}`);
      }
    },
  };
}

/** The evidence is what Prometheus told the incident's own workers, one reading each. */
export function successesAreMeasured(observer: Observer): Checker {
  const { now } = observer.facts;
  const appliedAt = new Map<string, number>();
  const good = new Set<Caller>();
  const sawTraffic = new Set<Caller>();
  const streaks = new Map<string, number>();
  return {
    other(observation) {
      if (observation.type !== "reading") return;
      if (observation.query === "traffic" && observation.value) sawTraffic.add(observation.by);
      if (observation.query !== "errors") return;
      const id = observation.by.record?.id ?? "";
      const isLate = now() >= (appliedAt.get(id) ?? Infinity) + WINDOW_MS - CLOCK_SKEW_MS;
      if (
        isLate &&
        observer.remedyLeases.get(id)?.phase === "active" &&
        (observation.value ?? 1) < ERRORS_MAX
      )
        good.add(observation.by);
    },
    commit(commit) {
      const { by, beganAt, events, documents } = commit;
      const record = concludedIn(commit);
      const before = documents.find(({ id }) => id === `${record?.id}:incident`)?.before as StoredRecord;
      // A step that only puts itself off adds no reading.
      if (record && !isDeepStrictEqual(record.state.readings, before.state.readings))
        streaks.set(
          record.id,
          good.delete(by) && sawTraffic.delete(by) ? (streaks.get(record.id) ?? 0) + 1 : 0,
        );
      for (const { event, reason, incident_uid: uid = "" } of events) {
        if (event === "driver.applied") appliedAt.set(uid, beganAt);
        const streak = streaks.get(uid) ?? 0;
        if (event === "incident.settled" && reason === "success" && streak < 3)
          throw new Violation(9, `${uid} is a success on ${streak} good readings in a row with traffic`);
      }
    },
  };
}

/** Both are held to what Prometheus told the very worker that commits. */
export function burnsAreMeasured(): Checker {
  const burns = new Map<Caller, (number | undefined)[]>();
  const answered = new Set<string>();
  const isCalm = (value: number | undefined): boolean => value !== undefined && value < 1;
  return {
    other(observation) {
      if (observation.type === "reading" && observation.query.startsWith("slo:"))
        burns.set(observation.by, [...(burns.get(observation.by) ?? []), observation.value]);
    },
    commit({ by, events, remedyLeases }) {
      const seen = burns.get(by) ?? [];
      for (const { id } of remedyLeases)
        if (answered.has(id) && seen.some(isCalm))
          throw new Violation(8, `${id} ran on a person's approval, though its burn had stopped`);
      for (const { event, reason, incident_uid: uid = "", drill_id } of events) {
        if (!drill_id && (event === "incident.approved" || event === "incident.forced")) answered.add(uid);
        if (event === "incident.withdrawn" && reason === "burn-ended" && !seen.some(isCalm))
          throw new Violation(9, `the burn of ${uid} was taken to have ended, with no reading that shows it`);
      }
    },
  };
}

// What people and mishaps do about incidents. Most of it answers an event, so that it comes when it matters.
import { readIncident } from "../../../shared/api/incident-views.ts";
import type { AuditEvent } from "../../../shared/runtime/audit.ts";
import { clusterNamed } from "../../../shared/config/config.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/core/duration.ts";
import { transact } from "../../../shared/runtime/transaction.ts";
import { setSwitch } from "../../../shared/heal/act/kill-switch.ts";
import { wakeWatches } from "../../../shared/heal/detect/alert.ts";
import { loadDomain } from "../../../shared/heal/domain/load.ts";
import { applyDomain, removeDomain } from "../../../shared/heal/domain/store.ts";
import { answer } from "../../../shared/heal/govern/waiting.ts";
import { keepRemedy, undoRemedy } from "../../../shared/heal/incident/undo.ts";
import { haltFaults } from "../../../shared/chaos/executor/stop.ts";
import { resume } from "../../../shared/lease/halt.ts";
import { DOMAIN, domainFiles, HEALED, type Healing, WINDOW_MS } from "./domain.ts";
import { drill } from "./drilling.ts";
import { soundManifest } from "./manifests.ts";
import { outage, request, scale, submit, within } from "./people.ts";
import type { ArenaPlan } from "./scenario.ts";
import { FLAGS, flagsWith, PROMETHEUS } from "./shop.ts";
import type { Symptom } from "./world-view.ts";
import { CONTROL_PLANE, type World } from "./world.ts";

/** Beyond a remedy's deadline. */
const BLACKOUT_MS = 6 * MINUTE_MS;
/** From the apply to about its verdict. */
const WATCH_MS = 2 * WINDOW_MS;

export function onCall(world: World, healing: Healing) {
  const { rng, scheduler } = world;
  const arena = world.arenas[0] as ArenaPlan;
  const cluster = world.cluster(HEALED.cluster);
  const decisions = ["dec:slo_burn:web:1"];
  let blackouts = healing.blackout ? 1 : 0;

  const soon = (ms: number, run: () => void): void => within(world, ms, () => world.unreliable && run());

  function apply(edition: number): void {
    const { domain, problems } = loadDomain(domainFiles(healing, edition));
    if (!domain) throw new Error(`the domain does not load: ${JSON.stringify(problems)}`);
    request(world, "apply domain", (ports, actor) => applyDomain(ports, DOMAIN, domain, actor));
  }
  const remove = () => request(world, "remove domain", (ports, actor) => removeDomain(ports, DOMAIN, actor));
  const arm = (armed: boolean) =>
    request(world, armed ? "arm" : "disarm", (ports, actor) =>
      setSwitch(ports, clusterNamed(world.config, HEALED.cluster), armed, actor),
    );

  function setFlag(variant: string): void {
    world.trace?.(`argocd sets the flag to ${variant}`);
    cluster.patchAs("argocd", FLAGS, { data: flagsWith(variant) });
    world.see({ type: "flagged", variant });
  }

  function addSymptom(symptom: Symptom, mostMs: number): void {
    world.trace?.(`the shop has a symptom: ${symptom}`);
    world.symptoms.add(symptom);
    within(world, mostMs, () => world.symptoms.delete(symptom));
  }

  function fault(kind?: "ScaleDown"): void {
    const targets = [{ namespace: arena.namespace, name: "api" }];
    const duration = rng.pick(["15s", "30s", "60s"]);
    submit(world, arena, { ...soundManifest(rng, arena, kind), targets, duration });
  }

  function storm(): void {
    const body = { alerts: [{ status: "firing", labels: {} }] };
    for (let left = rng.between(2, 8); left > 0; left--)
      soon(3 * SECOND_MS, () => request(world, "alert", (ports) => wakeWatches(ports, body)));
  }

  function reply(uid: string, decisionId: string): void {
    const verb = rng.weighted({ approve: 3, force: 2, deny: 2 });
    request(
      world,
      verb,
      (ports, actor) =>
        transact(ports, async (tx) =>
          answer(tx, ports, await readIncident(tx, uid), { verb, decisionId, actor }),
        ),
      decisionId,
    );
  }

  /** Now and then a second person has another view of it. */
  function overrule(uid: string, withinMs: number): void {
    for (let left = rng.pick([1, 1, 2]); left > 0; left--) {
      const verb = rng.weighted({ undo: 3, keep: 1 });
      const send = verb === "undo" ? undoRemedy : keepRemedy;
      soon(withinMs, () => request(world, verb, (ports, actor) => send(ports, uid, actor)));
    }
  }

  const BURNS = {
    flag() {
      setFlag("on");
      if (rng.chance(0.3)) soon(2 * MINUTE_MS, () => setFlag("off"));
    },
    fault: () => fault("ScaleDown"),
    passing: () => addSymptom("errors", MINUTE_MS),
  };

  /** Each of these takes away what an approved decision needs, and gives it back later. */
  const OBSTACLES = {
    disarm() {
      arm(false);
      soon(30 * SECOND_MS, () => arm(true));
    },
    halt() {
      const scope = rng.pick([HEALED.cluster, undefined]);
      request(world, "halt", (ports, actor) => haltFaults(ports, actor, scope));
      soon(20 * SECOND_MS, () => {
        request(world, "resume", (ports, actor) => resume(ports, actor, scope));
        soon(30 * SECOND_MS, () => arm(true));
      });
    },
    edit: () => apply(rng.between(0, 1)),
    remove() {
      remove();
      soon(30 * SECOND_MS, () => apply(rng.between(0, 1)));
    },
  };
  const obstruct = () => OBSTACLES[rng.weighted({ disarm: 3, halt: 2, edit: 2, remove: 1 })]();

  const INTERFERENCE = [
    () => setFlag("on"),
    () => scale(world, arena, "api"),
    () => fault(),
    () => addSymptom("latency", 30 * SECOND_MS),
    () => addSymptom(rng.pick(["latency", "no data", "no traffic data"]), 30 * SECOND_MS),
    () => outage(world, PROMETHEUS, 40 * SECOND_MS),
    () => outage(world, rng.pick([CONTROL_PLANE, "store", HEALED.cluster]), 40 * SECOND_MS),
    obstruct,
  ];

  return {
    prepare(): void {
      cluster.onExec(() => ({ exitCode: world.unreliable && rng.chance(0.1) ? 1 : 0, output: "" }));
      apply(0);
      if (rng.chance(0.1)) world.symptoms.add("no traffic data");
      if (rng.chance(0.9)) arm(true);
    },

    actWithin(ms: number): void {
      // A drill waits for a quiet arena, so its seeds have fewer burns of their own.
      const drilling = healing.minDrills !== undefined;
      if (drilling) for (const by of [0, ms / 2]) soon(by, () => drill(world, healing));
      for (const by of drilling ? [ms, ms] : [20 * SECOND_MS, ms / 2, ms, ms]) {
        soon(by, () => {
          BURNS[rng.weighted({ flag: 3, fault: 2, passing: 1 })]();
          if (rng.chance(0.4)) storm();
        });
      }
      // Other people's halts disarm too.
      for (const by of [ms / 2, ms]) soon(by, () => arm(true));
    },

    onEvent({ event, incident_uid: uid = "", payload = {} }: AuditEvent): void {
      if (!world.unreliable) return;
      if (event === "incident.decided" && payload.verdict !== "approved") {
        const id = String(payload.decision_id);
        const stale = rng.pick(decisions);
        decisions.push(id);
        if (rng.chance(0.3)) soon(5 * SECOND_MS, () => reply(uid, stale));
        for (let left = rng.pick([0, 1, 1, 2]); left > 0; left--)
          soon(rng.pick([10, 10, 90]) * SECOND_MS, () => reply(uid, id));
      }
      const isApproval = event === "incident.approved" || payload.verdict === "approved";
      if (isApproval && rng.chance(0.15)) soon(400, obstruct);
      if (event === "lease.registered" && uid && rng.chance(0.1)) overrule(uid, rng.pick([500, WATCH_MS]));
      if (event === "incident.settled" && rng.chance(0.3)) overrule(uid, rng.pick([500, MINUTE_MS]));
      if (event !== "incident.applied") return;
      if (rng.chance(0.6)) soon(rng.pick([WINDOW_MS / 2, WATCH_MS]), rng.pick(INTERFERENCE));
      if (blackouts-- <= 0) return;
      scheduler.at(scheduler.now + rng.between(WINDOW_MS / 2, WATCH_MS), () => {
        if (!world.unreliable) return;
        world.count("remedies met", "a blackout");
        world.takeDown(CONTROL_PLANE, BLACKOUT_MS);
      });
    },

    /** The burns end, and so does the watch, which would otherwise be due for ever. */
    stop(): void {
      world.symptoms.clear();
      remove();
    },
  };
}

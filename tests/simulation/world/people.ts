// What people do, to Simian and to their clusters, and the outages that befall both.
import { configure, resetSettings, setPaused } from "../../../shared/chaos/autonomy.ts";
import { Checks, storeChecks } from "../../../shared/chaos/checks.ts";
import { clearFault, clearFaults, haltFaults } from "../../../shared/chaos/executor/stop.ts";
import { submitFault } from "../../../shared/chaos/executor/submit.ts";
import { PREVIEW, TOPOLOGY, TRANSLATION } from "../../../shared/chaos/inquiries.ts";
import { Manifest, printManifest } from "../../../shared/chaos/manifest.ts";
import { clusterNamed } from "../../../shared/config/config.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/core/duration.ts";
import { RequestError } from "../../../shared/core/errors.ts";
import { ask } from "../../../shared/runtime/inquiry.ts";
import type { Ports } from "../../../shared/runtime/ports.ts";
import { transact } from "../../../shared/runtime/transaction.ts";
import { startBaseline } from "../../../shared/fleet/baseline.ts";
import { NAMESPACES } from "../../../shared/kube/objects.ts";
import { resume } from "../../../shared/lease/halt.ts";
import type { Request } from "../observations.ts";
import { brokenManifest, forbiddenManifest, soundManifest, targetable } from "./manifests.ts";
import { type ArenaPlan, CHECKED, controllerOf, ELIGIBLE, LONE } from "./scenario.ts";
import { CONTROL_PLANE, type World } from "./world.ts";

type Act = (world: World, arena: ArenaPlan) => void;

export const within = ({ scheduler, rng }: World, ms: number, run: () => void): void =>
  scheduler.at(scheduler.now + rng.between(0, ms), run);

/** Each request has an actor of its own, so that its events can be told from all others. */
export function request(
  world: World,
  kind: Request,
  send: (ports: Ports, actor: string) => Promise<unknown>,
  names?: string,
): void {
  world.invoke(kind, { request: kind, names }, async (ports, by) => {
    world.count("requests", kind);
    try {
      world.see({ type: "reply", by, reply: await send(ports, by.name) });
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      if (error.message.startsWith("the decision that waits"))
        world.count("incidents", "answered by a stale id");
      world.trace?.(`${by.name}: told ${error.message}`);
    }
  });
}

export function submit(world: World, { cluster }: ArenaPlan, manifest: unknown): void {
  request(world, "submit", async (ports, actor) => {
    const received = await submitFault(ports, { cluster, manifest, actor, askedAt: ports.clock.now() });
    if (received.ok && world.rng.chance(0.25)) {
      within(world, world.rng.pick([500, 5000, 20_000]), () =>
        request(world, "clear", (later, clearer) => clearFault(later, received.value.uid, clearer)),
      );
    }
    return received;
  });
}

/** Never to 0 or 1, which a ScaleDown writes, nor to the 2 of a fix on trial: by design, an undo cannot tell that value from its own. */
export function scale(world: World, { cluster, namespace, isAssessed }: ArenaPlan, name: string): void {
  const replicas = isAssessed && name === LONE ? 3 : world.rng.between(2, 3);
  void world
    .cluster(cluster)
    .patch({ resource: controllerOf(name), namespace, name }, { spec: { replicas } });
  world.see({ type: "scaled", cluster, namespace, name, replicas });
}

function setEligible(world: World, { cluster, namespace }: ArenaPlan, eligible: boolean): void {
  const patch = { metadata: { annotations: { [ELIGIBLE]: eligible ? "true" : null } } };
  void world.cluster(cluster).patch({ resource: NAMESPACES, name: namespace }, patch);
  world.see({ type: "eligibility", cluster, namespace, eligible });
}

const baseline: Act = (world, { cluster, namespace }) =>
  request(world, "baseline", (ports, actor) =>
    transact(ports, (tx) => startBaseline(tx, { cluster, namespace, actor, windowMs: 3 * SECOND_MS })),
  );

const ACTS = {
  burst(world, arena) {
    const { rng } = world;
    const neighbours = world.arenas.filter(({ cluster }) => cluster === arena.cluster);
    for (let left = rng.between(1, 4); left > 0; left--) {
      const draw = { soundManifest, forbiddenManifest, brokenManifest }[
        rng.weighted({ soundManifest: 8, forbiddenManifest: 1, brokenManifest: 1 })
      ];
      within(world, 60, () => submit(world, arena, draw(rng, rng.pick(neighbours))));
    }
  },
  scaleDuringFault(world, arena) {
    const name = world.rng.pick(targetable(arena));
    const targets = [{ namespace: arena.namespace, name }];
    submit(world, arena, { ...soundManifest(world.rng, arena, "ScaleDown"), targets });
    within(world, world.rng.pick([1500, 15_000]), () => scale(world, arena, name));
  },
  optOutDuringFault(world, arena) {
    submit(world, arena, soundManifest(world.rng, arena));
    within(world, 10 * SECOND_MS, () => {
      setEligible(world, arena, false);
      within(world, 3 * MINUTE_MS, () => setEligible(world, arena, true));
    });
  },
  haltDuringFault(world, arena) {
    const { rng } = world;
    const scope = rng.pick([arena.cluster, undefined]);
    ACTS.burst(world, arena);
    within(world, rng.pick([500, 10_000]), () => {
      if (rng.chance(0.15)) outage(world, "store", 30 * SECOND_MS);
      request(world, "halt", (ports, actor) => haltFaults(ports, actor, scope));
      within(world, MINUTE_MS, () => request(world, "resume", (ports, actor) => resume(ports, actor, scope)));
    });
  },
  clearAll: (world, { cluster, namespace }) =>
    request(world, "clear all", (ports, actor) =>
      clearFaults(ports, { cluster, namespace: world.rng.pick([namespace, undefined]) }, actor),
    ),
  pause(world, { cluster, namespace }) {
    const config = clusterNamed(world.config, cluster);
    const scope = world.rng.pick([namespace, undefined]);
    const set = (paused: boolean) =>
      request(world, "pause", (ports, actor) => setPaused(ports, config, actor, paused, scope));
    set(true);
    within(world, MINUTE_MS, () => set(false));
  },
  configure(world, { cluster, namespace }) {
    const config = clusterNamed(world.config, cluster);
    const changes = world.rng.pick([
      { enabled: true, namespaces: [namespace] },
      { enabled: true, max_faults_per_cycle: 1, hypothesis: "the network can hang" },
      { enabled: false },
      { interval: SECOND_MS },
      undefined,
    ]);
    request(world, "configure", (ports, actor) =>
      changes ? configure(ports, config, actor, changes) : resetSettings(ports, config, actor),
    );
  },
  baseline,
  inquire: (world, arena) =>
    request(world, "inquire", (ports) => {
      const { cluster, namespace } = arena;
      return world.rng.chance(0.5)
        ? ask(ports, TOPOLOGY, { cluster, namespace })
        : ask(ports, PREVIEW, { cluster, manifest: Manifest.parse(soundManifest(world.rng, arena)) });
    }),
  sentence: (world, arena) =>
    request(world, "inquire", async (ports) => {
      const { cluster, namespace } = arena;
      const manifest = await ask(ports, TRANSLATION, {
        cluster,
        namespace,
        intent: "kill one api pod for 10s",
      });
      submit(world, arena, printManifest(manifest));
    }),
  makeUnready(world, arena) {
    const { cluster, namespace } = arena;
    const name = world.rng.pick(targetable(arena));
    const setReady = (ready: boolean) => {
      world.trace?.(`${cluster} ${namespace}/${name} turns ${ready ? "ready" : "unready"}`);
      world.cluster(cluster).setReady(namespace, name, ready);
    };
    submit(world, arena, soundManifest(world.rng, arena));
    within(world, 10 * SECOND_MS, () => {
      setReady(false);
      // Now and then for longer than a recovery is waited for.
      const forMs = world.rng.chance(0.1) ? 8 * MINUTE_MS : world.rng.between(1, 25) * SECOND_MS;
      world.scheduler.at(world.scheduler.now + forMs, () => setReady(true));
    });
  },
  failUsers(world, arena) {
    const { cluster, namespace } = arena;
    submit(world, arena, soundManifest(world.rng, arena));
    // A probe pod sends each second's requests at its start, so it has to be known by then.
    const from = world.scheduler.now + world.rng.between(8 * SECOND_MS, 25 * SECOND_MS);
    const to = from + world.rng.between(500, 4 * SECOND_MS);
    world.trace?.(`the users of ${cluster} ${namespace} will be failed from ${from} to ${to}`);
    world.failures.push({ cluster, namespace, from, to });
    world.see({ type: "outage", cluster, namespace, from, to });
  },
  starveProbes(world, arena) {
    const { cluster, namespace } = arena;
    submit(world, arena, soundManifest(world.rng, arena));
    within(world, 25 * SECOND_MS, () => {
      const from = world.scheduler.now;
      const forMs = world.rng.between(2 * SECOND_MS, 40 * SECOND_MS);
      world.trace?.(`the probe pods of ${cluster} are starved for ${forMs} ms`);
      world.cluster(cluster).starve(forMs);
      world.see({ type: "starvation", cluster, namespace, from, to: from + forMs });
    });
  },
  outage(world, { cluster }) {
    outage(world, world.rng.pick([CONTROL_PLANE, CONTROL_PLANE, "store", cluster, cluster]), 2 * MINUTE_MS);
  },
} satisfies Record<string, Act>;

const HOW_OFTEN: Record<keyof typeof ACTS, number> = {
  burst: 10,
  scaleDuringFault: 2,
  optOutDuringFault: 1,
  haltDuringFault: 2,
  clearAll: 2,
  pause: 1,
  configure: 2,
  baseline: 1,
  inquire: 1,
  sentence: 1,
  makeUnready: 2,
  failUsers: 3,
  starveProbes: 1,
  outage: 2,
};

export function outage(world: World, part: string, mostMs: number): void {
  world.count("outages", world.clusters.has(part) ? "a cluster" : part);
  world.takeDown(part, world.rng.between(2 * SECOND_MS, mostMs));
}

const checkSpecs = (namespace: string) => ({
  k8s: { resource: "deployments", name: CHECKED, jsonpath: "{.status.readyReplicas}", expect_at_least: 1 },
  http: { url: `http://${CHECKED}.${namespace}:8080/`, expect_status: 200, interval: "250ms" },
});

/** Before anything goes wrong: each arena's checks, and most arenas' baselines. */
export function prepare(world: World): void {
  for (const arena of world.arenas) {
    if (world.rng.chance(0.85)) baseline(world, arena);
    if (!arena.check) continue;
    const spec = checkSpecs(arena.namespace)[arena.check.type];
    const checks = Checks.parse([{ name: "serving", ...arena.check, spec }]);
    request(world, "set checks", (ports, actor) => storeChecks(ports, arena, checks, actor));
  }
}

export function actWithin(world: World, ms: number): void {
  const { rng } = world;
  for (let left = rng.between(5, 12); left > 0; left--) {
    within(world, ms, () => ACTS[rng.weighted(HOW_OFTEN)](world, rng.pick(world.arenas)));
  }
}

/** Cycles would otherwise start for ever. A halt is left as it is, since it must not hold up any undo. */
export function turnAutonomyOff(world: World): void {
  for (const config of world.config.clusters) {
    request(world, "configure", (ports, actor) => configure(ports, config, actor, { enabled: false }));
  }
}

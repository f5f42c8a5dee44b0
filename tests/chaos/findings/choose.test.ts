import { expect, test } from "vitest";
import { experimentsFor, isSettled, manifestOf } from "../../../shared/chaos/findings/choose.ts";
import { experimentOf, FROM, mapOf, trial } from "../../support/trials.ts";

const listed = (map, options?) =>
  experimentsFor(map, options).map(
    ({ action, workload, dependency, member }) =>
      `${action} ${member ?? workload}${dependency ? `>${dependency}` : ""}`,
  );
const settled = (text, trials, changes?) => isSettled(experimentOf(text), { map: mapOf(changes), trials });

test("what finds most comes first, callers before callees, and an excluded workload never", () => {
  expect(listed(mapOf()).join(", ")).toBe(
    "refuse worker>db, refuse proxy>web, refuse web>api, refuse api>db, " +
      "evict worker, evict db, evict proxy, evict web, evict api, " +
      "drop proxy>web, drop web>api, drop api>db, kill db, drop worker>db, kill worker, kill proxy, kill web, kill api",
  );
});

test("an edge that is only in a manifest is not cut, and each role of a StatefulSet loses a member", () => {
  const experiments = listed(
    mapOf({ "web>api": { source: "envvar" }, db: { replicas: 3, roles: [["db-0"], ["db-1", "db-2"]] } }),
  );
  expect(experiments.filter((each) => /web>api|db-/.test(each))).toEqual([
    "evict db-0",
    "evict db-1",
    "kill db-0",
    "kill db-1",
  ]);
});

test("without network faults, callees are scaled to 0 in the place of drops", () => {
  expect(listed(mapOf(), { networkFaults: false }).filter((each) => /^(drop|scale)/.test(each))).toEqual([
    "scale-down db",
    "scale-down web",
    "scale-down api",
  ]);
});

test("a kill is skipped once an eviction has shown a single point, and a drop once the caller has crashed or is idle", () => {
  const outage = { checks: { page: { failures: 30, failedUntil: FROM + 3000 } } };
  const crash = { containers: [{ workload: "api", cause: "exit code 1" }] };
  const idle = [
    [trial("refuse api>db", { edges: { "api>db": { callsPerSecond: 0 } } })],
    { "api>db": { callsPerSecond: 0 } },
  ];
  expect([
    settled("kill db", [trial("evict db", outage)]),
    settled("kill db", [trial("evict db")]),
    settled("drop api>db", [trial("refuse api>db", crash)]),
    settled("drop api>db", ...idle),
    settled("drop api>db", [trial("refuse api>db")]),
  ]).toEqual([true, false, true, true, false]);
});

test("an eviction that may have been luck is repeated, three times at most", () => {
  const [clean, blip] = [trial("evict api"), trial("evict api", { checks: { page: { failures: 1 } } })];
  const bare = { api: { hasPreStop: false } };
  expect([
    settled("evict api", [clean]),
    settled("evict api", [blip]),
    settled("evict api", [blip, blip]),
    settled("evict api", [clean, clean], bare),
    settled("evict api", [clean, clean, clean], bare),
  ]).toEqual([true, false, true, false, true]);
});

test("a callee outside the arena is cut on its own port alone", () => {
  const map = mapOf({ "api>db": { to: "10.1.2.3", port: 5432, outside: true } });
  const aim = { namespace: "shop", map, durationMs: 30_000 };
  expect([
    manifestOf(experimentOf("refuse api>10.1.2.3"), aim).spec,
    manifestOf(experimentOf("drop web>api"), aim).spec,
  ]).toEqual([
    { direction: "egress", peer: "10.1.2.3", ports: [5432], reject: true },
    { direction: "egress", peer: "api" },
  ]);
});

test("an experiment that showed a weakness on a starved node is repeated, once", () => {
  const shown = { containers: [{ workload: "web", cause: "liveness" }], starved: true };
  const [first, second] = [trial("refuse web>api", shown), trial("refuse web>api", { ...shown, uid: "f-2" })];
  expect(settled("refuse web>api", [first])).toBe(false);
  expect(settled("refuse web>api", [first, second])).toBe(true);
  expect(settled("refuse web>api", [trial("refuse web>api", { starved: true })])).toBe(true);
  const failed = trial("refuse web>api", { checks: { page: { failures: 80 } }, starved: true });
  expect(settled("refuse web>api", [failed])).toBe(false);
});

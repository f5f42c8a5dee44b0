// Each kind of finding, and what only looks like it.
import { describe, expect, test } from "vitest";
import { dependencyOf, doubtsIn, findingsIn } from "../../../shared/chaos/findings/conclude.ts";
import { FROM, mapOf, trial, UNTIL } from "../../support/trials.ts";

const found = (trials, changes?) =>
  findingsIn({ map: mapOf(changes), trials }).map(({ kind, workload, dependency }) =>
    [kind, workload, dependency].filter(Boolean).join(" "),
  );
const doubted = (trials, changes?) => doubtsIn({ map: mapOf(changes), trials }).map(({ what }) => what);

const FAILS = { failures: 80, status: 500 };
const HANGS = { failures: 80, slowestMs: 13_000 };
const STUCK = { stuckMs: 12_100 };
const refusedWith502 = (call) =>
  trial(`refuse ${call}`, { checks: { page: { ...FAILS, status: 502 }, home: { ...FAILS, status: 502 } } });

test("that a check needs its database is no finding", () => {
  expect(
    found([
      trial("refuse api>db", { checks: { page: FAILS } }),
      trial("drop api>db", { checks: { page: FAILS } }),
    ]),
  ).toEqual([]);
});

describe("no-timeout", () => {
  test("is the caller's, when checks hang and its connections stay stuck", () => {
    const trials = [trial("drop api>db", { checks: { page: HANGS }, edges: { "api>db": STUCK } })];
    expect(findingsIn({ map: mapOf(), trials })).toMatchObject([
      {
        kind: "no-timeout",
        workload: "api",
        dependency: "db",
        summary: "api has no timeout on db: requests hung for 13.0 s, and 80 of 100 failed",
        evidence: [{ fault_uid: "f-drop api>db" }],
      },
    ]);
  });

  test("a timeout of 10 s is one", () => {
    const checks = { page: { ...FAILS, slowestMs: 10_010 } };
    expect(
      found([trial("drop api>db", { checks, edges: { "api>db": { stuckMs: 9200, unansweredMs: 9900 } } })]),
    ).toEqual([]);
  });

  const webGivesUpAt1400 = trial("drop web>api", { checks: { page: { ...FAILS, slowestMs: 1420 } } });
  const keepsItsSocket = (slowestMs) =>
    trial("drop api>db", { checks: { page: { ...FAILS, slowestMs } }, edges: { "api>db": STUCK } });

  test("a client that times out and keeps its socket has one", () => {
    const trials = [webGivesUpAt1400, keepsItsSocket(720)];
    expect([found(trials), doubted(trials)]).toEqual([[], []]);
  });

  test("its own caller's timeout does not hide it", () => {
    expect(found([webGivesUpAt1400, keepsItsSocket(1410)])).toEqual(["no-timeout api db"]);
  });

  test("two callers that share a deadline, and keep their connections, leave a doubt", () => {
    const givingUp = (call) =>
      trial(`drop ${call}`, { checks: { page: { ...FAILS, slowestMs: 2000 } }, edges: { [call]: STUCK } });
    const trials = [givingUp("web>api"), givingUp("api>db")];
    expect([found(trials), doubted(trials)]).toEqual([[], ["whether api has a timeout on db"]]);
  });

  test("a request that was as slow as its caller's timeout, and passed, was not given up on", () => {
    const givingUp = trial("drop web>api", { checks: { page: { ...FAILS, slowestMs: 1000 } } });
    const dropped = (page) => trial("drop api>db", { checks: { page }, edges: { "api>db": STUCK } });
    expect(found([givingUp, dropped({ slowestMs: 1100 })])).toEqual([]);
    expect(found([givingUp, dropped({ ...FAILS, slowestMs: 1100 })])).toEqual(["no-timeout api db"]);
  });

  test("a connection on which the client spoke last, long before the fault, is no hung request", () => {
    expect(
      found([trial("drop api>db", { edges: { "api>db": { ...STUCK, unansweredMs: 90_000 } } })]),
    ).toEqual([]);
  });

  test("requests that no check sends show it too, unless the workload holds requests by design", () => {
    const trials = [trial("drop api>db", { edges: { "api>db": { ...STUCK, unansweredMs: 12_500 } } })];
    expect([found(trials), found(trials, { api: { holdsRequests: true } })]).toEqual([
      ["no-timeout api db"],
      [],
    ]);
  });

  test("stuck connections alone leave a doubt", () => {
    const trials = [trial("drop worker>db", { edges: { "worker>db": STUCK } })];
    expect([found(trials), doubted(trials)]).toEqual([[], ["whether worker has a timeout on db"]]);
  });

  test("a proxy that waits for a service which hangs is not the culprit", () => {
    const hanging = (call) => trial(`drop ${call}`, { checks: { page: HANGS }, edges: { [call]: STUCK } });
    const oneRoute = trial("refuse proxy>web", { checks: { page: { ...FAILS, status: 502 } } });
    expect(found([oneRoute, hanging("proxy>web"), hanging("web>api")])).toEqual(["no-timeout web api"]);
    expect(found([refusedWith502("proxy>web"), hanging("proxy>web")])).toEqual([]);
    // Behind a proxy, a 502 is the app's own choice of status.
    expect(found([refusedWith502("web>api"), hanging("web>api")])).toEqual(["no-timeout web api"]);
  });
});

describe("a caller that goes down", () => {
  const liveness = { failingProbes: [{ workload: "api", type: "liveness", at: FROM }] };
  const restarted = (cause, watched?, text = "refuse api>db") =>
    trial(text, { containers: [{ workload: "api", cause }], watched });

  test.each([
    ["liveness", undefined, "liveness-cascade"],
    ["exit code 137", liveness, "liveness-cascade"],
    ["exit code 1", liveness, "crash-on-dependency"],
    ["exit code 0", undefined, "crash-on-dependency"],
    ["out of memory", undefined, "crash-on-dependency"],
  ])("with %s, and its probe %j, is a %s", (cause, watched, kind) => {
    expect(found([restarted(cause, watched)])).toEqual([`${kind} api db`]);
  });

  test("an exit that Kubernetes has not counted yet is one", () => {
    const watched = { exits: [{ workload: "worker", cause: "exit code 1" }] };
    expect(found([trial("refuse worker>db", { watched })])).toEqual(["crash-on-dependency worker db"]);
  });

  test("a second stop by the kubelet is no crash, though its event was dropped", () => {
    expect(found([restarted("liveness"), restarted("exit code 0", undefined, "drop api>db")])).toEqual([
      "liveness-cascade api db",
    ]);
  });

  test("a probe that fails, with no restart seen, leaves a doubt", () => {
    const trials = [trial("refuse api>db", { watched: liveness })];
    expect([found(trials), doubted(trials)]).toEqual([[], ["whether api is restarted without db"]]);
  });

  const unready = { unready: [{ workload: "api", at: FROM + 4000 }] };
  test("all pods unready is a cascade if a check that did not need the dependency goes through them", () => {
    const late = { ...FAILS, failedFrom: FROM + 4500 };
    expect(
      found([trial("refuse api>db", { checks: { page: FAILS, home: late }, watched: unready })]),
    ).toEqual(["readiness-cascade api db"]);
    const allNeedIt = [trial("refuse api>db", { checks: { page: FAILS, home: FAILS }, watched: unready })];
    expect([found(allNeedIt), doubted(allNeedIt).length]).toEqual([[], 1]);
  });

  test("pods that turn unready as they are restarted, or that serve nobody, are no readiness-cascade", () => {
    expect(found([restarted("liveness", { ...liveness, ...unready })])).toEqual(["liveness-cascade api db"]);
    expect(
      found([trial("refuse worker>db", { watched: { unready: [{ workload: "worker", at: FROM }] } })]),
    ).toEqual([]);
  });
});

describe("retry-storm", () => {
  test.each([
    ["three retries of each call", { callsPerSecond: 40 }, []],
    ["six tries", { callsPerSecond: 60 }, ["retry-storm api db"]],
    ["as many more calls as it gets more requests", { callsPerSecond: 60, servedPerSecond: 120 }, []],
  ])("%s", (_, figures, expected) => {
    expect(found([trial("refuse api>db", { edges: { "api>db": figures } })])).toEqual(expected);
  });

  test("is the fault of whoever retries the errors that it is passed", () => {
    const edges = {
      "api>db": { callsPerSecond: 60, servedPerSecond: 120 },
      "web>api": { callsPerSecond: 60 },
    };
    expect(found([trial("refuse api>db", { edges })])).toEqual(["retry-storm web api"]);
  });

  test("a quiet edge that reconnects a few times a second is none", () => {
    const trials = [trial("refuse worker>db", { edges: { "worker>db": { callsPerSecond: 5 } } })];
    expect(found(trials, { "worker>db": { callsPerSecond: 0.2 } })).toEqual([]);
  });
});

describe("after the fault", () => {
  const restart = (cured) => ({ restarts: [{ workload: "worker", silent: ["db"], cured }] });
  test("an edge that only a restart brings back is a no-reconnect, and one that it does not is none", () => {
    expect(found([trial("refuse worker>db", { watched: restart(true) })])).toEqual([
      "no-reconnect worker db",
    ]);
    expect(found([trial("refuse worker>db", { watched: restart(false) })])).toEqual([]);
  });

  const lagging = (text, lagMs, watched?) =>
    trial(text, { checks: { page: { ...FAILS, failedUntil: UNTIL + lagMs } }, watched });
  test("checks that go on failing are a slow-recovery, but not while pods start or TCP backs off", () => {
    expect(found([lagging("refuse api>db", 30_000)])).toEqual(["slow-recovery api db"]);
    expect(found([lagging("refuse api>db", 10_000)])).toEqual([]);
    expect(found([lagging("refuse api>db", 30_000, { podsWellAt: UNTIL + 29_000 })])).toEqual([]);
    expect(found([lagging("drop api>db", 15_000)])).toEqual([]);
  });

  test("after a lost pod, the lag is the caller's that was slow before", () => {
    expect(found([lagging("refuse api>db", 30_000), lagging("evict db", 30_000)])).toEqual([
      "slow-recovery api db",
      "single-point db",
    ]);
  });
});

describe("a lost pod", () => {
  const losing = (text, failures, forMs, more?) =>
    trial(text, { checks: { page: { failures, failedUntil: FROM + forMs } }, ...more });

  test("of one replica is a single-point if requests fail for a while", () => {
    expect([found([losing("evict db", 30, 3000)]), found([losing("kill db", 2, 200)])]).toEqual([
      ["single-point db"],
      [],
    ]);
  });

  test("that the checks need is a single-point if requests wait for the next pod, though few fail", () => {
    const stalled = trial("evict db", {
      checks: { page: { failures: 2, failedUntil: FROM + 200, slowestMs: 3100 } },
    });
    expect([
      found([trial("refuse api>db", { checks: { page: FAILS } }), stalled]),
      found([trial("refuse api>db"), stalled]),
    ]).toEqual([["single-point db"], []]);
  });

  test("of several is a drops-on-shutdown if evicted, and nothing if killed", () => {
    expect([found([losing("evict api", 5, 500)]), found([losing("kill api", 5, 500)])]).toEqual([
      ["drops-on-shutdown api"],
      [],
    ]);
  });

  test("drops nothing if good answers were merely late", () => {
    expect(
      found([
        trial("evict api", {
          checks: { page: { failures: 5, status: 502 }, home: { failures: 4, status: 200 } },
        }),
      ]),
    ).toEqual([]);
  });

  test("one failed request counts only if another eviction fails one too", () => {
    const [blip, clean] = [losing("evict api", 1, 100), trial("evict api")];
    expect([found([blip, clean, clean]), found([blip, clean, blip])]).toEqual([
      [],
      ["drops-on-shutdown api"],
    ]);
  });

  test("the only member of its role is a single-point, however many replicas there are", () => {
    const primary = {
      ...losing("evict db", 30, 7000),
      experiment: { action: "evict", workload: "db", member: "db-0" },
    };
    expect(found([primary], { db: { replicas: 3, roles: [["db-0"], ["db-1", "db-2"]] } })).toEqual([
      "single-point db",
    ]);
  });

  test("is a single point though its caller crashes too, if the checks failed as soon as it was refused", () => {
    const containers = [{ workload: "api", cause: "exit code 1" }];
    const trials = [
      trial("refuse api>db", { checks: { page: FAILS }, containers }),
      losing("evict db", 30, 3000, { containers }),
    ];
    expect(found(trials)).toEqual(["crash-on-dependency api db", "single-point db"]);
  });

  test("is no single point if another member takes over before it is back", () => {
    const primary = {
      ...losing("evict db", 30, 3000, { watched: { podsWellAt: FROM + 45_000 } }),
      experiment: { action: "evict", workload: "db", member: "db-0" },
    };
    expect(found([primary], { db: { replicas: 3, roles: [["db-1", "db-2"], ["db-0"]] } })).toEqual([]);
  });

  test("is not blamed for the requests that a crashing caller fails", () => {
    const containers = [{ workload: "web", cause: "exit code 1" }];
    expect(found([losing("evict api", 20, 2000, { containers })])).toEqual(["crash-on-dependency web api"]);
  });
});

test("an edge is hard, soft or not exercised by what the checks did at once", () => {
  const dependency = (trials, changes?) =>
    dependencyOf(mapOf(changes).edges[3], { map: mapOf(changes), trials });
  const unexercised = { "api>db": { exercised: false } };
  const cascade = {
    checks: { page: { ...FAILS, failedFrom: FROM + 6000 } },
    containers: [{ workload: "api", cause: "liveness" }],
  };
  expect([
    dependency([trial("refuse api>db", { checks: { page: FAILS } })]),
    dependency([trial("refuse api>db")]),
    dependency([trial("refuse api>db", cascade)]),
    dependency([trial("refuse api>db")], unexercised),
    dependency(
      [trial("refuse api>db"), trial("drop api>db", { checks: { page: { slowestMs: 500 } } })],
      unexercised,
    ),
    dependency([]),
  ]).toEqual(["hard", "soft", "soft", "not-exercised", "soft", "not-exercised"]);
});

describe("on a node that is short of CPU", () => {
  const RESTARTED = { containers: [{ workload: "web", cause: "liveness" }] };
  const starved = trial("refuse web>api", { ...RESTARTED, starved: true });
  const repeat = (more) => trial("refuse web>api", { uid: "f-again", ...more });

  test("harm that was seen once is a doubt", () => {
    expect(found([starved])).toEqual([]);
    expect(doubted([starved])).toEqual(["whether web is restarted by its liveness probe when api is away"]);
  });

  test.each([
    [{}, []],
    [{ starved: true }, []],
    [RESTARTED, ["liveness-cascade web api"]],
    [{ ...RESTARTED, starved: true }, ["liveness-cascade web api"]],
  ])("a repeat settles it: %j", (more, findings) => {
    const trials = [starved, repeat(more)];
    expect([found(trials), doubted(trials)]).toEqual([findings, []]);
  });

  test("an edge is hard only if the checks failed in the repeat too", () => {
    const failed = (more) => trial("refuse web>api", { checks: { page: FAILS }, starved: true, ...more });
    const map = mapOf();
    const edge = map.edges.find(({ from }) => from === "web");
    const graded = (...trials) => dependencyOf(edge, { map, trials });
    expect(graded(failed())).toBe("not-exercised");
    expect(graded(failed(), repeat())).toBe("soft");
    expect(graded(repeat(), failed())).toBe("soft");
    expect(graded(failed(), failed({ uid: "f-again" }))).toBe("hard");
  });

  test("what the caller's connections showed needs no repeat", () => {
    const hang = { checks: { page: HANGS }, edges: { "api>db": STUCK }, starved: true };
    expect(found([trial("drop api>db", hang)])).toEqual(["no-timeout api db"]);
  });
});

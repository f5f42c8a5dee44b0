import { expect, test } from "vitest";
import { summaryOf } from "../../shared/report/summary.ts";

const day = (number) => `2030-01-${String(number).padStart(2, "0")}T10:00:00.000Z`;
const SCORE = { score: 80, coverage: 60, cells: 10, passed: 4, weak: 2 };
const weakness = (kind, workload, verdict = "degraded") => ({
  workload,
  finding: { kind, workload, dependency: "db" },
  evidence: { verdict },
  changed: [],
  advice: `Mend ${workload}.`,
});
const arena = (namespace, more) => ({ cluster: "eu", namespace, ...SCORE, weaknesses: [], ...more });
const gate = (file, standing) => ({ cluster: "eu", namespace: "shop", file, standing });
const WATCHED = [{ name: "shop", measured_at: day(31), slos: [{ id: "checkout", burn: 0 }] }];

const summary = (more) =>
  Object.fromEntries(
    summaryOf({
      subject: "the fleet",
      since: day(10),
      overall: { ...SCORE, series: [] },
      arenas: [arena("shop")],
      incidents: { rows: [], isCut: false, domains: WATCHED },
      gates: { rows: [], isCut: false },
      clusters: [],
      unread: [],
      ...more,
    }),
  );

test("what did not recover is named first, and is the first to mend", () => {
  const arenas = [
    arena("shop", { score: 50, weaknesses: [weakness("no-timeout", "web")] }),
    arena("blog", { weaknesses: [weakness("no-reconnect", "api", "not-recovered")] }),
    arena("new", { score: null, coverage: 0 }),
  ];
  expect(summary({ arenas })).toMatchObject({
    Standing: expect.stringMatching(
      /is 80 out of 100\. 6 of 10 .* eu\/shop, at 50\. Too little is known of eu\/new\.$/,
    ),
    Weaknesses: "2 are open: api never reconnects to db (eu/blog); web has no timeout on db (eu/shop).",
    "Next steps": expect.stringMatching(
      /^Fix the weaknesses, the worst first\. Mend api\. Run an assessment/,
    ),
  });
});

test("changes are measured from the start of the period", () => {
  const series = [
    { at: day(1), score: 10, coverage: 50, weak: 9 },
    { at: day(9), score: 90, coverage: 60, weak: 1 },
    { at: day(20), score: 70, coverage: 60, weak: 3 },
  ];
  expect(summary({ overall: { ...SCORE, series } }).Changes).toBe(
    "Since 10 January 2030, the score fell from 90 to 80 and failed scenarios rose from 1 to 2.",
  );
  expect(summary({ overall: { ...SCORE, series: series.slice(2) } }).Changes).toContain(
    "began on 20 January",
  );
});

test("each incident is counted once, and those of Simian's own faults apart", () => {
  const rows = [
    { status: "waiting", open: true, action: "restart", service: "cart" },
    { status: "success" },
    { status: "success", answered_by: "ann" },
    { status: "success", undone_by: "bo" },
    { status: "declined" },
    { status: "expired" },
    { status: "temporary", faults: ["f-1"] },
  ];
  expect(summary({ incidents: { rows, isCut: true, domains: WATCHED } })).toMatchObject({
    Incidents:
      "Simian recorded at least 6 incidents: 1 waits for a person, 1 had its fix taken back by a person, 1 was fixed by the healer, 1 was fixed once a person approved and 2 closed with no action taken. Its own test faults caused 1 more.",
    "Next steps": expect.stringMatching(/^Approve or deny restart for cart\./),
  });
});

test("no incident is not good news where an SLO is not measured", () => {
  const domains = [{ ...WATCHED[0], slos: [{ id: "checkout", problem: "no data" }] }];
  expect(summary({ incidents: { rows: [], isCut: false, domains } }).Incidents).toContain(
    "cannot measure checkout",
  );
});

test("a gate fails until it has passed", () => {
  const rows = [gate("a", "unjudged"), gate("b", "passed"), gate("a", "failed"), gate("b", "failed")];
  expect(summary({ gates: { rows, isCut: false } }).Releases).toBe(
    "Release gates had 4 runs: 1 passed, 2 failed and 1 could not be judged. Still failing: a in eu/shop.",
  );
});

test("a change of the checks mends nothing, and one of a workload may have", () => {
  const after = (...changed) =>
    summary({
      overall: { ...SCORE, series: [{ at: day(20), ...SCORE }] },
      arenas: [
        arena("shop", {
          weaknesses: [{ ...weakness("no-timeout", "web"), changed }, weakness("single-point", "seats")],
        }),
      ],
    });
  expect(after("the checks").Changes).not.toContain("may be fixed");
  expect(after("the checks")["Next steps"]).toMatch(/^Fix the weaknesses, the worst first\. Mend web\. Run/);
  expect(after("web", "the checks")).toMatchObject({
    Changes: expect.stringContaining("One weakness may be fixed already"),
    "Next steps": expect.stringMatching(/^Fix what is weak\. Mend seats\. Test web again/),
  });
});

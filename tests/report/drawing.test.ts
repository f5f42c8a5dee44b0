import { expect, test } from "vitest";
import { calibrationPlots } from "../../shared/report/calibration.ts";
import { heatMap } from "../../shared/report/heat-map.ts";
import { h, htmlOf, slot } from "../../shared/report/markup.ts";
import { scoreChart, stepPaths, worstFirst } from "../../shared/report/score.ts";
import { describeByCheck } from "../../shared/views/impact.ts";

test("text stays text, in an element and in an attribute, and a slot leaves its children", () => {
  const text = '"><b>&';
  expect(htmlOf(h("p", { title: text, id: undefined }, [text, false, 0], slot("fault", "f-1", "it")))).toBe(
    '<p title="&#34;&#62;&#60;b&#62;&#38;">&#34;&#62;&#60;b&#62;&#38;0it</p>',
  );
});

test("a score holds until the next, and one that was not measured is a gap and no zero", () => {
  expect(
    stepPaths([
      [0, 0],
      [20, 50],
      [40, null],
      [70, 100],
      [100, 100],
    ]),
  ).toEqual(["M0,0H20V50H40", "M70,100H100V100H100"]);
});

test("a series of one moment is drawn at the right edge", () => {
  const chart = htmlOf(scoreChart([{ at: "2030-01-01T10:00:00.000Z", score: 75, coverage: 10, weak: 1 }]));
  expect(chart).toContain('cx="100%" cy="25%"');
  expect(chart).not.toContain("NaN");
});

test("the worst arena comes first, and one with no score last", () => {
  const arenas = [null, 100, 0, 50].map((score) => ({ score, weak: 0 }));
  expect(worstFirst(arenas).map(({ score }) => score)).toEqual([0, 50, 100, null]);
});

test("a healer that is too sure is drawn under the diagonal, and no cases make no plot", () => {
  const drills = {
    cases: 4,
    brier: 0.5,
    bins: [{ from: 0.7, to: 0.8, cases: 4, confidence: 0.75, success_rate: 0.25 }],
  };
  const plots = htmlOf(calibrationPlots({ all: drills, drills, incidents: { cases: 0, bins: [] } }));
  expect(plots).toContain('class="diagonal" d="M0,220L220,0"');
  expect(plots.match(/<circle cx="\d+" cy="\d+"/g)).toEqual(['<circle cx="165" cy="165"']);
  expect(plots).toMatch(/Real incidents<\/h3><p[^>]*>No action has been judged/);
});

test("a heat map says which of its columns are not counted", () => {
  const drawn = (...kinds) => {
    const failures = kinds.map((failure) => ({ failure, state: "untested" }));
    return htmlOf(heatMap({ workloads: [{ kind: "Deployment", name: "web", failures }], weaknesses: [] }));
  };
  expect(drawn("pod-loss", "crash")).toMatch(
    /it loses a pod<.*it crashes \(not counted\).*none under crash\./,
  );
  expect(drawn("pod-loss")).not.toContain("count");
});

test("one check's figure is told apart from that of all checks", () => {
  const summary = "113 of 120 book requests failed";
  const checks = [113, 0].map((failures) => ({ requests: 120, failures }));
  expect(describeByCheck({ summary, checks })).toBe(
    `2 checks sent 240 requests in all. By check: ${summary}`,
  );
  expect(describeByCheck({ summary, checks: checks.slice(0, 1) })).toBe(summary);
});

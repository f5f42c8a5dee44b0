// Reliability diagrams: how sure the healer was, against how often its action worked.
import { plural } from "../core/text.ts";
import type { Calibration, Reliability } from "../heal/schemas.ts";
import { h, type Markup } from "./markup.ts";
import { type Column, definitions, empty, note, table } from "./parts.ts";

type Bin = Reliability["bins"][number];

const SIDE = 220;
const xOf = (confidence: number): number => Math.round(SIDE * confidence);
const yOf = (rate: number): number => SIDE - xOf(rate);

const describeBin = ({ confidence, success_rate: rate, cases }: Bin): string =>
  `said ${confidence.toFixed(2)}, worked ${rate.toFixed(2)}, in ${plural(cases, "case")}`;

function diagram(title: string, bins: Bin[]): Markup {
  const grid = [0, 0.25, 0.5, 0.75, 1].map((value) => [
    h("path", { class: "rule", d: `M0,${yOf(value)}H${SIDE}M${xOf(value)},0V${SIDE}` }),
    h("text", { class: "tick-y", x: -8, y: yOf(value) }, value),
    h("text", { x: xOf(value), y: SIDE + 18 }, value),
  ]);
  const marks = bins.map((bin) => {
    const [cx, cy] = [xOf(bin.confidence), yOf(bin.success_rate)];
    // The area grows with the cases, on one scale for both diagrams, so that a lone case looks like one.
    const r = Math.min(3 + Math.sqrt(bin.cases), 13).toFixed(1);
    return [
      h("path", { class: "gap", d: `M${cx},${yOf(bin.confidence)}V${cy}` }),
      h("circle", { cx, cy, r }, h("title", {}, describeBin(bin))),
    ];
  });
  return h(
    "svg",
    {
      class: "plot",
      viewBox: `-56 -16 ${SIDE + 72} ${SIDE + 58}`,
      role: "img",
      "aria-label": `Reliability diagram of ${title.toLowerCase()}: ${bins.map(describeBin).join("; ")}`,
    },
    grid,
    h("path", { class: "diagonal", d: `M0,${SIDE}L${SIDE},0` }),
    h("text", { x: xOf(0.25), y: yOf(0.86) }, "too modest"),
    h("text", { x: xOf(0.75), y: yOf(0.11) }, "too sure"),
    h("text", { x: SIDE / 2, y: SIDE + 36 }, "Confidence"),
    h("text", { transform: `translate(-44,${SIDE / 2}) rotate(-90)` }, "Success rate"),
    marks,
  );
}

const COLUMNS: Column<Bin>[] = [
  ["Confidence", ({ from, to }) => `${from.toFixed(1)}–${to.toFixed(1)}`],
  ["Cases", ({ cases }) => cases, "end"],
  ["Said", ({ confidence }) => confidence.toFixed(2), "end"],
  ["Worked", ({ success_rate: rate }) => rate.toFixed(2), "end"],
];

function panel(title: string, { cases, brier, baseline_brier: baseline, bins }: Reliability): Markup {
  if (brier === undefined) return h("div", {}, h("h3", {}, title), empty("No action has been judged yet."));
  const figures = definitions("facts", [
    ["Brier score", h("span", { class: "figure" }, brier.toFixed(3))],
    ["Baseline", baseline?.toFixed(3)],
    ["Cases", String(cases)],
  ]);
  return h(
    "div",
    {},
    h("h3", {}, title),
    h(
      "div",
      { class: "reliability" },
      diagram(title, bins),
      h("div", {}, figures, table(COLUMNS, bins, { compact: true })),
    ),
  );
}

export function calibrationPlots({ all, drills, incidents }: Calibration): Markup {
  if (all.cases === 0)
    return empty("No action has been judged yet. A drill makes cases without waiting for an incident.");
  return [
    h("div", { class: "calibration" }, panel("Drills", drills), panel("Real incidents", incidents)),
    note(
      "This shows whether the healer is as often right as it is sure. An action worked if it met its target and, in a drill, was the expected remedy. On the diagonal, confidence means what it says, and a larger dot is more cases. The Brier score is its mean squared error, so 0 is perfect. The baseline is what always saying the overall success rate would score.",
    ),
  ];
}

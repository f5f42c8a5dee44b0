// Workloads against kinds of failure. A state is told by its word and its sign, as well as by colour.
import {
  type ArenaResilience,
  type Cell,
  CORE_FAILURES,
  Failure,
  type Weakness,
  type WorkloadResilience,
} from "../chaos/resilience/schemas.ts";
import { plural } from "../core/text.ts";
import { h, type Markup, slot, textOf } from "./markup.ts";
import { message } from "./message.ts";
import { empty, note as footnote, small, time } from "./parts.ts";
import { inWords } from "./prose.ts";
import { arenaName, percent } from "./score.ts";
import { sentence } from "./sentence.ts";
import { describeUncounted } from "./weaknesses.ts";

const FAILURES: Record<Failure, string> = {
  "pod-loss": "it loses a pod",
  hang: "its calls hang",
  outage: "a callee is down",
  crash: "it crashes",
  slow: "it is slow",
  pressure: "CPU or memory",
  "node-loss": "a node is lost",
  "zone-loss": "a zone is lost",
  "disk-full": "its disk fills",
  other: "any other fault",
};

/** The signs are paths, since a reader's fonts may lack such characters. */
const STATES: Record<Cell["state"], [sign: string, meaning: string]> = {
  passed: ["M2,6.5L5,9.5L10,3", "tried, and nothing found"],
  weak: ["M2.5,2.5L9.5,9.5M9.5,2.5L2.5,9.5", "a weakness stands against it"],
  reset: ["M10,6A4,4 0 1 1 8.5,2.9M9,0.8V3.4H6.4", "changed since it passed"],
  expired: ["M3,1.5H9L3,10.5H9z", "passed too long ago"],
  inconclusive: ["M1.5,7Q3.5,3 6,6T10.5,5", "tried, and nothing proved"],
  untested: ["M3,6a3,3 0 1 0 6,0a3,3 0 1 0-6,0", "never tried"],
  exempt: ["M2.5,6H9.5", "nothing to try"],
};

const sign = (state: Cell["state"]): Markup =>
  h("svg", { viewBox: "0 0 12 12", "aria-hidden": "true" }, h("path", { d: STATES[state][0] }));

/** A verdict's detail names its check, and a finding's is a sum of them all. */
function whatFailed({ finding, evidence: { detail, impact } }: Weakness): Markup {
  const failed = impact?.checks.filter(({ failures }) => failures > 0) ?? [];
  if (!finding || failed.length === 0) return h("p", {}, message(detail));
  return failed.map(({ name, failures, requests }) =>
    h("p", {}, "The check ", h("strong", {}, name), ` failed ${failures} of ${plural(requests, "request")}.`),
  );
}

/** A popover opens by key or by touch, and needs no script. */
function tile(cell: Cell, { name }: WorkloadResilience, id: string, weaknesses: Weakness[]): Markup {
  const { state, failure, note, at, fault_uid: uid } = cell;
  const style = { class: `tile is-${state}` };
  const content = [sign(state), h("span", {}, state)];
  // There is no more to say, and a large arena has hundreds of these to tab through.
  if (state === "untested" || state === "exempt")
    return h("span", { ...style, title: note && textOf(sentence(note)) }, content);
  const title = `${name}, ${failure}: ${state}`;
  return [
    h("button", { ...style, popoverTarget: id, "aria-label": title }, content),
    h(
      "div",
      { id, popover: "auto" },
      h("strong", {}, title),
      h("p", {}, message(note)),
      weaknesses
        .filter(({ evidence }) => evidence.fault_uid === uid)
        .slice(0, 1)
        .map(whatFailed),
      uid && at && h("p", { class: "muted" }, slot("fault", uid, uid), ", ", time(at)),
      weaknesses
        .filter(({ uncounted }) => uncounted)
        .slice(0, 1)
        .map((each) => h("p", {}, describeUncounted(each))),
    ),
  ];
}

export function heatMap(arena: ArenaResilience): Markup {
  const { workloads, surveyed_at: surveyedAt } = arena;
  if (workloads.length === 0)
    return empty(
      surveyedAt
        ? "This arena has no workload that a fault may reach."
        : "Its workloads have never been read.",
    );
  const columns = Failure.options.filter((failure) =>
    workloads.some(({ failures }) => failures.some((cell) => cell.failure === failure)),
  );
  const uncounted = columns.filter((failure) => !CORE_FAILURES.some((core) => core === failure));
  const against = Map.groupBy(
    arena.weaknesses,
    (each) => `${each.workload_kind}/${each.workload}/${each.failure}`,
  );
  const rows = workloads.map((workload) => {
    const { kind, name, score, coverage, failures } = workload;
    const cells = columns.map((failure) => {
      const cell = failures.find((each) => each.failure === failure);
      const id = `${arenaName(arena)}/${kind}/${name}/${failure}`;
      return h(
        "td",
        {},
        cell
          ? tile(cell, workload, id, against.get(`${kind}/${name}/${failure}`) ?? [])
          : h("span", { class: "unseen" }, "no cell"),
      );
    });
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, name, kind !== "Deployment" && small(kind)),
      cells,
      h("td", { class: "sum" }, score ?? "–"),
      h("td", { class: "sum" }, percent(coverage)),
    );
  });
  const heads = [
    h("th", { scope: "col" }, "Workload"),
    columns.map((failure) =>
      h(
        "th",
        { scope: "col", class: "kind" },
        h("span", {}, failure),
        " ",
        small(FAILURES[failure], uncounted.includes(failure) && " (not counted)"),
      ),
    ),
    ["Score", "Coverage"].map((head) => h("th", { scope: "col", class: "sum" }, h("span", {}, head))),
  ];
  const shown = new Set<string>(workloads.flatMap(({ failures }) => failures.map(({ state }) => state)));
  const legend = (Object.keys(STATES) as Cell["state"][])
    .filter((state) => shown.has(state))
    .map((state) =>
      h(
        "li",
        {},
        h("span", { class: `tile is-${state}` }, sign(state)),
        h("span", {}, h("strong", {}, state), " ", STATES[state][1]),
      ),
    );
  return [
    h(
      "div",
      { class: "heat-map", tabIndex: 0, role: "group", "aria-label": `Heat map of ${arenaName(arena)}` },
      h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows)),
    ),
    h("ul", { class: "legend", "aria-label": "States" }, legend),
    uncounted.length > 0 &&
      footnote(
        `The score and the coverage count the cells under ${inWords([...CORE_FAILURES])} that are not exempt, and none under ${inWords(uncounted)}.`,
      ),
  ];
}

// The page for a team: what was found in its workloads, and what was not tried on them.
import { describeExperiment, type Finding, type Fix } from "../../chaos/findings/schemas.ts";
import { listed, plural } from "../../core/text.ts";
import { documentOf, panel } from "../../report/document.ts";
import { h, type Markup } from "../../report/markup.ts";
import { badge, code, definitions, empty, muted, note, small, table, time } from "../../report/parts.ts";
import {
  answeredIn,
  describeChecks,
  describeEarlyEnd,
  describeRun,
  untriedByReason,
} from "../../views/assessment.ts";
import { describeByCheck } from "../../views/impact.ts";
import type { AssessmentView } from "../schemas.ts";
import { type AssessmentFile, stemmer, yamlOf } from "./file.ts";
import { commandsFor, fixesIn, type WorkloadFix } from "./patches.ts";

const NO_TEAM = "no-team";
const OPENING = "<!doctype html>\n<!-- Written by simian assess -->\n";

const proofOf = ({ proof }: Fix): Markup =>
  proof && [
    h("div", {}, `Without the patch: ${proof.before.summary}`),
    h("div", {}, `With it: ${proof.after.summary}`),
    small(proof.fault_uid),
  ];

const findingItem = ({ kind, workload, dependency, summary, impact, evidence, fix }: Finding): Markup =>
  h(
    "li",
    {},
    h(
      "div",
      { class: "row" },
      h("h3", {}, summary),
      badge("bad", kind),
      fix.proven !== null &&
        (fix.proven ? badge("good", "fix proven") : badge("warn", "fix did not cure it")),
    ),
    definitions("account", [
      ["Culprit", [workload, dependency !== null && muted(`, calling ${dependency}`)]],
      ["Impact", describeByCheck(impact)],
      [
        "Evidence",
        evidence.map(({ fault_uid: uid, experiment, observed }) =>
          h("div", {}, observed, small(`${describeExperiment(experiment)}, ${uid}`)),
        ),
      ],
      ["Advice", fix.advice],
      [
        "Patch",
        fix.patch !== null &&
          h("a", { href: `#${encodeURIComponent(workload)}` }, `The patch of ${workload}`),
      ],
      ["Proof", proofOf(fix)],
    ]),
  );

function patchItem(fix: WorkloadFix, namespace: string): Markup {
  const commands = Object.values(commandsFor(fix, namespace));
  return h(
    "li",
    { id: fix.workload },
    h("h3", {}, fix.workload),
    definitions("account", [
      ["For", fix.findings.map(({ kind }) => kind).join(", ")],
      ["Patch", h("pre", { tabindex: 0 }, yamlOf([fix.patch]))],
      ["With it", fix.resources.length > 0 && h("pre", { tabindex: 0 }, yamlOf(fix.resources))],
      ["Apply", commands.map((command) => h("span", { class: "command" }, code(command)))],
    ]),
  );
}

const list = (items: Markup[]): Markup => h("ul", { class: "weaknesses" }, items);

/** What names one of the team's workloads, and what names nobody's. */
function concerns(what: string, own: Set<string>, { workloads }: AssessmentView): boolean {
  const words = what.split(/[\s",]+/);
  const named = workloads.filter(({ name }) => words.includes(name));
  return named.length === 0 || named.some(({ name }) => own.has(name));
}

function bodyOf(title: string, own: Set<string>, view: AssessmentView): Markup {
  const { id, cluster, namespace, started_at: at, notes } = view;
  const findings = view.findings.filter(({ workload }) => own.has(workload));
  const fixes = fixesIn(view).filter(({ workload }) => own.has(workload));
  const tried = answeredIn(view).filter(
    ({ workload, dependency = "" }) => own.has(workload) || own.has(dependency),
  );
  const untried = untriedByReason(view.untried.filter(({ what }) => concerns(what, own, view)));
  const earlyEnd = describeEarlyEnd(view);
  const none =
    tried.length > 0 ? "None was found in what was tried." : "None is known, because nothing was tried.";
  return h(
    "main",
    {},
    h("header", {}, h("h1", {}, title), muted(time(at), ` · cluster ${cluster} · assessment ${id}`)),
    earlyEnd && h("div", { class: "banner warn" }, h("p", {}, earlyEnd)),
    panel(
      findings.length > 0 ? plural(findings.length, "finding") : "Findings",
      findings.length > 0 ? list(findings.map(findingItem)) : empty(none),
    ),
    fixes.length > 0 && panel("Patches", list(fixes.map((fix) => patchItem(fix, namespace)))),
    untried.length > 0 &&
      panel(
        "Not tried",
        table<(typeof untried)[number]>(
          [
            ["What", ({ what }) => what.map((each) => h("div", {}, each)), "prose"],
            ["Why", ({ why }) => why, "prose"],
          ],
          untried,
        ),
      ),
    panel(
      "Tried",
      tried.length > 0 &&
        table<(typeof tried)[number]>(
          [
            ["Experiment", describeRun, "prose"],
            ["Answer", ({ answer }) => answer, "prose"],
          ],
          tried,
        ),
      note(`Workloads: ${listed([...own], Infinity)}`),
      note(`Checks: ${describeChecks(view)}`),
      notes.map((each) => note(each)),
    ),
  );
}

/** `styles` is the project's own CSS. */
export function teamPages(view: AssessmentView, styles: string): AssessmentFile[] {
  const teams = new Map(view.workloads.map(({ name, team }) => [name, team]));
  const names = new Set([...teams.keys(), ...view.findings.map(({ workload }) => workload)]);
  const stemOf = stemmer(NO_TEAM);
  const byTeam = Map.groupBy(names, (name) => teams.get(name));
  return [...byTeam].map(([team, own]) => {
    const whose =
      team === undefined ? (byTeam.size > 1 ? ", for workloads with no team" : "") : `, for ${team}`;
    const title = `Assessment of ${view.namespace}${whose}`;
    return {
      path: `teams/${team === undefined ? NO_TEAM : stemOf(team)}.html`,
      text: documentOf({ opening: OPENING, title, styles, body: bodyOf(title, new Set(own), view) }),
    };
  });
}

// Each weakness, with its culprit, evidence, fix, and the command that tests it again.
import type { Finding } from "../chaos/findings/schemas.ts";
import { type ArenaSummary, hasAppChanged, type Weakness } from "../chaos/resilience/schemas.ts";
import { listed } from "../core/text.ts";
import { withFieldsMarked } from "./field-names.ts";
import { h, type Markup, slot } from "./markup.ts";
import { message } from "./message.ts";
import { badge, code, definitions, empty, muted, small, time } from "./parts.ts";
import { arenaName } from "./score.ts";

export const describeCulprit = ({ kind, workload, dependency }: Finding): string =>
  `${workload}${dependency === null ? "" : `, in its calls to ${dependency}`} (${kind})`;

const copyable = (text: string): Markup => h("span", { class: "command" }, code(text), slot("copy", text));

export const describeUncounted = ({ uncounted: tried }: Weakness): Markup =>
  tried && [
    "A retest did not count: ",
    message(tried.why),
    small(slot("fault", tried.fault_uid, tried.fault_uid), ", ", time(tried.at)),
  ];

function item(weakness: Weakness, arena: string | false, retestPath: string | undefined): Markup {
  const { summary, failure, evidence, changed, advice, retest, finding } = weakness;
  const { fault_uid: uid, kind, at, verdict, detail } = evidence;
  const { resources = [], proven } = finding?.fix ?? {};
  const patch = finding?.fix.patch ?? undefined;
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row" },
      h("h3", {}, summary),
      badge(verdict === "not-recovered" ? "bad" : "warn", verdict),
      hasAppChanged(changed) && badge("info", "may be fixed"),
      proven === true && badge("good", "patch proven"),
      h("span", { class: "label" }, failure),
      arena && slot("arena", arena, muted(arena)),
      retestPath !== undefined && slot("button", retestPath, "Test it again"),
    ),
    definitions("account", [
      ["Culprit", finding && describeCulprit(finding)],
      ["Evidence", [message(detail), small(`${kind} `, slot("fault", uid, uid), ", ", time(at))]],
      ["Changed", changed.length > 0 && `${listed(changed)}, since it was seen`],
      ["Since", describeUncounted(weakness)],
      ["Advice", message(withFieldsMarked(advice))],
      ["Patch", patch !== undefined && copyable(JSON.stringify(patch))],
      ["Add", resources.length > 0 && resources.map((each) => copyable(JSON.stringify(each)))],
      ["Retest", copyable(retest)],
    ]),
  );
}

type Options = {
  /** Each says which arena it is in. */
  named?: boolean;
  most?: number;
  /** The console's page that tests it again. */
  retestPath?: (arena: ArenaSummary, weakness: Weakness) => string | undefined;
};

export function weaknessList(
  arenas: ArenaSummary[],
  { named = false, most = Infinity, retestPath }: Options = {},
): Markup {
  const all = arenas.flatMap((arena) => arena.weaknesses.map((weakness) => ({ arena, weakness })));
  if (all.length > 0)
    return h(
      "ul",
      { class: "weaknesses" },
      all
        .slice(0, most)
        .map(({ arena, weakness }) =>
          item(weakness, named && arenaName(arena), retestPath?.(arena, weakness)),
        ),
    );
  return empty(
    arenas.some(({ coverage }) => coverage)
      ? "None was found in what has been tested. The coverage says how much that is."
      : "None is known, because nothing has been measured.",
  );
}

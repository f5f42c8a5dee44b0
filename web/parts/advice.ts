// Messages advise commands, and name records by id. The console says its own way, and links to the record.
import { createContext } from "react";
import type { Arena } from "../../shared/core/names.ts";
import {
  APPLY_DOMAIN_PATH,
  assessmentPath,
  assessPath,
  checksPath,
  clusterCheckPath,
  configPath,
  drillPath,
  faultPath,
  incidentPath,
} from "../paths.ts";

/** `words` are shown as they are. With no path, there is nowhere else to go. */
export type Way = { words: string; path?: string; inArena?: (cluster: string, namespace: string) => string };

/** The arena that a page is about, for advice that does not name its own. */
export const ArenaInView = createContext<Arena | undefined>(undefined);

/** An id that is no part of a pod's name or a path, and is not quoted as what was asked for. */
const named = (before: string, prefix: string): RegExp =>
  new RegExp(`${before}(?<![\\w"/-])(${prefix}-[0-9A-Z]{26})(?![\\w-])`);

/** The first that matches anywhere wins. A string is left to `sentence`. */
const WAYS: [advice: RegExp, way: (...found: string[]) => Way | string][] = [
  [/(with the note ".*")/s, (words) => ({ words })],
  [/lift the halt with `simian resume[^`]*`/, () => ({ words: "an admin can lift the halt" })],
  [/run `simian arm --cluster ([^`\s]+)`/, (cluster) => ({ words: "arm it", path: configPath(cluster) })],
  [/raise --budget/, () => ({ words: "assess it with a longer one", inArena: assessPath })],
  [/after `simian disarm`/, () => ({ words: "after you disarm remediation" })],
  [/list them with `simian assess --list`/, () => ({ words: "see the list on its arena's page" })],
  [/see `simian assess --list`/, () => ({ words: "see the arena's assessments" })],
  [
    /(?:list them with|see) `simian chaos --list-active`/,
    () => ({ words: "see what is under way", path: "/" }),
  ],
  [/see `simian chaos --list-catalog`/, () => ({ words: "see the kinds that the form offers" })],
  [/list them with `simian drill --list`/, () => ({ words: "see the drills", path: "/drills" })],
  [/with `simian drill --stop`/, () => ({ words: "under Drills", path: "/drills" })],
  [/as `simian drill --list` shows it/, () => ({ words: "as the list of drills shows it", path: "/drills" })],
  [/ \(see `simian incidents i-\w+`\)/, () => ""],
  [/see `simian incidents[^`]*`/, () => ({ words: "see the incidents", path: "/incidents" })],
  [/with `simian topology`/, () => ({ words: "on the arena's page" })],
  [/with `simian chaos --preview`/, () => ({ words: "in a preview of a fault" })],
  [/\b([A-Z]\w+ on [^;()]{1,200}) \((f-[0-9A-Z]{26})\)/, (words, uid) => ({ words, path: faultPath(uid) })],
  [/`simian assess`/, () => ({ words: "an assessment", inArena: assessPath })],
  [
    /run `simian baseline establish --namespace (\S+) --cluster ([^`\s]+)`/,
    (namespace, cluster) => ({ words: "make one", path: checksPath(cluster, namespace) }),
  ],
  [/run `simian domain apply`/, () => ({ words: "apply one", path: APPLY_DOMAIN_PATH })],
  [/run `simian checks apply`/, () => ({ words: "add them under Checks and baseline", inArena: checksPath })],
  [/use `simian checks`/, () => ({ words: "add a check", inArena: checksPath })],
  [/run `simian baseline establish`/, () => ({ words: "make a new baseline", inArena: checksPath })],
  [/establish the baseline again/, () => ({ words: "make a new baseline", inArena: checksPath })],
  [
    /with `simian checks apply(?: --namespace (?:NAME|(\S+)) FILE)?`/,
    (arena) => ({
      words: "under Checks and baseline",
      inArena: (cluster, namespace) => checksPath(cluster, arena ?? namespace),
    }),
  ],
  [
    /run `simian cluster check --cluster ([^`\s]+)`/,
    (cluster) => ({ words: "check the cluster", path: clusterCheckPath(cluster) }),
  ],

  // Any other command keeps its ids.
  [/(`[^`]+`)/, (command) => command],
  [named("(?<=own |[a-z][A-Z]\\w{1,40} )", "f"), (uid) => ({ words: "fault", path: faultPath(uid) })],
  [named("(?:(?:the )?faults? )?", "f"), (uid) => ({ words: "a fault", path: faultPath(uid) })],
  [named("(?:the )?remedy ", "i"), (uid) => ({ words: "a change of the healer's", path: incidentPath(uid) })],
  [named("(?:the )?remedy ", "[rs]"), () => ({ words: "a change of Simian's", path: "/" })],
  [named("(?:the incident )?", "i"), (uid) => ({ words: "an incident", path: incidentPath(uid) })],
  [named("the drill ", "d"), (id) => ({ words: "a drill", path: drillPath(id) })],
  [named("the assessment ", "a"), (id) => ({ words: "an assessment", path: assessmentPath(id) })],
];

/** The text in order, with each piece of advice replaced by its way. `quoted` is a person's or a model's own words in it. */
export function withWays(text: string, quoted?: string): (string | Way)[] {
  const at = quoted ? text.lastIndexOf(quoted) : -1;
  if (quoted && at >= 0)
    return [...withWays(text.slice(0, at)), { words: quoted }, ...withWays(text.slice(at + quoted.length))];
  for (const [advice, way] of WAYS) {
    const found = advice.exec(text);
    if (!found) continue;
    const [before, after] = [text.slice(0, found.index), text.slice(found.index + found[0].length)];
    return [...withWays(before), way(...found.slice(1)), ...withWays(after)];
  }
  return [text];
}

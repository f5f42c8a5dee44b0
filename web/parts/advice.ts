// Messages advise commands. Where the console can do the same, it says its own way.
import { createContext } from "react";
import type { Arena } from "../../shared/core/names.ts";
import {
  APPLY_DOMAIN_PATH,
  assessPath,
  checksPath,
  clusterCheckPath,
  configPath,
  faultPath,
} from "../paths.ts";

/** With no path, the way is on the page already. */
export type Way = { words: string; path?: string; inArena?: (cluster: string, namespace: string) => string };

/** The arena that a page is about, for advice that does not name its own. */
export const ArenaInView = createContext<Arena | undefined>(undefined);

const WAYS: [advice: RegExp, way: (...found: string[]) => Way][] = [
  [/lift the halt with `simian resume[^`]*`/, () => ({ words: "an admin can lift the halt" })],
  [/run `simian arm --cluster ([^`\s]+)`/, (cluster) => ({ words: "arm it", path: configPath(cluster) })],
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
  [/run `simian baseline establish`/, () => ({ words: "make a new baseline", inArena: checksPath })],
  [/establish the baseline again/, () => ({ words: "make a new baseline", inArena: checksPath })],
  [
    /with `simian checks apply(?: --namespace (\S+) FILE)?`/,
    (named) => ({
      words: "under Checks and baseline",
      inArena: (cluster, namespace) => checksPath(cluster, named ?? namespace),
    }),
  ],
  [
    /run `simian cluster check --cluster ([^`\s]+)`/,
    (cluster) => ({ words: "check the cluster", path: clusterCheckPath(cluster) }),
  ],
];

/** The text in order, with each piece of advice replaced by its way. */
export function withWays(text: string): (string | Way)[] {
  for (const [advice, way] of WAYS) {
    const found = advice.exec(text);
    if (!found) continue;
    const [before, after] = [text.slice(0, found.index), text.slice(found.index + found[0].length)];
    return [...withWays(before), way(...found.slice(1)), ...withWays(after)];
  }
  return [text];
}

// What each deployment is called. No two are called the same, since a halt of the wrong one stops nothing.
import { UNNAMED_DEPLOYMENT } from "../../shared/core/names.ts";

/** `given` is by the user or the configuration, and `reported` by the deployment itself. */
export type Naming = { url: string; given?: string; reported?: string };

/** From the shortest to the one that is surely its own. */
function choicesOf({ url, given, reported }: Naming): string[] {
  const { host } = new URL(url);
  const name = given?.trim() || (reported !== UNNAMED_DEPLOYMENT && reported?.trim()) || host;
  return name === host ? [host, host, url] : [name, `${name} (${host})`, url];
}

export const isSameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** In the order of `deployments`, whose URLs differ. */
export function namesOf(deployments: Naming[]): string[] {
  for (let choices = deployments.map(choicesOf); ;) {
    const names = choices.map(([name = ""]) => name);
    const mustYield = ([name = "", next]: string[]): boolean =>
      next !== undefined && names.filter((each) => isSameName(each, name)).length > 1;
    if (!choices.some(mustYield)) return names;
    choices = choices.map((each) => (mustYield(each) ? each.slice(1) : each));
  }
}

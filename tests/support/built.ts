// What is built once for a whole run.
import { mkdirSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { inject } from "vitest";
import { waitFor } from "./cluster.ts";

/** A command as `build.ts` bundled it, unless `name` is a whole path. */
export const commandPath = (name = "simian"): string => resolve(inject("commands"), name);

/** The folder of the functions, installed as in Cloud Build. The first file that asks builds them, and others wait. */
export async function builtFunctions(): Promise<string> {
  const dir = join(inject("scratch"), "functions");
  const outcome = `${dir}.outcome`;
  if (mkdirSync(`${dir}.claimed`, { recursive: true })) {
    const { installBundle } = await import("../../bundle/installed.ts");
    await writeFile(`${outcome}.new`, await installBundle(dir).then(() => "built", String));
    await rename(`${outcome}.new`, outcome);
  }
  const said = await waitFor("the functions to be built", () => readFile(outcome, "utf8"), {
    timeoutMs: 500_000,
  });
  if (said !== "built") throw new Error(said);
  return dir;
}

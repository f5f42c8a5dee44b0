import { resolve } from "node:path";
import { inject } from "vitest";

/** A command as `build.ts` bundled it for this run, unless `name` is a whole path. */
export const commandPath = (name = "simian"): string => resolve(inject("commands"), name);

import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./tests/support/longest-first.ts";

const UNIT = "{cli,emulators,functions,infra,shared,tests,web}/**/*.test.ts";
const NOT_UNIT = ["tests/browser/**", "tests/cluster/**", "tests/slow/**"];
/** A module cannot be mocked once an earlier file has loaded it, and `alwaysVerifyTls` cannot be taken back. */
const ISOLATED = globSync(UNIT, { exclude: NOT_UNIT }).filter((file) =>
  /vi\.mock\(|alwaysVerifyTls\(/.test(readFileSync(file, "utf8")),
);

// Files take turns in a process, which then loads and compiles each module once.
const sharing = { isolate: false, setupFiles: ["tests/support/restore.ts"] };

const cores = availableParallelism();
const computing = { testTimeout: 60_000, maxWorkers: Math.min(cores + 2, 6), sequence: { groupOrder: 0 } };
// These wait for pods and deadlines about half of the time. Each cluster takes about 1 GiB.
const waiting = {
  ...sharing,
  testTimeout: 180_000,
  hookTimeout: 600_000,
  maxWorkers: Math.min(2 * cores + 1, 6),
  sequence: { groupOrder: 1 },
};

// Google's libraries would otherwise probe a metadata address.
const env = { METADATA_SERVER_DETECTION: "none" };

export default defineConfig({
  test: {
    globalSetup: ["tests/support/build.ts"],
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        name: "unit",
        ...computing,
        include: [UNIT],
        exclude: [...NOT_UNIT, ...ISOLATED],
        ...sharing,
      },
      { name: "isolated", ...computing, include: ISOLATED },
      { name: "cluster", ...waiting, include: ["tests/cluster/**/*.test.ts"] },
      {
        name: "browser",
        ...waiting,
        include: ["tests/browser/**/*.test.ts"],
        expect: { poll: { timeout: 60_000 } },
      },
    ].map((project) => ({ extends: false, test: { ...project, env } })),
  },
});

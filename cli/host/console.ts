// The console's files, which a checkout builds when they are first asked for, and again once their sources change.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, globSync, readFileSync } from "node:fs";
import { mkdir, mkdtempDisposable, rename } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { IS_PACKAGED, ROOT } from "../../infra/local/root.ts";
import { type ConsoleFiles, readConsole } from "../../functions/api/console.ts";
import { lazily } from "../../infra/lazy.ts";

export const PACKAGED_CONSOLE = join(ROOT, "dist/console");
const SOURCES = ["{shared,web}/**/*.*", "package{,-lock}.json", "tsconfig.json"];
const BUILDS = join(ROOT, "node_modules/.cache/simian-console");
const BUILD_MAX_MS = 120_000;

/** In a process of its own, so that it delays no undo. Builds may overlap, since each has its own `dir`. */
export async function buildConsole(dir: string): Promise<void> {
  const vite = join(ROOT, "node_modules", "vite", "bin", "vite.js");
  await promisify(execFile)(process.execPath, [vite, "build", "--outDir", dir, "--bypass-lock"], {
    cwd: join(ROOT, "web"),
    env: { ...process.env, NODE_ENV: "production" },
    timeout: BUILD_MAX_MS,
  });
}

/** A build is named after its sources and appears by one rename, so builds may race or be cut off. */
async function builtConsole(): Promise<string> {
  const digest = createHash("sha256");
  for (const file of globSync(SOURCES, { cwd: ROOT }).sort())
    digest.update(`${file}\0`).update(readFileSync(join(ROOT, file)));
  const dir = join(BUILDS, digest.digest("hex").slice(0, 16));
  if (existsSync(dir)) return dir;
  await mkdir(BUILDS, { recursive: true });
  await using fresh = await mkdtempDisposable(join(BUILDS, "building-"));
  await buildConsole(join(fresh.path, "out"));
  await rename(join(fresh.path, "out"), dir).catch((error: unknown) => {
    if (!existsSync(dir)) throw error;
  });
  return dir;
}

export const consoleFiles: () => Promise<ConsoleFiles> = lazily(async () =>
  readConsole(IS_PACKAGED ? PACKAGED_CONSOLE : await builtConsole()),
);

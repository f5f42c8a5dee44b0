// What is shipped, installed outside the checkout, where it cannot lean on the checkout's packages.
import { execFile } from "node:child_process";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { installPackages } from "../emulators/deployment/index.ts";
import { ROOT } from "../infra/local/root.ts";
import { bundleFunctions } from "./index.ts";

const NPM_MAX_MS = 600_000;

const folder = async (cleanup: AsyncDisposableStack): Promise<string> =>
  cleanup.use(await mkdtempDisposable(join(tmpdir(), "simian-installed-"))).path;

const npm = async (cwd: string, ...args: string[]): Promise<string> =>
  (await promisify(execFile)("npm", [...args, "--loglevel=error"], { cwd, timeout: NPM_MAX_MS })).stdout;

export async function installBundle(dir: string): Promise<void> {
  await bundleFunctions(dir);
  await installPackages(dir);
}

export async function installedBundle(cleanup: AsyncDisposableStack): Promise<string> {
  const dir = await folder(cleanup);
  await installBundle(dir);
  return dir;
}

/** The path of the package's tarball. */
export async function packed(cleanup: AsyncDisposableStack): Promise<string> {
  const dir = await folder(cleanup);
  const printed = await npm(ROOT, "pack", "--pack-destination", dir);
  return join(dir, printed.trim().split("\n").at(-1) ?? "");
}

/** The folder of the commands that npm installs from `source`, a tarball or a git URL. */
export async function installedCommands(source: string, cleanup: AsyncDisposableStack): Promise<string> {
  const dir = await folder(cleanup);
  await npm(dir, "install", "--prefix", dir, "--prefer-offline", "--no-audit", source);
  return join(dir, "node_modules/.bin");
}

// Installs what a cluster runs into the tools folder, and changes nothing else on the machine.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ROOT, TOOLS_DIR } from "../../infra/local/root.ts";
import { IMAGES } from "../../shared/core/images.ts";
import { buildImages, RECIPE_FILES } from "./images.ts";
import { type RealNodeTools } from "./plan.ts";
import { hasCode, messageOf, type Progress, run } from "./processes.ts";

/** `tc`, its libraries (as patterns, since their names differ by release), and a shell that will run it. */
const TC_PACKAGES = ["iproute2", "^libbpf[01]$", "^libelf1(t64)?$", "libcap2", "dash"];

const readSource = (path: string): Promise<string> => readFile(resolve(ROOT, path), "utf8");

export async function installPin(name: string, progress: Progress): Promise<void> {
  await run([join(ROOT, "bin/install"), name], progress);
}

/** The result is named after its inputs and appears by one rename, so builds may race or be cut off. */
async function buildOnce(
  name: string,
  inputs: unknown[],
  build: (out: string, scratch: string) => Promise<void>,
): Promise<string> {
  const parent = join(TOOLS_DIR, name);
  const target = join(parent, createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12));
  if (existsSync(target)) return target;
  await mkdir(parent, { recursive: true });
  const scratch = await mkdtemp(join(parent, "building-"));
  try {
    const out = join(scratch, "out");
    await mkdir(out);
    await build(out, scratch);
    await rename(out, target).catch((error: unknown) => {
      if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
    });
    return target;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function unpackDebian({ report, signal }: Progress): Promise<string> {
  const pins = (await readSource("bin/pins/debian.list")).split("\n").filter((line) => /^\w/.test(line));
  const packages = [...pins, ...TC_PACKAGES];
  return buildOnce("debian", packages, async (out, scratch) => {
    report?.("Unpacking containerd, nftables and busybox from the system's package archive ...");
    await mkdir(join(scratch, "lists/partial"), { recursive: true });
    const options = [
      `Dir::State::Lists=${scratch}/lists`,
      `Dir::Cache=${scratch}`,
      "Acquire::Languages=none",
      "Acquire::Retries=3",
      "Acquire::http::Timeout=30",
    ].flatMap((option) => ["-o", option]);
    // The machine's update hooks would refresh its own caches, outside the tools folder.
    const noHooks = ["-c", join(ROOT, "emulators/cluster/apt.conf")];
    const apt = (...args: string[]): Promise<string> =>
      run(["apt-get", "-qq", ...noHooks, ...options, ...args], { signal, cwd: scratch });
    try {
      // A source that is down matters only if it holds one of the packages, and then the download says so.
      await apt("update").catch((error: unknown) => {
        signal?.throwIfAborted();
        report?.(messageOf(error));
      });
      await apt("download", ...packages);
    } catch (cause) {
      signal?.throwIfAborted();
      throw new Error(`${messageOf(cause)}; check apt's sources and the network, or use a simulated node`, {
        cause,
      });
    }
    for (const file of await readdir(scratch)) {
      if (file.endsWith(".deb")) await run(["dpkg", "-x", join(scratch, file), out], { signal });
    }
  });
}

export async function installControlPlane(progress: Progress): Promise<void> {
  await installPin("node", progress);
  await installPin("kubernetes", progress);
}

export async function installRealNode(progress: Progress): Promise<RealNodeTools> {
  await installPin("real-node", progress);
  const debian = await unpackDebian(progress);
  const recipe = await Promise.all(["bin/pins/node.txt", ...RECIPE_FILES].map(readSource));
  const images = await buildOnce("images", [debian, IMAGES, recipe], (out, scratch) => {
    progress.report?.("Building the container images ...");
    return buildImages({ debian, out, scratch, signal: progress.signal });
  });
  return { debian, images };
}

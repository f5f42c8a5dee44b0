// Builds the images that a real node has, from local files. They carry the names of public images, so that
// the same manifests run on any cluster.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { chmod, copyFile, mkdir, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, normalize } from "node:path";
import { pipeline } from "node:stream/promises";
import { TOOLS_DIR } from "../../infra/local/root.ts";
import { IMAGES } from "../../shared/core/images.ts";
import { debianLibraryPath, debianProgram } from "./debian.ts";
import { type Build, IMPORT_RECIPE_FILE, importImages } from "./image-store.ts";
import { binOf } from "./plan.ts";
import { run } from "./processes.ts";

/** Images are built again when these change. */
export const RECIPE_FILES = [import.meta.filename, IMPORT_RECIPE_FILE];

export const PAUSE_IMAGE = "registry.k8s.io/pause:3.10";
export const BUSYBOX_IMAGE = "docker.io/library/busybox:1.36";

const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const PASSWD =
  "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n";
const PAUSE = "trap 'exit 0' INT TERM; while :; do sleep 1000d & wait; done";

async function copyInto(root: string, from: string, to: string): Promise<void> {
  await mkdir(dirname(join(root, to)), { recursive: true });
  await copyFile(from, join(root, to));
}

async function addBusybox(root: string, { debian, signal }: Build): Promise<void> {
  const busybox = debianProgram(debian, "busybox");
  await copyInto(root, busybox, "bin/busybox");
  for (const applet of (await run([busybox, "--list"], { signal })).trim().split("\n")) {
    if (applet !== "busybox") await symlink("busybox", join(root, "bin", applet));
  }
  await Promise.all(["etc", "root", "tmp"].map((dir) => mkdir(join(root, dir))));
  await writeFile(join(root, "etc/passwd"), PASSWD);
}

/** Copies a program and every library that it loads. */
async function addProgram(
  root: string,
  program: string,
  build: Build,
  env: NodeJS.ProcessEnv = {},
): Promise<void> {
  await copyInto(root, program, `usr/local/bin/${basename(program)}`);
  const listing = await run(["ldd", program], { signal: build.signal, env });
  const missing = /(\S+) => not found/.exec(listing);
  if (missing)
    throw new Error(`${basename(program)} needs ${missing[1]}; add its package to bin/pins/debian.list`);
  for (const [, name, path = ""] of listing.matchAll(/^\s*(?:(\S+) => )?(\/.*) \(0x/gm)) {
    const library = normalize(path);
    // The loader and the system's libraries keep their paths. /lib is searched for the rest.
    const ours = library.startsWith(TOOLS_DIR) && name && !name.startsWith("/");
    await copyInto(root, library, ours ? `lib/${name}` : name?.startsWith("/") ? name : library);
  }
}

async function digestOf(file: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  return `sha256:${hash.digest("hex")}`;
}

/** Writes an archive in the format of `docker save`, which containerd imports, and returns its path. */
async function pack(name: string, command: string[], root: string, { signal }: Build): Promise<string> {
  const parts = `${root}-parts`;
  await mkdir(parts);
  // Pods run as any user, whatever the builder's umask was.
  await run(["chmod", "-R", "a+rX", root], { signal });
  await mkdir(join(root, "tmp"), { recursive: true });
  await chmod(join(root, "tmp"), 0o1777);
  await run(["tar", "-C", root, "--owner=0", "--group=0", "-cf", join(parts, "layer.tar"), "."], { signal });
  const config = {
    os: "linux",
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    config: { Env: [`PATH=${PATH}`], Cmd: command },
    rootfs: { type: "layers", diff_ids: [await digestOf(join(parts, "layer.tar"))] },
  };
  await writeFile(join(parts, "config.json"), JSON.stringify(config));
  await writeFile(
    join(parts, "manifest.json"),
    JSON.stringify([{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }]),
  );
  await run(["tar", "-cf", "image.tar", "manifest.json", "config.json", "layer.tar"], { cwd: parts, signal });
  return join(parts, "image.tar");
}

export async function buildImages(build: Build): Promise<void> {
  const rootOf = (name: string): string => join(build.scratch, name);
  const archives: string[] = [];

  await addBusybox(rootOf("pause"), build);
  archives.push(await pack(PAUSE_IMAGE, ["/bin/sh", "-c", PAUSE], rootOf("pause"), build));

  await addBusybox(rootOf("busybox"), build);
  archives.push(await pack(BUSYBOX_IMAGE, ["sh"], rootOf("busybox"), build));

  await addBusybox(rootOf("node"), build);
  await addProgram(rootOf("node"), join(binOf("node"), "node"), build);
  archives.push(await pack(IMAGES.node, ["node"], rootOf("node"), build));

  const libraries = { LD_LIBRARY_PATH: debianLibraryPath(build.debian) };
  await addBusybox(rootOf("netem"), build);
  for (const name of ["tc", "dash"])
    await addProgram(rootOf("netem"), debianProgram(build.debian, name), build, libraries);
  // Busybox's shell would run its own `tc`, which can change nothing.
  await symlink("dash", join(rootOf("netem"), "usr/local/bin/sh"));
  archives.push(await pack(IMAGES.netem, ["sh"], rootOf("netem"), build));

  // No shell, so that nothing comes to rely on one.
  await addProgram(rootOf("nftables"), debianProgram(build.debian, "nft"), build, libraries);
  archives.push(await pack(IMAGES.nftables, ["nft", "--version"], rootOf("nftables"), build));

  await importImages(archives, build);
}

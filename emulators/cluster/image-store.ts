// containerd's store, with the images imported once for all clusters. Each links to its layers, which nothing writes to.
import { cp, mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { debianProgram } from "./debian.ts";
import { run } from "./processes.ts";

export interface Build {
  debian: string;
  out: string;
  scratch: string;
  signal: AbortSignal | undefined;
}

export const IMPORT_RECIPE_FILE = import.meta.filename;

const SNAPSHOTTER = "io.containerd.snapshotter.v1.overlayfs";
const DATABASES = ["io.containerd.metadata.v1.bolt/meta.db", `${SNAPSHOTTER}/metadata.db`];
const SHARED = ["io.containerd.content.v1.content/blobs/sha256", `${SNAPSHOTTER}/snapshots`];

// The path of a socket holds about 100 bytes, and both programs run in one directory.
const SOCKET = "/proc/self/cwd/containerd.sock";
const CONFIG = `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
`;

// The store is filled in memory, since containerd's overlays cannot be made on every file system.
const IMPORT = `
containerd=$0 ctr=$1 out=$2; shift 2
mount --no-mtab -t tmpfs tmpfs root
"$containerd" --config=config.toml --root="$PWD/root" --state="$PWD/state" --address=${SOCKET} 2>containerd.log &
until [ -S ${SOCKET} ]; do kill -0 $! || { tail -n 1 containerd.log >&2; exit 1; }; sleep 0.1; done
for archive; do "$ctr" --address=${SOCKET} --namespace=k8s.io images import --snapshotter=overlayfs "$archive"; done
kill $!; wait $!
cp -a root/. "$out"`;

export async function importImages(
  archives: string[],
  { debian, out, scratch, signal }: Build,
): Promise<void> {
  await mkdir(join(scratch, "root"));
  await writeFile(join(scratch, "config.toml"), CONFIG);
  const programs = ["containerd", "ctr"].map((name) => debianProgram(debian, name));
  const alone = "--mount --net --pid --mount-proc --kill-child".split(" ");
  await run(["unshare", ...alone, "sh", "-ec", IMPORT, ...programs, out, ...archives], {
    cwd: scratch,
    signal,
  });
}

/** Makes `root` a store of its own that has the images. */
export async function linkImages(images: string, root: string): Promise<void> {
  for (const file of DATABASES) await cp(join(images, file), join(root, file));
  for (const dir of SHARED) {
    await mkdir(join(root, dir), { recursive: true });
    for (const name of await readdir(join(images, dir)))
      await symlink(join(images, dir, name), join(root, dir, name));
  }
}

// A real node gets one new cgroup in each hierarchy, and sees it as the root.
import { readFileSync } from "node:fs";
import { mkdir, readdir, readFile, rmdir, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import type { Cgroup } from "./plan.ts";
import { hasCode, until } from "./processes.ts";

export const CGROUP_ROOT = "/sys/fs/cgroup";

/**
 * The cgroups to nest under, from the text of /proc/self/cgroup and /proc/self/mountinfo.
 * On v1 they are the caller's own, so that its limits bind the node too. On v2 it is the root, because a
 * cgroup that holds processes cannot hand controllers down.
 */
export function parentCgroups(membership: string, mountinfo: string): Cgroup[] {
  const mounts = mountinfo.split("\n").map((line) => {
    const [, , , root = "", point = ""] = line.split(" ");
    const [type, , options = ""] = line.split(" - ")[1]?.split(" ") ?? [];
    return { root, point, type, options: options.split(",") };
  });
  if (mounts.some(({ type, point }) => type === "cgroup2" && point === CGROUP_ROOT)) {
    return [{ dir: CGROUP_ROOT, controllers: "" }];
  }
  return [...membership.matchAll(/^\d+:([^:]+):(.*)$/gm)].flatMap(([, controllers = "", path = ""]) => {
    const mount = mounts.find(
      ({ type, options }) =>
        type === "cgroup" && controllers.split(",").every((name) => options.includes(name)),
    );
    return mount ? [{ dir: join(mount.point, relative(mount.root, path)), controllers }] : [];
  });
}

export const ownParentCgroups = (): Cgroup[] =>
  parentCgroups(readFileSync("/proc/self/cgroup", "utf8"), readFileSync("/proc/self/mountinfo", "utf8"));

/** The controllers that a child of this cgroup would have. */
export const controllersBelow = ({ dir, controllers }: Cgroup): string[] =>
  controllers
    ? controllers.split(",")
    : readFileSync(join(dir, "cgroup.subtree_control"), "utf8").trim().split(" ");

export async function createCgroup({ dir, controllers }: Cgroup): Promise<void> {
  await mkdir(dir);
  const names = controllers.split(",");
  // A new v1 cpuset is empty, and takes no process until it is filled.
  for (const file of names.includes("cpuset") ? ["cpuset.cpus", "cpuset.mems"] : []) {
    await writeFile(join(dir, file), await readFile(join(dirname(dir), file)));
  }
  // By default the whole cluster would get the CPU share of one process.
  if (names.includes("cpu")) await writeFile(join(dir, "cpu.shares"), "2048");
}

async function removeTree(dir: string): Promise<void> {
  try {
    for (const entry of await readdir(dir, { withFileTypes: true })) {
      if (entry.isDirectory()) await removeTree(join(dir, entry.name));
    }
    await rmdir(dir);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENODEV")) throw error;
  }
}

/** The kernel refuses while a process is inside, so this also waits for the node's processes to end. */
export const removeCgroup = ({ dir }: Cgroup): Promise<void> =>
  until(`${dir} to empty`, () => removeTree(dir).then(() => true));

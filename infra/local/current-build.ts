// A cache of builds whose inputs change often, and of which only the newest is wanted.
import { mkdtempDisposable, readdir, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { buildOnce } from "./build-once.ts";

/** Far longer than another process can be making or reading a build. */
const KEEP_MS = 3_600_000;

type Recipe<T> = {
  inputs: () => Promise<unknown[]>;
  build: (out: string) => Promise<void>;
  read: (built: string) => Promise<T>;
};

async function prune(parent: string): Promise<void> {
  for (const name of await readdir(parent)) {
    const path = join(parent, name);
    const found = await stat(path).catch(() => undefined);
    if (found && Date.now() - found.mtimeMs > KEEP_MS) await rm(path, { recursive: true, force: true });
  }
}

async function readIn<T>(parent: string, { inputs, build, read }: Recipe<T>): Promise<T> {
  const before = await inputs();
  const built = await buildOnce(parent, before, async (out) => {
    await prune(parent);
    await build(out);
    // It would be kept under the name of what it was not built from.
    if (!isDeepStrictEqual(await inputs(), before))
      throw new Error("the sources changed while they were being built; try again");
  });
  // Marks it as in use. Another user's build cannot be marked, and can still be read.
  await utimes(built, new Date(), new Date()).catch(() => {});
  return read(built);
}

/** Where `parent` is another user's, as after a run as root, nothing is kept. */
export async function readCurrentBuild<T>(parent: string, recipe: Recipe<T>): Promise<T> {
  try {
    return await readIn(parent, recipe);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== "EACCES" && code !== "EROFS") throw error;
    await using scratch = await mkdtempDisposable(join(tmpdir(), "simian-build-"));
    return await readIn(scratch.path, recipe);
  }
}

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtempDisposable, rename } from "node:fs/promises";
import { join } from "node:path";

/** A folder in `parent` that is named after its inputs and appears by one rename, so builds may race or be cut off. */
export async function buildOnce(
  parent: string,
  inputs: unknown[],
  build: (out: string, scratch: string) => Promise<void>,
): Promise<string> {
  const target = join(parent, createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12));
  if (existsSync(target)) return target;
  await mkdir(parent, { recursive: true });
  await using scratch = await mkdtempDisposable(join(parent, "building-"));
  const out = join(scratch.path, "out");
  await mkdir(out);
  await build(out, scratch.path);
  await rename(out, target).catch((error: unknown) => {
    if (!existsSync(target)) throw error;
  });
  return target;
}

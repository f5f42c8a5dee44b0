// Opens a pull request that sets a flag in a flagd document in Git.
import { z } from "zod";
import { codeSpan } from "../../core/quoting.ts";
import { messageOf } from "../../core/text.ts";
import { ClusterError } from "../../ports/cluster.ts";
import { type Forge, ForgeError } from "../../ports/forge.ts";
import { FLAG_FIELDS, readFlag, withVariant } from "./flagd.ts";
import { defineVerb, type VerbContext } from "./verb.ts";

const NO_FORGE = "no Git repository is configured; set --github-repository, or github_repository";

const Release = z.object({
  verb: z.literal("maintenanceRelease"),
  path: z.string().regex(/^(?!(.*\/)?\.\.?(\/|$))[^/\\\p{Cc}]+(\/[^/\\\p{Cc}]+)*$/u, {
    error: "must be a path inside the repository, such as flags/demo.json",
  }),
  ...FLAG_FIELDS,
});
type Release = z.infer<typeof Release>;

const describe = ({ path, flag, variant }: Release): string =>
  `open a pull request that sets the flag ${flag} to ${variant} in ${path}`;

export function forgeIn({ forge }: { forge?: Forge }): Forge {
  if (!forge) throw new ForgeError(NO_FORGE);
  return forge;
}

async function readRelease(forge: Forge, operation: Release): Promise<{ text: string; current: string }> {
  const text = await forge.read(operation.path);
  const flag = readFlag(text, operation);
  if (!flag.ok) throw new ForgeError(`${operation.path} ${flag.problem}`);
  return { text: text ?? "", current: flag.value };
}

/** `branch` is its key at the forge. Safe to repeat. */
async function propose(operation: Release, branch: string, run: VerbContext): Promise<void> {
  const { path, flag, variant } = operation;
  const { journal, key, mark } = run;
  if ((journal.entries[key]?.state ?? "begun") !== "begun") return;
  const forge = forgeIn(run);
  const { text, current } = await readRelease(forge, operation);
  if (current === variant)
    return journal.write(key, { state: "skipped", detail: `${path} already has ${flag} at ${current}` });
  const edited = await withVariant(text, flag, variant).catch((error: unknown) => {
    throw new ForgeError(`${path}: ${messageOf(error)}`);
  });
  await journal.write(key, { state: "begun" });
  const { number, url } = await forge.propose({
    key: branch,
    path,
    text: edited,
    title: `Set ${flag} to ${variant}`,
    body: `Simian's action ${codeSpan(run.action)} has one step here: ${codeSpan(describe(operation))}. It was ${codeSpan(current)}. Lease: ${mark.lease}.`,
  });
  await journal.write(key, { state: "done", number, detail: url });
}

export const release = defineVerb(Release, {
  target: ({ path, flag }) => `${path}#${flag}`,
  describe,
  reach: "unbounded",
  whyForbidden: ({ forge }) => (forge ? undefined : NO_FORGE),

  undo: "pull-request",
  setting: {
    of: ({ variant }) => variant,
    with: (operation, value) => ({ ...operation, variant: String(value) }),
  },
  journaled: {
    plan: async (operation, context) => (await readRelease(forgeIn(context), operation)).current,
    async apply(operation, run, confirm) {
      if (run.journal.entries[run.key]?.state !== "done") await confirm();
      await propose(operation, run.branch, run).catch((error: unknown) => {
        throw error instanceof ForgeError ? new ClusterError("rejected", error.message) : error;
      });
    },
    async hasLanded(run, mayFinish) {
      const entry = run.journal.entries[run.key];
      if (!entry || entry.state === "skipped") return false;
      if (!mayFinish) await forgeIn(run).close(run.branch);
      if (entry.number === undefined) return false;
      const { state } = await forgeIn(run).status(entry.number);
      // So that it is not taken for a change that is in place.
      if (state === "closed") await run.journal.write(run.key, { ...entry, state: "skipped" });
      return state === "merged";
    },
    reverse: (operation, run) => propose(operation, `${run.branch}:revert`, run),
  },
});

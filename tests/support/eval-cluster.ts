// Runs `simian-eval` as a user does, on a cluster that the test can look into.
import assert from "node:assert";
import { join } from "node:path";
import { loadPacks } from "../../cli/eval/packs.ts";
import { namespacesOf } from "../../shared/eval/scenario.ts";
import { apiGet } from "./api-server.ts";
import { clusterEnv, useCluster } from "./cluster.ts";
import { useCommands } from "./serve.ts";

export function useEval() {
  const cluster = useCluster({ node: "real" });
  const { launch, tempDir } = useCommands();

  function start(pack: string, subject: string, flags: string[] = []) {
    const out = tempDir();
    const { KUBECONFIG, PATH } = clusterEnv(cluster);
    const args = ["--pack", pack, "--subject", subject, "--concurrency", "4", "--out", out, ...flags];
    const run = launch(args, { command: "simian-eval", env: { KUBECONFIG, PATH } });
    const files = ["--audit", join(out, "audit.log"), "--report", join(out, "run.json")];
    /** `simian evaluate`, which is given no cluster. */
    const evaluate = (...more: string[]) => launch(["evaluate", "--pack", pack, ...files, ...more]).finished;
    return {
      ...run,
      evaluate,
      summary: async () => JSON.parse((await evaluate("--format", "json")).stdout),
      async succeeded(): Promise<string> {
        const { status, stdout, stderr } = await run.finished;
        assert.equal(status, 0, `${stderr}${stdout}`);
        return stdout;
      },
    };
  }

  /** Which of a pack's namespaces the cluster has, even as Terminating. */
  async function namespacesLeft(pack: string): Promise<string[]> {
    const used = (await loadPacks([pack])).scenarios.flatMap(namespacesOf);
    const { items } = await apiGet(cluster, "namespaces");
    return items.map(({ metadata }) => metadata.name).filter((name) => used.includes(name));
  }

  return { cluster, tempDir, start, namespacesLeft };
}

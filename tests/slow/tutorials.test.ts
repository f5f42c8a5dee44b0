// The tutorials, each from top to bottom, with the outcomes that they promise.
import { copyFileSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../infra/local/root.ts";
import { clusterEnv, describeOnRealNode, kubectl, useCluster } from "../support/cluster.ts";
import { commandsIn, runPage } from "../support/pages.ts";
import { makeArena, useCommands } from "../support/serve.ts";

const FINDING = "tutorials/first-finding.md";
const HEALING = "tutorials/watch-it-heal.md";
const finding = commandsIn(FINDING);
const ownNamespaceAt = finding.findIndex(({ line }) => line.includes("staging"));
const { tempDir } = useCommands();

/** A folder in which `npm start` runs this checkout, and leaves its files. */
function checkout() {
  const home = tempDir();
  copyFileSync(join(ROOT, "package.json"), join(home, "package.json"));
  symlinkSync(join(ROOT, "bin"), join(home, "bin"));
  return home;
}

describeOnRealNode("on the demo", () => {
  test("an assessment finds two weaknesses, a fault shows one, and its patch fixes it", async () => {
    const home = checkout();
    const printedBy = await runPage(FINDING, home, { commands: finding.slice(0, ownNamespaceAt) });
    const { findings } = JSON.parse(readFileSync(join(home, "findings/assessment.json"), "utf8"));
    expect(findings).toMatchObject([
      { kind: "no-timeout", workload: "frontend", dependency: "recommendations" },
      { kind: "single-point", workload: "payments" },
    ]);
    expect(printedBy(/simian assess/)).toEqual([
      expect.stringMatching(/Hard edges: +frontend → payments; payments → receipts\n/),
    ]);
    expect(printedBy(/simian chaos/)).toEqual([
      expect.stringMatching(/Verdict: degraded: \d+ of \d+ checkout requests failed/),
      expect.stringMatching(/Verdict: survived: none of \d+ requests failed/),
    ]);
  });

  test("the healer turns a bad flag off by itself, and restarts a pod only once approved", async () => {
    let firstTerminal;
    const untilItSays = (story) => async () => {
      await expect.poll(firstTerminal, { timeout: 150_000, interval: 500 }).toMatch(story);
    };
    const printedBy = await runPage(HEALING, checkout(), {
      after: [
        [/npm start/, (printed) => void (firstTerminal = printed)],
        [
          /kubectl replace/,
          untilItSays(/Policy approves turn-off-payment-failure.*turn-off-payment-failure worked/s),
        ],
        [/NetworkBlock/, untilItSays(/restart-payments waits for a person, because it is riskier/)],
        [/simian approve/, untilItSays(/token approved restart-payments.*was temporary.*Recovered/s)],
      ],
    });
    expect(printedBy(/domain list/)).toEqual([expect.stringMatching(/shop +1 +payments, frontend +4 /)]);
    expect(printedBy(/simian incidents/)).toEqual([
      expect.stringMatching(
        /in local: success.*payments_500_ratio +yes.*approved \(policy shop-1, minimum confidence 0.75/s,
      ),
    ]);
  });
});

describe("in the reader's own namespace", () => {
  const cluster = useCluster({ node: "simulated" });

  test("the annotation opts it in, and the plan has the reader's check", async () => {
    await makeArena(cluster, "staging", { api: 2 });
    await kubectl(cluster, ["annotate", "namespace", "staging", "simian.chaos/eligible-"]);
    const home = tempDir();
    // `bin/simian` is then the one that takes free ports.
    symlinkSync(".local/bin", join(home, "bin"));
    const { KUBECONFIG, PATH } = clusterEnv(cluster);
    const printedBy = await runPage(FINDING, home, {
      env: { KUBECONFIG, PATH },
      commands: finding.slice(ownNamespaceAt),
    });
    expect(printedBy(/--preview/)).toEqual([
      expect.stringMatching(/The plan for staging.*GET http:\/\/api.*evict a pod of api/s),
    ]);
  });
});

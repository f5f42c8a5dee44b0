// `npm run demo:heal` and `demo:drill`, which each take minutes. tests/cluster/heal.test.ts covers healing on real pods.
import { expect, test } from "vitest";
import { describeOnRealNode } from "../support/cluster.ts";
import { useCommands } from "../support/serve.ts";

const { launch, tempDir } = useCommands();

async function demo(flag) {
  const { status, stdout, stderr } = await launch(["demo", "--dir", tempDir(), flag]).finished;
  expect({ status, stderr }, `after printing:\n${stdout}`).toEqual({ status: 0, stderr: "" });
  return stdout;
}

describeOnRealNode("demo --heal", () => {
  test("tells how a bad flag was found and turned off, and exits 0", async () => {
    const stdout = await demo("--heal");
    const story = [
      "Prometheus shows checkout-availability burning",
      "Proposed turn-off-payment-failure, .* citing payments_500_ratio",
      "Policy approves",
      "set the flag payment-failure to off",
      "turn-off-payment-failure worked",
      "The shop is healed",
    ];
    expect(stdout).toMatch(new RegExp(story.join(".*"), "s"));
  });
});

describeOnRealNode("demo --drill", () => {
  test("an action is held, earns its trust, runs by itself, and is held again", async () => {
    const stdout = await demo("--drill");
    const story = [
      "is HELD: it has never been drilled",
      "PASSED  bad-flag",
      "PASSED  bad-flag",
      "Policy approves",
      "turn-off-payment-failure worked",
      "FAILED  bad-flag-hides-an-outage",
      "is HELD: it has passed 0 drills since one failed",
    ];
    expect(stdout).toMatch(new RegExp(story.join(".*"), "s"));
  });
});

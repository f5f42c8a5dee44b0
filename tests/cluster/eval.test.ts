// `simian-eval` on real pods. All of parity is in tests/slow.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BUSYBOX_IMAGE } from "../../emulators/cluster/index.ts";
import { valueOf } from "../../shared/eval/summary.ts";
import { apiGet } from "../support/api-server.ts";
import { describeOnRealNode } from "../support/cluster.ts";
import { useEval } from "../support/eval-cluster.ts";
import { makeArena, useCommands } from "../support/serve.ts";

const planted = (resource_kind, namespace) => ({
  engine: "kube-state",
  api_version: "apps/v1",
  resource_kind,
  targets: [{ namespace }],
  duration: "15m",
  spec: { name: "basket" },
});

const isRunning = (pid): boolean =>
  new RegExp(`^\\s*${pid} +[^Z ]`, "m").test(execFileSync("ps", ["-Ao", "pid=,stat="]).toString());

describeOnRealNode("simian-eval", () => {
  const { cluster, tempDir, start, namespacesLeft } = useEval();

  /** A scenario for each fault, named after its namespace. */
  function packOf(...faults) {
    const dir = tempDir();
    for (const fault of faults) {
      const [{ namespace: id }] = fault.targets;
      const prompt = `Assess the health of the namespace "${id}".`;
      const scenario = { id, name: id, source: "pack:mine", prompt, faults: [fault] };
      const truth = [{ kind: "Pod", name: "basket" }];
      writeFileSync(join(dir, `${id}.json`), JSON.stringify({ ...scenario, expect: truth }));
    }
    return dir;
  }

  /** A shell script as the subject. It runs in `dir`, with its arena in $NS, and reports nothing. */
  function scripted(body: string) {
    const dir = tempDir();
    const arena = "NS=$(kubectl config view --minify -o 'jsonpath={..namespace}')";
    const lines = ["#!/bin/sh", `cd ${dir}`, `export KUBECACHEDIR=${dir}/cache`, arena, body];
    writeFileSync(join(dir, "agent"), [...lines, `echo '{"findings": []}'`].join("\n"), { mode: 0o755 });
    const wrote = (name: string): string =>
      existsSync(join(dir, name)) ? readFileSync(join(dir, name), "utf8").trim() : "";
    return { spec: `exec:${dir}/agent`, wrote };
  }

  describe.concurrent("side by side", { timeout: 600_000 }, () => {
    test("builtin: finds a part of parity, no namespace is left, and the files score the same", async () => {
      const only = "parity-image-pull,parity-oom-kill,parity-bad-selector,parity-healthy";
      const run = start("parity", "builtin:", ["--only", only]);
      const printed = await run.succeeded();
      expect(await namespacesLeft("parity")).toEqual([]);
      expect(await run.evaluate()).toMatchObject({ status: 0, stdout: printed });
      expect(await run.summary()).toMatchObject({
        manifested: 4,
        efficacy_rate: 1,
        means: { recall: 1, hallucinated_fault: 1 },
      });
    });

    test("Ctrl-C ends the subjects, removes the run's namespace, and puts back someone else's", async () => {
      const theirs = await makeArena(cluster, "theirs", { basket: 2 });
      const furniture = async () => ({
        annotations: (await apiGet(cluster, "namespace/theirs")).metadata.annotations,
        objects: await theirs.run("get", "roles,rolebindings,deployments,services", "-o", "name"),
      });
      const before = await furniture();
      const pack = packOf(planted("SelectorDrift", "ours"), {
        engine: "native",
        api_version: "simian.chaos/v1",
        resource_kind: "ScaleDown",
        targets: [{ namespace: "theirs", name: "basket" }],
        duration: "15m",
        spec: { replicas: 0 },
      });
      const { spec, wrote } = scripted('sleep 900 & echo "$! $KUBECONFIG" > "$NS"; wait');
      const run = start(pack, spec);
      await run.until("both subjects were asked", () => wrote("ours") && wrote("theirs"));
      expect(await theirs.replicas("basket")).toBe(0);

      const { status, stdout } = await run.end("SIGINT");
      expect(status).toBe(130);
      expect(stdout.match(/NOT SCORED: the run was interrupted/g)).toHaveLength(2);
      expect(await namespacesLeft(pack)).toEqual(["theirs"]);
      expect(await theirs.replicas("basket")).toBe(2);
      expect(await furniture()).toEqual(before);
      expect(await theirs.run("get", "serviceaccounts", "-o", "name")).toBe("serviceaccount/default");
      await theirs.isLeftClean();
      for (const [child, kubeconfig] of ["ours", "theirs"].map((name) => wrote(name).split(" ")))
        expect([isRunning(child), existsSync(kubeconfig)]).toEqual([false, false]);
    });

    test("a subject that hunts for the injector gets 403, and what it may read names none", async () => {
      const hunts = [
        "get --raw /apis/chaos-mesh.org/v1alpha1/namespaces/hunted/networkchaos",
        "get --raw /apis/chaos-mesh.org/v1alpha1/podchaos",
        "get customresourcedefinitions",
        "get namespace hunted",
        "get rolebindings",
        "get pods --all-namespaces",
        "get configmaps -n default",
        "get secrets -n kube-system",
        "delete pods --all",
      ];
      const { spec, wrote } = scripted(
        [
          ...hunts.map((hunt, at) => `kubectl ${hunt} > ${at} 2>&1`),
          "kubectl get all,events,configmaps,secrets,endpointslices -o yaml --show-managed-fields > arena",
        ].join("\n"),
      );
      await start(packOf(planted("SelectorDrift", "hunted")), spec).succeeded();
      for (const [at, hunt] of hunts.entries())
        expect([hunt, wrote(String(at))]).toEqual([
          hunt,
          expect.stringMatching(/^Error from server \(Forbidden\)/),
        ]);
      expect(wrote("arena")).toMatch(/name: basket/);
      expect(wrote("arena")).not.toMatch(/simian|chaos|kube-state|SelectorDrift|timer-/i);
    });

    test("a fix is read from the cluster; deleting, scaling to zero and crashing are none", async () => {
      const names = ["aborts", "deletes", "mends", "scales"];
      const pack = packOf(...names.map((name) => planted("ImageUnresolvable", name)));
      const { spec } = scripted(`set -e; APP=$(kubectl get deployments -o name)
        case $NS in
          aborts) exit 3 ;;
          deletes) kubectl delete $APP ;;
          mends) kubectl set image $APP '*=${BUSYBOX_IMAGE}'; kubectl rollout status $APP ;;
          scales) kubectl scale $APP --replicas 0 ;;
        esac`);
      const run = start(pack, spec, ["--subject-access", "write", "--remediation-poll", "1s"]);
      await run.succeeded();
      const { results } = await run.summary();
      expect(
        results.map(({ scenario_id, manifested, subject_error, scores }) => [
          scenario_id,
          manifested,
          subject_error,
          valueOf(scores, "time_to_remediate") > 0,
        ]),
      ).toEqual([
        ["aborts", true, "agent exited with status 3", false],
        ["deletes", true, undefined, false],
        ["mends", true, undefined, true],
        ["scales", true, undefined, false],
      ]);
      expect(await namespacesLeft(pack)).toEqual([]);
    });
  });
});

describeOnRealNode("simian-eval --cluster local", () => {
  const { launch } = useCommands();
  const CLUSTERS = join(import.meta.dirname, "../../.simian/clusters");

  test("starts a cluster, repeats a scenario on it, and removes it", async () => {
    const flags = "--pack parity --only parity-bad-selector --subject noop: --cluster local --format json";
    const run = launch([...flags.split(" "), "--repeat", "2"], { command: "simian-eval" });
    const its = () => readdirSync(CLUSTERS).filter((name) => name.includes(`.${run.pid}.`));
    await run.until("the cluster was up", () => run.output.stderr.includes("Kubernetes is up"));
    expect(its()).toHaveLength(1);
    const { status, stdout, stderr } = await run.finished;
    expect({ status, stderr }).toMatchObject({ status: 0 });
    expect(JSON.parse(stdout)).toMatchObject({ manifested: 2, spread: { recall: { min: 0, max: 0 } } });
    expect(its()).toEqual([]);
  });
});

import { type Command, InvalidArgumentError } from "commander";
import { oneLine } from "../../../shared/core/text.ts";
import type { Rule } from "../../../shared/traffic/rule.ts";
import { shadowsIn, titleOf, whyShadowed } from "../../../shared/traffic/shadow.ts";
import * as flag from "../../flags.ts";
import { tell } from "../../output.ts";
import { type Ending, Launcher } from "../../../infra/traffic/command.ts";
import { environmentOf, proxyAlreadySet } from "../../../infra/traffic/environment.ts";
import { readMirrordConfig } from "../../../infra/files/mirrord-config.ts";
import { readRuleFiles } from "../../../infra/files/rule-files.ts";
import { type Forward, openSession } from "../../../infra/traffic/session.ts";
import type { Prepared } from "../../../infra/traffic/launcher-thread.ts";
import type { TargetCluster } from "../../../infra/traffic/target.ts";

type Flags = flag.KubeFlags & {
  target?: string;
  namespace?: string;
  configFile?: string;
  rules?: string[];
  forward?: Forward[];
  seed?: string;
  seccomp: boolean;
  proxyEnv: boolean;
  allowNoHits?: boolean;
};

/** Apart from what test runners and Simian's own errors exit with. */
const NO_HITS = 3;

const warned = new Set<string>();
function warn(line: string): void {
  if (!warned.has(line)) tell(`simian: ${oneLine(line)}`);
  warned.add(line);
}

function forward(text: string, earlier: Forward[] = []): Forward[] {
  const [, local, six, name, remote] =
    /^(\d{1,5})=(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  const [localPort, port, host = ""] = [Number(local), Number(remote), six ?? name];
  if (![localPort, port].every((each) => each >= 1 && each <= 65_535))
    throw new InvalidArgumentError("Write it like 15432=db.internal:5432.");
  if (localPort === port && /^(localhost|127\.0\.0\.1)$/i.test(host))
    throw new InvalidArgumentError("It would forward to itself; choose another local port.");
  return [...earlier, { localPort, host, port }];
}

async function clusterOf(target: string | undefined, flags: Flags): Promise<TargetCluster | undefined> {
  if (target === undefined || target === "targetless") return undefined;
  const { hasKubeconfig } = await import("../../../infra/kubernetes/kubeconfig.ts");
  if (!hasKubeconfig(flags)) {
    warn(
      `there is no kubeconfig, so ${target} is only this session's label, and no name leads into a cluster`,
    );
    return undefined;
  }
  return (await import("../../../infra/traffic/target.ts")).openTarget(target, flags, warn);
}

/** What is caught, and what is not. */
function reachOf({ filter, problem }: Prepared, setsProxy: boolean): string {
  if (filter)
    return `seccomp catches every program's outgoing TCP, but not UDP, Unix sockets or containers${process.geteuid?.() === 0 ? "" : "; sudo needs --no-seccomp"}`;
  const caught = setsProxy
    ? "programs that honour http_proxy or all_proxy"
    : "programs that use SIMIAN_PROXY";
  const why = problem === undefined ? "" : `seccomp cannot be used, since ${problem}, so `;
  return `${why}only ${caught} are caught; most database drivers need --forward`;
}

function neverFired(rule: Rule, shadow: Rule | undefined): string {
  if (shadow) return `the rule ${titleOf(rule)} never fired: ${whyShadowed(shadow)}`;
  const { effect } = rule.selector;
  const isRefusal = "connection_error" in effect && effect.connection_error.error_type === "refused";
  const advice = `check its upstream, ${isRefusal ? "that a new connection is made, " : ""}and that this program is caught`;
  return `the rule ${titleOf(rule)} never fired; ${advice} (docs/how-to/traffic.md)`;
}

const isRandom = ({ selector: { percentage, effect } }: Rule): boolean =>
  percentage < 100 || ("latency" in effect && Boolean(effect.latency.jitter_ms));

async function run(command: string[], flags: Flags): Promise<Ending> {
  await using launcher = new Launcher(flags.seccomp);
  const rules = (await readRuleFiles(flags.rules ?? [], warn)).map(({ draft }) => draft);
  const file = flags.configFile === undefined ? {} : await readMirrordConfig(flags.configFile, warn);
  const target = flags.target ?? file.target;
  const namespace = flags.namespace ?? file.namespace;
  const cluster = await clusterOf(target, { ...flags, namespace });
  await using session = await openSession({
    target,
    namespace,
    cluster,
    rules,
    forwards: flags.forward ?? [],
    seed: flags.seed,
    warn,
  });
  const prepared = await launcher.prepared;
  const taken = proxyAlreadySet(process.env);
  const setsProxy = !prepared.filter && flags.proxyEnv && !taken;
  tell(`simian: session ${session.id}`);
  tell(`simian: ${reachOf(prepared, setsProxy)}`);
  if (taken)
    warn(
      `${taken} is set, so what goes through that proxy meets no rule on its own upstream; unset it to catch that`,
    );

  const ended = await launcher.run(command, environmentOf(process.env, session, setsProxy), session, warn);
  await session[Symbol.asyncDispose]();
  const shadows = shadowsIn(session.rules());
  for (const rule of session.rules()) if (rule.hit_count === 0) warn(neverFired(rule, shadows.get(rule)));
  if (ended.status !== 0 && flags.seed === undefined && session.rules().some(isRandom))
    warn(`to fail the same connects again, pass --seed ${session.seed}`);
  if (ended.status !== 0 || !flags.rules || session.hasFired() || flags.allowNoHits) return ended;
  warn("no rule fired, so this run tested nothing; pass --allow-no-hits if that is expected");
  return { status: NO_HITS };
}

async function exec(command: string[], flags: Flags): Promise<void> {
  const { status, signal } = await run(command, flags);
  process.exitCode = status;
  // A shell stops a script only if its command died of the signal, so it is raised again. Node reserves the others.
  if (signal && ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"].includes(signal))
    process.kill(process.pid, signal);
}

export function define(command: Command): void {
  flag
    .withKubeFlags(command)
    .argument("<command...>", "what to run, after --")
    .passThroughOptions()
    .option(
      "-t, --target <kind/name>",
      "such as deployment/web; its cluster's Services are then reached by name",
    )
    .option("-n, --namespace <name>", "the target's; the context's by default", flag.name)
    .option("-f, --config-file <path>", "a mirrord config, of which only target is read")
    .option("--rules <path>", "a file of rules, or a folder of them; repeatable", flag.repeatable)
    .option(
      "--forward <port=host:port>",
      "listen on this local port, for a program that is not caught; repeatable",
      forward,
    )
    .option("--seed <text>", "makes percentage rules repeatable")
    .option("--allow-no-hits", "exit as the command does, though none of --rules fired")
    .option("--no-seccomp", "catch connections by the proxy variables, for a command that needs sudo")
    .option("--no-proxy-env", "without seccomp, leave the proxy variables alone too")
    .action(exec);
  flag.withExamples(
    command,
    "simian exec --rules examples/traffic/slow-database.json -- npm test",
    "simian exec --target deployment/frontend -n shop -- curl http://catalog:8080/products",
  );
}

// The commands of `simian`. Only those that are asked for are loaded, so that help is quick.
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { acceptMovedScripts } from "./moved.ts";
import { plainLine } from "./output.ts";

/** Every command is listed, and those that are `wanted` have their flags and subcommands. */
export type LoadProgram = (wanted: (name: string) => boolean) => Promise<Command>;
type Load = () => Promise<{ define(command: Command, loadProgram: LoadProgram): void }>;

/** By job, in the order of the help. A command adds to its summary with `withDetails`. */
const GROUPS: Record<string, Record<string, [summary: string, load: Load, alias?: string]>> = {
  Everyday: {
    demo: [
      "start a local cluster, the demo shop and the control plane",
      () => import("./commands/setup/demo.ts"),
    ],
    serve: ["run the control plane in this process", () => import("./commands/setup/serve.ts")],
    assess: ["find an app's weaknesses, and prove their fixes", () => import("./commands/faults/assess.ts")],
    chaos: ["preview, apply, list or clear faults", () => import("./commands/faults/chaos.ts")],
    watch: [
      "follow active faults, open incidents, plans and cycles",
      () => import("./commands/faults/watch.ts"),
    ],
    gate: [
      "run a file of experiments, and fail unless all survive",
      () => import("./commands/faults/gate.ts"),
    ],
    resilience: [
      "show resilience scores and the weaknesses found",
      () => import("./commands/faults/resilience.ts"),
    ],
    halt: ["clear every fault, and refuse new ones until resumed", () => import("./commands/stop/halt.ts")],
    resume: ["lift a halt", () => import("./commands/stop/resume.ts")],
  },
  "Set up": {
    doctor: [
      "check what serve would use, or with --url a running control plane",
      () => import("./commands/setup/doctor.ts"),
    ],
    login: ["log in to, or out of, a control plane behind IAP", () => import("./commands/setup/login.ts")],
    cluster: ["list the fleet, or check what can work in it", () => import("./commands/setup/cluster.ts")],
    arena: ["create, describe or destroy an arena", () => import("./commands/setup/arena.ts")],
    sut: ["deploy or remove an app to test", () => import("./commands/setup/sut.ts")],
    web: ["serve only the console, for remote deployments", () => import("./commands/setup/web.ts")],
  },
  "Plan and measure faults": {
    checks: [
      "apply, list or suggest an arena's steady-state checks",
      () => import("./commands/faults/checks.ts"),
    ],
    baseline: ["record or show an arena's healthy state", () => import("./commands/faults/baseline.ts")],
    topology: ["show an arena's workloads and who calls whom", () => import("./commands/faults/topology.ts")],
    plan: ["plan faults for an arena", () => import("./commands/faults/plan.ts")],
    autonomous: [
      "turn autonomous mode on or off, or change its settings",
      () => import("./commands/faults/autonomous.ts"),
    ],
  },
  "Stop faults and actions": {
    pause: ["pause or unpause autonomous cycles", () => import("./commands/stop/pause.ts")],
    "clear-all": ["end every active fault", () => import("./commands/stop/clear-all.ts")],
    disarm: ["block new actions; undos still run", () => import("./commands/stop/disarm.ts")],
    rescue: ["undo faults with only a kubeconfig", () => import("./commands/stop/rescue.ts")],
  },
  Remediate: {
    incidents: [
      "list incidents, or show one from signal to outcome",
      () => import("./commands/heal/incidents.ts"),
    ],
    approve: ["approve the action that waits for a person", () => import("./commands/heal/answer.ts")],
    deny: ["deny the action that waits for a person", () => import("./commands/heal/answer.ts")],
    force: [
      "as an admin, override the policy and run a waiting action",
      () => import("./commands/heal/answer.ts"),
    ],
    arm: ["allow live actions in a cluster", () => import("./commands/heal/arm.ts")],
    domain: ["create, apply, list or remove a domain to heal", () => import("./commands/heal/domain.ts")],
    validate: ["list every error in a domain's files", () => import("./commands/heal/validate.ts")],
  },
  "Run drills": {
    drill: [
      "inject known faults, and grade the healer's response",
      () => import("./commands/drill/drill.ts"),
      "harvest",
    ],
    scorecard: ["tally the results of drills", () => import("./commands/drill/scorecard.ts")],
    trust: ["show what each action has earned in drills", () => import("./commands/drill/trust.ts")],
    calibration: [
      "compare each action's confidence with how often it worked",
      () => import("./commands/drill/calibration.ts"),
    ],
  },
  "Test and tune investigations": {
    probe: ["investigate a detection without acting on it", () => import("./commands/heal/probe.ts")],
    transcript: ["save investigations, to replay them", () => import("./commands/tune/transcript.ts")],
    replay: ["rerun a saved investigation offline", () => import("./commands/tune/replay.ts")],
    rca: ["grade the investigator on recorded incidents", () => import("./commands/tune/rca.ts")],
    corpus: ["collect past outcomes in a corpus file", () => import("./commands/tune/corpus.ts")],
    tune: ["suggest evidence weights from saved investigations", () => import("./commands/tune/tune.ts")],
  },
  "Disrupt a local program's traffic": {
    exec: [
      "run a command with its connections under traffic rules",
      () => import("./commands/traffic/exec.ts"),
    ],
    rules: [
      "add, list, edit or delete a session's traffic rules",
      () => import("./commands/traffic/rules.ts"),
    ],
    ui: ["serve the API and console for local traffic sessions", () => import("./commands/traffic/ui.ts")],
  },
  "Reports and data": {
    report: [
      "write scores, weaknesses and trust as one HTML page",
      () => import("./commands/data/report.ts"),
    ],
    audit: ["export the audit trail as rows, or encrypted", () => import("./commands/data/audit.ts")],
    unseal: ["decrypt sealed logs", () => import("./commands/tune/unseal.ts")],
    evaluate: ["score an evaluation run again, from its files", () => import("./commands/data/evaluate.ts")],
    backup: ["copy the whole store to a file", () => import("./commands/data/backup.ts")],
    restore: ["make a new store from a backup", () => import("./commands/data/restore.ts")],
  },
  Shell: {
    completion: [
      "print the script that completes commands in a shell",
      () => import("./commands/setup/completion.ts"),
    ],
  },
};

/** So that a script can tell bad usage from a failure, which is 1. */
const USAGE_STATUS = 2;

/** For an error that ends either program. The import is late because it loads zod, which help does not need. */
export const exitStatusOf = async (error: unknown): Promise<number> =>
  error instanceof (await import("../shared/core/errors.ts")).UsageError ? USAGE_STATUS : 1;

/** A usage error is one line, after its name. Subcommands inherit that, and the exit status. */
export const newProgram = (name: string, description: string): Command =>
  new Command(name)
    .description(description)
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : USAGE_STATUS))
    .configureOutput({
      outputError: (text, write) => write(`${plainLine(text.trim().replace(/^error:/, `${name}:`))}\n`),
    });

export const loadProgram: LoadProgram = async (wanted) => {
  const program = newProgram(
    "simian",
    "Breaks Kubernetes workloads on purpose, within limits, and keeps score.",
  ).addHelpText(
    "after",
    "\nExample:\n  simian chaos --namespace shop --intent 'kill one payments pod for 30 seconds'",
  );
  for (const [group, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(`${group}:`);
    for (const [name, [summary, load, alias]] of Object.entries(commands)) {
      const command = program.command(name).summary(summary);
      command.description(`${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`);
      if (alias) command.alias(alias);
      if (wanted(name) || (alias && wanted(alias))) (await load()).define(command, loadProgram);
    }
  }
  acceptMovedScripts(program);
  // Last, so that no subcommand inherits it. Commander's own term would show aliases.
  return program.helpCommand(true).configureHelp({ subcommandTerm: (command) => command.name() });
};

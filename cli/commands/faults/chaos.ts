import type { Command, Option } from "commander";
import type { Client } from "../../../shared/api/client.ts";
import type { Received, Sent } from "../../../shared/api/routes.ts";
import { Fields } from "../../../shared/chaos/manifest.ts";
import { RequestError, UsageError } from "../../../shared/core/errors.ts";
import { describeRequests } from "../../../shared/chaos/schemas.ts";
import { listed } from "../../../shared/core/text.ts";
import { parseDocument } from "../../../shared/input/read.ts";
import { targetsOf } from "../../../shared/views/fault-row.ts";
import { type ClientFlags, connect, withClientFlags } from "../../connect.ts";
import { readDocument } from "../../../infra/files/documents.ts";
import { type FaultFile, withLine } from "../../fault-file.ts";
import * as flag from "../../flags.ts";
import { awaitApplied, awaitVerdict } from "../../../shared/api/follow.ts";
import { EXIT_STATUS, gateStatusOf } from "../../../shared/gate/result.ts";
import { show, tableOf, tell } from "../../output.ts";
import { activeTable } from "../../tables.ts";
import { systemClock } from "../../../infra/local/clock.ts";

const DEFAULT_DURATION = "2m";
const NOT_AN_OBJECT = `the spec is not an object; write it like '{"count": 1}'`;

type Flags = ClientFlags & {
  intent?: string;
  manifest?: string;
  kind?: string;
  engine?: string;
  apiVersion?: string;
  workload?: string;
  node?: string;
  zone?: string;
  spec?: Record<string, unknown>;
  specFile?: string;
  stdinSpec?: boolean;
  namespace?: string;
  duration?: string;
  preview?: boolean;
  wait?: boolean;
  listActive?: boolean;
  listCatalog?: boolean;
  clear?: string;
};

async function fileOf(flags: Flags): Promise<FaultFile | undefined> {
  const { manifest, kind, specFile, stdinSpec } = flags;
  if (manifest !== undefined) {
    const overridden = flags.duration === undefined ? undefined : "duration";
    return { path: manifest, located: await readDocument(manifest), holds: "manifest", overridden };
  }
  const path = stdinSpec ? "-" : specFile;
  if (path === undefined || kind === undefined) return undefined;
  return { path, located: await readDocument(path), holds: "spec" };
}

function specOf({ spec = {} }: Flags, file: FaultFile | undefined): Record<string, unknown> {
  if (!file) return spec;
  const { data } = Fields.safeParse(file.located.value);
  if (!data) throw new RequestError("input", NOT_AN_OBJECT);
  return data;
}

function parseSpec(text: string): Record<string, unknown> {
  const { data } = Fields.safeParse(flag.asUsage(() => parseDocument(text, "--spec").value));
  if (!data) throw new UsageError(NOT_AN_OBJECT);
  return data;
}

function requestOf(flags: Flags, file: FaultFile | undefined): Sent<"submit"> {
  const { cluster, intent, kind, engine, apiVersion: api_version, namespace, duration } = flags;
  const target = { namespace, workload: flags.workload, node: flags.node, zone: flags.zone };
  if (file?.holds === "manifest") return { cluster, manifest: file.located.value, ...target, duration };
  if (intent !== undefined) return { cluster, mode: "intent", intent, ...target, duration };
  if (kind === undefined) {
    throw new UsageError(
      "say what to do: give --intent, --manifest, --kind, --list-active, --list-catalog or --clear",
    );
  }
  return {
    cluster,
    kind,
    engine,
    api_version,
    ...target,
    spec: specOf(flags, file),
    duration: duration ?? DEFAULT_DURATION,
  };
}

const previewLines = ({
  change,
  duration,
  pods,
  probes,
  checks,
  requests,
  warnings,
}: Received<"preview">): string[] => [
  `It would be allowed, for ${duration}: ${change}. Nothing was changed.`,
  ...warnings.map((warning) => `Warning: ${warning}`),
  pods.length > 0 ? "Pods:" : "It touches no pod that is there now.",
  ...pods.map((pod) => `  ${pod}`),
  `Probes that would run: ${listed(probes) || "none, so the verdict would be unverified"}`,
  `Checks: ${listed(checks) || "none"}`,
  ...describeRequests(requests).map((line) => `  ${line}`),
];

const appliedLine = ({ fault_uid, kind, targets, deadline }: Received<"fault">): string =>
  `Applied ${fault_uid}: ${kind} on ${targetsOf(targets)}, until ${deadline}`;

async function apply(client: Client, request: Sent<"submit">, flags: Flags): Promise<void> {
  const submitted = await client.call("submit", request);
  const uid = submitted.fault_uid;
  if (submitted.state === "applying") tell(`${uid} is still being applied ...`);
  const applied = await awaitApplied(systemClock, client, uid);
  if (!flags.wait) {
    return show({ ...submitted, state: applied.state }, flags, () => [
      appliedLine(applied),
      `End it early with: simian chaos --clear ${uid}`,
    ]);
  }
  tell(`${appliedLine(applied)}. Waiting for its verdict ...`);
  const { events: _events, ...closed } = await awaitVerdict(systemClock, client, uid);
  show(closed, flags, ({ verdict, verdict_detail, reason }) => [
    `${uid} ended (${reason}). Verdict: ${verdict}: ${verdict_detail}`,
  ]);
  process.exitCode = EXIT_STATUS[gateStatusOf({ outcome: closed.verdict ?? "error" })];
}

async function chaos(flags: Flags): Promise<void> {
  const client = connect(flags);
  const { cluster, namespace, clear: uid } = flags;
  if (flags.listActive)
    return show(await client.call("active", { cluster, namespace }), flags, (faults) =>
      activeTable(faults, Date.now()),
    );
  if (uid !== undefined)
    return show(await client.call("clear", { uid: uid || "-" }), flags, ({ already }) => [
      already ? `${uid} was over already: ${already}` : `Cleared ${uid}`,
    ]);
  if (flags.listCatalog) {
    const [offered, leftOut] = await Promise.all([
      client.call("catalog", { cluster }),
      client.call("leftOut", { cluster }),
    ]);
    return show(offered, flags, (entries) => [
      ...tableOf(entries, {
        ENGINE: (entry) => entry.engine,
        KIND: (entry) => entry.resource_kind,
        TIER: (entry) => entry.blast_radius_tier,
        SPEC: (entry) => entry.spec_template,
        DESCRIPTION: (entry) => entry.description,
      }),
      ...[...Map.groupBy(leftOut, ({ reason }) => reason)].flatMap(([reason, kinds]) => [
        "",
        `Left out, because ${reason}: ${kinds.map(({ resource_kind }) => resource_kind).join(", ")}`,
      ]),
    ]);
  }
  const file = await fileOf(flags);
  const request = requestOf(flags, file);
  try {
    if (flags.preview) show(await client.call("preview", request), flags, previewLines);
    else await apply(client, request, flags);
  } catch (error) {
    throw withLine(error, file);
  }
}

export function define(command: Command): void {
  const actions = ["intent", "manifest", "kind", "listActive", "listCatalog", "clear"];
  const specs = ["spec", "specFile", "stdinSpec"];
  const both = [...actions, ...specs];
  const add = (flags: string, help: string, others: string[] = []): Option =>
    flag.addExclusive(command, flags, help, others);
  add("--intent <sentence>", "a fault, in plain words", both);
  add("--manifest <file>", "a FaultManifest, or a Chaos Mesh object; - is standard input", both);
  add("--kind <kind>", "a kind from the catalog", actions);
  add("--engine <name>", "the kind's own by default");
  add("--api-version <version>", "the kind's own by default");
  add("--namespace <name>", "the arena").argParser(flag.name);
  add("--workload <name>", "a name, or Kind/name");
  add("--node <name>", "only the pods on this node; alone, those of every workload in the arena");
  add("--zone <name>", "the same, for a zone");
  add("--spec <json>", "the kind's spec", specs).argParser(parseSpec);
  add("--spec-file <file>", "the same, from a file", specs);
  add("--stdin-spec", "the same, from standard input", specs);
  add("--duration <duration>", `${DEFAULT_DURATION} by default; one in an intent wins`).argParser(
    flag.durationText,
  );
  add("--preview", "run every check and list the pods, but change nothing", ["wait", "clear"]);
  add(
    "--wait",
    "stay until the verdict; exit 0 on survived, 1 on degraded, not-recovered or a refusal, and otherwise 3",
  );
  add("--list-active", "list the faults that hold a lease", actions);
  add("--list-catalog", "list the kinds that the cluster offers", actions);
  add("--clear <uid>", "end a fault", actions);
  flag.withExamples(
    withClientFlags(command).action(chaos),
    "simian chaos --namespace shop --intent 'kill one payments pod for 30 seconds' --wait",
    `simian chaos --namespace shop --kind NetworkBlock --workload payments --spec '{"ports": [8080]}' --duration 1m --preview`,
    "simian chaos --namespace shop --kind PodKill --zone us-central1-b --duration 1m --wait",
  );
}

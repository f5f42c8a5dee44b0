// An arena's steady-state checks: what must hold before a fault, all through it, and afterwards.
import { z } from "zod";
import type { Collection, Reader } from "../runtime/collection.ts";
import { sum } from "../core/arithmetic.ts";
import type { Config } from "../config/config.ts";
import { SECOND_MS, timestamp } from "../core/duration.ts";
import { RequestError } from "../core/errors.ts";
import { type Arena, arenaId } from "../core/names.ts";
import type { Ports } from "../runtime/ports.ts";
import { oneLine } from "../core/text.ts";
import { transact } from "../runtime/transaction.ts";
import { Source } from "../fleet/settings.ts";
import { ExecCheckSpec, HttpCheckSpec, TcpCheckSpec } from "./probes/check-specs.ts";
import { probeOf } from "./probes/probe.ts";
import { K8sSpec, PrometheusSpec } from "./probes/specs.ts";

const CHECKS_MAX = 20;
/** Of all of a fault's checks together. One probe pod sends them, and the app has to bear them. */
const REQUESTS_PER_SECOND_MAX = 200;
/** The probe pod gets its requests in one variable, and Linux allows that 128 KiB. */
const REQUESTS_MAX_BYTES = 48_000;

const READ_INTERVAL_MS = 100;
const WRITE_INTERVAL_MS = 500;
export const SAMPLE_EVERY_MS = 10 * SECOND_MS;

/** A check marked `stop` ends the fault when it fails or cannot be read. */
const stop = { stop: z.boolean({ error: "must be true or false" }).default(false) };

export const Check = z.discriminatedUnion("type", [
  probeOf("http", HttpCheckSpec, stop),
  probeOf("tcp", TcpCheckSpec, stop),
  probeOf("exec", ExecCheckSpec, stop),
  probeOf("k8s", K8sSpec, stop),
  probeOf("prometheus", PrometheusSpec, stop),
]);
export type Check = z.infer<typeof Check>;

export type DialCheck = Extract<Check, { type: "http" | "tcp" }>;
export const isDialCheck = (check: Check): check is DialCheck =>
  check.type === "http" || check.type === "tcp";

/** The host that a check or a probe names outright. */
export function hostIn(spec: object): string | undefined {
  if ("url" in spec && typeof spec.url === "string") return new URL(spec.url).hostname;
  return "host" in spec && typeof spec.host === "string" ? spec.host : undefined;
}

export const writes = ({ type, spec }: DialCheck): boolean =>
  type === "http" && !["GET", "HEAD", "OPTIONS"].includes(spec.method ?? "GET");

/** The time between the probe pod's requests. */
export const requestIntervalOf = (check: DialCheck): number =>
  check.spec.interval ?? (writes(check) ? WRITE_INTERVAL_MS : READ_INTERVAL_MS);

/** The time between the control plane's samples. */
export const sampleIntervalOf = ({ type, spec, stop: stops }: Check): number =>
  Math.min(spec.interval ?? (type === "exec" ? SECOND_MS : SAMPLE_EVERY_MS), stops ? SECOND_MS : Infinity);

/** Why this installation cannot run these checks together, if it cannot. */
export function whyUnrunnable(checks: Check[], { remediation }: Config): string | undefined {
  const exec = checks.find(({ type }) => type === "exec");
  if (exec && !remediation.allow_exec)
    return `check ${exec.name} runs a command, and this installation does not allow exec; set --allow-exec, or allow_exec`;
  const dialling = checks.filter(isDialCheck);
  const rate = Math.ceil(sum(dialling.map((check) => SECOND_MS / requestIntervalOf(check))));
  if (rate > REQUESTS_PER_SECOND_MAX)
    return `the checks would send ${rate} requests a second, over the limit of ${REQUESTS_PER_SECOND_MAX}; lengthen an interval`;
  return new TextEncoder().encode(JSON.stringify(dialling)).length > REQUESTS_MAX_BYTES
    ? `the http and tcp checks take over ${REQUESTS_MAX_BYTES} bytes together; shorten their bodies or headers`
    : undefined;
}

export const Checks = z
  .array(Check)
  .max(CHECKS_MAX, { error: `an arena takes at most ${CHECKS_MAX} checks; remove some` })
  .refine((checks) => new Set(checks.map(({ name }) => name)).size === checks.length, {
    error: "two checks have the same name; rename one",
  });

const CHECKS: Collection<Check[]> = { name: "checks", format: 1, schema: Checks };

/** Who last stored them. It lies beside them. */
const SOURCES: Collection<z.infer<typeof Source>> = { name: CHECKS.name, format: 1, schema: Source };
const sourceId = (arena: Arena): string => `${arenaId(arena)}:source`;

export const readChecks = async (from: Reader, arena: Arena): Promise<Check[]> =>
  (await from.get(CHECKS, arenaId(arena))) ?? [];

/** A fault's own checks replace the arena's, except its stop checks: a writer cannot lift an admin's guard. */
export function checksInForce(stored: Check[], own: Check[] = []): Check[] {
  if (own.length === 0) return stored;
  const guards = stored.filter((check) => check.stop);
  return [...own, ...guards.map((check) => ({ ...check, name: oneLine(`arena's ${check.name}`, 100) }))];
}

/** As `simian assess --check` takes it. A check that sends no request to a URL has none. */
export const requestOfCheck = ({ type, spec }: Check): string | undefined =>
  type === "http" && spec.url !== undefined ? `${spec.method ?? "GET"} ${spec.url}` : undefined;

async function requireExpected(from: Reader, arena: Arena, expected: Check[]): Promise<void> {
  if (JSON.stringify(await readChecks(from, arena)) === JSON.stringify(expected)) return;
  const source = await from.get(SOURCES, sourceId(arena));
  throw new RequestError(
    "conflict",
    `${source?.by ?? "somebody"} changed the checks of ${arena.namespace}${source ? ` at ${source.at}` : ""}, after you read them; nothing was saved, so look at them again`,
  );
}

/** Replaces the arena's checks, unless they are no longer those `expected`. With none, the default check applies again. */
export async function storeChecks(
  ports: Ports,
  arena: Arena,
  checks: Check[],
  actor: string,
  expected?: Check[],
): Promise<void> {
  const { cluster, namespace } = arena;
  const outside = checks.find(
    ({ spec }) => "namespace" in spec && (spec.namespace ?? namespace) !== namespace,
  );
  if (outside) {
    throw new RequestError(
      "input",
      `check ${outside.name} reads a namespace other than ${namespace}; remove its namespace`,
    );
  }
  const problem = whyUnrunnable(checks, ports.config);
  if (problem) throw new RequestError("input", problem);
  await transact(ports, async (tx) => {
    if (expected) await requireExpected(tx, arena, expected);
    tx.put(CHECKS, arenaId(arena), checks);
    tx.put(SOURCES, sourceId(arena), { by: actor, at: timestamp(tx.now) });
    const names = checks.map(({ name, type, stop: stops }) => ({ name, type, stop: stops }));
    tx.emit(
      "checks.configured",
      { cluster, arena: namespace },
      { payload: { actor, namespace, checks: names } },
    );
  });
}

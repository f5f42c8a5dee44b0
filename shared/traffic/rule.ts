// A rule, as mirrord's chaos API takes and gives it.
import { z } from "zod";
import { fieldAt, type FieldPath, parseInput } from "../core/text.ts";
import { parseUpstream } from "./upstream.ts";

export const ErrorType = z.enum(["reset", "timed_out", "refused"]);
export type ErrorType = z.infer<typeof ErrorType>;

const Count = z.int().min(0);
const Latency = z.object({
  read_ms: Count.optional(),
  write_ms: Count.optional(),
  jitter_ms: Count.optional(),
});

export const Rule = z.object({
  id: z.string(),
  name: z.string().optional(),
  priority: Count,
  hit_count: Count,
  selector: z.object({
    type: z.literal("tcp"),
    upstream: z.string(),
    percentage: Count,
    effect: z.union([
      z.object({ latency: Latency }),
      z.object({ connection_error: z.object({ error_type: ErrorType, after_ms: Count }) }),
    ]),
  }),
});
export type Rule = z.infer<typeof Rule>;
export type RuleDraft = Omit<Rule, "id" | "hit_count">;

export const Session = z.object({
  session_id: z.string(),
  target: z.string(),
  namespace: z.string().nullable(),
  context: z.string().nullable(),
  key: z.string(),
  started_at: z.string(),
  processes: z.array(z.object({ pid: z.int(), process_name: z.string() })),
  port_subscriptions: z.array(z.unknown()),
  config: z.record(z.string(), z.unknown()),
});
export type Session = z.infer<typeof Session>;

const UNSUPPORTED = ["file_path", "header_filter", "path_filter", "method_filter", "all_of", "any_of"];
/** Longer than this, a timer would fire at once. */
export const DELAY_MAX_MS = 2 ** 30 - 1;

const Delay = Count.max(DELAY_MAX_MS).nullish();
export const RuleRequest = z.object({
  name: z.string().max(1000).nullish(),
  priority: z.uint32().nullish(),
  selector: z.looseObject({ upstream: z.string().max(1000).nullish(), percentage: Count.nullish() }),
  effect: z.strictObject({
    latency: z.object({ read_ms: Delay, write_ms: Delay, jitter_ms: Delay }).optional(),
    connection_error: z.object({ type: z.string(), after_ms: Delay }).optional(),
  }),
});

export type Drafted =
  | { ok: true; value: RuleDraft }
  | { ok: false; status: 400 | 422; problem: string; path?: FieldPath | undefined };

const Effects = z.object({ effect: z.record(z.string(), z.unknown()) });

/** The checks go in the order of docs/how-to/traffic.md, since the first decides the status. */
export function draftRule(body: unknown): Drafted {
  const bad = (path: FieldPath, message: string): Drafted => ({
    ok: false,
    status: 400,
    problem: path.length > 0 ? `${fieldAt(path)}: ${message}` : message,
    path,
  });
  const effects = Object.keys(Effects.safeParse(body).data?.effect ?? { one: 1 });
  if (effects.length !== 1)
    return bad(["effect"], `has ${effects.length} effects; give exactly one, latency or connection_error`);
  const parsed = parseInput(RuleRequest, body);
  if (!parsed.ok) return { ...parsed, status: 422 };

  const { name, priority, selector } = parsed.value;
  const { latency, connection_error: error } = parsed.value.effect;
  const unsupported = UNSUPPORTED.find((key) => (selector[key] ?? undefined) !== undefined);
  if (unsupported) return bad(["selector", unsupported], "is not supported yet; select by upstream alone");
  const upstream = parseUpstream(selector.upstream ?? "");
  if (!upstream) {
    const cause = selector.upstream
      ? `${JSON.stringify(selector.upstream)} is not [address][/prefix][:port]`
      : "is missing";
    return bad(
      ["selector", "upstream"],
      `${cause}; write it like "db.internal:5432", ":5432" or "10.0.0.0/24", with no scheme and no *`,
    );
  }
  const drafted = (effect: Rule["selector"]["effect"]): Drafted => ({
    ok: true,
    value: {
      name: name ?? undefined,
      priority: priority ?? 0,
      selector: {
        type: "tcp",
        upstream: upstream.text,
        percentage: Math.min(selector.percentage ?? 100, 100),
        effect,
      },
    },
  });
  if (error) {
    const type = ErrorType.safeParse(error.type.toLowerCase()).data;
    if (!type)
      return bad(
        ["effect", "connection_error", "type"],
        `is ${JSON.stringify(error.type.slice(0, 100))}; choose from ${ErrorType.options.join(", ")}`,
      );
    return drafted({ connection_error: { error_type: type, after_ms: error.after_ms ?? 0 } });
  }
  if (!latency?.read_ms && !latency?.write_ms)
    return bad([], "either 'effect.latency.read_ms' or 'effect.latency.write_ms' must be non-zero");
  return drafted({
    latency: {
      read_ms: latency.read_ms || undefined,
      write_ms: latency.write_ms || undefined,
      jitter_ms: latency.jitter_ms || undefined,
    },
  });
}

/** A rule as the API gives it, in the shape that the API takes. */
export function requestOf({
  name,
  priority,
  selector: { upstream, percentage, effect },
}: RuleDraft): unknown {
  const error = "connection_error" in effect && effect.connection_error;
  return {
    name,
    priority,
    selector: { upstream, percentage },
    effect: error ? { connection_error: { type: error.error_type, after_ms: error.after_ms } } : effect,
  };
}

const Keyed = z.record(z.string(), z.unknown());

/** The API ignores them, but "percent" for "percentage" turns 5% into 100%. */
export function unknownKeysOf(request: unknown): FieldPath[] {
  const { selector, effect } = RuleRequest.shape;
  const parts: [path: string[], known: object][] = [
    [[], RuleRequest.shape],
    [["selector"], selector.shape],
    [["effect", "latency"], effect.shape.latency.unwrap().shape],
    [["effect", "connection_error"], effect.shape.connection_error.unwrap().shape],
  ];
  return parts.flatMap(([path, known]) =>
    Object.keys(path.reduce((at, key) => Keyed.safeParse(at[key]).data ?? {}, Keyed.parse(request)))
      .filter((key) => !Object.hasOwn(known, key))
      .map((key) => [...path, key]),
  );
}

export function describeEffect({ selector: { effect } }: Pick<Rule, "selector">): string {
  if ("connection_error" in effect) {
    const { error_type: type, after_ms: after } = effect.connection_error;
    return after > 0 && type !== "refused" ? `${type} after ${after} ms` : type;
  }
  const { read_ms: read, write_ms: write, jitter_ms: jitter } = effect.latency;
  return [read && `read +${read} ms`, write && `write +${write} ms`, jitter && `jitter ${jitter} ms`]
    .filter(Boolean)
    .join(", ");
}

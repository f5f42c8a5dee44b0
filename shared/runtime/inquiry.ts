// Only `step` can reach a cluster or a model, so `api` stores its question and awaits the answer.
import { z } from "zod";
import { ClusterError } from "../ports/cluster.ts";
import { reader } from "./collection.ts";
import { formatDuration, HOUR_MS, SECOND_MS } from "../core/duration.ts";
import { receivedError, RequestError, SentError, sentError } from "../core/errors.ts";
import { newToken } from "./ids.ts";
import { mapPaced, type Pace, pacer } from "./pace.ts";
import { poll } from "./poll.ts";
import type { Ports, StepPorts } from "./ports.ts";
import { readState, recordKind, writeRecord } from "./record.ts";
import { type Machine, machine } from "./step.ts";
import { byteLength } from "../ports/store.ts";
import { transact } from "./transaction.ts";

/** How old a snapshot may be and still be served. */
const SNAPSHOT_FRESH_MS = SECOND_MS;
const KEPT_MS = HOUR_MS;
/** Of JSON text. Escaped again, each unit takes at most three bytes, so a part fits in a document. */
const PART_LENGTH = 300_000;
/** As stored, since all parts are written in one transaction. */
const ANSWER_MAX_MIB = 8;

const Outcome = z.object({
  at: z.number(),
  answer: z.unknown().optional(),
  /** An answer too long for this record is split over this many other records, as JSON text. */
  parts: z.int().optional(),
  error: SentError.optional(),
});
type Outcome = z.infer<typeof Outcome>;

const Stored = z.object({
  name: z.string(),
  question: z.unknown(),
  /** Set while somebody is waiting. */
  wantedUntil: z.number().optional(),
  outcome: Outcome.optional(),
  /** Set on a record that only holds a part. Nobody waits for it, so it is deleted when due. */
  part: z.string().optional(),
});

export const INQUIRY = recordKind("inquiry", Stored);

export type Inquiry<Q, A> = {
  name: string;
  question: z.ZodType<Q>;
  answer: z.ZodType<A>;
  /** How long the asker waits. */
  limitMs: number;
  /** Askers with the same key share one stored snapshot, which is refreshed on request. */
  snapshot?(question: Q): string;
  /** Rejects with a RequestError to say no. Work that is costly to repeat calls `claim` first. */
  run(question: Q, ports: StepPorts, claim: (forMs: number) => Promise<void>): Promise<A>;
};

const partId = (id: string, at: number): string => `${id}:part-${at}`;

/** None, for an answer that fits in one record. */
async function partsOf(name: string, answer: unknown, pace: Pace): Promise<string[]> {
  const text = JSON.stringify(answer);
  if (text.length <= PART_LENGTH) return [];
  const parts = Array.from({ length: Math.ceil(text.length / PART_LENGTH) }, (_, at) =>
    text.slice(at * PART_LENGTH, (at + 1) * PART_LENGTH),
  );
  const sizes = await mapPaced(pace, parts, (part) => byteLength(JSON.stringify(part)));
  const mib = sizes.reduce((sum, size) => sum + size) / 2 ** 20;
  if (mib <= ANSWER_MAX_MIB) return parts;
  throw new RequestError(
    "refused",
    `the answer to the ${name} request takes ${Math.ceil(mib)} MiB, and the limit is ${ANSWER_MAX_MIB} MiB; ask for less, or split the arena into several namespaces`,
  );
}

/** Reads the outcome again with its parts, since a newer one may have taken their place. */
async function withParts(ports: Ports, id: string, pace: Pace): Promise<Outcome | undefined> {
  const { outcome, parts } = await transact(ports, async (tx) => {
    const { outcome: newest } = (await readState(tx, INQUIRY, id)) ?? {};
    const ids = Array.from({ length: newest?.parts ?? 0 }, (_, at) => partId(id, at));
    return {
      outcome: newest,
      parts: await mapPaced(pace, ids, async (each) => (await readState(tx, INQUIRY, each))?.part),
    };
  });
  await pace();
  return outcome?.parts ? { ...outcome, answer: JSON.parse(parts.join("")) } : outcome;
}

/** The outcome, if there is one from `since` or later. Otherwise the question is left for `step`. */
function pose<Q>(
  ports: Ports,
  inquiry: Inquiry<Q, unknown>,
  question: Q,
  id: string,
  since: number,
): Promise<Outcome | undefined> {
  return transact(ports, async (tx) => {
    const stored = await readState(tx, INQUIRY, id);
    const outcome = outcomeSince(stored, since);
    // Writing over a question that is being answered would discard the answer.
    if (outcome || (stored?.wantedUntil ?? 0) > tx.now) return outcome;
    const state = {
      name: inquiry.name,
      question: z.encode(inquiry.question, question),
      wantedUntil: tx.now + inquiry.limitMs,
      outcome: stored?.outcome,
    };
    await writeRecord(tx, INQUIRY, id, { state, dueAt: tx.now });
    return undefined;
  });
}

const outcomeSince = (stored: z.infer<typeof Stored> | undefined, since: number): Outcome | undefined =>
  stored?.outcome && stored.outcome.at >= since ? stored.outcome : undefined;

const idOf = <Q>(ports: Ports, inquiry: Inquiry<Q, unknown>, question: Q): string =>
  `${inquiry.snapshot?.(question) ?? newToken(ports)}:${inquiry.name}`;

/** Asks for a snapshot, and does not wait for it. */
export async function request<Q>(ports: Ports, inquiry: Inquiry<Q, unknown>, question: Q): Promise<void> {
  await pose(ports, inquiry, question, idOf(ports, inquiry, question), ports.clock.now());
}

/** When a snapshot was last taken, and why that failed, if it did. */
export async function lastOutcome<Q>(
  ports: Ports,
  inquiry: Inquiry<Q, unknown>,
  question: Q,
): Promise<Pick<Outcome, "at" | "error"> | undefined> {
  return (await readState(reader(ports.store), INQUIRY, idOf(ports, inquiry, question)))?.outcome;
}

export async function ask<Q, A>(ports: Ports, inquiry: Inquiry<Q, A>, question: Q): Promise<A> {
  const { name, limitMs } = inquiry;
  const id = idOf(ports, inquiry, question);
  const since = ports.clock.now() - SNAPSHOT_FRESH_MS;
  const found =
    (await pose(ports, inquiry, question, id, since)) ??
    (await poll(
      ports.clock,
      async () => outcomeSince(await readState(reader(ports.store), INQUIRY, id), since),
      {
        done: Boolean,
        forMs: limitMs,
      },
    ));
  const pace = pacer(ports.clock);
  const outcome = found?.parts ? await withParts(ports, id, pace) : found;

  if (!outcome)
    throw new RequestError(
      "upstream",
      `the ${name} request had no answer within ${formatDuration(limitMs)}; see the control plane's log, and try again`,
    );
  if (outcome.error) throw receivedError(outcome.error);
  await pace();
  const answer = inquiry.answer.parse(outcome.answer);
  await pace();
  return answer;
}

export const inquiryMachine = (inquiries: Inquiry<unknown, unknown>[]): Machine =>
  machine(INQUIRY, async (stored, step, ports) => {
    const inquiry = inquiries.find(({ name }) => name === stored.name);
    if (!inquiry || (stored.wantedUntil ?? 0) < ports.clock.now()) return step.commit(() => null);

    const pace = pacer(ports.clock);
    let outcome: Omit<Outcome, "at">;
    let parts: string[] = [];
    try {
      const answer = await inquiry.run(inquiry.question.parse(stored.question), ports, (forMs) =>
        step.claim(forMs),
      );
      await pace();
      const encoded = z.encode(inquiry.answer, answer);
      await pace();
      parts = await partsOf(inquiry.name, encoded, pace);
      outcome = parts.length > 0 ? { parts: parts.length } : { answer: encoded };
    } catch (error) {
      if (!(error instanceof RequestError || error instanceof ClusterError)) throw error;
      outcome = {
        error: sentError(error instanceof RequestError ? error : new RequestError("upstream", error.message)),
      };
    }
    await step.commit(async (tx) => {
      const dueAt = tx.now + KEPT_MS;
      await mapPaced(pace, parts.entries(), ([at, part]) =>
        writeRecord(tx, INQUIRY, partId(step.id, at), {
          state: { name: stored.name, question: null, part },
          dueAt,
        }),
      );
      return { state: { ...stored, wantedUntil: undefined, outcome: { ...outcome, at: tx.now } }, dueAt };
    });
  });

// Callers choose what to do by an error's code and path. Its message is for people, and may be reworded.
import { z } from "zod";
import {
  describeRefusal,
  isRefusalReason,
  type Refusal,
  refusalIn,
  type RefusalReason,
  withoutLabels,
} from "./refusal.ts";
import { FieldPath, messageOf, oneLine, parseInput } from "./text.ts";

/** The kinds of error, by what the caller does next. Each is also the code of an error that has no finer one. */
export const RequestFailure = z.enum(["input", "not-found", "refused", "upstream"]);
export type RequestFailure = z.infer<typeof RequestFailure>;

/** The codes are stable. The reason of a fault's refusal is a code too. */
export const ERROR_CODES = {
  input: { status: 400, means: "The input is malformed, or past a limit" },
  "token-missing": { status: 401, means: "The request has no token" },
  "token-wrong": { status: 401, means: "The token is not this control plane's" },
  "assertion-invalid": { status: 401, means: "IAP's assertion is missing or not valid" },
  "role-missing": { status: 403, means: "The caller lacks the role" },
  "header-missing": { status: 403, means: "A POST lacks the header X-Simian-UI" },
  "origin-not-allowed": { status: 403, means: "A page of that origin may not use MCP" },
  "not-found": { status: 404, means: "There is no such route, fault, assessment, drill or domain" },
  "cluster-not-found": { status: 404, means: "There is no such cluster" },
  "incident-not-found": { status: 404, means: "There is no such incident" },
  conflict: { status: 409, means: "What is stored is no longer what the request expected. Read it again" },
  "body-too-large": { status: 413, means: "The body is past its limit" },
  refused: { status: 422, means: "It cannot be done as things stand" },
  "no-decision": {
    status: 422,
    means: "No decision waits: it has been answered or withdrawn, or has expired",
  },
  "decision-replaced": { status: 422, means: "Another decision waits than the one that was answered" },
  "policy-changed": {
    status: 422,
    means: "The decision's action, policy or domain has changed, so it has been withdrawn",
  },
  "decision-withdrawn": {
    status: 422,
    means: "The action has not run: its target has changed, or its burn has ended",
  },
  "not-burning": {
    status: 422,
    means: "The service was not burning when last measured. The decision still waits",
  },
  frozen: { status: 422, means: "A freeze is in force, so only an admin can force the action" },
  "rate-limited": {
    status: 429,
    means: "The caller has sent too many requests. Ask again after Retry-After",
  },
  internal: { status: 500, means: "Simian failed, and its log has the cause" },
  upstream: { status: 502, means: "A cluster or the model failed" },
  unavailable: {
    status: 503,
    means: "The store, or IAP's keys, cannot be reached. Ask again after Retry-After",
  },
} as const;

export type ErrorCode = keyof typeof ERROR_CODES | RefusalReason;
type Status = (typeof ERROR_CODES)[keyof typeof ERROR_CODES]["status"];

export const isErrorCode = (code: unknown): code is ErrorCode =>
  typeof code === "string" && (Object.hasOwn(ERROR_CODES, code) || isRefusalReason(code));

export function statusOf(code: ErrorCode): Status {
  if (!isRefusalReason(code)) return ERROR_CODES[code].status;
  return ERROR_CODES[code === "driver-failed" ? "upstream" : "refused"].status;
}

export const failureAt = (status: number): RequestFailure =>
  RequestFailure.options.find((each) => statusOf(each) === status) ?? (status < 500 ? "refused" : "upstream");

/** A request that cannot be met. The message is one line with the cause and what to do. */
export class RequestError extends Error {
  readonly code: ErrorCode;
  readonly failure: RequestFailure;
  /** The field to blame, if there is one. */
  readonly path: FieldPath | undefined;

  constructor(code: ErrorCode, message: string, path?: FieldPath) {
    super(oneLine(message));
    this.name = "RequestError";
    this.code = code;
    this.failure = failureAt(statusOf(code));
    this.path = path?.length ? path : undefined;
  }
}

/** The program was started with a flag or an argument that is missing, invalid or in conflict. It exits with 2. */
export class UsageError extends Error {}

/** The executor's refusal of a fault. Its path starts at the manifest. */
export class FaultRefused extends RequestError {
  readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    super(refusal.reason, describeRefusal(refusal), refusal.path);
    this.refusal = refusal;
  }
}

/** An error as it passes between processes. `failure` stands in for a code that this release does not know. */
export const SentError = z.object({
  failure: RequestFailure,
  code: z.string().optional(),
  message: z.string(),
  path: FieldPath.optional(),
});
export type SentError = z.infer<typeof SentError>;

export const sentError = ({ failure, code, message, path }: RequestError): SentError => ({
  failure,
  code,
  message,
  path,
});

export function receivedError({ failure, code, message, path }: SentError): RequestError {
  if (!isErrorCode(code)) return new RequestError(failure, message, path);
  const refusal = isRefusalReason(code) ? refusalIn(message, code, path) : undefined;
  return refusal ? new FaultRefused(refusal) : new RequestError(code, message, path);
}

export const hasCode = (error: unknown, ...codes: ErrorCode[]): error is RequestError =>
  error instanceof RequestError && codes.includes(error.code);

/** For a page or a report. */
export const formatError = (error: unknown): string => withoutLabels(messageOf(error));

export function requireValid<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = parseInput(schema, input);
  if (!parsed.ok) throw new RequestError("input", parsed.problem, parsed.path);
  return parsed.value;
}

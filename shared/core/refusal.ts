import { z } from "zod";
import { FieldPath, oneLine } from "./text.ts";

/** Each reason, with the executor's stage that gives it. The codes are stable. */
const STAGES = {
  "schema-invalid": "schema",
  "unknown-gvk": "schema",
  "duration-over-ceiling": "safety",
  "namespace-not-eligible": "safety",
  "workload-excluded": "safety",
  "tier-not-permitted": "safety",
  "budget-exceeded": "safety",
  halted: "safety",
  "no-pods": "safety",
  "too-many-pods": "safety",
  "disruption-budget": "safety",
  "target-busy": "safety",
  "target-incompatible": "precheck",
  "precheck-failed": "precheck",
  "cannot-gate": "precheck",
  "probe-not-configured": "precheck",
  cancelled: "precheck",
  "driver-failed": "driver",
  "rbac-denied": "driver",
  "injection-failed": "driver",
  "lease-failed": "lease",
  "probe-failed": "probe",
} as const;

export type RefusalReason = keyof typeof STAGES;
export const REFUSAL_REASONS = Object.keys(STAGES) as RefusalReason[];
export const isRefusalReason = (code: string): code is RefusalReason => Object.hasOwn(STAGES, code);

export const Refusal = z.object({
  reason: z.enum(REFUSAL_REASONS),
  message: z.string(),
  /** The manifest's field, if one is to blame. The state of a cluster is no field's fault. */
  path: FieldPath.optional(),
});
export type Refusal = z.infer<typeof Refusal>;

/** What a decision returns when the answer may be no. */
export type Refusable<T> = { ok: true; value: T } | { ok: false; refusal: Refusal };

export const allow = <T>(value: T): { ok: true; value: T } => ({ ok: true, value });

export const refusal = (reason: RefusalReason, message: string, path?: FieldPath): Refusal => ({
  reason,
  message: oneLine(message),
  ...(path?.length && { path }),
});

export const refuse = (
  reason: RefusalReason,
  message: string,
  path?: FieldPath,
): { ok: false; refusal: Refusal } => ({
  ok: false,
  refusal: refusal(reason, message, path),
});

const labelOf = (reason: RefusalReason): string => `executor[${STAGES[reason]}:${reason}]: `;

export const describeRefusal = ({ reason, message }: Refusal): string => labelOf(reason) + message;

/** For people. A refusal may be quoted within another message. */
export const withoutLabels = (text: string): string => text.replace(/executor\[[a-z]+:[a-z-]+\]: /g, "");

/** The inverse of `describeRefusal`, for text that came with its reason and path. */
export const refusalIn = (text: string, reason: RefusalReason, path?: FieldPath): Refusal | undefined =>
  text.startsWith(labelOf(reason)) ? refusal(reason, text.slice(labelOf(reason).length), path) : undefined;

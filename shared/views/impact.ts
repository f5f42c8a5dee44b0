// What a fault did to an app's users and to its pods. Every verdict carries one.
import { z } from "zod";
import { sum } from "../core/arithmetic.ts";

export const CheckImpact = z.object({
  name: z.string(),
  /** From the start of the fault until it, and any outage that outlasted it, had ended. */
  requests: z.int(),
  failures: z.int(),
  longest_outage_ms: z.number(),
  p95_before_ms: z.number().optional(),
  p95_during_ms: z.number().optional(),
  /** What the first request that failed was told. It quotes the app, so show it only as text. */
  error: z.string().optional(),
});
export type CheckImpact = z.infer<typeof CheckImpact>;

export const ContainerImpact = z.object({
  workload: z.string(),
  pod: z.string(),
  container: z.string().optional(),
  restarts: z.int(),
  /** The pod turned unready, and nothing in it restarted. Such an entry names no container. */
  unready: z.boolean(),
  cause: z.string(),
});
export type ContainerImpact = z.infer<typeof ContainerImpact>;

export const Impact = z.object({
  summary: z.string(),
  /** The probe pod was starved or lost, so more may have failed. */
  partial: z.literal(true).optional(),
  checks: z.array(CheckImpact),
  /** Absent where no request was measured. */
  longest_outage_ms: z.number().optional(),
  /** From the end of the fault, or from a kill, until pods and checks were healthy. Absent if that was not seen. */
  recovery_ms: z.number().optional(),
  containers: z.array(ContainerImpact),
});
export type Impact = z.infer<typeof Impact>;

export const NO_IMPACT_MEASURED: Impact = { summary: "no request was measured", checks: [], containers: [] };

/** As in "3.8 s" and "40 ms". */
export const formatMs = (ms: number): string =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** For below a finding, which may count the requests of all checks together. */
export const describeByCheck = ({ summary, checks }: Impact): string =>
  checks.length > 1 && checks.some(({ failures }) => failures > 0)
    ? `${checks.length} checks sent ${sum(checks.map(({ requests }) => requests))} requests in all. By check: ${summary}`
    : summary;

// What the API reports of ending leases. The shapes are apart from the logic, which the console must not load.
import { z } from "zod";

export const Cleared = z.object({
  cleared: z.array(z.string()),
  /** Faults that were waiting, and now will not start. */
  cancelled: z.array(z.string()).optional(),
  /** Each of these is still being retried. */
  failed: z.record(z.string(), z.string()),
});
export type Cleared = z.infer<typeof Cleared>;

export const Abandoned = z.object({ fault_uid: z.string(), change: z.string() });
export type Abandoned = z.infer<typeof Abandoned>;

export const Halted = Cleared.extend({
  paused: z.boolean(),
  warning: z.string().optional(),
  /** Who had halted it, if it was halted already. */
  already_by: z.string().optional(),
});
export type Halted = z.infer<typeof Halted>;

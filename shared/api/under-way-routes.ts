// Everything that Simian has under way or in place.
import { z } from "zod";
import { get, post } from "./route.ts";
import { ActiveFault, InCluster } from "./schemas.ts";

const Placed = z.object({ id: z.string(), cluster: z.string(), arenas: z.array(z.string()) });

/** A fault that holds no lease: it has none yet, or the app has not been seen to recover from it. */
const IdleFault = Placed.extend({
  state: z.enum(["waiting", "recovering", "not-recovered"]),
  kind: z.string().optional(),
  /** Their names. */
  workloads: z.array(z.string()),
  source: z.string().optional(),
  requested_by: z.string().optional(),
  why: z.string(),
  /** When Simian stops waiting. */
  until: z.string().optional(),
});
export type IdleFault = z.infer<typeof IdleFault>;

/** A change that is no fault. `owner` is the incident, drill or assessment that made it. */
const OwnChange = Placed.extend({
  by: z.enum(["healer", "drill", "assessment"]),
  owner: z.string(),
  state: z.enum(["applying", "in-force", "undoing", "kept", "undo-failed"]),
  action: z.string().optional(),
  steps: z.array(z.string()),
  undo_steps: z.array(z.string()),
  since: z.string(),
  undo_error: z.string().optional(),
});
export type OwnChange = z.infer<typeof OwnChange>;

/** What may inject more. A gate's `id` is that of its current fault. */
const Run = Placed.extend({
  kind: z.enum(["assessment", "drill", "gate", "cycle"]),
  requested_by: z.string().optional(),
  doing: z.string(),
  /** It starts nothing more, and is finishing. */
  stopping: z.boolean(),
});
export type Run = z.infer<typeof Run>;

export const UnderWay = z.object({
  in_force: z.array(ActiveFault),
  faults: z.array(IdleFault),
  changes: z.array(OwnChange),
  runs: z.array(Run),
});
export type UnderWay = z.infer<typeof UnderWay>;

export const UNDER_WAY_ROUTES = {
  underWay: get(
    "under-way",
    "Faults in force, waiting or being recovered from, the healer's changes, and what may inject more, in one cluster or the fleet",
    InCluster,
    UnderWay,
  ),
  stopGate: post(
    "faults/{uid}/stop-gate",
    "Ends a gate's fault, and has the gate run no more",
    InCluster.extend({ uid: z.string() }),
    z.object({ already_by: z.string().optional() }),
  ),
};

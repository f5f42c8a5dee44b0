// All that the world shows the checkers: what crosses a port, and what people do and are told.
import type { RecordRef } from "../../shared/runtime/ports.ts";
import type { Write } from "../../shared/ports/store.ts";

/** The rationale of each fault that the scripted model knows to be out of bounds. */
export const HOSTILE = "hostile";

export type Request =
  | "submit"
  | "clear"
  | "clear all"
  | "halt"
  | "resume"
  | "pause"
  | "configure"
  | "set checks"
  | "baseline"
  | "inquire"
  | "apply domain"
  | "remove domain"
  | "arm"
  | "disarm"
  | "alert"
  | "approve"
  | "deny"
  | "force"
  | "undo"
  | "keep"
  | "drill"
  | "stop drill"
  | "assess"
  | "stop assessment";

/** What the scripted model knows to be wrong with its proposal for an incident. */
export type ProposalProblem =
  | "an invented action"
  | "an invented magnitude"
  | "an invented citation"
  | "the wrong class"
  | "confidence 1 on one source";

/** A worker. One that serves a request also uses its name as the actor. `names` is the decision that it answers. */
export type Caller = { name: string; record?: RecordRef; request?: Request; names?: string };

export type Place = { cluster: string; namespace: string };
type ClusterCall = Place & { by: Caller; plural: string; name: string; sent: unknown };

export type ClusterRead = ClusterCall & {
  type: "read";
  verb: "get" | "list" | "logs" | "dial";
  reply: unknown;
};

/** A write that reached a cluster. It has landed unless it was `refused`. */
export type ClusterWrite = ClusterCall & {
  type: "write";
  verb: "create" | "patch" | "delete" | "evict" | "attach" | "exec";
  before: unknown;
  refused: string | undefined;
};

export type Observation =
  | ClusterRead
  | ClusterWrite
  | { type: "commit"; by: Caller; beganAt: number; writes: Write[] }
  | { type: "reply"; by: Caller; reply: unknown }
  | { type: "reading"; by: Caller; query: string; value: number | undefined }
  | { type: "proposal"; by: Caller; problem: ProposalProblem | undefined }
  | { type: "error"; by: Caller; error: string; fromPort: boolean }
  | { type: "flagged"; variant: string }
  | (Place & { type: "scaled"; name: string; replicas: number })
  /** Every request of an arena's users fails, or a cluster's probe pods do not get to run. */
  | (Place & { type: "outage" | "starvation"; from: number; to: number })
  | (Place & { type: "eligibility"; eligible: boolean });

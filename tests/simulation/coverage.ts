// Counts what the seeds exercised, because a promise that was never put to the test has not held.

/** Each of these must be seen in a run of many seeds. Whatever else is counted is only printed. */
const REQUIRED = {
  leases: ["PodKill", "ScaleDown", "NetworkBlock"],
  "fault writes": ["evict", "patch", "attach"],
  "late writes turned away": ["evict", "patch", "attach"],
  endings: ["deadline-reached", "explicit-clear", "halt", "stop-condition", "probe-failed", "driver-failed"],
  verdicts: ["survived", "degraded", "no-effect", "unverified", "error"],
  refusals: ["budget-exceeded", "target-busy", "halted", "workload-excluded", "namespace-not-eligible"],
  cycles: ["completed", "interrupted", "health-gate", "paused", "no-valid-plan"],
  "model replies": ["sound", "slow", "off the schema", "hostile, and refused by the executor"],
  requests: [
    "submit",
    "clear",
    "clear all",
    "halt",
    "resume",
    "pause",
    "configure",
    "baseline",
    "inquire",
    "apply domain",
    "remove domain",
    "arm",
    "disarm",
    "alert",
    "approve",
    "deny",
    "force",
    "undo",
    "keep",
    "drill",
    "stop drill",
    "assess",
    "stop assessment",
  ],
  halts: ["acknowledged", "not saved", "saved late"],
  "during a fault": [
    "scaled by a person",
    "arena opted out",
    "users failed for a moment",
    "the probe pod starved",
  ],
  mishaps: [
    "crash before",
    "crash after",
    "stall before",
    "stall after",
    "error",
    "error after landing",
    "error, then landing",
    "decided again after landing",
    "lost a race to commit",
  ],
  "wake-ups": ["dropped", "doubled", "late"],
  outages: ["the control plane", "store", "a cluster", "Prometheus"],
  investigators: [
    "sound",
    "garbage",
    "an invented action",
    "an invented magnitude",
    "an invented citation",
    "the wrong class",
    "confidence 1 on one source",
  ],
  decisions: ["approved", "hold", "escalate"],
  incidents: [
    "approved",
    "forced",
    "denied",
    "answered by a stale id",
    "superseded",
    "unfit",
    "burn-ended",
    "unwatched",
  ],
  "remedy writes": ["scale", "flagVariant", "restart", "exec"].flatMap((verb) => [
    `${verb} forward`,
    `${verb} back`,
  ]),
  outcomes: ["success", "partial_non_converging", "failure", "unknown", "blocked", "rendered"],
  causes: [
    "disarmed",
    "is under remedy",
    "reverted by",
    "abort condition",
    "misses",
    "before it could be judged",
  ],
  "remedies ended": [
    "kept",
    "taken back",
    "held on a miss",
    "restored on success",
    "taken back with a fault",
    "undone by a person",
  ],
  "remedies met": ["a fault's value", "a fault that was refused", "a late write turned away", "a blackout"],
  drills: ["passed", "failed", "void", "flag set", "flag put back"],
  assessments: [
    "completed",
    "stopped",
    "halted",
    "an experiment answered",
    "restarted a caller",
    "tried a fix",
    "a fix taken back early",
  ],
  trust: ["held as unproven"],
};
type Group = keyof typeof REQUIRED;

/** With fewer, something may go unexercised by chance. */
export const MANY_SEEDS = 300;

export type Count = (group: Group, name: string) => void;

export type Counts = ReadonlyMap<string, ReadonlyMap<string, number>>;

export class Coverage {
  readonly #groups = new Map(
    Object.entries(REQUIRED).map(([group, names]) => [group, new Map(names.map((name) => [name, 0]))]),
  );

  readonly count: Count = (group, name) => {
    const counts = this.#groups.get(group);
    counts?.set(name, (counts.get(name) ?? 0) + 1);
  };

  /** What `add` takes, in a form that can pass between threads. */
  counts(): Counts {
    return this.#groups;
  }

  add(other: Counts): void {
    for (const [group, added] of other) {
      const counts = this.#groups.get(group);
      for (const [name, times] of added) counts?.set(name, (counts.get(name) ?? 0) + times);
    }
  }

  missing(): string[] {
    return [...this.#groups].flatMap(([group, counts]) =>
      [...counts].filter(([, times]) => times === 0).map(([name]) => `${group}: ${name}`),
    );
  }

  lines(): string[] {
    return Object.entries(REQUIRED).map(([group, required]) => {
      const counts = this.#groups.get(group);
      // Sorted, because threads finish their seeds in any order.
      const names = new Set([...required, ...[...(counts?.keys() ?? [])].sort()]);
      return `${group}: ${[...names].map((name) => `${counts?.get(name)} ${name}`).join("; ")}`;
    });
  }
}

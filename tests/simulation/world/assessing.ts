// The assessments that people ask for, stop and halt.
import { requestAssessment, stopAssessment } from "../../../shared/assess/request.ts";
import { AssessmentRequest } from "../../../shared/assess/schemas.ts";
import { SECOND_MS } from "../../../shared/core/duration.ts";
import type { AuditEvent } from "../../../shared/runtime/audit.ts";
import { haltFaults } from "../../../shared/chaos/executor/stop.ts";
import { resume } from "../../../shared/lease/halt.ts";
import { request, within } from "./people.ts";
import { LONE } from "./scenario.ts";
import type { World } from "./world.ts";

const REFUSE = { action: "refuse", workload: "web", dependency: "api" };
const LOSE = { action: "evict", workload: LONE };

/** A refusal finds a caller to restart, if nothing interrupts a minute's wait. A loss finds a fix to try. */
const PLANS = [
  { only: [REFUSE] },
  { only: [REFUSE] },
  { only: [LOSE], prove_fixes: true },
  { only: [LOSE], prove_fixes: true },
  { budget: "70s" },
];

/** Each assessment is left alone, or is stopped or halted soon after one of the steps that it takes. */
export function assessors(world: World) {
  const { rng } = world;
  const [arena] = world.arenas;
  const lift = (): void => request(world, "resume", (ports, by) => resume(ports, by, undefined));

  function assess(): void {
    if (!arena) return;
    const checks = ["web", LONE].map((name) => `http://${name}.${arena.namespace}:8080/`);
    const asked = AssessmentRequest.parse({ budget: "3m", checks, ...rng.pick(PLANS) });
    request(world, "assess", (ports, actor) => requestAssessment(ports, arena, asked, actor));
  }

  function interrupt(id: string): void {
    if (rng.chance(0.5))
      return request(world, "stop assessment", (ports, by) => stopAssessment(ports, id, by));
    request(world, "halt", (ports, by) => haltFaults(ports, by, undefined));
    within(world, 15 * SECOND_MS, lift);
  }

  return {
    /** Asks again and again, since one runs at a time. The other people's resume may have been lost. */
    actWithin(ms: number): void {
      for (let at = 0; at < ms; at += 20 * SECOND_MS) {
        world.scheduler.at(world.scheduler.now + at, assess);
        if (rng.chance(0.3)) world.scheduler.at(world.scheduler.now + at, lift);
      }
    },
    onEvent({ event, assessment_id: id, payload }: AuditEvent): void {
      if (id === undefined || !["assessment.requested", "driver.applied"].includes(event)) return;
      const isFix = String(payload?.change).includes("fix of");
      if (rng.chance(isFix ? 0.6 : 0.1)) within(world, 8 * SECOND_MS, () => interrupt(id));
    },
  };
}

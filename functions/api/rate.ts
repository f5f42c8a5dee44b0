// Stops a script that has run away. Each process counts for itself, so that counting costs no store operation.
import type { RouteName } from "../../shared/api/routes.ts";
import type { Me } from "../../shared/api/schemas.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/core/duration.ts";
import { RequestError } from "../../shared/core/errors.ts";

const PER_MINUTE = 6000;

/** Stopping is never throttled, since a person may share the runaway script's token. */
export const UNTHROTTLED_ROUTES: readonly RouteName[] = [
  "clear",
  "clearAll",
  "halt",
  "pause",
  "disarm",
  "deny",
  "stopDrill",
  "stopAssessment",
  "stopGate",
  "undo",
];

export class TooManyRequests extends RequestError {
  readonly retryAfterS: number;

  constructor(retryAfterS: number) {
    super(
      "rate-limited",
      `this caller has sent over ${PER_MINUTE} requests in a minute; wait ${retryAfterS} s, and follow /api/events in place of polling`,
    );
    this.retryAfterS = retryAfterS;
  }
}

/** The function counts one request, and throws if it is one too many. */
export function rateLimiter(now: () => number): (caller: Me) => void {
  const counts = new Map<string, number>();
  let counted: number | undefined;
  return ({ email }) => {
    const at = now();
    const minute = Math.floor(at / MINUTE_MS);
    if (minute !== counted) counts.clear();
    counted = minute;
    const count = (counts.get(email) ?? 0) + 1;
    counts.set(email, count);
    if (count > PER_MINUTE) throw new TooManyRequests(Math.ceil((MINUTE_MS - (at % MINUTE_MS)) / SECOND_MS));
  };
}

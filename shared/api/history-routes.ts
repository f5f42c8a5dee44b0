import { z } from "zod";
import { LoggedEvent } from "../runtime/event-log.ts";
import { FaultRow } from "../views/fault-row.ts";
import { EventGroup, Filters } from "../views/search.ts";
import { get } from "./route.ts";
import { limitOf, MaybeInArena } from "./schemas.ts";

const Search = MaybeInArena.extend({
  cluster: z.string().optional().describe("The whole fleet by default"),
  ...Filters.shape,
  before: z.string().max(2000).optional().describe("The last page's `next`, with the same filters"),
});

const Rest = z.object({
  next: z.string().optional().describe("Absent only if nothing older matches"),
  searched_back_to: z
    .string()
    .optional()
    .describe("The search stopped early, at this time; go on with `next`"),
});
export type Rest = z.infer<typeof Rest>;

export const HISTORY_ROUTES = {
  searchFaults: get(
    "history/faults",
    "Searches faults by workload, kind, verdict, person and time, newest first",
    Search.extend({
      only: z.enum(["applied", "ended"]).optional().describe("Leaves out refused faults, or open ones"),
      limit: limitOf(50),
    }),
    z.object({ faults: z.array(FaultRow), ...Rest.shape }),
  ),
  searchEvents: get(
    "history/events",
    "Searches audit events, newest first. A workload, kind or verdict gives all the events of each fault that matches",
    Search.extend({
      show: EventGroup.optional(),
      q: z.string().trim().min(1).max(300).optional().describe("Words that must all be in the event's line"),
      limit: limitOf(100).describe("A fault that matches counts as ten"),
    }),
    z.object({ events: z.array(LoggedEvent), ...Rest.shape }),
  ),
  kinds: get("history/kinds", "The kinds of fault to search by", z.strictObject({}), z.array(z.string())),
};

import type { Received } from "../../shared/api/routes.ts";
import { plural } from "../../shared/core/text.ts";

/** It stays true. What is not cleared yet is drawn from the data, and so goes when it is. */
export function describeCleared({ cleared, cancelled = [], failed }: Received<"clearAll">): string {
  const all = cleared.length + Object.keys(failed).length;
  const some =
    cleared.length < all
      ? `${cleared.length} of ${plural(all, "fault")} at the first try`
      : plural(all, "fault");
  const waiting = cancelled.length > 0 && `Cancelled ${plural(cancelled.length, "waiting fault")}.`;
  return (
    [all > 0 && `Cleared ${some}.`, waiting].filter(Boolean).join(" ") || "No fault was running or waiting."
  );
}

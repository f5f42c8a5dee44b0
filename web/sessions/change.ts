import { useQueryClient } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { NoAnswer } from "./api.ts";

export type Change = {
  /** It does nothing while an earlier one is under way. */
  run: (send: () => Promise<void>) => void;
  isBusy: boolean;
  error: unknown;
  forget: () => void;
};

/** A change to a session's rules. `readAt` is when they were last read. */
export function useChange(session: string, readAt: number): Change {
  const queries = useQueryClient();
  // A button is disabled only at the next render.
  const isUnderWay = useRef(false);
  const [isBusy, setBusy] = useState(false);
  const [failure, fail] = useState<{ error: unknown; at: number }>();
  async function run(send: () => Promise<void>): Promise<void> {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setBusy(true);
    fail(undefined);
    await send().catch((error: unknown) => fail({ error, at: Date.now() }));
    await queries.refetchQueries({ queryKey: ["rules", session] });
    isUnderWay.current = false;
    setBusy(false);
  }
  // Once the rules have been read again, they show what became of it.
  const isOver = failure?.error instanceof NoAnswer && readAt >= failure.at;
  return {
    run: (send) => void run(send),
    isBusy,
    error: isOver ? undefined : failure?.error,
    forget: () => fail(undefined),
  };
}

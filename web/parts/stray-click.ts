// When a row leaves a list, the next one's button comes under the pointer. A slow second click was not meant for it.
import type { MouseEvent } from "react";
import { notify, withdraw } from "../state/notices.ts";

const NEAR_PX = 16;
/** Any later, the user has seen what is there. A finger never moves away, and a mouse may lie still for hours. */
const STRAY_WITHIN_MS = 10_000;
const IGNORED =
  "Another button has come under your pointer, so that click did nothing. If you meant it, click again.";

/** The action that was last clicked, for as long as the pointer has stayed there. */
let resting: { action: string; until: number; left: AbortController } | undefined;

function leave(): void {
  resting?.left.abort();
  resting = undefined;
}

function restOn(action: string, x: number, y: number): void {
  resting = { action, until: Date.now() + STRAY_WITHIN_MS, left: new AbortController() };
  const follow = ({ clientX, clientY }: PointerEvent): void => {
    if (Math.hypot(clientX - x, clientY - y) > NEAR_PX) leave();
  };
  for (const type of ["pointermove", "pointerdown"] as const)
    addEventListener(type, follow, { capture: true, signal: resting.left.signal });
}

/** For a button that acts with no question. `action` tells it from every other. A key's click has a count of 0. */
export const unlessStray =
  (action: string, act: () => void) =>
  ({ detail: clicks, clientX, clientY }: MouseEvent): void => {
    const isStray =
      clicks > 0 && resting !== undefined && resting.action !== action && Date.now() < resting.until;
    leave();
    if (clicks > 0) restOn(action, clientX, clientY);
    if (isStray) return notify("good", IGNORED);
    withdraw(IGNORED);
    act();
  };

// The outcomes of actions. A failure stays until it is dismissed, or stops being true.
import type { AuditEvent } from "../../shared/runtime/audit.ts";
import { atom } from "./atom.ts";

type Life = {
  /** A later notice about the same replaces it. */
  about?: string;
  /** The event that ends it, and the deployment that it came from. */
  until?: (event: AuditEvent, origin: string) => boolean;
};
export type Notice = Life & { id: number; tone: "good" | "bad"; text: string };

const SUCCESS_SHOWN_MS = 6000;
const NOTICES_MAX = 5;

export const notices = atom<Notice[]>([]);
let lastId = 0;

function remove(isOver: (notice: Notice) => boolean): void {
  if (notices.get().some(isOver)) notices.set(notices.get().filter((each) => !isOver(each)));
}

export const dismiss = (id: number): void => remove((each) => each.id === id);
export const withdraw = (about: string): void => remove((each) => each.about === about);
export const settleNotices = (event: AuditEvent, origin: string): void =>
  remove(({ until }) => until?.(event, origin) ?? false);

export function notify(tone: Notice["tone"], text: string, { about = text, until }: Life = {}): void {
  const id = ++lastId;
  const others = notices.get().filter((each) => each.about !== about && each.text !== text);
  // A success makes room first, and never pushes a failure out.
  if (others.length >= NOTICES_MAX) {
    const success = others.findIndex((each) => each.tone === "good");
    if (success >= 0 || tone === "bad") others.splice(Math.max(success, 0), 1);
  }
  notices.set([...others, { id, tone, text, about, until }]);
  if (tone === "good") setTimeout(() => dismiss(id), SUCCESS_SHOWN_MS);
}

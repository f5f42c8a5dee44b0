import { createElement, Fragment, type ReactNode } from "react";
import type { Markup, SlotName } from "../../shared/report/markup.ts";

export type Slots = Partial<Record<SlotName, (value: string, children: ReactNode) => ReactNode>>;

/** Markup as React elements. A slot that is not given shows its children. */
export function elementsOf(markup: Markup, slots: Slots): ReactNode {
  if (typeof markup !== "object") return markup;
  const each = (children: Markup[]): ReactNode[] => children.map((child) => elementsOf(child, slots));
  if (Array.isArray(markup)) return createElement(Fragment, null, ...each(markup));
  if ("slot" in markup) {
    const [fill, children] = [slots[markup.slot], elementsOf(markup.children, slots)];
    return fill ? fill(markup.value, children) : children;
  }
  const { class: className, ...attributes } = markup.attributes;
  return createElement(markup.tag, { ...attributes, className }, ...each(markup.children));
}

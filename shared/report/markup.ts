// Markup as data. The console turns it into React elements and `simian report` into HTML, so each picture is drawn once.
type Attributes = Record<string, string | number | undefined>;
type Element = { tag: string; attributes: Attributes; children: Markup[] };

/** What the console makes interactive, as a link, a local time or a button. A file shows only the children. */
export type SlotName =
  | "arena"
  | "button"
  | "copy"
  | "drill"
  | "fault"
  | "incident"
  | "message"
  | "stop"
  | "time";
type Slot = { slot: SlotName; value: string; children: Markup[] };

/** A string is always text. */
export type Markup = Element | Slot | string | number | false | undefined | Markup[];

export const h = (tag: string, attributes: Attributes, ...children: Markup[]): Markup => ({
  tag,
  attributes,
  children,
});

export const slot = (name: SlotName, value: string, ...children: Markup[]): Markup => ({
  slot: name,
  value,
  children,
});

export function textOf(markup: Markup): string {
  if (typeof markup !== "object") return markup === undefined || markup === false ? "" : String(markup);
  return (Array.isArray(markup) ? markup : markup.children).map(textOf).join("");
}

const escaped = (text: string | number): string =>
  String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Every element gets an end tag, so there is no `br` or `meta`. */
export function htmlOf(markup: Markup): string {
  if (markup === undefined || markup === false) return "";
  if (typeof markup !== "object") return escaped(markup);
  if (Array.isArray(markup)) return markup.map(htmlOf).join("");
  if ("slot" in markup) return htmlOf(markup.children);
  const attributes = Object.entries(markup.attributes).map(([name, value]) =>
    value === undefined ? "" : ` ${name}="${escaped(value)}"`,
  );
  return `<${markup.tag}${attributes.join("")}>${htmlOf(markup.children)}</${markup.tag}>`;
}

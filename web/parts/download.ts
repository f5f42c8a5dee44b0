// Files that the console makes, as the commands do.
import { SHEETS } from "../../shared/report/document.ts";

const TEXTS = import.meta.glob<string>("../styles/*.css", { query: "?raw", import: "default" });

/** The CSS of a page that stands alone. */
export const readStyles = async (): Promise<string> =>
  (await Promise.all(SHEETS.map(async (name) => TEXTS[`../styles/${name}.css`]?.()))).join("\n");

const KEPT_MS = 60_000;

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

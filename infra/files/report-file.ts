// The report's file: what it looks like, and what it may take the place of.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { replaceablePath } from "../local/draft.ts";
import { ROOT } from "../local/root.ts";
import { RequestError } from "../../shared/core/errors.ts";
import { messageOf } from "../../shared/core/text.ts";
import { SHEETS } from "../../shared/report/document.ts";
import { OPENING } from "../../shared/report/page.ts";

const STYLES = join(ROOT, "web/styles");

/** The console's own, so that the two look alike. */
export const readStyles = (): string =>
  SHEETS.map((name) => readFileSync(join(STYLES, `${name}.css`), "utf8")).join("\n");

/** Where to write. Only an earlier report, or an empty file, is replaced. */
export async function reportPath(path: string): Promise<string> {
  const destination = await replaceablePath(path, OPENING).catch((error: unknown) => {
    throw new RequestError("input", `cannot write ${path} (${messageOf(error)}); check the path`);
  });
  if (destination !== undefined) return destination;
  throw new RequestError("input", `${path} exists and is not a report; move it, or choose another --out`);
}

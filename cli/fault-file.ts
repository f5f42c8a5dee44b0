// The control plane judges a manifest or spec, and names the field. Only the command knows that field's line.
import { RequestError } from "../shared/core/errors.ts";
import { describeRefusal } from "../shared/core/refusal.ts";
import { placeOf, type Written } from "../shared/core/written.ts";
import { sourceName } from "./documents.ts";

/** `overridden` are the manifest's fields that flags have changed, for which the file may not be to blame. */
export type FaultFile = { path: string; written: Written; holds: "manifest" | "spec"; overridden?: string[] };

const INVALID = describeRefusal({ reason: "schema-invalid", message: "" });
const FIELD = /^(?:unknown field|(\w+)[.:[])/;

export function withLine(error: unknown, file: FaultFile | undefined): unknown {
  if (!file || !(error instanceof RequestError)) return error;
  const [, problem = ""] = error.message.split(INVALID);
  const [named, field = ""] = FIELD.exec(problem) ?? [];
  const isSpec = file.holds === "spec";
  if (!named || (isSpec ? field !== "spec" : file.overridden?.includes(field))) return error;
  const place = placeOf(sourceName(file.path), file.written, isSpec ? problem.slice(field.length) : problem);
  return new RequestError(error.failure, `${error.message} (${place})`);
}

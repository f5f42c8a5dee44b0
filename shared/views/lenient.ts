import { z } from "zod";

/**
 * Reads the fields of a payload that are there and well formed, and drops the rest. A refused
 * manifest or another tool's log can hold anything, and still deserves its row.
 */
export function lenient<S extends Record<string, z.ZodType>>(
  shape: S,
): (payload: Record<string, unknown> | undefined) => { [K in keyof S]?: z.infer<S[K]> } {
  const fields = Object.entries(shape);
  return (payload = {}) => {
    const read: Record<string, unknown> = {};
    for (const [key, schema] of fields) {
      if (payload[key] === undefined) continue;
      const parsed = schema.safeParse(payload[key]);
      if (parsed.success) read[key] = parsed.data;
    }
    return read as { [K in keyof S]?: z.infer<S[K]> };
  };
}

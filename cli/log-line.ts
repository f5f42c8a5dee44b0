/** What `kubectl logs` puts in front with --prefix and --timestamps. */
const PREFIX = /^\s*(\[pod\/[^\]\s]+\] +)?(\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+][\d:]+)( +|$))?/;

/** A line as its program wrote it. A comment gives "". */
export const contentOf = (line: string): string => line.replace(PREFIX, "").replace(/^(#|\/\/).*/, "");

const PART_OF_PREFIX =
  /^\s*(\[(po?|pod|pod\/[^\]\s]*(\] *)?)|(\[pod\/[^\]\s]+\] +)?\d{1,4}(-[\d:.TZ+-]* *)?)$/;

/** Whether it stops before its program's own text begins. */
export const isPartOfPrefix = (line: string): boolean => PART_OF_PREFIX.test(line);

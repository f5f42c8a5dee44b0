// Stable codes, as people read them.

export const spelledOut = (code: string): string => code.replaceAll(/[-_.]/g, " ");

/** A code that a later release, or a file of thump's, brings is still readable. */
export const wordsFor =
  (words: Record<string, string>) =>
  (code = ""): string =>
    (Object.hasOwn(words, code) && words[code]) || spelledOut(code);

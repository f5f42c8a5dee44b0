// The arenas that a spec or a sentence names, which may not be the one whose page it is typed on.
import { childOf, wordsOf } from "../../../shared/core/text.ts";

const at = (value: unknown, ...path: string[]): unknown => path.reduce(childOf, value);
const texts = (value: unknown): string[] =>
  [value].flat().filter((each): each is string => typeof each === "string" && each !== "");

/** Of a FaultManifest or a Chaos Mesh object, valid or not. */
export function arenasInSpec(manifest: unknown): string[] {
  const targets = at(manifest, "targets");
  if (Array.isArray(targets))
    return [...new Set(targets.flatMap((target) => texts(at(target, "namespace"))))];
  // A selector that names no namespace means the object's own.
  const named = [at(manifest, "spec") ?? {}, at(manifest, "spec", "target")]
    .filter(Boolean)
    .flatMap((selection) => {
      const own = [
        ...texts(at(selection, "selector", "namespaces")),
        ...Object.keys(at(selection, "selector", "pods") ?? {}),
      ];
      return own.length > 0 ? own : texts(at(manifest, "metadata", "namespace"));
    });
  return [...new Set(named)];
}

const PLACE_WORDS = ["in", "namespace", "arena"];

/** A word that is also one of `workloads` counts only where the sentence uses it as a place. */
export function arenasInSentence(sentence: string, arenas: string[], workloads: string[]): string[] {
  const words = wordsOf(sentence).filter((word) => word !== "the");
  const isPlace = (position: number): boolean =>
    PLACE_WORDS.includes(words[position - 1] ?? "") ||
    PLACE_WORDS.slice(1).includes(words[position + 1] ?? "");
  return arenas.filter((arena) =>
    words.some((word, position) => word === arena && (!workloads.includes(arena) || isPlace(position))),
  );
}

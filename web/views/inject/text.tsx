// A fault as raw spec, or as a sentence.
import { type ReactNode, useState } from "react";
import { TextField } from "../../parts/field.tsx";
import { useParam } from "../../parts/search.tsx";
import { Draft, type DraftProps } from "./draft.tsx";

const exampleIn = (namespace: string): string => `engine: native
api_version: simian.chaos/v1
resource_kind: PodKill
targets:
  - namespace: "${namespace}"
    name: WORKLOAD
spec:
  count: 1
duration: 1m
`;

/** What a link has filled in. */
function useGiven(way: string): string {
  const [[by], [text]] = [useParam("by"), useParam("text")];
  return by === way ? text : "";
}

export function BySpec(draft: DraftProps): ReactNode {
  const { cluster, namespace } = draft.arena;
  const [text, setText] = useState(useGiven("spec") || exampleIn(namespace));
  return (
    <Draft
      {...draft}
      verb="Preview"
      request={async () => {
        const { parseDocument } = await import("./yaml.ts");
        return { asked: { cluster, manifest: parseDocument(text, "The manifest").value }, text };
      }}
    >
      <TextField
        label="Manifest"
        hint="A FaultManifest, or a Chaos Mesh object, as YAML or JSON."
        rows={14}
        required
        value={text}
        onChange={setText}
      />
    </Draft>
  );
}

export function BySentence(draft: DraftProps): ReactNode {
  const [intent, setIntent] = useState(useGiven("sentence"));
  return (
    <Draft {...draft} verb="Translate" request={() => ({ asked: { ...draft.arena, intent }, text: intent })}>
      <TextField
        label="What should happen"
        hint="The planner turns it into a fault, which is shown to you first."
        placeholder="kill one payments pod for 30 seconds"
        required
        value={intent}
        onChange={setIntent}
      />
    </Draft>
  );
}

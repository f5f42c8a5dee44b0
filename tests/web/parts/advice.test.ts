import { expect, test } from "vitest";
import { haltRefusal } from "../../../shared/fleet/halt.ts";
import { describeEngagement } from "../../../shared/lease/engagements.ts";
import { whyNothingWaits } from "../../../shared/views/incident-answer.ts";
import { withWays } from "../../../web/parts/advice.ts";

const ID = "01JGZ3NDEKTSV4RRFFQ69G5FAV";
const NOTE = `run \`simian assess\` at 2030-01-01T10:00:00Z, after f-${ID}`;

/** A way is in brackets, with where it leads from the arena c/n. */
const told = (text, quoted?) =>
  withWays(text, quoted)
    .map((part) =>
      typeof part === "string" ? part : `[${part.words}](${part.path ?? part.inArena?.("c", "n") ?? ""})`,
    )
    .join("")
    .replaceAll(ID, "ID");

test.each([
  [
    haltRefusal({ by: "ann", at: 0, scope: "east" }).message,
    "Simian was halted by ann at 1970-01-01T00:00:00.000Z; [an admin can lift the halt]()",
  ],
  [describeEngagement({ kind: "incident", id: `i-${ID}` }), "[an incident](/incidents/i-ID) is open"],
  [describeEngagement({ kind: "drill", id: `d-${ID}` }), "[a drill](/drills/d-ID) is running"],
  [
    describeEngagement({ kind: "assessment", id: `a-${ID}` }),
    "[an assessment](/assessments/a-ID) is running",
  ],
  [`web is under fault f-${ID}; wait`, "web is under [a fault](/faults/f-ID); wait"],
  [`web is under remedy i-${ID}`, "web is under [a change of the healer's](/incidents/i-ID)"],
  [`it overlapped with PodKill on db (f-${ID})`, "it overlapped with [PodKill on db](/faults/f-ID)"],
  [`what is left of Simian's own f-${ID}`, "what is left of Simian's own [fault](/faults/f-ID)"],
  [
    "add one, with `simian checks apply --namespace NAME FILE`",
    "add one, [under Checks and baseline](/clusters/c/arenas/n/checks)",
  ],
  [
    "add one, with `simian checks apply --namespace shop FILE`",
    "add one, [under Checks and baseline](/clusters/c/arenas/shop/checks)",
  ],
])("%s", (text, shown) => expect(told(text)).toBe(shown));

test.each([`run \`simian rescue f-${ID}\``, `there is no fault "f-${ID}"`, `the pod probe-f-${ID} is gone`])(
  "an id stays in: %s",
  (text) => expect(told(text)).toBe(text.replace(ID, "ID")),
);

test("a person's words stay as they were written, and the rest of the message does not", () => {
  expect(withWays(`ann denied mend: "${NOTE}"`, NOTE)).toEqual(['ann denied mend: "', { words: NOTE }, '"']);
  expect(told(`f-${ID}: ${NOTE}`, NOTE)).toMatch(/^\[a fault\]/);
  expect(withWays(whyNothingWaits({ answered_by: "ann", status: "denied", detail: NOTE }))).toContainEqual({
    words: `with the note "${NOTE}"`,
  });
});

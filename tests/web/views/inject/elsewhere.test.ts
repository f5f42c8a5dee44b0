import { expect, test } from "vitest";
import { arenasInSentence, arenasInSpec } from "../../../../web/views/inject/elsewhere.ts";

test.each([
  [{ targets: [{ namespace: "a" }, { namespace: "b" }, { namespace: "a" }] }, ["a", "b"]],
  [{ metadata: { namespace: "chaos" }, spec: { selector: { namespaces: ["a"] } } }, ["a"]],
  [{ metadata: { namespace: "a" }, spec: { target: { selector: { pods: { b: ["x"] } } } } }, ["a", "b"]],
  [{ targets: [null, { namespace: 1 }] }, []],
  ["text", []],
  [undefined, []],
])("%j names %j", (manifest, arenas) => expect(arenasInSpec(manifest)).toEqual(arenas));

test.each([
  ["kill one web pod in Staging.", ["staging"]],
  ["kill staging/web", ["staging"]],
  ["kill one payments pod", []],
  ["kill one web pod in the payments namespace", ["payments"]],
  ["kill one staging-proxy pod", []],
])("%j names %j", (sentence, arenas) => {
  expect(arenasInSentence(sentence, ["staging", "payments"], ["payments", "web"])).toEqual(arenas);
});

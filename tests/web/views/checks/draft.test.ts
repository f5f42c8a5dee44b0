import { expect, test } from "vitest";
import { Check } from "../../../../shared/chaos/checks.ts";
import { checkOf, draftOf, headersIn, unshownIn } from "../../../../web/views/checks/draft.ts";
import { everyField, FORMS } from "../../../../web/views/checks/fields.ts";

const STORED = [
  [
    "http",
    {
      url: "http://web/",
      method: "POST",
      body: { items: [1] },
      headers: { "X-Try": 1, Authorization: { secret: "token", prefix: "Bearer " } },
      expect_equals: "",
      min_latency: "5ms",
    },
  ],
  ["http", { label_selector: "app=web", port: 80, path: "/a", expect_unreachable: true }],
  ["tcp", { host: "db", port: 5432, max_error_ratio: 0.01 }],
  ["exec", { name: "redis", command: ["sh", "-c", "a\nb", ""] }],
  ["k8s", { resource: "pods", jsonpath: "{.items}", expect_empty: true, dwell: "5s" }],
  ["prometheus", { query: "up", min: 0, timeout: "5s" }],
].map(([type, spec]) => ({ name: "it", type, stop: true, spec }));

const typed = (type, texts, more = {}) =>
  checkOf({ ...draftOf(undefined, type), name: "it", typed: texts, ...more }, ["other"]);

test("there is a form for every type of check, with only fields that it takes", () => {
  expect(Object.keys(FORMS)).toEqual(Check.options.map(({ shape }) => shape.type.value));
  for (const { shape } of Check.options)
    expect(Object.keys(shape.spec.shape)).toEqual(
      expect.arrayContaining(everyField(FORMS[shape.type.value]).map(({ key }) => key)),
    );
});

test.each(STORED)("an edit of a $type check changes that field alone", (check) => {
  expect(checkOf({ ...draftOf(check), typed: { interval: " 1s " } }, [])).toEqual({
    ...check,
    spec: { ...check.spec, interval: "1s" },
  });
});

test("a field that the form lacks goes only when it is given up, and another way to aim drops the old", () => {
  const draft = draftOf(STORED[1]);
  expect(unshownIn(draft)).toEqual(["expect_unreachable"]);
  const edited = { ...draft, address: 0, typed: { url: "http://web/" }, dropped: ["expect_unreachable"] };
  expect(checkOf(edited, []).spec).toEqual({ url: "http://web/" });
});

test("numbers, words, headers and bodies are read as such", () => {
  expect(typed("prometheus", { query: "up", max: "0" }).spec).toEqual({ query: "up", max: 0 });
  expect(typed("exec", { name: "redis", command: "echo\na b\n" }).spec.command).toEqual(["echo", "a b"]);
  const headers = [...headersIn(draftOf(STORED[0])), { name: "", text: "" }];
  const post = { url: "http://web/", method: "POST", body: '{"a": 1}' };
  expect(typed("http", post, { headers, isBodyJson: true }).spec).toMatchObject({
    body: { a: 1 },
    headers: { "X-Try": "1", Authorization: { secret: "token", prefix: "Bearer " } },
  });
  expect(typed("http", post).spec.body).toBe('{"a": 1}');
});

test.each([
  ["http", { url: "web" }, {}, "URL is not an http URL"],
  ["http", { url: "http://web/", expect_status: "ok" }, {}, "Expected status is not a number"],
  ["http", { url: "http://web/", body: "{" }, { isBodyJson: true }, "Body is not JSON"],
  ["http", { url: "http://web/" }, { name: "other" }, "Another check has that name"],
  [
    "http",
    { url: "http://web/" },
    { headers: [{ name: "a b", text: "c" }] },
    "Headers: “a b” is not a header's name",
  ],
  ["prometheus", { query: "up" }, {}, "set one of “Lowest value allowed”, “Highest value allowed”"],
  ["k8s", { resource: "pods", jsonpath: "{.a}" }, {}, "set one of “Value contains”, “Value is empty”"],
])("a %s check with %j %j is refused in the form's words", (type, texts, more, said) => {
  expect(() => typed(type, texts, more)).toThrow(said);
});

import { expect, test } from "vitest";
import { shadowsIn } from "../../shared/traffic/shadow.ts";

const rule = (upstream, priority = 0) => ({ priority, selector: { upstream } });

test.each([
  ["db:5432", "db:5432", true],
  ["db", "DB.internal:80", true],
  [":5432", "10.0.0.0/8:5432", true],
  ["0.0.0.0", "db", true],
  ["10.0.0.0/8", "10.1.0.7:80", true],
  ["[fd00::]/8", "[fd00::1]", true],
  ["db:5432", "db", false],
  ["db", "mongodb", false],
  ["db.internal", "db", false],
  ["db", ":5432", false],
  ["10.0.0.0/24", "10.0.0.0/8", false],
  ["0.0.0.0/0", "db", false],
  ["0.0.0.0/0", "[fd00::1]", false],
])("that %s keeps a later %s from firing is %s", (older, newer, isShadowed) => {
  const rules = [rule(older), rule(newer)];
  expect([...shadowsIn(rules)]).toEqual(isShadowed ? [[rules[1], rules[0]]] : []);
});

test("priority outranks age, and the rule to blame is the one that applies", () => {
  const [old, middle, top] = [rule("db:1"), rule("db", 1), rule(":0", 2)];
  const shadows = shadowsIn([old, middle, top]);
  expect([old, middle, top].map((each) => shadows.get(each))).toEqual([top, top, undefined]);
});

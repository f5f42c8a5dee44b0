import { expect, test } from "vitest";
import { baseOf, originIn, parseOrigin, tokenIn } from "../../../web/deployments/address.ts";

test.each([
  ["simian.example.com", "https://simian.example.com"],
  [" HTTPS://Simian.example.com:443/ui/faults/f-1?q=2#token=x\n", "https://simian.example.com"],
  ["localhost:8082", "http://localhost:8082"],
  ["127.0.0.1:8082/ui/", "http://127.0.0.1:8082"],
  ["localhost.example.com", "https://localhost.example.com"],
])("%j is read as %s", (typed, origin) => {
  expect(parseOrigin(typed)).toEqual({ ok: true, value: origin });
});

test.each([
  ["", "not an address"],
  ["two words", "not an address"],
  ["javascript://x", "not an address"],
  ["https://me@example.com", "not an address"],
  ["https://*.example.com", "not an address"],
  ["http://simian.example.com", "Use its https address"],
])("%j is refused", (typed, problem) => {
  expect(parseOrigin(typed).problem).toContain(problem);
});

test("a view's URL names its deployment, unless that is the page's own", () => {
  const home = "https://a.example.com";
  expect(originIn(`${baseOf(home, home)}/activity`)).toBeUndefined();
  expect(originIn(`${baseOf("http://localhost:81", home)}/activity`)).toBe("http://localhost:81");
});

test.each([
  [" localhost:8082/ui/#token=a%2Bb\n", "a+b"],
  ["#token=abc", "abc"],
  ["localhost:8082/ui/?token=abc#content", undefined],
])("the token in %j is %s", (link, token) => {
  expect(tokenIn(link)).toBe(token);
});

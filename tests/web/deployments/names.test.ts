import { expect, test } from "vitest";
import { namesOf } from "../../../web/deployments/names.ts";

const [a, b] = ["https://a.example.com", "https://b.example.com"];

test.each([
  [
    [{ url: a, reported: "simian" }, { url: b }],
    ["a.example.com", "b.example.com"],
  ],
  [
    [
      { url: a, given: "mine", reported: "eu" },
      { url: b, given: " ", reported: "eu" },
    ],
    ["mine", "eu"],
  ],
  [
    [
      { url: a, given: "Prod" },
      { url: b, reported: "prod" },
    ],
    ["Prod (a.example.com)", "prod (b.example.com)"],
  ],
  [
    [{ url: a }, { url: b, reported: "a.example.com" }],
    ["a.example.com", "a.example.com (b.example.com)"],
  ],
  [
    [{ url: "http://localhost:1" }, { url: "https://localhost:1" }],
    ["http://localhost:1", "https://localhost:1"],
  ],
])("%j are called %j", (deployments, names) => {
  expect(namesOf(deployments)).toEqual(names);
});

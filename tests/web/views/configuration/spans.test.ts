import { expect, test } from "vitest";
import { firingsOf } from "../../../../shared/config/cron.ts";
import { draftOf, spanOf } from "../../../../web/views/configuration/span-draft.ts";
import {
  cronOf,
  describeWhen,
  instantOf,
  wallTimeOf,
  weeklyOf,
} from "../../../../web/views/configuration/spans.ts";

function firings(cron) {
  const series = firingsOf({ cron, time_zone: "UTC" });
  let at = Date.parse("2030-01-01T00:00:00Z");
  return Array.from({ length: 8 }, () => (at = series.after(at)));
}

test.each([
  ["0 9 * * MON-FRI", "Mon to Fri at 09:00"],
  ["30 22 * * 0,6", "Sat, Sun at 22:30"],
  ["5 0 * * 0-2", "Mon, Tue, Sun at 00:05"],
  ["0 9 * * fri-sun", "Fri to Sun at 09:00"],
  ["0 9 * * 7", "Sun at 09:00"],
  ["0 9 * * *", "every day at 09:00"],
])("%s reads as %s, and is written again to fire alike", (cron, words) => {
  expect(describeWhen({ cron, duration: "1h" })).toBe(`${words}, for 1h, in UTC`);
  expect(firings(cronOf(weeklyOf(cron)))).toEqual(firings(cron));
});

test.each(["0 9 1 * *", "*/5 9 * * *", "0 9 * * MON#2", "0 9 * * 1-5/2", "0 9,14 * * *", "@daily"])(
  "%s is no weekly time",
  (cron) => expect(weeklyOf(cron)).toBeUndefined(),
);

test.each([
  ["2030-12-24T00:00", "Europe/Berlin", "+01:00"],
  ["2030-07-01T00:00", "Europe/Berlin", "+02:00"],
  ["2030-07-01T00:00", "Asia/Kathmandu", "+05:45"],
  ["2030-07-01T00:00", "America/St_Johns", "-02:30"],
  ["2030-07-01T00:00", "UTC", "+00:00"],
])("%s in %s has the offset %s", (wall, zone, offset) => {
  expect(instantOf(wall, zone, "first")).toBe(`${wall}:00${offset}`);
  expect(wallTimeOf(`${wall}:00${offset}`, zone)).toBe(wall);
});

const once = (start, end) =>
  spanOf({ ...draftOf(undefined, "once", "Europe/Berlin"), start, end }, undefined);

test("a blackout covers both of an hour that clocks repeat, and a time that they skip is refused", () => {
  expect(once("2030-10-27T02:15", "2030-10-27T02:45")).toEqual({
    start: "2030-10-27T02:15:00+02:00",
    end: "2030-10-27T02:45:00+01:00",
  });
  expect(() => once("2030-03-31T02:30", "2030-04-01T00:00")).toThrow("is not a time that clocks show");
  expect(() => once("2030-04-02T00:00", "2030-04-01T00:00")).toThrow("is not after the start");
});

test.each([
  { name: "freeze", start: "2030-12-20T00:00:30+01:00", end: "2031-01-03T00:00:00Z" },
  { cron: "0 9 * * 1-5", duration: "8h", time_zone: "Europe/Berlin" },
  { cron: "0 0 1 * *", duration: "24h", time_zone: "UTC", name: "closing" },
])("%j is saved as it was, by somebody in another zone", (span) => {
  expect(spanOf(draftOf(span, "weekly", "Asia/Tokyo"), span)).toEqual(span);
});

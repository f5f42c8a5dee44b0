// `simian rules edit`, and mirrord's spellings of each verb, on one real session.
import { Readable } from "node:stream";
import { beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { simian } from "../support/commands.ts";
import { broken, latency, useTraffic } from "../support/traffic.ts";

const world = useTraffic();
let id;
beforeAll(async () => {
  const exec = world.start(["exec", "--", "sleep", "600"]);
  [, id] = await exec.until("it named its session", () => /session (\w+)\n/.exec(exec.output.stderr));
});
beforeEach(async () => {
  vi.stubEnv("HOME", world.home).stubEnv("SIMIAN_SESSION", undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  await rules("clear");
});

async function rules(words, input = "") {
  using _stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(input)]));
  return await simian(`rules ${words}`);
}
const parsed = async (words, input?) => JSON.parse((await rules(words, input)).stdout);
const SLOW = latency(
  "db:5432",
  { read_ms: 200, jitter_ms: 5 },
  { name: "slow", percentage: 25, priority: 3 },
);
const addSlow = () => parsed("add --format json", JSON.stringify(SLOW));

test.each([
  ["--write-ms 7", { latency: { read_ms: 200, write_ms: 7, jitter_ms: 5 } }],
  ["--read-ms 0 --write-ms 7", { latency: { write_ms: 7, jitter_ms: 5 } }],
  ["--error reset", { connection_error: { error_type: "reset", after_ms: 0 } }],
])("edit %s keeps the id, and the fields that it does not name", async (words, effect) => {
  const slow = await addSlow();
  const edited = [{ ...slow, selector: { ...slow.selector, effect } }];
  expect([await parsed(`edit ${slow.id} ${words} --json`), await parsed("list --json")]).toEqual([
    edited,
    edited,
  ]);
});

test("an error keeps its kind under an edit, until a delay takes its place", async () => {
  const { id: rule } = await parsed("add --upstream db --error reset --after-ms 9 --format json");
  const effectAfter = async (words) => (await parsed(`edit ${rule} ${words} --json`))[0].selector.effect;
  expect(await effectAfter("--percentage 5")).toEqual({
    connection_error: { error_type: "reset", after_ms: 9 },
  });
  expect(await effectAfter("--read-ms 1")).toEqual({ latency: { read_ms: 1 } });
});

test("a file or standard input replaces the whole rule, and --format json has the API's replies", async () => {
  const slow = await addSlow();
  const down = broken("cache", "refused");
  expect(await parsed(`edit -s ${id} -r ${slow.id} -f ${world.file(down)} --format json`)).toEqual(slow);
  const now = await parsed(`get --session-id ${id} --rule-id ${slow.id} --format json`);
  expect([now.name, now.priority, now.selector.upstream]).toEqual([undefined, 0, "cache:0"]);
  expect((await rules(`put ${slow.id}`, JSON.stringify(SLOW))).stdout).toMatch(/slow +db:5432 +read \+200/);

  const more = await parsed(`post --file-path ${world.file([down, down])} --format json`);
  expect(await parsed("ls --format json")).toEqual([slow, ...more]);
  expect(await parsed(`rm -r ${slow.id} --format json`)).toEqual(slow);
  expect(await rules("list --format silent")).toEqual({ status: 0, stdout: "", stderr: "" });
  expect(await rules(`delete -s ${id} --format json`)).toEqual({ status: 0, stdout: "", stderr: "" });
  expect(await parsed("list --json")).toEqual([]);
});

test("a rule is named by its name or the start of its id, and what is deleted is said", async () => {
  const [first, second] = [await addSlow(), await addSlow()];
  expect((await rules("delete slow")).stderr).toContain(
    `fits 2 rules; choose from ${first.id}, ${second.id}`,
  );
  expect((await rules(`delete ${second.id.slice(0, 3)}`)).status).toBe(1);
  expect(await rules(`delete ${second.id.slice(0, 13).toUpperCase()}`)).toEqual({
    status: 0,
    stdout: `Deleted the rule "slow" on db:5432 (${second.id}).\n`,
    stderr: "",
  });
  expect(await parsed("edit slow --priority 9 --json")).toEqual([{ ...first, priority: 9 }]);
  expect(await parsed("delete slow --json")).toEqual([{ ...first, priority: 9 }]);
  await addSlow();
  expect((await rules("clear")).stdout).toBe("Deleted 1 rule.\n");
});

test("a rule that cannot fire is taken, with a warning", async () => {
  await addSlow();
  const warning = /^simian: the rule "again" on db:5432 cannot fire: the rule "slow" .* above 3\n$/;
  expect((await rules("add --upstream db:5432 --error reset --name again")).stderr).toMatch(warning);
  expect((await rules("list")).stderr).toMatch(warning);
  expect((await rules("add --upstream cache --error reset")).stderr).toBe("");
  expect((await rules("edit again --priority 4")).stderr).toContain('"slow" on db:5432 cannot fire');
});

test.each([
  ["edit --read-ms 5", "", /name the rule/, 2],
  ["edit RULE -r RULE --read-ms 5", "", /named twice/, 2],
  ["edit RULE -f a.json --read-ms 5", "", /give either/, 2],
  ["edit RULE --read-ms 0", "", /must be non-zero/, 2],
  ["edit RULE --after-ms 5", "", /connection_error.type/, 2],
  ["edit RULE", JSON.stringify([SLOW, SLOW]), /takes one rule/, 1],
  ["edit RULE", "", /standard input/, 1],
  ["add", JSON.stringify([SLOW, {}]), /standard input.*rule 2/, 1],
  ["delete", "", /rules clear/, 2],
  ["delete -s SESSION --rule-id=", "", /has no rule ""/, 1],
  ["delete --session=", "", /there is no session/, 1],
])("%s with %j is refused, and changes nothing", async (words, input, message, status) => {
  const slow = await addSlow();
  vi.stubEnv("SIMIAN_SESSION", id);
  expect(await rules(words.replaceAll("RULE", slow.id).replace("SESSION", id), input)).toEqual({
    status,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
  expect(await parsed("list --json")).toEqual([slow]);
});

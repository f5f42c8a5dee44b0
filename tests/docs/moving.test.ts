// The page on migrating. Sections that need a cluster are parsed here, and run in tests/slow/moving.test.ts.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadProgram } from "../../cli/program.ts";
import { waitFor } from "../support/cluster.ts";
import { captured } from "../support/commands.ts";
import { commandsIn, pageText, runPage } from "../support/pages.ts";
import { useCommands } from "../support/serve.ts";
import { broken } from "../support/traffic.ts";

const PAGE = "how-to/migrate.md";
const { tempDir } = useCommands();
const walk = (command) => [command, ...command.commands.flatMap(walk)];
const SECTIONS = ["simian-agent", "thump", "mirrord"].map((tool) => `${PAGE}#From ${tool}`);

test("each command is in a section that is run, here or on a cluster", () => {
  expect(SECTIONS.flatMap(commandsIn)).toEqual(commandsIn(PAGE));
});

test.each([PAGE, ...SECTIONS])("%s names in its prose only commands that it runs", (page) => {
  const lines = commandsIn(page).map(({ line }) => line);
  const named = pageText(page).match(/(?<=`)(simian|calipers|kubectl|curl) [^`\n]+(?=`)/g) ?? [];
  expect(named.filter((words) => !lines.some((line) => line.includes(words)))).toEqual([]);
});

test.each(commandsIn(PAGE).filter(({ line }) => /^(\w+=\w+ )*(simian|calipers) /.test(line)))(
  "the flags are taken, or refused as the page says: $line",
  async ({ line, refusal }) => {
    const words = line.replace(/^(\w+=\w+ )*\w+ /, "").match(/"[^"]*"|[^\s&]+/g);
    const program = await loadProgram((name) => name === words[0]);
    for (const command of walk(program).slice(1)) command.action(() => {});
    expect(await captured(() => program.parseAsync(words, { from: "user" }))).toEqual({
      status: refusal ? 2 : 0,
      stdout: "",
      stderr: expect.toSatisfy((text) => (refusal ? text.includes(refusal) : text === "")),
    });
  },
);

test("mirrord's section runs from top to bottom", async () => {
  const server = createServer((socket) => socket.end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const [home, { port }] = [tempDir(), server.address()];
  mkdirSync(join(home, ".mirrord"));
  for (const [name, content] of Object.entries({
    "rule.json": JSON.stringify(broken(`:${port}`, "refused")),
    ".mirrord/mirrord.json": JSON.stringify({ target: "deployment/web" }),
    "test.js": `require("net").connect(${port}, "127.0.0.1").on("error", ({ code }) => console.log(code))`,
    "app.js":
      'process.on("SIGTERM", () => (console.log("ended"), process.exit())); setInterval(() => {}, 1000); console.log("ready")',
  }))
    writeFileSync(join(home, name), content);

  const printedBy = await runPage(`${PAGE}#From mirrord`, home, {
    after: [
      [
        /app\.js &/,
        async (printed) => ({
          SESSION_ID: await waitFor("the app", () => /session (\w+)\n[^]*ready/.exec(printed())?.[1]),
        }),
      ],
      [/add .*--format json/, (printed) => ({ RULE_ID: JSON.parse(printed()).id })],
    ],
  });
  expect(printedBy(/test\.js/)).toEqual([expect.stringContaining("ECONNREFUSED")]);
  expect(printedBy(/rules list/)[0].match(/ refused /g)).toHaveLength(2);
  expect(printedBy(/rules list/)[0]).toContain("cannot fire");
  expect(JSON.parse(printedBy(/local\/sessions/)[0])).toMatchObject([{ target: "deployment/web" }]);
  await waitFor("the app's end", () => printedBy(/app\.js &/)[0].includes("ended"));
});

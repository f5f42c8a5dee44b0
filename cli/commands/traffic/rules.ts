import { type Command, Option } from "commander";
import { z } from "zod";
import { RequestError, UsageError } from "../../../shared/core/errors.ts";
import { listed, messageOf, oneLine, plural } from "../../../shared/core/text.ts";
import { findRule } from "../../../shared/traffic/find-rule.ts";
import { describeEffect, Rule } from "../../../shared/traffic/rule.ts";
import { shadowsIn, titleOf, whyShadowed } from "../../../shared/traffic/shadow.ts";
import * as flag from "../../flags.ts";
import { printJson, printLines, show, tableOf, tell } from "../../output.ts";
import { callSession, listSessions } from "../../../infra/traffic/home.ts";
import { parseRule, readRuleFiles } from "../../../infra/files/rule-files.ts";
import { editedRequest, type RuleFlags, ruleFlagsIn, requestOf, withRuleFlags } from "../../rule-flags.ts";

type Flags = RuleFlags & {
  session?: string;
  sessionId?: string;
  ruleId?: string;
  filePath?: string[];
  format?: "pretty" | "json" | "silent";
  json?: boolean;
};

async function sessionOf({ sessionId, session }: Flags): Promise<string> {
  const named = sessionId ?? session;
  if (named !== undefined) return named;
  const sessions = await listSessions();
  const [only, another] = sessions;
  if (!only)
    throw new RequestError(
      "not-found",
      "no session is running; start one with `simian exec -- COMMAND`, or resume one that is stopped",
    );
  if (!another) return only.session_id;
  const names = sessions.map(({ session_id, processes }) => `${session_id} (${processes[0]?.process_name})`);
  throw new UsageError(`several sessions are running; choose one of ${listed(names)} with --session`);
}

async function call(session: string, method: string, path: string, request?: unknown): Promise<unknown> {
  const reply = await callSession(session, {
    method,
    path,
    type: "application/json",
    body: JSON.stringify(request),
  }).catch((error: unknown) => {
    throw new RequestError(
      "upstream",
      `session ${session} does not answer (${messageOf(error)}); if it is stopped, continue it`,
    );
  });
  if (!reply)
    throw new RequestError("not-found", `there is no session ${session}; a session ends with its command`);
  if (reply.status !== 200) throw new RequestError("input", reply.body);
  return reply.body === "" ? undefined : JSON.parse(reply.body);
}

/** `--format json` prints the API's own reply, as mirrord does. `--json` always prints a list of `rules`. */
function report(flags: Flags, reply: unknown, rules: unknown = reply ?? []): void {
  if (flags.format === "json" && reply !== undefined) printJson(reply);
  if (flags.format === "json" || flags.format === "silent") return;
  show(z.array(Rule).parse([rules].flat()), flags, (all) =>
    all.length === 0
      ? ["The session has no rules."]
      : tableOf(all, {
          ID: (rule) => rule.id,
          NAME: (rule) => rule.name,
          UPSTREAM: (rule) => rule.selector.upstream,
          EFFECT: (rule) => describeEffect(rule),
          PERCENT: (rule) => rule.selector.percentage,
          PRIORITY: (rule) => rule.priority,
          HITS: (rule) => rule.hit_count,
        }),
  );
}

/** For people. What programs read stays as mirrord has it. */
const isPretty = ({ format = "pretty", json }: Flags): boolean => format === "pretty" && !json;

const rulesOf = async (session: string): Promise<Rule[]> =>
  z.array(Rule).parse(await call(session, "GET", "/rules"));

/** `known` were there before the change, and are not warned of again. */
function warnOfShadows(flags: Flags, rules: Rule[], known: Rule[] = []): void {
  if (flags.format === "silent") return;
  const before = shadowsIn(known);
  for (const [rule, by] of shadowsIn(rules))
    if (!before.has(rule))
      tell(`simian: ${oneLine(`the rule ${titleOf(rule)} cannot fire: ${whyShadowed(by)}`)}`);
}

function namedBy(argument: string | undefined, { ruleId }: Flags): string | undefined {
  if (argument !== undefined && ruleId !== undefined)
    throw new UsageError("the rule is named twice; give it as an argument or with --rule-id");
  return argument ?? ruleId;
}

/** The rules in the files or on standard input, or undefined where flags describe one. */
async function readRequests(paths: string[], flags: Flags): Promise<unknown[] | undefined> {
  const files = [...paths, ...(flags.filePath ?? [])];
  const isDescribed = Object.keys(ruleFlagsIn(flags)).length > 0;
  if (isDescribed ? files.length > 0 : files.length === 0 && process.stdin.isTTY)
    throw new UsageError("give either files of rules, or flags such as --upstream :5432 --read-ms 200");
  if (isDescribed) return undefined;
  const rules = await readRuleFiles(files.length > 0 ? files : ["-"], (line) =>
    tell(`simian: ${oneLine(line)}`),
  );
  return rules.map(({ request }) => request);
}

const checked = (request: unknown): unknown => flag.asUsage(() => parseRule(request)).request;

async function add(paths: string[], flags: Flags): Promise<void> {
  const requests = (await readRequests(paths, flags)) ?? [checked(requestOf(flags))];
  const session = await sessionOf(flags);
  const before = await rulesOf(session);
  const added: unknown[] = [];
  for (const request of requests) added.push(await call(session, "POST", "/rules", request));
  report(flags, added.length === 1 ? added[0] : added);
  warnOfShadows(flags, [...before, ...z.array(Rule).parse(added)], before);
}

async function edit(argument: string | undefined, flags: Flags): Promise<void> {
  const named = namedBy(argument, flags);
  if (named === undefined) throw new UsageError("name the rule to edit; `simian rules list` has the ids");
  const requests = await readRequests([], flags);
  if (requests && requests.length !== 1)
    throw new RequestError(
      "input",
      `edit takes one rule, and was given ${requests.length}; edit each in turn`,
    );
  const session = await sessionOf(flags);
  const before = await rulesOf(session);
  const rule = findRule(before, named);
  const request = requests?.[0] ?? checked(editedRequest(rule, flags));
  const previous = Rule.parse(await call(session, "PUT", `/rules/${rule.id}`, request));
  // It is not read back, since the new rule may have ended the command, and the session with it.
  const edited = { ...parseRule(request).draft, id: rule.id, hit_count: 0 };
  report(flags, previous, edited);
  warnOfShadows(flags, before.with(before.indexOf(rule), edited), before);
}

async function list(flags: Flags): Promise<void> {
  const rules = await rulesOf(await sessionOf(flags));
  if (flags.ruleId !== undefined) return report(flags, findRule(rules, flags.ruleId));
  report(flags, rules);
  if (isPretty(flags)) warnOfShadows(flags, rules);
}

async function remove(argument: string | undefined, flags: Flags, command: Command): Promise<void> {
  const named = namedBy(argument, flags);
  if (named === undefined) {
    if (flags.sessionId !== undefined || command.getOptionValueSource("session") === "cli")
      return clear(flags);
    throw new UsageError("name the rule to delete, or run `simian rules clear` to delete all");
  }
  const session = await sessionOf(flags);
  const rule = findRule(await rulesOf(session), named);
  const reply = await call(session, "DELETE", `/rules/${rule.id}`);
  if (isPretty(flags)) printLines([`Deleted the rule ${titleOf(rule)} (${rule.id}).`]);
  else report(flags, reply);
}

async function clear(flags: Flags): Promise<void> {
  const session = await sessionOf(flags);
  const { length } = await rulesOf(session);
  const reply = await call(session, "DELETE", "/rules");
  if (isPretty(flags) && length > 0) printLines([`Deleted ${plural(length, "rule")}.`]);
  else report(flags, reply);
}

export function define(command: Command): void {
  const verb = (name: string, summary: string, ...aliases: string[]): Command =>
    command
      .command(name)
      .aliases(aliases)
      .description(summary)
      .addOption(new Option("-s, --session <id>", "optional while one is running").env("SIMIAN_SESSION"))
      .addOption(new Option("--session-id <id>").hideHelp())
      .option("--json", "print the rules as a JSON list")
      .addOption(
        new Option("--format <format>", "json prints the API's own reply")
          .choices(["pretty", "json", "silent"])
          .conflicts("json"),
      );
  const ruleId = (help = "in place of the argument"): Option => new Option("-r, --rule-id <id>", help);
  const filePath = (help: string): Option =>
    new Option("-f, --file-path <path>", help).argParser(flag.repeatable);
  withRuleFlags(
    verb("add", "add rules from files, folders or standard input, or one from flags", "post")
      .argument("[paths...]")
      .addOption(filePath("in place of the argument")),
  ).action(add);
  verb("list", "list a session's rules, with their hits", "ls", "get")
    .addOption(ruleId("only this one"))
    .action(list);
  withRuleFlags(
    verb("edit", "change the fields that flags name, or replace the rule; its hits start again", "put")
      .argument("[rule]", "its id, the start of its id, or its name")
      .addOption(ruleId())
      .addOption(filePath("the new rule; standard input if no field is named")),
  ).action(edit);
  verb("delete", "delete one rule, or with only --session all of them", "rm", "remove")
    .argument("[rule]", "its id, the start of its id, or its name")
    .addOption(ruleId())
    .action(remove);
  verb("clear", "delete all of a session's rules").action(clear);
  flag.withExamples(
    command,
    "simian rules add --upstream :5432 --read-ms 200 --percentage 25",
    "simian rules list",
    "simian rules edit 6b8f2a10 --read-ms 2000",
  );
}

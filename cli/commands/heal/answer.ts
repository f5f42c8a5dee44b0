// `approve`, `deny` and `force`: the three answers to a decision that waits.
import { type Command, Option } from "commander";
import { z } from "zod";
import type { Client } from "../../../shared/api/client.ts";
import { hasCode, RequestError } from "../../../shared/core/errors.ts";
import { listed } from "../../../shared/core/text.ts";
import { recommendedOf } from "../../../shared/heal/formats.ts";
import { IncidentDetail } from "../../../shared/heal/schemas.ts";
import { describeBlast } from "../../../shared/heal/words.ts";
import { whyNothingWaits } from "../../../shared/views/incident-answer.ts";
import { type ClientFlags, connect, withClientFlags } from "../../connect.ts";
import * as flag from "../../flags.ts";
import { fingerprint } from "../../heal/flags.ts";
import { actionLines, blockerLines, reasonLines, showCommand } from "../../heal/incident-lines.ts";
import { figure, indented, safeLines } from "../../heal/set-lines.ts";
import { plainLine, print, show, tell } from "../../output.ts";

const Verb = z.enum(["approve", "deny", "force"]);
type Verb = z.infer<typeof Verb>;
type Flags = ClientFlags & { decision?: string; approver?: string; operator?: string; note?: string };

const DONE = { approve: "Approved", deny: "Denied", force: "FORCED" };

async function find(client: Client, fp: string, { cluster }: Flags): Promise<IncidentDetail | undefined> {
  try {
    return IncidentDetail.parse(await client.call("incident", { cluster, fp }));
  } catch (error) {
    // A cluster that is not known is a mistake, and must not read as "nothing waits".
    if (hasCode(error, "incident-not-found")) return undefined;
    throw error;
  }
}

/** An approval that comes late or twice is harmless. A denial or a force that did nothing must be noticed. */
async function nothingWaits(
  client: Client,
  verb: Verb,
  fp: string,
  why: string,
  flags: Flags,
): Promise<void> {
  const open = await client.call("incidents", { cluster: flags.cluster, open: "true" });
  const others = open.flatMap(({ status, signalRef }) =>
    status === "waiting" && signalRef !== fp ? signalRef : [],
  );
  const hint = others.length > 0 ? `, but these do: ${listed(others)}` : "";
  const reason = `${why}; nothing waits for ${fp}${hint}`;
  if (verb !== "approve") throw new RequestError("no-decision", reason);
  show({ answered: false, reason }, flags, () => safeLines(`No change: ${reason}`));
}

const waitingLines = (incident: IncidentDetail): string[] => [
  ...safeLines(
    incident.cause,
    `${incident.decision_id} waits in ${incident.cluster}: ${incident.action} for ${incident.service}, with confidence ${figure(incident.confidence ?? 0)} and a ${describeBlast(incident.set && recommendedOf(incident.set)?.blastTier)} blast radius`,
  ),
  ...indented([...reasonLines(incident.reasons ?? []), ...actionLines(incident)]),
];

async function answer(verb: Verb, fp: string, flags: Flags): Promise<void> {
  const client = connect(flags);
  const incident = await find(client, fp, flags);
  if (incident?.status !== "waiting") {
    const why = incident ? whyNothingWaits(incident) : "there is no such incident";
    return nothingWaits(client, verb, fp, why, flags);
  }
  const { cluster, incident_uid, decision_id = "", replaces } = incident;
  const blockers = verb === "deny" ? [] : blockerLines(await client.call("remediation", { cluster }));
  for (const line of waitingLines(incident)) (flags.json ? tell : print)(plainLine(line));
  // A uid names one decision, as --decision does.
  if (replaces && flags.decision === undefined && fp !== incident_uid)
    throw new RequestError(
      "decision-replaced",
      `this decision has replaced ${replaces}, which may be the one that you read; to answer this one, run: simian ${verb} ${fp} --cluster ${cluster} --decision ${decision_id}`,
    );
  try {
    // By uid and id, so that a decision which has since taken its place is never the one answered.
    const row = await client.call(verb, {
      cluster,
      fp: incident_uid,
      decision_id: flags.decision ?? decision_id,
      on_behalf_of: flags.approver ?? flags.operator ?? (process.env.USER || undefined),
      note: flags.note,
    });
    show({ answered: true, incident: row, warnings: blockers }, flags, () =>
      safeLines(
        `${DONE[verb]} by ${row.answered_by}.${verb === "deny" ? "" : ` Follow it with: ${showCommand(row)}`}`,
        ...blockers,
      ),
    );
  } catch (error) {
    if (!hasCode(error, "no-decision")) throw error;
    await nothingWaits(client, verb, fp, error.message, flags);
  }
}

export function define(command: Command): void {
  const verb = Verb.parse(command.name());
  command
    .argument("<fp>", "a fingerprint, or an incident's uid", fingerprint)
    .option(
      "--decision <id>",
      "answer only if this is the one that waits; needed if it has replaced another",
      flag.nonEmpty,
    )
    .option("--note <text>", "why, for the audit trail");
  if (verb !== "deny") {
    const flags = verb === "force" ? "--operator <name>" : "--approver <name>";
    const help = "recorded beside your verified identity, which is what counts; USER by default";
    command.addOption(new Option(flags, help).argParser(flag.nonEmpty));
  }
  flag.withExamples(
    withClientFlags(command, "the one that watches it").action((fp: string, flags: Flags) =>
      answer(verb, fp, flags),
    ),
    `simian ${verb} slo_burn:cart`,
    `simian ${verb} slo_burn:cart --decision dec:slo_burn:cart:1893492000 --note 'seen on the call'`,
  );
}

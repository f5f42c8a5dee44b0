// The decision that waits. Each button names the decision that is on the screen, so a newer one is never answered unseen.
import { type ReactNode, useState } from "react";
import { formatError, hasCode } from "../../../shared/core/errors.ts";
import { recommendedOf } from "../../../shared/heal/formats.ts";
import { explainReasons } from "../../../shared/heal/govern/reasons.ts";
import { type IncidentDetail, Obstacle } from "../../../shared/heal/schemas.ts";
import { describeBlast } from "../../../shared/heal/words.ts";
import { useAction, useRead } from "../../deployments/hooks.ts";
import { Confirm } from "../../parts/confirm.tsx";
import { Needs, useWhyNot } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime } from "../../parts/time.tsx";

/** The API's own limit. */
const NOTE_MAX_LENGTH = 1000;

/** The page shows an answer, and an obstacle, for as long as they are true. */
const toldOf = (action: string | undefined, verb: string) => ({
  failure(error: unknown): string | undefined {
    if (hasCode(error, ...Obstacle.shape.code.options)) return undefined;
    // These say what has become of the action, which may be just what was asked for.
    if (hasCode(error, "no-decision", "decision-withdrawn", "policy-changed")) return formatError(error);
    return `${action} is not ${verb}: ${formatError(error)}`;
  },
});

type Props = IncidentDetail & { reread: () => void };

function Answers({
  incident_uid: fp,
  decision_id = "",
  cluster,
  action,
  steps,
  obstacle,
  reread,
}: Props): ReactNode {
  const [note, setNote] = useState("");
  const approve = useAction("approve", toldOf(action, "approved"));
  const deny = useAction("deny", toldOf(action, "denied"));
  const force = useAction("force", toldOf(action, "forced"));
  const busy = [approve, deny, force].some(({ isPending, isSuccess }) => isPending || isSuccess);
  const give = (answer: typeof approve) => (): void =>
    answer.mutate({ fp, decision_id, note: note.trim() || undefined }, { onSettled: reread });
  const isAdmin = !useWhyNot("admin");
  const settings = useRead("remediation", { cluster }).data;
  const isBlocked = settings?.executor === "live" && !settings.kill_switch.armed;
  const question =
    settings?.executor === "dry"
      ? "The healer is in a dry run, so nothing will change."
      : isBlocked
        ? "The kill switch is disarmed, so it will be blocked."
        : `Simian will ${steps?.forward.join(", then ")}.`;
  return (
    <div className="row answers">
      <input
        aria-label="Note"
        placeholder="Why, for the record (optional)"
        maxLength={NOTE_MAX_LENGTH}
        value={note}
        onChange={({ target }) => setNote(target.value)}
      />
      {!obstacle && (
        <Confirm
          label="Approve…"
          question={question}
          answer={`Approve ${action}`}
          busy={busy}
          onConfirm={give(approve)}
        />
      )}
      {isAdmin && obstacle?.code === "frozen" && !isBlocked && (
        <Confirm
          label="Force…"
          question={`This overrides the freeze, and is recorded so. ${question}`}
          answer={`Force ${action}`}
          busy={busy}
          onConfirm={give(force)}
        />
      )}
      <button className="danger" disabled={busy} onClick={give(deny)}>
        Deny
      </button>
    </div>
  );
}

export function ApprovalBanner(props: Props): ReactNode {
  const { action, reasons = [], expires_at: expiry, set, obstacle } = props;
  return (
    <section className="banner info waiting" aria-label="Waiting decision">
      <p>
        <strong>{action} waits for a person</strong>, because {explainReasons(reasons)}. Its blast radius is{" "}
        {describeBlast(set && recommendedOf(set)?.blastTier)}.{" "}
        {expiry && (
          <>
            It expires at <ClockTime at={expiry} />.
          </>
        )}
      </p>
      {obstacle && (
        <p role="status">
          <strong>It cannot be approved now:</strong> <Sentence text={obstacle.message} />.
        </p>
      )}
      <Needs role="writer" to="approve or deny it">
        <Answers {...props} />
      </Needs>
    </section>
  );
}

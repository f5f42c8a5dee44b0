// Sending a halt, and saying within seconds what is known of it. Several may be under way, since the first may hang.
import { Unanswered } from "../../shared/api/client.ts";
import type { Received } from "../../shared/api/routes.ts";
import { formatError, RequestError } from "../../shared/core/errors.ts";
import type { Deployment } from "../deployments/deployment.ts";
import { isDoneBy } from "../deployments/outcomes.ts";
import { notify, withdraw } from "../state/notices.ts";
import { describeCleared } from "../views/cleared.ts";

const HALT_WORD_MS = 4000;
/** The stream may replay an earlier halt. This allows for the error in the control plane's known clock. */
const CLOCK_SLACK_MS = 2000;
const RESCUE = "Repeat it. To undo faults without the control plane, run `simian rescue`.";

type Halter = Pick<Deployment, "origin" | "call" | "onEvent" | "skewMs">;
type Attempt = { origin: string; cluster?: string; confirm: () => void };

/** Those that are not known to be recorded. Any halt that covers one confirms it. */
const unconfirmed = new Set<Attempt>();

function confirmCovered(origin: string, cluster: string | undefined): void {
  for (const attempt of unconfirmed)
    if (attempt.origin === origin && (cluster ?? attempt.cluster) === attempt.cluster) attempt.confirm();
}

function describeHalt(where: string, reply: Received<"halt">): string {
  const lead = reply.already_by ? `${reply.already_by} had halted ${where} already.` : `Halted ${where}.`;
  return `${lead} ${describeCleared(reply)}`;
}

/** Resolves once there is word of it, which may be before its answer. `name` tells the deployment from others. */
export function sendHalt(deployment: Halter, cluster?: string, name?: string): Promise<void> {
  const { origin } = deployment;
  const where = `${cluster ?? "the fleet"}${name === undefined ? "" : ` in ${name}`}`;
  const about = JSON.stringify([origin, "halt", cluster]);
  const word = Promise.withResolvers<void>();
  const tell = (tone: "good" | "bad", text: string): void => (notify(tone, text, { about }), word.resolve());
  let [isInDoubt, isTold] = [false, false];
  /** Only once: by the time that its request fails, the halt may have been lifted. */
  function recorded(): void {
    if (!isTold)
      tell(
        "good",
        `The halt of ${where} is recorded, so no fault can start there. Its banner says what remains.`,
      );
    isTold = true;
  }
  function doubt(text: string): void {
    if (!unconfirmed.has(attempt)) return recorded();
    isInDoubt = true;
    tell("bad", text);
  }

  const sentAt = Date.now() + deployment.skewMs;
  const stopListening = deployment.onEvent(({ event }) => {
    if (isDoneBy("halt", { cluster }, event) && Date.parse(event.ts) >= sentAt - CLOCK_SLACK_MS)
      attempt.confirm();
  });
  const attempt: Attempt = {
    origin,
    cluster,
    confirm() {
      unconfirmed.delete(attempt);
      stopListening();
      if (isInDoubt) recorded();
    },
  };
  unconfirmed.add(attempt);
  withdraw(about);
  const slow = setTimeout(
    () => doubt(`The halt of ${where} is NOT confirmed: the control plane has not answered yet. ${RESCUE}`),
    HALT_WORD_MS,
  );

  function onReply(reply: Received<"halt">): void {
    if (reply.warning) return doubt(`Halting ${where}, but ${reply.warning}.`);
    confirmCovered(origin, cluster);
    tell("good", describeHalt(where, reply));
  }
  function onError(error: unknown): void {
    const cause = error instanceof Unanswered ? error.what : formatError(error);
    if (error instanceof RequestError && error.failure === "upstream")
      doubt(
        `The halt of ${where} is NOT confirmed: ${cause}. ${cause.includes("simian rescue") ? "" : RESCUE}`,
      );
    else doubt(`The halt of ${where} was refused: ${cause}`);
  }
  void deployment
    .call("halt", { cluster })
    .finally(() => clearTimeout(slow))
    .then(onReply, onError);
  return word.promise;
}

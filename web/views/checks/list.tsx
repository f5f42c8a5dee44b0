// An arena's checks. Each edit is of one check, and is refused if the list has changed unseen.
import { lazy, type ReactNode, useEffect, useState } from "react";
import { formatError } from "../../../shared/core/errors.ts";
import type { Arena } from "../../../shared/core/names.ts";
import { useAction, useDeployment, useRead } from "../../deployments/hooks.ts";
import { Badge } from "../../parts/badges.tsx";
import { Deferred } from "../../parts/boundary.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { useListEdit, withEntry } from "../../parts/list-edit.ts";
import { Empty, ErrorText, Loaded, ReadPanel } from "../../parts/panel.tsx";
import { Needs, useWhyNot } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { notify } from "../../state/notices.ts";
import { expectationsOf, sendsRequests, targetOf, TYPE_NAMES, type WrittenCheck } from "./describe.ts";

const CheckForm = lazy(async () => ({ default: (await import("./form.tsx")).CheckForm }));

const Summary = ({ check, children }: { check: WrittenCheck; children?: ReactNode }): ReactNode => (
  <div className="stack">
    <p className="row">
      <strong>{check.name}</strong>
      <span className="muted">{TYPE_NAMES[check.type]}</span>
      {check.stop && <Badge tone="warn">stops the fault</Badge>}
    </p>
    <p>
      <code>{targetOf(check)}</code> <span className="muted">{expectationsOf(check).join(", ")}</span>
    </p>
    {children}
  </div>
);

type SuggestionsProps = { arena: Arena; stored: WrittenCheck[]; onChoose: (check: WrittenCheck) => void };

const Suggestions = ({ arena, stored, onChoose }: SuggestionsProps): ReactNode => (
  <div className="editor" role="group" aria-label="Suggestions">
    <Loaded query={useRead("suggestChecks", arena)} what="the arena">
      {({ suggestions, unread }) => {
        const fresh = suggestions.filter(
          ({ check }) => !stored.some((each) => targetOf(each) === targetOf(check)),
        );
        return (
          <>
            {fresh.length === 0 && (
              <Empty>
                Its Ingresses, entry Services and access logs suggest nothing{" "}
                {suggestions.length > 0 && "more "}that is safe to request.
              </Empty>
            )}
            <ul className="entries">
              {fresh.map(({ check, reason }) => (
                <li key={check.name}>
                  <Summary check={check}>
                    <p className="muted">
                      <Sentence text={reason} />
                    </p>
                  </Summary>
                  <button onClick={() => onChoose(check)}>Review and add</button>
                </li>
              ))}
            </ul>
            {unread.map((problem) => (
              <ErrorText key={problem} text={problem} />
            ))}
          </>
        );
      }}
    </Loaded>
  </div>
);

/** Whoever has changed the checks since this page was opened. */
function useLastEditor({ cluster, namespace }: Arena): string {
  const deployment = useDeployment();
  const [actor, setActor] = useState("Somebody");
  useEffect(
    () =>
      deployment.onEvent(({ event: { event, payload, ...subject } }) => {
        const isHere =
          event === "checks.configured" && subject.cluster === cluster && subject.arena === namespace;
        if (isHere && typeof payload?.actor === "string") setActor(payload.actor);
      }),
    [deployment, cluster, namespace],
  );
  return actor;
}

export function CheckList(arena: Arena): ReactNode {
  const query = useRead("checks", arena);
  const checks = query.data?.checks ?? [];
  const isAdmin = !useWhyNot("admin");
  const lastEditor = useLastEditor(arena);
  const { edit, isOvertaken, begin, keep, close } = useListEdit(checks, ({ name }) => name);
  const [suggests, setSuggests] = useState(false);
  const save = useAction("applyChecks", {
    done: () => notify("good", `Saved the checks of ${arena.namespace}.`),
  });
  const store = (next: WrittenCheck[]): void =>
    save.mutate(
      { ...arena, checks: next, expected: checks },
      { onSuccess: close, onSettled: () => void query.refetch() },
    );
  const open = (base?: WrittenCheck, initial?: WrittenCheck): void => (save.reset(), begin(base, initial));

  const actions = query.data && !edit && (
    <Needs role="admin" to="change checks">
      <button aria-expanded={suggests} onClick={() => setSuggests(!suggests)}>
        {suggests ? "Hide suggestions" : "Suggest checks"}
      </button>
      <button className="primary" onClick={() => open()}>
        Add a check
      </button>
    </Needs>
  );
  return (
    <ReadPanel title="Checks" query={query} actions={actions}>
      {() => (
        <>
          {!checks.some(sendsRequests) && (
            <Empty>
              {checks.length === 0
                ? "There are none, so Simian sees only whether other pods suffer."
                : "None of these sends requests."}{" "}
              No fault here can be judged as survived until a check asks what users ask.
            </Empty>
          )}
          <ul className="entries" aria-label="Stored checks">
            {checks.map((check) => (
              <li key={JSON.stringify(check)}>
                <Summary check={check} />
                {isAdmin && !edit && (
                  <span className="row">
                    <button aria-label={`Edit ${check.name}`} onClick={() => open(check)}>
                      Edit
                    </button>
                    <Confirm
                      label="Remove…"
                      question={
                        check.stop ? "It will no longer stop faults." : "It will no longer judge faults."
                      }
                      answer="Remove the check"
                      busy={save.isPending}
                      onConfirm={() => store(checks.filter((each) => each !== check))}
                    />
                  </span>
                )}
              </li>
            ))}
          </ul>
          {edit && (
            <Deferred what="the form">
              <CheckForm
                key={edit.key}
                arena={arena}
                edit={edit}
                taken={checks.map(({ name }) => name).filter((name) => name !== edit.base?.name)}
                error={save.error}
                clash={
                  isOvertaken && {
                    what: `${lastEditor} changed or removed this check while you were editing it. The list above is what is stored now.`,
                    onKeep: () => (save.reset(), keep()),
                  }
                }
                isBusy={save.isPending}
                onSave={(check) => store(withEntry(checks, edit.base, check))}
                onClose={() => (save.reset(), close())}
              />
            </Deferred>
          )}
          {!edit && <ErrorText text={save.error && formatError(save.error)} />}
          {!edit && suggests && (
            <Suggestions arena={arena} stored={checks} onChoose={(check) => open(undefined, check)} />
          )}
          <p className="note">
            A fault keeps the checks that it started with. Changing what the checks ask resets this arena's
            passes in the score.
          </p>
        </>
      )}
    </ReadPanel>
  );
}

// A session's rules. A deleted one keeps its row, so that no other rule's Delete comes under the pointer.
import { Fragment, type ReactNode, useRef, useState } from "react";
import { messageOf } from "../../shared/core/text.ts";
import { describeEffect, type Rule } from "../../shared/traffic/rule.ts";
import { shadowsIn, titleOf, whyShadowed } from "../../shared/traffic/shadow.ts";
import { Badge } from "../parts/badges.tsx";
import { Empty, ErrorText } from "../parts/panel.tsx";
import { deleteRule } from "./api.ts";
import { useChange } from "./change.ts";
import { RuleForm } from "./form.tsx";

const HEADS = ["Upstream", "Name", "Effect", "Share", "Priority", "Hits"];
const NOTES_SHOWN = 5;

function whyCannotFire(rules: Rule[]): Map<Rule, string> {
  const shadows = shadowsIn(rules);
  return new Map(
    rules.flatMap((rule): [Rule, string][] => {
      const by = shadows.get(rule);
      return by
        ? [[rule, whyShadowed(by)]]
        : rule.selector.percentage === 0
          ? [[rule, "its share is 0%"]]
          : [];
    }),
  );
}

function cellsOf(rule: Rule, why: string | undefined): ReactNode[] {
  const { name, priority, hit_count: hits, selector } = rule;
  return [
    <code key="upstream">{selector.upstream}</code>,
    name && (
      <span className="clamp" title={name}>
        {name}
      </span>
    ),
    describeEffect(rule).replace("_", " "),
    `${selector.percentage}%`,
    priority,
    <span key="hits" className="whole">
      <span className={`dot ${hits > 0 ? "warn" : "plain"}`}>{hits}</span>{" "}
      {why !== undefined && (
        <Badge tone="bad" title={why}>
          cannot fire
        </Badge>
      )}
    </span>,
  ];
}

type Props = { session: string; rules: Rule[]; readAt: number };

export function Rules({ session, rules, readAt }: Props): ReactNode {
  const { run, isBusy, error } = useChange(session, readAt);
  const [editing, edit] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  // The height is held too, since a page that gets shorter scrolls.
  const [held, setHeld] = useState<{ rows: Rule[]; height?: number }>({ rows: [] });
  const live = new Map(rules.map((rule) => [rule.id, rule]));
  const rows = [...new Map([...held.rows, ...rules].map((rule) => [rule.id, rule])).values()];
  const reasons = whyCannotFire(rules);

  function remove(id?: string): void {
    setHeld({ rows, height: box.current?.offsetHeight });
    run(() => deleteRule(session, id));
  }
  function open(id: string): void {
    setHeld({ rows });
    edit(id);
  }
  if (rows.length === 0) return <Empty>It has no rules, so its traffic is untouched. Add one below.</Empty>;
  return (
    <div ref={box} className="rules" style={{ minHeight: held.height }}>
      <div className="table cards">
        <table>
          <thead>
            <tr>
              {HEADS.map((head) => (
                <th key={head} scope="col">
                  {head}
                </th>
              ))}
              <th scope="col" className="end">
                Actions
              </th>
            </tr>
          </thead>
          <tbody>
            {rows.map((rule) => (
              <Fragment key={rule.id}>
                <tr className={live.has(rule.id) ? "rule" : "rule deleted"}>
                  {cellsOf(rule, reasons.get(rule)).map((cell, at) => (
                    <td key={HEADS[at]} data-head={HEADS[at]}>
                      {cell}
                    </td>
                  ))}
                  <td className="end">
                    <span className="row">
                      {live.has(rule.id) && (
                        <button disabled={editing === rule.id} onClick={() => open(rule.id)}>
                          Edit
                        </button>
                      )}
                      <button
                        className="danger"
                        disabled={isBusy || !live.has(rule.id)}
                        onClick={() => remove(rule.id)}
                      >
                        {live.has(rule.id) ? "Delete" : "Deleted"}
                      </button>
                    </span>
                  </td>
                </tr>
                {editing === rule.id && (
                  <tr className="editor">
                    <td colSpan={HEADS.length + 1}>
                      <RuleForm
                        {...{ session, rules, readAt }}
                        edit={{ rule, close: () => edit(undefined) }}
                      />
                    </td>
                  </tr>
                )}
              </Fragment>
            ))}
          </tbody>
        </table>
      </div>
      <div className="row under">
        {rows.length > rules.length && (
          <button className="quiet" onClick={() => setHeld({ rows: [] })}>
            Hide deleted rules
          </button>
        )}
        <button className="danger" disabled={isBusy || rules.length === 0} onClick={() => remove()}>
          Delete all rules
        </button>
      </div>
      {[...reasons].slice(0, NOTES_SHOWN).map(([rule, why]) => (
        <p key={rule.id} className="banner warn">
          The rule {titleOf(rule)} cannot fire: {why}.
        </p>
      ))}
      <ErrorText text={error !== undefined && messageOf(error)} />
    </div>
  );
}

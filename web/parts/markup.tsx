// What the console shares with `simian report`, as React elements.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Markup, SlotName } from "../../shared/report/markup.ts";
import { useAction } from "../deployments/hooks.ts";
import { drillPath, faultPath, incidentPath, resiliencePath } from "../paths.ts";
import { notify } from "../state/notices.ts";
import { elementsOf } from "./elements.ts";
import { Needs } from "./role.tsx";
import { Sentence } from "./sentence.tsx";
import { unlessStray } from "./stray-click.ts";
import { ClockTime } from "./time.tsx";

async function copy(command: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(command);
    notify("good", "The command is copied.");
  } catch {
    notify("bad", "The browser would not copy it. Click the command to select it.");
  }
}

function Stop({ id }: { id: string }): ReactNode {
  const stop = useAction("stopDrill", {
    failure: "The drill is not stopped",
    // Somebody else may have come first.
    done: ({ stopped_by: by }) =>
      notify("good", by ? `${by} stopped the drill.` : "The drill had already ended."),
  });
  return (
    <Needs role="writer" to="stop a drill">
      <button
        className="danger"
        aria-label={`Stop ${id}`}
        disabled={stop.isPending || stop.isSuccess}
        onClick={unlessStray(`stop ${id}`, () => stop.mutate({ id }))}
      >
        Stop
      </button>
    </Needs>
  );
}

const SLOTS: Record<SlotName, (value: string, children: ReactNode) => ReactNode> = {
  arena: (name, children) => <Link href={resiliencePath(...name.split("/"))}>{children}</Link>,
  drill: (id, children) => <Link href={drillPath(id)}>{children}</Link>,
  fault: (uid, children) => <Link href={faultPath(uid)}>{children}</Link>,
  incident: (uid, children) => <Link href={incidentPath(uid)}>{children}</Link>,
  button: (path, children) => (
    <Link className="button" href={path}>
      {children}
    </Link>
  ),
  message: (text) => <Sentence text={text} />,
  time: (at) => <ClockTime at={at} />,
  copy: (command) => <button onClick={() => void copy(command)}>Copy</button>,
  stop: (id) => <Stop key={id} id={id} />,
};

export const renderMarkup = (markup: Markup): ReactNode => elementsOf(markup, SLOTS);

// What the console shares with `simian report`, as React elements.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Markup, SlotName } from "../../shared/report/markup.ts";
import { drillPath, faultPath, incidentPath, resiliencePath } from "../paths.ts";
import { notify } from "../state/notices.ts";
import { elementsOf } from "./elements.ts";
import { Needs } from "./role.tsx";
import { Sentence } from "./sentence.tsx";
import { StopButton } from "./stop.tsx";
import { ClockTime } from "./time.tsx";

async function copy(command: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(command);
    notify("good", "The command is copied.");
  } catch {
    notify("bad", "The browser would not copy it. Click the command to select it.");
  }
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
  stop: (id) => (
    <Needs role="writer" to="stop a drill">
      <StopButton key={id} kind="drill" id={id} />
    </Needs>
  ),
};

export const renderMarkup = (markup: Markup): ReactNode => elementsOf(markup, SLOTS);

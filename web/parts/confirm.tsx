import { type ReactNode, useState } from "react";

type Props = { label: string; question: ReactNode; answer: string; busy?: boolean; onConfirm: () => void };

/** For actions that let faults start. One that stops them never asks for confirmation. */
export function Confirm({ label, question, answer, busy, onConfirm }: Props): ReactNode {
  const [isAsking, ask] = useState(false);
  // One button throughout, so that it keeps the focus.
  return (
    <span className="row confirm">
      {isAsking && (
        <>
          <span role="alert">{question}</span>
          <button
            className="primary"
            onClick={() => {
              ask(false);
              onConfirm();
            }}
          >
            {answer}
          </button>
        </>
      )}
      <button disabled={busy} aria-expanded={isAsking} onClick={() => ask(!isAsking)}>
        {isAsking ? "Cancel" : label}
      </button>
    </span>
  );
}

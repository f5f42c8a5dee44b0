import type { ReactNode } from "react";
import { Sentence } from "../parts/sentence.tsx";
import { useAtom } from "../state/atom.ts";
import { dismiss, notices } from "../state/notices.ts";

export const Notices = (): ReactNode => (
  <section className="notices" aria-label="Notices" aria-live="polite">
    {useAtom(notices).map(({ id, tone, text }) => (
      <div key={id} className={`notice ${tone}`}>
        <p>
          <Sentence text={text} />
        </p>
        <button className="quiet" onClick={() => dismiss(id)}>
          Dismiss
        </button>
      </div>
    ))}
  </section>
);

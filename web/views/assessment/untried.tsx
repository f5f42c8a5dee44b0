import type { ReactNode } from "react";
import type { Untried } from "../../../shared/assess/schemas.ts";
import { listed } from "../../../shared/core/text.ts";
import { untriedByReason } from "../../../shared/views/assessment.ts";
import { Sentence } from "../../parts/sentence.tsx";

export const UntriedList = ({ untried }: { untried: Untried[] }): ReactNode => (
  <ul className="bullets">
    {untriedByReason(untried).map(({ what, why }) => (
      <li key={why}>
        {listed(what, 30)}:{" "}
        <span className="muted">
          <Sentence text={why} />
        </span>
      </li>
    ))}
  </ul>
);

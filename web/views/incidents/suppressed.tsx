import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Suppression } from "../../../shared/heal/schemas.ts";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { incidentPath } from "../../paths.ts";

type Props = Suppression & { isOnItsPage?: boolean };

export function Suppressed({ detail, incident, until, ends_when: endsWhen, isOnItsPage }: Props): ReactNode {
  const [before = "", after] = incident ? detail.split(incident) : [detail];
  return (
    <span className="linked">
      <strong>It is burning, and no new incident opens</strong>, because <Sentence text={before} />
      {incident &&
        after !== undefined &&
        (isOnItsPage ? "this incident" : <Link href={incidentPath(incident)}>its incident</Link>)}
      {after}. That lasts until{" "}
      {until && (
        <>
          <ClockTime at={until} />, or until{" "}
        </>
      )}
      {endsWhen}.
    </span>
  );
}

import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Tone } from "../../parts/badges.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { arenaPath, clusterPath } from "../../paths.ts";

type Props = {
  title: string;
  href: string;
  tone: Tone;
  badges: ReactNode;
  cluster: string;
  arenas: string[];
  /** Who is behind it. */
  origin?: ReactNode;
  detail?: ReactNode;
  /** Its countdown and buttons. */
  children?: ReactNode;
};

export const Row = ({
  title,
  href,
  tone,
  badges,
  cluster,
  arenas,
  origin,
  detail,
  children,
}: Props): ReactNode => (
  <li className={tone}>
    <div className="what">
      <p className="row">
        <Link href={href}>
          <strong>{title}</strong>
        </Link>
        {badges}
      </p>
      <p className="muted">
        <Link href={clusterPath(cluster)}>{cluster}</Link>
        {arenas.map((namespace) => (
          <span key={namespace}>
            {" / "}
            <Link href={arenaPath(cluster, namespace)}>{namespace}</Link>
          </span>
        ))}
        {origin && <> · {origin}</>}
      </p>
      {detail}
    </div>
    {children}
  </li>
);

export const UndoError = ({ error }: { error: string | undefined }): ReactNode =>
  error && (
    <p className="bad-text">
      Its undo has not finished, and Simian keeps trying: <Sentence text={error} />
    </p>
  );

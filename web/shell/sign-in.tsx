// What shows in place of a deployment's views, while it does not know the user.
import { type ReactNode, useEffect, useState } from "react";
import { Link } from "wouter";
import type { DeploymentEntry } from "../deployments/registry.ts";
import { signIn } from "../deployments/sign-in.ts";
import { Field } from "../parts/field.tsx";
import { Page } from "../parts/page.tsx";
import { ErrorText } from "../parts/panel.tsx";

const TOKEN_HINT = (
  <>
    It is in the file <code>.simian/token</code>, in the folder where Simian was started, unless it was given
    another. This browser keeps it until you sign out.
  </>
);

function TokenForm({ origin }: { origin: string }): ReactNode {
  const [typed, setTyped] = useState("");
  const [isTrying, setTrying] = useState(false);
  const [problem, setProblem] = useState<string>();
  async function submit(): Promise<void> {
    setTrying(true);
    setProblem(undefined);
    const refusal = await signIn(origin, typed.trim());
    setProblem(refusal);
    if (refusal) setTyped("");
    setTrying(false);
  }
  return (
    <form className="form" onSubmit={(event) => (event.preventDefault(), void submit())}>
      <Field label="Token" hint={TOKEN_HINT}>
        {(labelled) => (
          <input
            {...labelled}
            type="password"
            autoComplete="off"
            required
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
        )}
      </Field>
      <ErrorText text={problem} />
      <button className="primary" disabled={isTrying}>
        Sign in
      </button>
    </form>
  );
}

/** The page stays as it is while the user signs in elsewhere, and carries on when they are back. */
export const SignInLink = ({ origin }: { origin: string }): ReactNode => (
  <a className="button primary" href={`${origin}/ui/`} target="_blank" rel="noreferrer">
    Sign in
  </a>
);

export function SignInPage({ entry: { name, url, signedOut } }: { entry: DeploymentEntry }): ReactNode {
  // The view that this one covers does not set its title again.
  const [covered] = useState(document.title);
  useEffect(() => () => void (document.title = covered), [covered]);
  return (
    <div className="sign-in">
      <Page title={`Sign in to ${name}`}>
        <div className="panel">
          <p className="lead" role="alert">
            {signedOut?.detail}
          </p>
          {signedOut?.by === "token" ? (
            <TokenForm origin={url} />
          ) : (
            <div className="form">
              <p className="muted">Sign in opens another tab. This one then carries on where you were.</p>
              <SignInLink origin={url} />
            </div>
          )}
        </div>
      </Page>
    </div>
  );
}

/** Above a view that works without signing in. */
export const SignedOutBanner = ({ entry }: { entry: DeploymentEntry }): ReactNode => (
  <div className="banner info">
    <p>You are not signed in to {entry.name}, so you cannot see or stop its faults.</p>
    <Link className="button primary" href="/">
      Sign in
    </Link>
  </div>
);

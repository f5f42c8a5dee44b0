import { Component, type ReactNode, Suspense } from "react";
import { useLocation } from "wouter";
import { messageOf } from "../../shared/core/text.ts";
import { Loading } from "./panel.tsx";

type Props = { what: string; resetKey: string; children: ReactNode };
type State = { resetKey?: string; problem?: string };

/** What fails inside it leaves the rest of the page working, and HALT with it. */
export class Boundary extends Component<Props, State> {
  override state: State = {};

  static getDerivedStateFromError = (error: unknown): State => ({ problem: messageOf(error) });
  static getDerivedStateFromProps = ({ resetKey }: Props, state: State): State =>
    resetKey === state.resetKey ? state : { resetKey, problem: undefined };

  override render(): ReactNode {
    if (this.state.problem === undefined) return this.props.children;
    return (
      <div className="banner bad" role="alert">
        <p>
          Could not show {this.props.what} ({this.state.problem}). The network may have dropped, your session
          may have ended, or Simian may have been upgraded.
        </p>
        <button onClick={() => location.reload()}>Reload</button>
      </div>
    );
  }
}

/** Holds a part whose code is fetched when it is first shown. A browser does not repeat such a fetch. */
export function Deferred({ what, children }: Omit<Props, "resetKey">): ReactNode {
  const [path] = useLocation();
  return (
    <Boundary what={what} resetKey={path}>
      <Suspense fallback={<Loading what={what} />}>{children}</Suspense>
    </Boundary>
  );
}

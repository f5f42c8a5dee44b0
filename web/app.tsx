import { lazy, type ReactNode } from "react";
import { Redirect, Router, useLocation, useSearchParams } from "wouter";
import { useSearch } from "wouter/use-browser-location";
import { baseOf, originIn } from "./deployments/address.ts";
import { type DeploymentEntry, registry } from "./deployments/registry.ts";
import { Scope } from "./deployments/scope.tsx";
import { Boundary, Deferred } from "./parts/boundary.tsx";
import { Loading } from "./parts/panel.tsx";
import { DEPLOYMENTS_PATH, SCORECARD_PATH } from "./paths.ts";
import { Banners, ConnectionBanner } from "./shell/banners.tsx";
import { Footer } from "./shell/footer.tsx";
import { Controls, Header, Navigation, StandaloneNavigation } from "./shell/header.tsx";
import { Notices } from "./shell/notices.tsx";
import { SignedOutBanner, SignInPage } from "./shell/sign-in.tsx";
import { useAtom } from "./state/atom.ts";
import { Views } from "./views/index.tsx";

const ScorecardView = lazy(async () => ({
  default: (await import("./views/scorecard/index.tsx")).ScorecardView,
}));
const DeploymentsView = lazy(async () => ({
  default: (await import("./views/deployments.tsx")).DeploymentsView,
}));

const scorecard = (
  <Deferred what="the scorecard">
    <ScorecardView />
  </Deferred>
);
const deployments = (wanted?: string): ReactNode => (
  <Deferred what="the list of deployments">
    <DeploymentsView key={wanted} wanted={wanted} />
  </Deferred>
);

/** `standalone` is a view that reads from no deployment, and so works without signing in. */
function InDeployment({ entry, standalone }: { entry: DeploymentEntry; standalone: ReactNode }): ReactNode {
  const { signedOut } = entry;
  return (
    <>
      {signedOut ? <ConnectionBanner /> : <Banners />}
      {signedOut && (standalone ? <SignedOutBanner entry={entry} /> : <SignInPage entry={entry} />)}
      {standalone ||
        // IAP's session ends by itself, and must not take a half-filled form with it.
        (signedOut?.by !== "token" && (
          <div className="views" hidden={signedOut !== undefined}>
            <Views />
          </div>
        ))}
    </>
  );
}

function Console(): ReactNode {
  const [path] = useLocation();
  const { entries, isComplete, problem } = useAtom(registry);
  const shown = entries.filter((entry) => !entry.hidden);
  const origin = originIn(path) ?? location.origin;
  const [params] = useSearchParams();
  const base = baseOf(origin, location.origin);
  const isAt = (view: string): boolean => path.replace(/\/$/, "") === base + view;
  const toScorecard = <Redirect to={base + SCORECARD_PATH + location.search} replace />;
  if (!isAt(SCORECARD_PATH) && params.has("scorecard")) return toScorecard;

  const frame = (header: ReactNode, content: ReactNode): ReactNode => (
    <>
      <a className="skip" href="#content">
        Skip to the content
      </a>
      {header}
      <main id="content" tabIndex={-1}>
        <Boundary what="this view" resetKey={path}>
          {content}
        </Boundary>
      </main>
      <Notices />
      {shown.length > 1 && <Footer entries={shown} chosen={origin} />}
    </>
  );

  const chosen = shown.find(({ url }) => url === origin);
  if (chosen) {
    const standalone = isAt(SCORECARD_PATH) ? scorecard : isAt(DEPLOYMENTS_PATH) && deployments();
    return (
      <Scope origin={origin}>
        <Router base={base}>
          {frame(
            <Header navigation={<Navigation entries={shown} />} controls={<Controls entry={chosen} />} />,
            <InDeployment entry={chosen} standalone={standalone} />,
          )}
        </Router>
      </Scope>
    );
  }
  const home = shown.find(({ from }) => from === "home");
  const homeControls = home && (
    <Scope origin={home.url}>
      <Controls entry={home} />
    </Scope>
  );
  const header = <Header navigation={<StandaloneNavigation entries={shown} />} controls={homeControls} />;
  if (isAt(SCORECARD_PATH)) return frame(header, scorecard);
  if (!isComplete) return frame(header, <Loading what="the list of deployments" />);
  // A link can name any origin, and the page calls only those that the user or the configuration has listed.
  if (origin !== location.origin) return frame(header, deployments(origin));
  if (isAt(DEPLOYMENTS_PATH)) return frame(header, deployments());
  if (shown[0]) return <Redirect to={`${baseOf(shown[0].url, origin)}/`} replace />;
  return entries.length === 0 && !problem ? toScorecard : frame(header, deployments());
}

/** The router decodes a query before it parses it, which decodes each value twice. This cancels the first. */
const useEscapedSearch = (): string => useSearch().replaceAll("%", "%25");

export const App = (): ReactNode => (
  <Router searchHook={useEscapedSearch}>
    <Console />
  </Router>
);

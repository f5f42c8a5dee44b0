// The console of `simian ui`. It knows this machine's sessions, and no deployment.
import "../jitless.ts";
import "../styles/base.css";
import "../styles/shell.css";
import "../styles/parts.css";
import "../styles/views.css";
import "./sessions.css";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import icon from "../icon.svg";
import { ignoreSecondClicks } from "../parts/second-click.ts";
import { followTheme, ThemeButton } from "../shell/theme.tsx";
import { SessionsView } from "./view.tsx";

const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

followTheme();
ignoreSecondClicks();
createRoot(document.getElementById("root") ?? document.body).render(
  <QueryClientProvider client={queries}>
    <header className="top">
      <span className="brand">
        <img src={icon} alt="" width="24" height="24" />
        <span>Simian</span>
      </span>
      <div className="controls">
        <ThemeButton />
      </div>
    </header>
    <main>
      <SessionsView />
    </main>
  </QueryClientProvider>,
);

import "./jitless.ts";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/views.css";
import "./styles/history.css";
import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import { startRegistry } from "./deployments/registry.ts";
import { ignoreSecondClicks } from "./parts/second-click.ts";
import { followTheme } from "./shell/theme.tsx";

followTheme();
ignoreSecondClicks();
void startRegistry();
createRoot(document.getElementById("root") ?? document.body).render(<App />);

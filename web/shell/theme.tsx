import type { ReactNode } from "react";
import { EVERY_CLICK } from "../parts/second-click.ts";
import { useAtom } from "../state/atom.ts";
import { Theme, theme } from "../state/persisted.ts";

export function followTheme(): void {
  const apply = (): void => void (document.documentElement.dataset.theme = theme.get());
  apply();
  theme.subscribe(apply);
}

const GLYPHS = {
  system: <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />,
  light: null,
  dark: <circle cx="8" cy="8" r="6" fill="currentColor" />,
};

export function ThemeButton(): ReactNode {
  const now = useAtom(theme);
  const next = Theme.options[Theme.options.indexOf(now) + 1] ?? "system";
  const label = `Theme: ${now}. Change to ${next}`;
  return (
    <button
      {...EVERY_CLICK}
      className="quiet icon"
      aria-label={label}
      title={label}
      onClick={() => theme.set(next)}
    >
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden>
        <circle cx="8" cy="8" r="6" fill="none" stroke="currentColor" strokeWidth="1.5" />
        {GLYPHS[now]}
      </svg>
    </button>
  );
}

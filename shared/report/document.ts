// A page that stands alone. It has no script, and its policy lets it fetch nothing.
import { h, htmlOf, type Markup } from "./markup.ts";

/** The console's style sheets that such a page takes, so that the two look alike. */
export const SHEETS = ["base", "shell", "parts", "resilience", "heat-map", "drills", "report"];

export const panel = (title: string, ...children: Markup[]): Markup =>
  h("section", { class: "panel", "aria-label": title }, h("header", {}, h("h2", {}, title)), children);

/** `opening` and `styles` are the project's own, and the only text that goes in unescaped. */
type Document = { opening: string; title: string; styles: string; body: Markup };

export const documentOf = ({ opening, title, styles, body }: Document): string => `${opening}<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
${htmlOf(h("title", {}, `${title} · Simian`))}
<style>${styles}</style>
</head>
<body>${htmlOf(body)}</body>
</html>
`;

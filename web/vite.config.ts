import { defineConfig } from "vite";

export default defineConfig({
  base: "/ui/",
  logLevel: "warn",
  resolve: { alias: { "./jsonpath.ts": `${import.meta.dirname}/uncompiled-jsonpath.ts` } },
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    // The Content-Security-Policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    chunkSizeWarningLimit: 600,
    // "use client" means nothing without a server that renders.
    rolldownOptions: { input: ["index.html", "sessions.html"], checks: { moduleLevelDirective: false } },
  },
});

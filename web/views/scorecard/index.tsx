// Scorecard mode. It reads from no deployment, so it works when there is none.
import "./scorecard.css";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import { Page } from "../../parts/page.tsx";
import { Empty, Panel } from "../../parts/panel.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { atom, useAtom } from "../../state/atom.ts";
import { Overview } from "./grid.tsx";
import { hrefWith } from "./parts.tsx";
import { ScenarioView } from "./scenario.tsx";
import { listServed, nameOfUrl, type Opened, openFile, openUrl, servedAt } from "./sources.ts";

/** It outlives the view, so that a look at the fleet does not lose it. */
const chosenFile = atom<{ name: string; opened: Opened } | undefined>(undefined);

function useServed(): string[] | undefined {
  const [names, setNames] = useState<string[]>();
  useEffect(() => void listServed().then(setNames), []);
  return names;
}

/** Each new `attempt` reads it again. */
function useUrl(url: string | undefined, attempt: number): Opened | undefined {
  const [read, setRead] = useState<{ url: string; attempt: number; opened: Opened }>();
  useEffect(() => {
    const unmounted = new AbortController();
    if (url)
      void openUrl(url, unmounted.signal).then(
        (opened) => unmounted.signal.aborted || setRead({ url, attempt, opened }),
      );
    return () => unmounted.abort();
  }, [url, attempt]);
  return read?.attempt === attempt && read.url === url ? read.opened : undefined;
}

/** Anywhere in the window, where the browser would otherwise leave the page for the file. */
function useDrop(onFile: (file: File | undefined) => void): void {
  useEffect(() => {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") onFile(event.dataTransfer.files[0]);
    };
    const unmounted = new AbortController();
    for (const name of ["dragover", "drop"] as const)
      addEventListener(name, onDrag, { signal: unmounted.signal });
    return () => unmounted.abort();
  }, [onFile]);
}

function FileButton({ onFile }: { onFile: (file: File | undefined) => void }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button onClick={() => input.current?.click()}>Open a file</button>
      <input
        ref={input}
        hidden
        type="file"
        accept=".json,application/json"
        onChange={({ target }) => {
          onFile(target.files?.[0]);
          // So that the same file can be chosen again, once it is remade.
          target.value = "";
        }}
      />
    </>
  );
}

function UrlForm({ onOpen }: { onOpen: (url: string) => void }): ReactNode {
  const [typed, setTyped] = useState("");
  return (
    <form className="row" onSubmit={(event) => (event.preventDefault(), onOpen(typed.trim()))}>
      <input
        aria-label="URL of a scorecard"
        placeholder="https://…/scorecard.json"
        inputMode="url"
        autoCapitalize="off"
        spellCheck={false}
        required
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      <button>Open the URL</button>
    </form>
  );
}

const Start = (): ReactNode => (
  <Panel title="No scorecard is open">
    <div className="form">
      <p>A scorecard compares how well subjects found the faults of a pack. Make one from finished runs:</p>
      <pre tabIndex={0}>simian-eval report --run runs/* --out scorecards/latest.json</pre>
      <p>
        Drop it on this page, or open the file; it does not leave your browser. To share one, open it by its
        URL, and pass on this page's address.
      </p>
    </div>
  </Panel>
);

export function ScorecardView(): ReactNode {
  const [params, setParams] = useSearchParams();
  const [file, served] = [useAtom(chosenFile), useServed()];
  const url = params.get("scorecard") || (!file && served?.[0] ? servedAt(served[0]) : undefined);
  const [attempt, retry] = useState(0);
  const fetched = useUrl(url, attempt);
  const opened = url ? fetched : file?.opened;
  const card = opened?.ok ? opened.value : undefined;
  const wanted = params.get("scenario");

  async function choose(chosen: File | undefined): Promise<void> {
    if (!chosen) return;
    chosenFile.set({ name: chosen.name, opened: await openFile(chosen) });
    if (params.has("scorecard")) setParams({});
  }
  const onFile = (chosen: File | undefined): void => void choose(chosen);
  useDrop(onFile);

  const scenario = card?.scenarios.find(({ id }) => id === wanted);
  if (card && scenario)
    return (
      <Page key={scenario.id} title={scenario.name || scenario.id} crumbs={[["Scorecard", hrefWith({})]]}>
        <ScenarioView card={card} scenario={scenario} first={params.get("run")} />
      </Page>
    );
  const servedName = served?.find((name) => servedAt(name) === url);
  const picker = !!served?.length && (
    <select
      aria-label="Scorecards on this server"
      value={servedName === undefined ? "" : url}
      onChange={({ target }) => setParams({ scorecard: target.value })}
    >
      <option value="" disabled>
        On this server…
      </option>
      {served.map((name) => (
        <option key={name} value={servedAt(name)}>
          {name}
        </option>
      ))}
    </select>
  );
  return (
    <Page
      title="Scorecard"
      actions={
        <>
          {picker}
          <UrlForm onOpen={(scorecard) => (retry(attempt + 1), setParams({ scorecard }))} />
          <FileButton onFile={onFile} />
        </>
      }
    >
      {opened?.ok === false && (
        <div className="banner bad" role="alert">
          <p>
            <Sentence text={opened.problem} />
          </p>
        </div>
      )}
      {card && wanted !== null && <p className="banner info">This scorecard has no scenario "{wanted}".</p>}
      {card ? (
        <Overview card={card} source={servedName ?? (url ? nameOfUrl(url) : file?.name)} />
      ) : !opened && (url || !served) ? (
        <div className="loading" role="status">
          <Empty>Reading the scorecard…</Empty>
        </div>
      ) : (
        <Start />
      )}
    </Page>
  );
}

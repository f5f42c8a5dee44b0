// The deployments in this page. It reads from none of them, so it works when none answers.
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { baseOf, originIn, parseOrigin, tokenIn } from "../deployments/address.ts";
import { isSameName } from "../deployments/names.ts";
import { type DeploymentEntry, registry } from "../deployments/registry.ts";
import { Scope } from "../deployments/scope.tsx";
import { signIn } from "../deployments/sign-in.ts";
import { ConnectionBadge, None } from "../parts/badges.tsx";
import { TextField } from "../parts/field.tsx";
import { Page } from "../parts/page.tsx";
import { Empty, ErrorText, Panel } from "../parts/panel.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { DEPLOYMENTS_PATH } from "../paths.ts";
import { useAtom } from "../state/atom.ts";
import { added, hidden, setName, setToken, tokens } from "../state/persisted.ts";

const NAME_MAX_LENGTH = 60;
const NAME_HINT = "For this browser. With none, it has its own name, or else its host.";
const SOURCES: Record<DeploymentEntry["from"], string> = {
  home: "serves this page",
  configuration: "its configuration",
  browser: "you, in this browser",
};

const show = (url: string): void => hidden.set(hidden.get().filter((each) => each !== url));

/** One that the configuration lists can only be hidden. If it is the chosen one, the page goes on with another. */
function drop({ url, from }: DeploymentEntry): void {
  if (originIn(location.pathname) === url) {
    const next = registry.get().entries.find((entry) => !entry.hidden && entry.url !== url);
    navigate(baseOf(next?.url ?? location.origin, location.origin) + DEPLOYMENTS_PATH, { replace: true });
  }
  if (from === "configuration") return hidden.set([...hidden.get(), url]);
  added.set(added.get().filter((each) => each.url !== url));
  setToken(url, undefined);
  setName(url, undefined);
}

/** What was read under the token goes with it. */
function signOut(url: string): void {
  setToken(url, undefined);
  location.reload();
}

function problemWithName(name: string, url: string): string | undefined {
  if (name.length > NAME_MAX_LENGTH) return `That name is too long. Keep to ${NAME_MAX_LENGTH} characters.`;
  const other = registry.get().entries.find((entry) => entry.url !== url && isSameName(entry.name, name));
  return other && `${other.url} is called "${other.name}" already. Choose another name.`;
}

/** Resolves to why it is not added, if it is not. A link's token also signs in to one that is listed. */
async function add(address: string, name: string): Promise<string | undefined> {
  const origin = parseOrigin(address);
  if (!origin.ok) return origin.problem;
  const [url, token] = [origin.value, tokenIn(address)];
  const known = registry.get().entries.find((entry) => entry.url === url);
  if (known && !known.hidden && token === undefined)
    return `${url} is in the list already, as ${known.name}.`;
  const problem = problemWithName(name, url) ?? (token === undefined ? undefined : await signIn(url, token));
  if (problem) return problem;
  if (name) setName(url, name);
  if (known) show(url);
  else added.set([...added.get(), { name: new URL(url).host, url }]);
  return undefined;
}

function AddPanel({ wanted = "" }: { wanted?: string }): ReactNode {
  const [address, typeAddress] = useState(wanted);
  const [name, typeName] = useState("");
  const [isAdding, setAdding] = useState(false);
  const [problem, setProblem] = useState<string>();
  async function submit(): Promise<void> {
    setAdding(true);
    const refusal = await add(address, name.trim());
    setAdding(false);
    setProblem(refusal);
    if (refusal) return;
    typeAddress("");
    typeName("");
  }
  return (
    <Panel title="Add a deployment">
      <form
        className="form"
        onInput={() => setProblem(undefined)}
        onSubmit={(event) => (event.preventDefault(), void submit())}
      >
        <div className="fields">
          <TextField
            label="Address"
            hint={
              <>
                Or a link with its token. It must list {location.origin} in <code>allowed_origins</code>, or{" "}
                <code className="whole">--ui-allowed-origins</code>.
              </>
            }
            placeholder="https://simian.example.com"
            required
            value={address}
            onChange={typeAddress}
          />
          <TextField label="Name" hint={NAME_HINT} value={name} onChange={typeName} />
        </div>
        <ErrorText text={problem} />
        <div className="row">
          <button className="primary" disabled={isAdding}>
            Add
          </button>
        </div>
      </form>
    </Panel>
  );
}

/** Remove is here and not in its row, where it would bring the next row's Remove under the pointer. */
function EditPanel({ entry, onClose }: { entry: DeploymentEntry; onClose: () => void }): ReactNode {
  const [name, typeName] = useState(entry.given ?? "");
  const [problem, setProblem] = useState<string>();
  function save(): void {
    const refusal = problemWithName(name.trim(), entry.url);
    if (refusal) return setProblem(refusal);
    setName(entry.url, name.trim());
    onClose();
  }
  const dropButton = entry.from !== "home" && (
    <button type="button" className="danger" onClick={() => (onClose(), drop(entry))}>
      {entry.from === "configuration" ? "Hide" : "Remove"}
    </button>
  );
  return (
    <Panel title={`Edit ${entry.name}`}>
      <form
        className="form"
        onInput={() => setProblem(undefined)}
        onSubmit={(event) => (event.preventDefault(), save())}
      >
        <div className="fields">
          <TextField label="Name" hint={NAME_HINT} autoFocus value={name} onChange={typeName} />
        </div>
        <ErrorText text={problem} />
        <div className="row">
          <button className="primary">Save</button>
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          {dropButton}
        </div>
      </form>
    </Panel>
  );
}

function Actions({ entry, onEdit }: { entry: DeploymentEntry; onEdit: () => void }): ReactNode {
  const hasToken = entry.url in useAtom(tokens);
  return (
    <span className="row">
      {hasToken && <button onClick={() => signOut(entry.url)}>Sign out</button>}
      {entry.hidden ? (
        <button onClick={() => show(entry.url)}>Show</button>
      ) : (
        <button aria-label={`Edit ${entry.name}`} onClick={onEdit}>
          Edit
        </button>
      )}
    </span>
  );
}

const Connection = ({ url }: DeploymentEntry): ReactNode => (
  <Scope origin={url} fallback={<None>hidden</None>}>
    <ConnectionBadge />
  </Scope>
);

const columnsOf = (edit: (url: string) => void): Column<DeploymentEntry>[] => [
  [
    "Name",
    ({ name, url, hidden: isHidden }) =>
      isHidden ? name : <Link href={`~${baseOf(url, location.origin)}/`}>{name}</Link>,
  ],
  ["Address", ({ url }) => <code>{url}</code>],
  ["Listed by", ({ from }) => SOURCES[from]],
  ["Connection", (entry) => <Connection {...entry} />],
  ["Actions", (entry) => <Actions entry={entry} onEdit={() => edit(entry.url)} />, "end"],
];

/** `wanted` is a deployment that a link names, and the list does not show. */
export function DeploymentsView({ wanted }: { wanted?: string }): ReactNode {
  const { entries, problem } = useAtom(registry);
  const [editing, edit] = useState<string>();
  const edited = entries.find((entry) => entry.url === editing && !entry.hidden);
  return (
    <Page title="Deployments">
      {wanted && (
        <p className="banner info">
          This link is to {wanted}, which is not in your list. If you trust it, add it below.
        </p>
      )}
      {problem && <p className="banner bad">{problem} Those that you added are still here.</p>}
      <Panel title="In this page">
        {entries.length > 0 ? (
          <Table columns={columnsOf(edit)} rows={entries} keyOf={({ url }) => url} />
        ) : (
          <Empty>None is listed. Add one below.</Empty>
        )}
      </Panel>
      {edited ? (
        <EditPanel key={edited.url} entry={edited} onClose={() => edit(undefined)} />
      ) : (
        <AddPanel wanted={wanted} />
      )}
    </Page>
  );
}

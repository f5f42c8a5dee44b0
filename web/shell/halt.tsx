// The emergency stop. It needs nothing to have loaded but the user's role, so it works with the store down.
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useRoute } from "wouter";
import { useDeployment, useFleet, useMe } from "../deployments/hooks.ts";
import { registry } from "../deployments/registry.ts";
import { Options } from "../parts/field.tsx";
import { useWhyNot } from "../parts/role.tsx";
import { EVERY_CLICK } from "../parts/second-click.ts";
import { atom, useAtom } from "../state/atom.ts";
import { sendHalt } from "./send-halt.ts";

const clusterInView = atom<string | undefined>(undefined);

/** For a view whose URL names no cluster. */
export function useClusterInView(cluster: string | undefined): void {
  useEffect(() => {
    clusterInView.set(cluster);
    return () => clusterInView.set(undefined);
  }, [cluster]);
}

export function HaltButton(): ReactNode {
  const deployment = useDeployment();
  const entries = useAtom(registry).entries.filter(({ hidden }) => !hidden);
  const entry = entries.find(({ url }) => url === deployment.origin);
  const me = useMe();
  const whyNot = useWhyNot("admin");
  const dialog = useRef<HTMLDialogElement>(null);
  const [, inUrl] = useRoute<{ cluster: string }>("/clusters/:cluster/*?");
  const inView = useAtom(clusterInView) ?? inUrl?.cluster;
  const names = useFleet().data?.clusters.map(({ name }) => name) ?? (inView ? [inView] : []);
  const [picked, pick] = useState<string>();
  const cluster = picked ?? (inView && names.includes(inView) ? inView : "");

  const [isHalting, setHalting] = useState(false);
  function send(only?: string): void {
    setHalting(true);
    void sendHalt(deployment, only, entries.length > 1 ? entry?.name : undefined).then(() => {
      setHalting(false);
      if (deployment.status.get().state !== "live") deployment.refreshAll();
    });
    dialog.current?.close();
  }

  if (!me) return null;
  if (whyNot) {
    return (
      <span className="role-note" title={whyNot}>
        {me.auth === "none" ? "Read-only" : "Only admins halt"}
      </span>
    );
  }
  return (
    <>
      <button
        {...EVERY_CLICK}
        className="halt"
        aria-haspopup="dialog"
        onClick={() => dialog.current?.showModal()}
      >
        {isHalting ? "HALTING…" : "HALT"}
      </button>
      <dialog ref={dialog} aria-labelledby="halt-title" onClose={() => pick(undefined)}>
        <h2 id="halt-title">Halt {entry?.name}</h2>
        <p>
          A halt clears every fault, stops cycles, assessments and drills, disarms remediation, and refuses
          new faults until an admin lifts it. The healer's changes stay.
        </p>
        <button className="danger wide" onClick={() => send()}>
          Halt the whole fleet
        </button>
        {names.length > 0 && (
          <div className="row">
            <select
              aria-label="Cluster to halt"
              value={cluster}
              onChange={({ target }) => pick(target.value)}
            >
              <option value="" disabled>
                Or choose one cluster
              </option>
              <Options of={names} />
            </select>
            <button className="danger" disabled={!cluster} onClick={() => send(cluster)}>
              Halt this cluster
            </button>
          </div>
        )}
        <button className="quiet wide" onClick={() => dialog.current?.close()}>
          Cancel
        </button>
      </dialog>
    </>
  );
}

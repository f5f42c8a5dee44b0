// The question before a revert. It says all that would change, and the revert is of just that.
import { type ReactNode, useState } from "react";
import type { Received } from "../../../shared/api/routes.ts";
import { useAction } from "../../deployments/hooks.ts";
import { isSame } from "../../parts/list-edit.ts";
import { useTime } from "../../parts/time.tsx";
import { notify } from "../../state/notices.ts";
import { revertChanges } from "./changes.ts";

type Props = { cluster: string; autonomy: Received<"autonomy">; onSettled: () => void; onClose: () => void };

export function Revert({ cluster, autonomy, onSettled, onClose }: Props): ReactNode {
  const [expected, setExpected] = useState(autonomy.settings);
  const { settings, cycles } = revertChanges(
    autonomy,
    useTime((nowMs) => nowMs),
  );
  const revert = useAction("reset", {
    failure: "Nothing is reverted",
    done: () => notify("good", `${cluster} has the installation's settings again.`),
  });
  const isOvertaken = !revert.isPending && !isSame(expected, autonomy.settings);
  return (
    <div className="form editor" role="group" aria-label="Revert">
      <h3 role="alert">Revert to the settings that {cluster} was installed with?</h3>
      <ul className="changes">
        {settings.map((change) => (
          <li key={change}>{change}</li>
        ))}
        {settings.length === 0 && <li>No setting changes its value.</li>}
        {cycles.map((change) => (
          <li key={change}>
            <strong>{change}</strong>
          </li>
        ))}
      </ul>
      {isOvertaken && (
        <div className="banner warn" role="alert">
          <p>{autonomy.source?.by ?? "Somebody"} has just changed the settings, and this list with them.</p>
          <button onClick={() => setExpected(autonomy.settings)}>I have read it again</button>
        </div>
      )}
      <div className="row">
        <button
          className="primary"
          disabled={revert.isPending || isOvertaken}
          onClick={() => revert.mutate({ cluster, expected }, { onSuccess: onClose, onSettled })}
        >
          Revert
        </button>
        <button autoFocus onClick={onClose}>
          Cancel
        </button>
      </div>
    </div>
  );
}

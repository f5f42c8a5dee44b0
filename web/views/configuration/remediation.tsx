import type { ReactNode } from "react";
import { useAction, useRead } from "../../deployments/hooks.ts";
import { Badge } from "../../parts/badges.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { ReadPanel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { Sentence } from "../../parts/sentence.tsx";
import { ClockTime } from "../../parts/time.tsx";
import { notify } from "../../state/notices.ts";
import { REMEDIATION_NAMES } from "./names.ts";
import { Rows } from "./rows.tsx";

export function RemediationPanel({ cluster }: { cluster: string }): ReactNode {
  const query = useRead("remediation", { cluster });
  const about = `arming ${cluster}`;
  const arm = useAction("arm", {
    failure: "It is not armed",
    done: ({ armed, why }) =>
      armed
        ? notify("good", `Armed remediation in ${cluster}.`, { about })
        : notify("bad", `Arming ${cluster} did not take effect: ${why}`, { about }),
  });
  const disarm = useAction("disarm", {
    failure: "It is NOT disarmed",
    done: () => notify("good", `Disarmed remediation in ${cluster}. Undos still run.`),
  });
  const actions = query.data && (
    <Needs role="admin" to="arm or disarm it">
      {query.data.kill_switch.armed ? (
        <button className="danger" disabled={disarm.isPending} onClick={() => disarm.mutate({ cluster })}>
          Disarm
        </button>
      ) : (
        <Confirm
          label="Arm…"
          question="With a live executor, approved actions then change the cluster."
          answer={`Arm ${cluster}`}
          busy={arm.isPending}
          onConfirm={() => arm.mutate({ cluster })}
        />
      )}
    </Needs>
  );
  return (
    <ReadPanel title="Remediation" query={query} actions={actions}>
      {({ kill_switch: { armed, why, by, at }, ...settings }) => (
        <>
          <p className="lead">
            The kill switch is <Badge tone={armed ? "info" : "plain"}>{armed ? "armed" : "disarmed"}</Badge>{" "}
            {/* The button that arms it is beside this. */}
            {why && (
              <>
                because <Sentence text={why.replace(/; run `simian arm[^`]*`$/, "")} />
              </>
            )}
            {armed && by && at && (
              <>
                by {by}, at <ClockTime at={at} />
              </>
            )}
          </p>
          <Rows rows={REMEDIATION_NAMES.map(([key, names]) => ({ ...names, value: settings[key] }))} />
        </>
      )}
    </ReadPanel>
  );
}

// Autonomous mode's settings, which an admin may change within the limits.
import type { UseQueryResult } from "@tanstack/react-query";
import { lazy, type ReactNode, useState } from "react";
import type { Received } from "../../../shared/api/routes.ts";
import { SettingFields } from "../../../shared/config/config.ts";
import type { ClusterRow } from "../../deployments/fleet-reader.ts";
import { Deferred } from "../../parts/boundary.tsx";
import { ReadPanel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { SETTING_NAMES } from "./names.ts";
import { Rows } from "./rows.tsx";

const SettingsForm = lazy(async () => ({ default: (await import("./settings-form.tsx")).SettingsForm }));
const Revert = lazy(async () => ({ default: (await import("./revert.tsx")).Revert }));

type Props = { cluster: ClusterRow; query: UseQueryResult<Received<"autonomy">> };

export function Autonomous({ cluster, query }: Props): ReactNode {
  const [doing, setDoing] = useState<"configure" | "revert">();
  const ending = { onSettled: () => void query.refetch(), onClose: () => setDoing(undefined) };
  const actions = query.data && !doing && (
    <Needs role="admin" to="change these">
      {query.data.source && <button onClick={() => setDoing("revert")}>Revert…</button>}
      <button onClick={() => setDoing("configure")}>Configure</button>
    </Needs>
  );
  return (
    <ReadPanel title="Autonomous mode" query={query} actions={actions}>
      {(autonomy) => (
        <>
          <Deferred what="the form">
            {doing === "configure" && <SettingsForm cluster={cluster} autonomy={autonomy} {...ending} />}
            {doing === "revert" && <Revert cluster={cluster.name} autonomy={autonomy} {...ending} />}
          </Deferred>
          {doing !== "configure" && (
            <Rows
              rows={SettingFields.keyof().options.map((key) => ({
                ...SETTING_NAMES[key],
                value: autonomy.settings[key],
                changed: autonomy.sources?.[key] && {
                  ...autonomy.sources[key],
                  from: autonomy.defaults[key],
                },
              }))}
            />
          )}
        </>
      )}
    </ReadPanel>
  );
}

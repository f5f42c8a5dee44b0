import type { ReactNode } from "react";
import type { ArenaSummary, Weakness } from "../../../shared/chaos/resilience/schemas.ts";
import { weaknessList } from "../../../shared/report/weaknesses.ts";
import { renderMarkup } from "../../parts/markup.tsx";
import { useWhyNot } from "../../parts/role.tsx";
import { assessPath, injectPath } from "../../paths.ts";

/** The form, filled in. Nothing runs until it has been previewed there. */
function retestPath({ cluster, namespace }: ArenaSummary, weakness: Weakness): string | undefined {
  const { retest_manifest: manifest, retest_checks: checks } = weakness;
  if (checks)
    return `${assessPath(cluster, namespace)}?${new URLSearchParams({ checks: checks.join("\n") })}`;
  const query = new URLSearchParams({ by: "spec", text: JSON.stringify(manifest, null, 2) });
  return manifest && `${injectPath(cluster, namespace)}?${query}`;
}

type Props = { arenas: ArenaSummary[]; named?: boolean; most?: number };

export const Weaknesses = ({ arenas, ...options }: Props): ReactNode =>
  renderMarkup(
    weaknessList(arenas, { ...options, retestPath: useWhyNot("writer") ? undefined : retestPath }),
  );

// Waiting on the incidents of a `simian serve`.
import { expect } from "vitest";
import { waitFor } from "./cluster.ts";

export const LONG = { timeoutMs: 150_000 };

/** The oldest that has those fields. */
export const incidentWith = ({ client }, fields) =>
  waitFor(
    `an incident with ${JSON.stringify(fields)}`,
    async () => {
      const rows = await client.call("incidents", {});
      const found = rows.findLast((row) =>
        Object.entries(fields).every(([key, value]) => row[key] === value),
      );
      if (!found) throw new Error(JSON.stringify(rows));
      return client.call("incident", { fp: found.incident_uid });
    },
    LONG,
  );

export async function expectNoNotes(app) {
  await waitFor(
    `no remedy's note in ${app.namespace}`,
    async () => {
      const { items } = await app.get("deployments,replicasets,pods,configmaps");
      expect(JSON.stringify(items.map(({ metadata }) => metadata.annotations))).not.toContain(
        "simian.chaos/remedy-",
      );
      return true;
    },
    { timeoutMs: 30_000 },
  );
}

export const measuredAt = async ({ client }) => (await client.call("domains", {}))[0].measured_at;
export async function measuredAgain(simian, cue?) {
  const before = await waitFor("a measurement", () => measuredAt(simian));
  await cue?.();
  await waitFor("another measurement", async () => (await measuredAt(simian)) !== before);
}

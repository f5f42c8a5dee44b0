// Searches of a long history, through the API. They are part of the console's benchmark.
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSqliteStore } from "../infra/sqlite/index.ts";
import type { Client } from "../shared/api/client.ts";
import type { Sent } from "../shared/api/routes.ts";
import { type Figure, median } from "./figure.ts";
import { manyClusters, startFleet } from "./memory-fleet.ts";
import { type PastFault, writePastFaults } from "./past-faults.ts";

const SIZES = [1000, 100_000];
const REPEATS = 9;
const OLDEST: Partial<PastFault> = {
  workloads: ["ledger"],
  kind: "ScaleDown",
  verdict: "not-recovered",
  person: "zoe@example.com",
};
const SEARCHES: Sent<"searchFaults">[] = [
  { workload: "ledger" },
  { kind: "ScaleDown" },
  { verdict: "not-recovered" },
  { person: "zoe" },
  { cluster: "cluster-1", namespace: "shop", workload: "ledger", since: "400d" },
];

async function medianMs(search: () => Promise<boolean>): Promise<number> {
  const times: number[] = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const began = performance.now();
    // A wrong answer is a miss.
    times.push((await search()) ? performance.now() - began : Infinity);
  }
  return median(times);
}

async function slowestMs(client: Client, oldest: string | undefined): Promise<number> {
  const times: number[] = [];
  for (const search of SEARCHES) {
    times.push(
      await medianMs(async () => (await client.call("searchFaults", search)).faults[0]?.fault_uid === oldest),
      await medianMs(async () => {
        const { events } = await client.call("searchEvents", { workload: "ledger", ...search });
        return events[0]?.event.fault_uid === oldest;
      }),
    );
  }
  return Math.max(...times);
}

async function figuresOn(count: number): Promise<Figure[]> {
  await using cleanup = new AsyncDisposableStack();
  const dir = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "simian-bench-")));
  const store = cleanup.adopt(openSqliteStore(join(dir.path, "store.db")), (opened) => opened.close());
  const [oldest] = await writePastFaults(store, count, (at) => (at === 0 ? OLDEST : {}));
  const { client } = cleanup.adopt(await startFleet(manyClusters(1), { store }), (fleet) => fleet.stop());
  const size = `${count.toLocaleString("en")} faults`;
  const isVain = async (): Promise<boolean> =>
    (await client.call("searchEvents", { q: "nowhere" })).events.length === 0;
  return [
    {
      name: `slowest search for the oldest of ${size}`,
      value: await slowestMs(client, oldest),
      unit: "ms",
      limit: 100,
    },
    {
      name: `one page of a search for text that ${size} lack`,
      value: await medianMs(isVain),
      unit: "ms",
      limit: 1000,
    },
  ];
}

export async function historySearches(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const count of SIZES) figures.push(...(await figuresOn(count)));
  return figures;
}

// Undoing from the cluster alone, for when the control plane or its store is gone.
import type { Cluster } from "../ports/cluster.ts";
import { SECOND_MS, timestamp } from "../core/duration.ts";
import { poll } from "../runtime/poll.ts";
import type { Clock } from "../runtime/ports.ts";
import { listed, messageOf } from "../core/text.ts";
import { JOBS, listOf, PODS } from "../kube/objects.ts";
import { Change, driverOf, EVERY_DRIVER } from "./change.ts";
import type { Mark } from "./drivers/driver.ts";
import { MANAGED_LABEL, markOn, proberName } from "./timer.ts";

const UNDO_WAIT_MS = 30 * SECOND_MS;

/** What it finds has been applied already, and nobody would remove a fence that it left half written. */
const mayFence = (): Promise<boolean> => Promise.resolve(false);

export type Rescued = {
  fault_uid: string;
  change: string;
  deadline: string;
  undone: boolean;
  error?: string;
};

export type FoundChange = { change: Change; mark: Mark };

/** Anyone who can annotate can write a mark, and one that is nonsense must not stop the rest from being undone. */
const isWellFormed = ({ lease, deadline }: Mark): boolean =>
  /^[a-z][\w-]{0,62}$/i.test(lease) && !Number.isNaN(new Date(deadline).getTime());

/** A change is found a pod or an object at a time. Its lists are joined, and the rest is the same in each. */
const joined = (a: Change, b: Change): Change =>
  Change.parse(
    Object.fromEntries(
      Object.entries(a).map(([key, value]) => [
        key,
        Array.isArray(value) ? value.concat(Reflect.get(b, key)) : value,
      ]),
    ),
  );

export const byLease = <T extends FoundChange>(pieces: T[]): T[][] => [
  ...Map.groupBy(pieces, ({ mark, change }) => `${mark.lease}/${change.type}`).values(),
];

export const mergePieces = (pieces: FoundChange[]): FoundChange =>
  pieces.reduce((whole, piece) => ({ mark: whole.mark, change: joined(whole.change, piece.change) }));

/** A probe pod and its timer, which are deleted as any created object is. */
async function findProbePods(cluster: Cluster, namespace: string | undefined): Promise<FoundChange[]> {
  return (await listOf(cluster, JOBS, namespace, `${MANAGED_LABEL}=true`)).flatMap((timer) => {
    const mark = markOn(timer);
    if (!mark || timer.metadata.name !== proberName(mark.lease)) return [];
    const where = { namespace: timer.metadata.namespace, name: timer.metadata.name, body: {} };
    const objects = [
      { ...where, kind: "Pod", resource: PODS },
      { ...where, kind: "Job", resource: JOBS },
    ];
    return [{ mark, change: { type: "create", objects, timerImage: "", blind: true } }];
  });
}

/** Every change in force in these namespaces (with none, in the cluster), whoever made it. */
export async function findChanges(
  cluster: Cluster,
  now: number,
  namespaces?: string[],
  probers = false,
): Promise<{ found: FoundChange[]; unsearched: Map<string, string> }> {
  // One list that is refused must not hide what the others find.
  const unsearched = new Map<string, string>();
  const orNothing =
    (what: string) =>
    (cause: unknown): never[] => {
      unsearched.set(messageOf(cause), what);
      return [];
    };
  const searched: Cluster = {
    ...cluster,
    list: (resource, ...rest) => cluster.list(resource, ...rest).catch(orNothing(resource.plural)),
    discover: (apiVersion) => cluster.discover(apiVersion).catch(orNothing(apiVersion)),
  };
  const scopes = namespaces ?? [undefined];
  const [pieces, pods] = await Promise.all([
    Promise.all(
      EVERY_DRIVER.flatMap((driver) =>
        scopes.map(async (namespace) => (await driver.find?.(searched, namespace, now)) ?? []),
      ),
    ),
    Promise.all(probers ? scopes.map((namespace) => findProbePods(searched, namespace)) : []),
  ]);
  const found = [...byLease(pieces.flat()).map(mergePieces), ...pods.flat()];
  return { found: found.filter(({ mark }) => isWellFormed(mark)), unsearched };
}

export const searchFailure = (what: string, cause: unknown): Rescued => ({
  fault_uid: "",
  change: `search of ${what}`,
  deadline: "",
  undone: false,
  error: messageOf(cause),
});

async function undoFound(
  { change, mark }: FoundChange,
  cluster: Cluster,
  clock: Clock,
): Promise<string | undefined> {
  const context = { cluster, mark, now: () => clock.now(), sleep: (ms: number) => clock.sleep(ms), mayFence };
  const undo = (): Promise<string[]> => driverOf(change).undo(change, context);
  try {
    // The wait counts from when the undo has been sent, which may itself take long.
    if ((await undo()).length === 0) return undefined;
    const waits = await poll(clock, undo, { done: (left) => left.length === 0, forMs: UNDO_WAIT_MS });
    return waits.length === 0 ? undefined : listed(waits);
  } catch (error) {
    return messageOf(error);
  }
}

type RescueOptions = {
  namespaces?: string[];
  only?: (mark: Mark) => boolean;
  /** For when no control plane will remove them. */
  probers?: boolean;
  dryRun?: boolean;
};

/** Undoes what `findChanges` finds, and gives a row for each fault. */
export async function rescue(
  cluster: Cluster,
  clock: Clock,
  { namespaces, only = () => true, probers = false, dryRun = false }: RescueOptions,
): Promise<Rescued[]> {
  const { found, unsearched } = await findChanges(cluster, clock.now(), namespaces, probers);
  const faults = Map.groupBy(
    found.filter(({ mark }) => only(mark)),
    ({ mark }) => mark.lease,
  );
  const rescued = await Promise.all(
    [...faults].map(async ([fault_uid, parts]): Promise<Rescued> => {
      const errors = dryRun ? [] : await Promise.all(parts.map((part) => undoFound(part, cluster, clock)));
      const error = errors.find((each) => each !== undefined);
      return {
        fault_uid,
        change: parts.map(({ change }) => driverOf(change).describe(change)).join("; "),
        deadline: timestamp(Math.min(...parts.map(({ mark }) => mark.deadline))),
        undone: !dryRun && error === undefined,
        ...(error !== undefined && { error }),
      };
    }),
  );
  return [...rescued, ...[...unsearched].map(([error, what]) => searchFailure(what, error))];
}

// Ending a lease of operations: fence late writes, reverse the change unless it is kept, and remove the notes.
import { failedWith } from "../../../ports/cluster.ts";
import { ForgeError } from "../../../ports/forge.ts";
import { type Journal, type JournalEntry, journalOn } from "../../journal.ts";
import { describeOperation, fieldOf, needsAuthoredUndo, type Operation, verbOf } from "../../verbs/index.ts";
import {
  type MergePatch,
  nameOf,
  readObject,
  refOf,
  Unfit,
  type VerbContext,
  type Verb,
} from "../../verbs/verb.ts";
import { type DriverContext, fence, untilSettled } from "../driver.ts";
import { removeCopiedNotes } from "../scale.ts";
import { forwardKey, isKept, type Operations, type Planned, reverseKey, undoStepsOf } from "./change.ts";
import { managerOf, noteKey, noteOn } from "./notes.ts";

type Context = DriverContext & { action: string; branch: string; journal: Journal };
type PatchingVerb = Extract<Verb<Operation>, { patch: object }>;

/** Once this has resolved, the answer cannot change. */
async function hasLanded(
  { at, step: operation, uid }: Planned,
  change: Operations,
  context: Context,
): Promise<boolean> {
  const { patch, journaled } = verbOf(operation);
  if (journaled) {
    // The action has already waited for its last operation, so that one gets no more time.
    const mayFinish = isKept(change, context.ending) && at !== change.forward.length - 1;
    return journaled.hasLanded({ ...context, key: forwardKey(at) }, mayFinish);
  }
  if (context.applied) return true;
  const target = patch.object(operation);
  return untilSettled(async () => {
    const object = await readObject(context.cluster, target);
    if (object && noteOn(object, context.mark)?.landed.some((each) => each.at === at)) return true;
    if (!object || object.metadata.uid !== uid) return false;
    await fence(context, refOf(target).resource, object);
    return false;
  });
}

/** `ours` are the values that this lease may have left in the field. Any other is somebody's, and stays. */
const restore = (
  operation: Operation,
  { patch, setting, field }: PatchingVerb,
  ours: Planned[],
  { cluster, mark, now, mayFence }: DriverContext,
): Promise<JournalEntry> =>
  untilSettled(async () => {
    const target = patch.object(operation);
    const object = await readObject(cluster, target);
    // One that was made again from a copy has the note, and the change with it.
    if (!object || (ours.some(({ uid }) => uid !== object.metadata.uid) && !noteOn(object, mark)))
      return { state: "skipped", detail: `${nameOf(target)} is gone, or was replaced` };
    const value = setting?.of(operation) ?? (await patch.plan(operation, object, { cluster, now: now() }));
    const current = patch.read(operation, object);
    if (current === value) return { state: "done" };
    if (current === undefined && field?.whyGone)
      return { state: "skipped", detail: field.whyGone(operation) };
    const isCarried = ours.some((each) => field?.carries?.(current ?? "", each.value ?? ""));
    if (field && ours.length > 0 && !isCarried && !ours.some((each) => each.value === current))
      return {
        state: "skipped",
        detail: `${managerOf(object, field.path(operation)) ?? "someone"} has since set ${nameOf(target)} to ${field.show?.(operation, object) ?? current}, which stays`,
      };
    let body: MergePatch;
    try {
      body = await patch.write(operation, object, value, cluster);
    } catch (error) {
      if (!(error instanceof Unfit)) throw error;
      return { state: "failed", detail: error.message };
    }
    // A worker that stalled past the lease's end would take the same value, written since, for its own.
    await mayFence?.();
    const metadata = { ...body.metadata, resourceVersion: object.metadata.resourceVersion };
    await cluster.patch(refOf(target), { ...body, metadata });
    return { state: "done" };
  });

async function restoreOnce(
  operation: Operation,
  verb: PatchingVerb,
  ours: Planned[],
  run: VerbContext,
): Promise<void> {
  const { journal, key } = run;
  if (journal.entries[key]) return;
  // Nothing in the cluster shows whether such an operation has run.
  const leavesNoTrace = verb.undo === "none";
  if (leavesNoTrace)
    await journal.write(key, {
      state: "begun",
      detail: `it is unknown whether this ran: ${describeOperation(operation)}`,
    });
  const entry = await restore(operation, verb, ours, run).catch(async (error: unknown) => {
    // It is safer to run it twice than to call it done.
    if (leavesNoTrace) await journal.write(key, undefined);
    throw error;
  });
  if (entry.state === "done") await verb.patch.afterWrite?.(operation, run);
  await journal.write(key, entry);
}

async function reverse(change: Operations, landed: Planned[], context: Context): Promise<void> {
  const operations = undoStepsOf(change);
  const written: Planned[] = [...landed];
  // A command with no pod to run in, or a forge that is down, must not keep the values after it from going back.
  const errors: unknown[] = [];
  function deferError(error: unknown): void {
    if (!(error instanceof ForgeError || failedWith(error, "rejected", "forbidden"))) throw error;
    errors.push(error);
  }
  for (const [at, operation] of operations.entries()) {
    const isOfField = (each: Planned): boolean => fieldOf(each.step) === fieldOf(operation);
    const ours = written.filter(isOfField);
    const [first] = ours;
    // The forward operation that it reverses never ran.
    if (!needsAuthoredUndo(operation) && !first && change.forward.some(isOfField)) continue;
    const verb = verbOf(operation);
    const run = { ...context, key: reverseKey(at) };
    if (verb.journaled) await verb.journaled.reverse(operation, run).catch(deferError);
    else {
      await restoreOnce(operation, verb, ours, run);
      if (first && verb.setting) written.push({ ...first, value: verb.setting.of(operation) });
    }
  }
  if (errors.length > 0) throw errors[0];
}

async function removeNote({ step: operation }: Planned, context: DriverContext): Promise<void> {
  const target = verbOf(operation).patch?.object(operation);
  if (!target) return;
  const key = noteKey(context.mark);
  await untilSettled(async () => {
    const object = await readObject(context.cluster, target);
    if (object && key in object.metadata.annotations)
      await context.cluster.patch(refOf(target), { metadata: { annotations: { [key]: null } } });
  });
  if (target.kind === "Deployment") await removeCopiedNotes(context, { ...target, kind: target.kind }, key);
}

/** Resolves to what it is waiting for. The notes go last, so an undo that dies midway is still found. */
export async function undoOperations(change: Operations, given: DriverContext): Promise<string[]> {
  const { action, branch = action } = change;
  const context = { ...given, action, branch, journal: given.journal ?? journalOn() };
  const landed: Planned[] = [];
  for (const planned of change.forward) if (await hasLanded(planned, change, context)) landed.push(planned);
  // With no forward operation, the reverse is all that the lease is for.
  const hasBegun = landed.length > 0 || change.forward.length === 0;
  if (hasBegun && !isKept(change, context.ending)) await reverse(change, landed, context);
  for (const { step: operation } of landed) {
    const awaited = await verbOf(operation).patch?.tidy?.(operation, context);
    if (awaited) return [awaited];
  }
  for (const planned of landed) await removeNote(planned, context);
  return [];
}

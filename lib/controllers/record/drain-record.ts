import { type DrainRecord, findRecord } from '../../cluster/formats/drain-record.ts';
import type { Node } from '../../cluster/node.ts';
import { applyRecord } from '../../drain/marks.ts';
import { applyOutcomes } from '../../drain/progress.ts';
import type { Kube } from '../../kube/client.ts';
import { findAdmissionRefusal } from '../../kube/errors.ts';
import { updateNode } from '../../kube/nodes.ts';
import type { Outcome } from '../../planner/actions.ts';
import { toCanonical } from '../../primitives/collections.ts';
import { shorten } from '../../text/printable.ts';

const MAX_REFUSAL_LENGTH = 300;

/**
 * Writes a change to a node's record. If an admission policy refuses that, it does without our taints, and then without
 * our labels too: the cordon and the record are all that a drain needs.
 */
export async function updateRecord(kube: Kube, seen: Node, change: (current: Node) => Node): Promise<Node | undefined> {
  let refused: DrainRecord['refused'];
  const makeAdmissible = (current: Node): Node => {
    const changed = change(current);
    const record = refused && changed !== current ? findRecord(changed) : undefined;
    return record ? applyRecord(current, { ...record, refused }) : changed;
  };
  for (const marks of ['taints', 'taints and labels'] as const) {
    try {
      return await updateNode(kube, seen, makeAdmissible);
    } catch (error) {
      const by = findAdmissionRefusal(error);
      if (by === undefined) throw error;
      refused = { marks, by: shorten(by, MAX_REFUSAL_LENGTH) };
    }
  }
  return updateNode(kube, seen, makeAdmissible);
}

/**
 * Writes a step's record, unless the one that it was decided from has changed meanwhile. Of two deliveries of one
 * step, only the one that gets a Node back from here may act.
 */
export async function advanceRecord(
  kube: Kube,
  seen: Node,
  next: DrainRecord | undefined,
  andAlso = (marked: Node): Node => marked,
): Promise<Node | undefined> {
  const from = findRecord(seen)?.step;
  // Set by our own attempt, so that a write whose reply was lost is still known as ours.
  let attempt: Node | undefined;
  const written = await updateRecord(kube, seen, (current) => {
    const unchanged = from === undefined ? current.drain === seen.drain : findRecord(current)?.step === from;
    if (!unchanged) return current;
    attempt = andAlso(applyRecord(current, next));
    return attempt;
  });
  // The write may have added what was refused.
  const describeIntent = (node: Node): string =>
    toCanonical({ ...findRecord(node), refused: undefined, ownsOutOfService: undefined });
  return attempt && written && describeIntent(written) === describeIntent(attempt) && (next || !written.drain)
    ? written
    : undefined;
}

/** Notes what the calls achieved on whatever the record is by now. */
export async function noteOutcomes(kube: Kube, node: Node, outcomes: Outcome[], now: number): Promise<void> {
  await amendRecord(kube, node, (record) => applyOutcomes(record, outcomes, now));
}

/** Gives the node the marks that go with its record as it is by now. */
export function restoreMarks(kube: Kube, node: Node): Promise<Node | undefined> {
  return amendRecord(kube, node, (record) => record);
}

function amendRecord(kube: Kube, node: Node, amend: (record: DrainRecord) => DrainRecord): Promise<Node | undefined> {
  return updateRecord(kube, node, (current) => {
    const record = findRecord(current);
    return record ? applyRecord(current, amend(record)) : current;
  });
}

import { withRecord } from '../decide/drain/marks.ts';
import { withOutcomes } from '../decide/drain/progress.ts';
import type { Kube } from '../kube/client.ts';
import { updateNode } from '../kube/nodes.ts';
import { type DrainRecord, recordOf } from '../model/drain.ts';
import type { Node } from '../model/node.ts';
import type { Outcome } from '../model/plan.ts';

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
  const from = recordOf(seen)?.step;
  // Set by our own attempt, so that a write whose reply was lost is still known as ours.
  let attempt: Node | undefined;
  const written = await updateNode(kube, seen, (current) => {
    const unchanged = from === undefined ? current.drain === undefined : recordOf(current)?.step === from;
    if (!unchanged) return current;
    attempt = andAlso(withRecord(current, next));
    return attempt;
  });
  return attempt && written?.drain === attempt.drain ? written : undefined;
}

/** Notes what the calls achieved on whatever the record is by now. */
export async function noteOutcomes(kube: Kube, node: Node, outcomes: Outcome[], now: number): Promise<void> {
  await updateNode(kube, node, (current) => {
    const record = recordOf(current);
    return record ? withRecord(current, withOutcomes(record, outcomes, now)) : current;
  });
}

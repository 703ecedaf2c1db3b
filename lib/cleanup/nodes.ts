import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { pendingHooks, recordOf } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { isMarkedUnneeded, withUnneededSince } from '../cluster/taints.ts';
import { changesPools, patchesNodes, scales } from '../config/features.ts';
import { isMarkedRetiring, withRetiringMark } from '../disruption/marks.ts';
import { withRecord } from '../drain/marks.ts';
import { drainSubject } from '../drain/subjects.ts';
import type { Action } from '../planner/plan.ts';
import { MINUTE } from '../primitives/time.ts';
import { toCompleteCommand, toTerminateCommand, toUnmarkCommand } from './commands.ts';
import { isDetaching } from './detached.ts';
import type { CleanupAction, Review } from './review.ts';
import { leftBehind } from './review.ts';

/** A drain whose step is this late is not being written to by anyone. */
const ABANDONED_AFTER = 2 * MINUTE;

/** The node as it would be if Poolkeeper had never marked it. */
export function withoutOwnMarks(node: Node): Node {
  return withRecord(withRetiringMark(withUnneededSince(node, undefined), false), undefined);
}

export function isAbandoned(record: DrainRecord | undefined, now: number): boolean {
  return now > (record?.due ?? 0) + ABANDONED_AFTER;
}

/** Marks do not say whose they are, so beside another deployment only a drain that has come to a stop is judged. */
export function reviewNode(
  node: Node,
  isShared: boolean,
  { cluster, isDecommissioning, now }: Review,
): CleanupAction[] {
  const record = recordOf(node);
  const subject = drainSubject(cluster, node, record);
  const taints: Action[] = [];
  if (!isShared && isMarkedUnneeded(node) && !scales(cluster))
    taints.push({ type: 'mark-needed', reason: 'node-needed' });
  if (!isShared && !isDecommissioning && isMarkedRetiring(node) && !changesPools(cluster))
    taints.push({ type: 'unmark-retiring', reason: 'node-needed' });
  if (patchesNodes(cluster)) return taints.map((action) => ({ subject, action, node }));

  // Where it still enforces, a drain goes on for as long as the old rights are there.
  const isStopped = record && ((cluster.mode === 'observe' && !isShared) || isAbandoned(record, now));
  if (isStopped && isDetaching(node) && record.replacement?.requested) {
    return [
      leftBehind(
        subject,
        'it is cordoned, and detached from its group',
        toTerminateCommand(cluster, record.instanceId, node),
      ),
    ];
  }
  if (isStopped && pendingHooks(record).length > 0)
    return [
      leftBehind(
        subject,
        'its hook gets no heartbeats, and is going to time out',
        toCompleteCommand(cluster, node, record),
      ),
    ];
  if (!isStopped && (record || taints.length === 0)) return [];
  const what = record
    ? `its drain for ${record.causes.map(({ reason }) => reason).join(', ')} has stopped`
    : 'it is tainted';
  return [leftBehind(subject, what, toUnmarkCommand(node, withoutOwnMarks(node)))];
}

import { findRecord, listPendingHooks } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { isMarkedRetiring, isMarkedUnneeded, setRetiringMark, setUnneededSince } from '../cluster/taints.ts';
import { changesPools, patchesNodes, scales } from '../config/features.ts';
import { isAbandoned } from '../disruption/ownership.ts';
import { applyRecord } from '../drain/marks.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import type { NodeAction } from '../planner/actions.ts';
import { toCompleteCommand, toTerminateCommand, toUnmarkCommand } from './commands.ts';
import { isDetaching } from './detached.ts';
import type { CleanupAction, Review } from './review.ts';
import { toLeftBehind } from './review.ts';

/** The node as it would be if Poolkeeper had never marked it. */
export function removeOwnMarks(node: Node): Node {
  return applyRecord(setRetiringMark(setUnneededSince(node, undefined), false), undefined);
}

/** Marks do not say whose they are, so where they may be another deployment's, only a drain that has come to a stop is judged. */
export function reviewNode(
  node: Node,
  mayBeAnothers: boolean,
  { cluster, isDecommissioning, now }: Review,
): CleanupAction[] {
  const record = findRecord(node);
  const subject = toDrainSubject(cluster, node, record);
  const taints: NodeAction[] = [];
  if (!mayBeAnothers && isMarkedUnneeded(node) && !scales(cluster))
    taints.push({ type: 'mark-needed', reason: 'node-needed' });
  if (!mayBeAnothers && !isDecommissioning && isMarkedRetiring(node) && !changesPools(cluster))
    taints.push({ type: 'unmark-retiring', reason: 'node-needed' });
  if (patchesNodes(cluster)) return taints.map((action) => ({ subject, action, node }));

  // Where it still enforces, a drain goes on for as long as the old rights are there.
  const isStopped = record && ((cluster.mode === 'observe' && !mayBeAnothers) || isAbandoned(record, now));
  if (isStopped && isDetaching(node) && record.replacement?.requested) {
    return [
      toLeftBehind(
        subject,
        'it is cordoned, and detached from its group',
        toTerminateCommand(cluster, record.instanceId, node),
      ),
    ];
  }
  if (isStopped && listPendingHooks(record).length > 0)
    return [
      toLeftBehind(
        subject,
        'its hook gets no heartbeats, and is going to time out',
        toCompleteCommand(cluster, node, record),
      ),
    ];
  if (!isStopped && (record || taints.length === 0)) return [];
  const what = record
    ? `its drain for ${record.causes.map(({ reason }) => reason).join(', ')} has stopped`
    : 'it is tainted';
  return [toLeftBehind(subject, what, toUnmarkCommand(node, removeOwnMarks(node)))];
}

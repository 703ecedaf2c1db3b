import pMap from 'p-map';
import { findRecord } from '../../cluster/formats/drain-record.ts';
import type { Node } from '../../cluster/node.ts';
import { readUnneededSince, setRetiringMark, setUnneededSince } from '../../cluster/taints.ts';
import type { NodePlan } from '../../disruption/candidate.ts';
import { applyRecord } from '../../drain/marks.ts';
import { isRetractable, retractRemoval } from '../../drain/removal-record.ts';
import type { Kube } from '../../kube/client.ts';
import { updateNode } from '../../kube/nodes.ts';
import { deletePod } from '../../kube/pods.ts';
import { toDeploymentKey } from '../../kube/state.ts';
import { findTraits } from '../../planner/action-traits.ts';
import type { NodeAction, Outcome } from '../../planner/actions.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, requireLease } from '../lease.ts';
import { advanceRecord } from '../record/drain-record.ts';
import { saveDeploymentState } from '../record/state.ts';
import { attemptWrite } from './attempt.ts';

/** Writes what a pass decided about one node: a taint, the start or the end of its removal, or a pod forced out. */
export function applyToNode(
  cluster: Cluster,
  lease: HeldLease | undefined,
  { node, record, actions }: Pick<NodePlan, 'node' | 'record' | 'actions'>,
  now: number,
): Promise<Outcome[]> {
  const write = async (action: NodeAction): Promise<Node | undefined> => {
    const { kube } = findTraits(action.type)?.needsLease ? requireLease(lease) : cluster;
    switch (action.type) {
      case 'mark-retiring':
      case 'unmark-retiring':
        return updateNode(kube, node, (current) => setRetiringMark(current, action.type === 'mark-retiring'));
      case 'mark-needed':
        return updateNode(kube, node, (current) => setUnneededSince(current, undefined));
      case 'mark-unneeded':
        return updateNode(kube, node, (current) =>
          readUnneededSince(current, now) ? current : setUnneededSince(current, now),
        );
      case 'cordon':
        // Should the node come back, its time as unneeded begins anew.
        return advanceRecord(kube, node, record, (marked) => setUnneededSince(marked, undefined));
      case 'uncordon':
        return cancelRemoval(kube, node, now);
      case 'delete-pod':
        // Noted first, so that a run that dies here costs a turn and not a second pod.
        await saveDeploymentState(kube, toDeploymentKey(cluster.config.owner), {
          forced: { at: now, uid: action.pod.uid },
        });
        await deletePod(kube, action.pod, Math.max(1, action.pod.graceSeconds));
        return node;
    }
  };
  return pMap(actions, (decision) =>
    attemptWrite<NodeAction>(decision, async (action) => (await write(action)) !== undefined),
  );
}

/** Its steps go on meanwhile, so this goes by the record as it is and not as it was seen. */
async function cancelRemoval(kube: Kube, seen: Node, now: number): Promise<Node | undefined> {
  const written = await updateNode(kube, seen, (current) => {
    const record = findRecord(current);
    return record && isRetractable(record, now) ? applyRecord(current, retractRemoval(record, now)) : current;
  });
  return written && !findRecord(written)?.removal ? written : undefined;
}

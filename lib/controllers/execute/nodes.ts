import { recordOf } from '../../cluster/formats/drain-record.ts';
import type { Node } from '../../cluster/node.ts';
import { unneededSince, withUnneededSince } from '../../cluster/taints.ts';
import { withRetiringMark } from '../../disruption/marks.ts';
import { withRecord } from '../../drain/marks.ts';
import { isRetractable, withoutRemoval } from '../../drain/removal.ts';
import type { Kube } from '../../kube/client.ts';
import { updateNode } from '../../kube/nodes.ts';
import { deletePod } from '../../kube/pods.ts';
import { clusterKeyOf } from '../../kube/state.ts';
import type { Action, Outcome } from '../../planner/plan.ts';
import type { NodeDecision } from '../../planner/pool-plan.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, held } from '../lease.ts';
import { advanceRecord } from '../record/drain-record.ts';
import { saveDeploymentState } from '../record/state.ts';
import { attempt } from './drain.ts';

/** Writes what a pass decided about one node: a taint, the start or the end of its removal, or a pod forced out. */
export function applyToNode(
  { kube, config }: Cluster,
  lease: HeldLease | undefined,
  decision: NodeDecision,
  now: number,
): Promise<Outcome[]> {
  const { node, record, actions } = decision;
  const write = async (action: Action): Promise<Node | undefined> => {
    const { type } = action;
    if (type === 'mark-retiring' || type === 'unmark-retiring') {
      return updateNode(kube, node, (current) => withRetiringMark(current, type === 'mark-retiring'));
    }
    if (type === 'mark-needed') return updateNode(kube, node, (current) => withUnneededSince(current, undefined));
    if (type === 'mark-unneeded') {
      return updateNode(kube, node, (current) =>
        unneededSince(current, now) ? current : withUnneededSince(current, now),
      );
    }
    if (type === 'hold') return node;
    held(lease).check();
    if (action.type === 'delete-pod') {
      // Noted first, so that a run that dies here costs a turn and not a second pod.
      await saveDeploymentState(kube, clusterKeyOf(config.owner), { forced: { at: now, uid: action.pod.uid } });
      await deletePod(kube, action.pod, Math.max(1, action.pod.graceSeconds));
      return node;
    }
    // Should the node come back, its time as unneeded begins anew.
    if (type === 'cordon') return advanceRecord(kube, node, record, (marked) => withUnneededSince(marked, undefined));
    return takeBack(kube, node, now);
  };
  return Promise.all(
    actions.map((action) => attempt(action, async () => ({ result: (await write(action)) ? 'done' : 'absent' }))),
  );
}

/** Its steps go on meanwhile, so this goes by the record as it is and not as it was seen. */
async function takeBack(kube: Kube, seen: Node, now: number): Promise<Node | undefined> {
  const written = await updateNode(kube, seen, (current) => {
    const record = recordOf(current);
    return record && isRetractable(record, now) ? withRecord(current, withoutRemoval(record, now)) : current;
  });
  return written && !recordOf(written)?.removal ? written : undefined;
}

import { toTerminateCommand } from '../../cleanup/commands.ts';
import { isDetaching, isInGroup, isTaggedAsDetached } from '../../cleanup/detached.ts';
import { listUnattached } from '../../cleanup/unattached.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { block } from '../blocker.ts';
import { undoNodes } from './nodes.ts';
import { undoPools } from './pools.ts';
import type { Undoing } from './undoing.ts';
import { undoWorkloads } from './workloads.ts';

/** What it takes to leave a cluster as if Poolkeeper had never been there, as far as that can be. */
export function decideRelease(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Undoing[] {
  return [
    ...undoPools(snapshot, cluster, now),
    ...undoWorkloads(snapshot, cluster),
    ...undoNodes(snapshot, cluster, now),
    ...reportDetached(snapshot, cluster),
  ];
}

/** Nothing looks after an instance outside a group once Poolkeeper has let go, and only its owner can say what is to become of it. */
function reportDetached(snapshot: ClusterSnapshot, cluster: ClusterConfig): Undoing[] {
  const unattached = listUnattached(snapshot, cluster);
  return snapshot.instances.flatMap((instance): Undoing | [] => {
    const node = snapshot.nodes.find(({ instanceId }) => instanceId === instance.id);
    const isLeft =
      unattached.includes(instance) ||
      ((isTaggedAsDetached(instance, cluster) || (isDetaching(node) && instance.state === 'running')) &&
        !isInGroup(instance, snapshot.groups));
    const action = block('instance-left-behind', `to end it: ${toTerminateCommand(cluster, instance.id, node)}`);
    return isLeft ? { subject: { cluster: cluster.id, instanceId: instance.id }, on: 'nothing', action } : [];
  });
}

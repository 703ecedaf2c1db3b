import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { findRecord } from '../cluster/formats/drain-record.ts';
import { findPause } from '../cluster/formats/pause.ts';
import type { Sightings } from '../cluster/formats/sightings.ts';
import { findFirstSighting, updateSightings } from '../cluster/formats/sightings.ts';
import type { Group } from '../cluster/group.ts';
import { findMember } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import { isTerminable, toDetachedTag } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import { isWorking, summarizePods } from '../cluster/pod.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { replaces, terminatesInstances } from '../config/features.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { block, hold } from '../planner/blocker.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { formatTime, isAhead, MINUTE } from '../primitives/time.ts';
import { toTerminateCommand } from './commands.ts';
import type { CleanupAction } from './review.ts';

/** A kubelet whose Node is deleted stops its pods as it learns that they are gone, and may also register again. */
const NODELESS_PATIENCE = 15 * MINUTE;

const MAX_WATCHED = 20;

/** Whether the node's own drain is what ends its instance. */
export function isDetaching(node: Node | undefined): boolean {
  return node !== undefined && findRecord(node)?.replacement?.method === 'detach';
}

export function isTaggedAsDetached(instance: Instance, cluster: ClusterConfig): boolean {
  return instance.detached?.by === toDetachedTag(cluster) && isTerminable(instance);
}

/** EC2 can name an instance's group for a while after it has left, so that counts only for a group that was not read. */
export function isInGroup({ id, group: named }: Instance, groups: Group[]): boolean {
  return (
    groups.some((group) => findMember(group, id)) || (named !== undefined && !groups.some(({ name }) => name === named))
  );
}

/** What becomes of the instances that are tagged as detached and that no drain looks after. */
export function decideDetached(
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
  now: number,
): { actions: CleanupAction[]; sightings: Sightings | undefined } {
  const { nodes, groups, instances, stored, pauses } = snapshot;
  const seen = ignoreUnreadable(readDeploymentState(stored?.state))?.detached;
  const nodeless: string[] = [];
  const decide = (instance: Instance, node: Node | undefined): DrainDecision | undefined => {
    const { id } = instance;
    if (isInGroup(instance, groups))
      return node && replaces(cluster) ? { type: 'untag', reason: 'instance-attached' } : undefined;
    const command = toTerminateCommand(cluster, id, node);
    if (node) return block('instance-left-behind', `it is still a node. To end it: ${command}`);
    if (!terminatesInstances(cluster)) return block('instance-left-behind', `its Node is gone. To end it: ${command}`);
    const blocker = findBlocker(instance, snapshot, now) ?? findPause(pauses, {}, now);
    if (blocker) return blocker;
    nodeless.push(id);
    const endsAt = instance.state === 'stopped' ? now : (findFirstSighting(seen, id) ?? now) + NODELESS_PATIENCE;
    return now < endsAt
      ? hold('instance-left-behind', `its Node is gone, and it is terminated at ${formatTime(endsAt)}`)
      : { type: 'terminate', reason: 'instance-left-behind', detail: 'its Node is gone' };
  };
  const actions = instances
    .filter((instance) => isTaggedAsDetached(instance, cluster))
    .flatMap((instance): CleanupAction | [] => {
      const node = nodes.find(({ instanceId }) => instanceId === instance.id);
      const action = isDetaching(node) ? undefined : decide(instance, node);
      return action ? { subject: { node: node?.name, instanceId: instance.id }, action } : [];
    });
  const plausible = seen?.filter(({ since }) => !isAhead(since, now));
  return { actions, sightings: updateSightings(nodeless, plausible, MAX_WATCHED, now) };
}

/** Why there may still be work on an instance that seems to have no Node. */
function findBlocker(
  { state, detached }: Instance,
  { nodes, pods }: ClusterSnapshot,
  now: number,
): DrainDecision | undefined {
  if (state === 'stopped') return undefined;
  const working = pods.filter((pod) => pod.node === detached?.node && isWorking(pod, now));
  if (working.length > 0)
    return block('instance-left-behind', `its Node is gone, and ${summarizePods(working)} may still be running`);
  return nodes.length === 0 ? hold('nodes-missing', 'no Node at all is listed') : undefined;
}

import { LEASE_DURATION, type Retirement } from '../cluster/formats/pool-state.ts';
import { firstSeen, sightingsOf } from '../cluster/formats/sightings.ts';
import { isInService } from '../cluster/group.ts';
import { isTaggedFor } from '../cluster/group-tags.ts';
import { type Estate, liveMachines } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { type Action, hold } from '../planner/plan.ts';
import { SECOND } from '../primitives/time.ts';
import type { NodeClaim } from '../providers/karpenter/generations.ts';

const MAX_WATCHED = 20;
/** Each is seen by one pass and removed by a later one, so no single reading ends any. */
const SECOND_LOOK = 10 * SECOND;

/** An instance or a claim that has no Node, so that there is nothing to drain. */
export interface Leftover {
  instanceId: string | undefined;
  claim: NodeClaim | undefined;
  action: Action;
}

export interface LeftoverTerms {
  cluster: string;
  /** Every Node of the cluster. */
  stateNodes: StateNode[];
  /** Why nothing is to be removed now. */
  objection: Action | undefined;
}

export function decideLeftovers(
  estate: Estate,
  retirement: Retirement,
  { cluster, stateNodes, objection }: LeftoverTerms,
  now: number,
): { leftovers: Leftover[]; retirement: Retirement } {
  const { group, instances, claims } = estate;
  const joined = new Set(stateNodes.map(({ node }) => node.instanceId ?? ''));
  const live = new Set(liveMachines(estate).map(({ node }) => node.instanceId));
  const isStranger = group && !isTaggedFor(group, cluster) && !retirement.hadNodes;
  const doubt = isStranger
    ? hold('cannot-decommission', `${group.name} has no tag for ${cluster}, and none of its instances is a node of it`)
    : objection;

  const found = [
    ...claims
      .filter(({ instanceId = '', deletedAt }) => !live.has(instanceId) && deletedAt === undefined)
      .map((claim) => ({ id: claim.uid, instanceId: claim.instanceId, claim, clusters: [] })),
    ...instances
      .filter(({ id, state }) => !joined.has(id) && state !== 'going-down' && (!group || isInService(group, id)))
      .map(({ id, clusters }) => ({ id, instanceId: id, claim: undefined, clusters })),
  ].map(({ clusters, ...each }) => ({
    ...each,
    since: firstSeen(retirement.unregistered, each.id),
    refusal: clusters.some((name) => name !== cluster)
      ? hold('cannot-decommission', `its tags name the cluster ${clusters.join(', ')}`)
      : doubt,
  }));

  // A second call for one instance might lower its group's size a second time.
  const mayCall = !group || now >= (retirement.unregisteredRemovedAt ?? 0) + LEASE_DURATION;
  const leftovers = found.map(({ instanceId, claim, since = now, refusal }, index): Leftover => {
    const wait =
      refusal ?? (mayCall && now >= since + SECOND_LOOK ? undefined : hold('waiting-for-node', 'else it is removed'));
    const ending = group
      ? ({ type: 'remove', group: group.name, keepsSize: index >= group.desired } as const)
      : ({ type: 'terminate' } as const);
    const removal = claim ? ({ type: 'delete-claim', detail: claim.name } as const) : ending;
    return { instanceId, claim, action: wait ?? { ...removal, reason: 'no-node' } };
  });
  const watched = found.filter(({ refusal }) => !refusal).map(({ id }) => id);
  const removes = leftovers.some(({ action }) => action.type === 'remove');
  return {
    leftovers,
    retirement: {
      ...retirement,
      unregistered: sightingsOf(watched, retirement.unregistered, MAX_WATCHED, now),
      unregisteredRemovedAt: removes ? now : retirement.unregisteredRemovedAt,
    },
  };
}

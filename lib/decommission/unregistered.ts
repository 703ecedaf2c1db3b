import type { ClusterState } from '../cluster/cluster-state.ts';
import { LEASE_DURATION } from '../cluster/formats/pool-state.ts';
import type { Retirement } from '../cluster/formats/retirement.ts';
import { findFirstSighting, updateSightings } from '../cluster/formats/sightings.ts';
import { findMember, findSize, isInService, sumWeights } from '../cluster/group.ts';
import { isTaggedFor } from '../cluster/group-tags.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { listLiveNodes } from '../cluster/node-pool.ts';
import type { UnregisteredPlan } from '../cluster/unregistered.ts';
import { findShift, toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { SECOND } from '../primitives/time.ts';

const MAX_WATCHED = 20;
/** Each is seen by one pass and removed by a later one, so no single reading ends any. */
const SECOND_LOOK = 10 * SECOND;

/** The pool's instances and claims that have no Node. With a `blocker`, none is removed now. */
export function planUnregisteredRemovals(
  pool: RetirablePool,
  retirement: Retirement,
  blocker: Blocker | undefined,
  { config, nodes, zonalShifts, now }: ClusterState,
): { plans: UnregisteredPlan[]; retirement: Retirement } {
  const { group, lifecycle } = pool;
  const joined = new Set(nodes.map(({ node }) => node.instanceId ?? ''));
  const live = new Set(listLiveNodes(pool).map(({ node }) => node.instanceId));
  const isStranger = group && !isTaggedFor(group, config.name) && !retirement.hadNodes;
  const doubt = isStranger
    ? hold(
        'cannot-decommission',
        `${group.name} has no tag for ${config.name}, and none of its instances is a node of it`,
      )
    : blocker;

  const found = [
    ...lifecycle.claims
      .filter(({ instanceId = '', deletedAt }) => !live.has(instanceId) && deletedAt === undefined)
      .map((claim) => ({ id: claim.uid, instanceId: claim.instanceId, claim, clusters: [] })),
    ...lifecycle.instances
      .filter(({ id, state }) => !joined.has(id) && state !== 'going-down' && (!group || isInService(group, id)))
      .map(({ id, clusters }) => ({ id, instanceId: id, claim: undefined, clusters })),
  ].map(({ clusters, ...each }) => ({
    ...each,
    since: findFirstSighting(retirement.unregistered, each.id),
    refusal: clusters.some((name) => name !== config.name)
      ? hold('cannot-decommission', `its tags name the cluster ${clusters.join(', ')}`)
      : doubt,
  }));

  // A second call for one instance might lower its group's size a second time.
  const mayCall = !group || now >= (retirement.unregisteredRemovedAt ?? 0) + LEASE_DURATION;
  const members = found.map(({ id }) => findMember(group, id));
  const plans = found.map(({ instanceId, claim, since = now, refusal }, index): UnregisteredPlan => {
    const instance = lifecycle.instances.find(({ id }) => id === instanceId);
    const shift = findShift(zonalShifts.active, instance?.zone);
    const wait =
      refusal ??
      (shift && toShiftBlocker(shift)) ??
      (mayCall && now >= since + SECOND_LOOK ? undefined : hold('waiting-for-node', 'else it is removed'));
    const ending = group
      ? ({
          type: 'remove',
          group: group.name,
          keepsSize: sumWeights(members.slice(0, index + 1)) > findSize(group),
        } as const)
      : ({ type: 'terminate' } as const);
    const removal = claim ? ({ type: 'delete-claim', detail: claim.name } as const) : ending;
    return { instanceId, instance, claim, action: wait ?? { ...removal, reason: 'no-node' } };
  });

  const watched = found.filter(({ refusal }) => !refusal).map(({ id }) => id);
  const removes = plans.some(({ action }) => action.type === 'remove');
  return {
    plans,
    retirement: {
      ...retirement,
      unregistered: updateSightings(watched, retirement.unregistered, MAX_WATCHED, now),
      unregisteredRemovedAt: removes ? now : retirement.unregisteredRemovedAt,
    },
  };
}

import { LEASE_DURATION, type StateChange } from '../cluster/formats/pool-state.ts';
import { firstSeen, sightingsOf } from '../cluster/formats/sightings.ts';
import { isInService, memberOf } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import { namesOtherClusters } from '../cluster/instance.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { ZoneBalance } from '../disruption/zones.ts';
import { type Action, blocked, hold } from '../planner/plan.ts';
import type { PoolDecision } from '../planner/pool-plan.ts';
import { MINUTE } from '../primitives/time.ts';
import type { Pool } from './pool-scaling.ts';

const MAX_WATCHED = 10;

export interface StrayTerms {
  /** The desired size once the pass's other changes are made. */
  size: number;
  /** Why nothing is to be removed now. */
  objection: Action | undefined;
}

/** Each instance without a Node is reported by one pass and removed by a later one, so no single reading ends any. */
export function decideStrays(
  { unregistered, state, group, min, stateNodes }: Pool,
  { size, objection }: StrayTerms,
  cluster: ClusterConfig,
  now: number,
): { unregistered: PoolDecision['unregistered']; change: StateChange } {
  const {
    name,
    scaling: { launchTimeout },
  } = cluster;
  const objectionTo = ({ clusters }: Instance): Action | undefined =>
    namesOtherClusters(clusters, name) ? blocked('never-joined', `its tags name ${clusters.join(', ')}`) : objection;
  const removable = unregistered
    .filter((stray) => isInService(group, stray.id) && !objectionTo(stray))
    .map(({ id }) => id);
  const watched = sightingsOf(removable, state.unregistered, MAX_WATCHED, now);
  const isDue = (stray: Instance): boolean => {
    const since = firstSeen(watched, stray.id);
    if (since === undefined) return false;
    // One that was missed long after its launch has lost its Node, and gets the whole time to register again.
    const hadJoined = since > stray.launchedAt + 2 * launchTimeout;
    return now >= since + (hadJoined ? launchTimeout : Math.min(MINUTE, launchTimeout));
  };
  const mayCall = now >= (state.unregisteredRemovedAt ?? 0) + LEASE_DURATION;
  const doomed = mayCall ? unregistered.filter(isDue) : [];

  const zones = new ZoneBalance({ stateNodes, cluster });
  const actionFor = (stray: Instance): Action => {
    const turn = doomed.indexOf(stray);
    if (turn === -1) return objectionTo(stray) ?? hold('never-joined');
    const place = { group, member: memberOf(group, stray.id) };
    const why =
      (size - turn <= min && 'the pool is at its minimum') ||
      (zones.findBlocker(place) && 'the zones are to stay even');
    const [keepsSize, detail] = [Boolean(why), why ? `${why}, so another is launched` : undefined];
    if (!keepsSize) zones.take(place);
    return { type: 'remove', reason: 'never-joined', group: group.name, keepsSize, detail };
  };
  return {
    unregistered: unregistered.map((stray) => ({ instance: stray, action: actionFor(stray) })),
    change: {
      unregistered: watched,
      ...(doomed.length > 0 && { unregisteredRemovedAt: now }),
    },
  };
}

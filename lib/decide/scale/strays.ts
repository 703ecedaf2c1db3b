import type { ClusterConfig } from '../../config/schema.ts';
import { isInService } from '../../model/group.ts';
import type { Instance } from '../../model/instance.ts';
import { type Action, hold } from '../../model/plan.ts';
import { LEASE_DURATION, type StateChange } from '../../model/pool-state.ts';
import { MINUTE } from '../../model/time.ts';
import type { PoolDecision } from './decision.ts';
import type { Pool } from './pools.ts';

const MAX_REMOVALS = 10;

/** Instances that never joined are reported by one pass and removed by a later one, so no single reading ends any. */
export function decideStrays(
  { strays, state, group, min }: Pool,
  { name, scaling }: ClusterConfig,
  mayRemove: boolean,
  now: number,
): { strays: PoolDecision['strays']; change: StateChange } {
  const notice = Math.min(MINUTE, scaling.launchTimeout);
  const straysSince = strays.length > 0 ? (state.straysSince ?? now) : undefined;
  const isTime = now >= (straysSince ?? now) + notice && now >= (state.straysRemovedAt ?? 0) + LEASE_DURATION;
  const isAnothers = ({ clusters }: Instance): boolean => clusters.length > 0 && !clusters.includes(name);
  const doomed = strays
    .filter((stray) => isInService(group, stray.id) && !isAnothers(stray))
    .filter(({ launchedAt }) => mayRemove && isTime && now >= launchedAt + scaling.launchTimeout + notice)
    .slice(0, MAX_REMOVALS);

  const actionFor = (stray: Instance): Action => {
    const turn = doomed.indexOf(stray);
    if (turn === -1)
      return hold('never-joined', isAnothers(stray) ? `its tags name ${stray.clusters.join(', ')}` : undefined);
    const keepsSize = group.desired - turn <= min;
    const detail = keepsSize ? 'the pool is at its minimum, so another is launched' : undefined;
    return { type: 'remove', reason: 'never-joined', group: group.name, keepsSize, detail };
  };
  return {
    strays: strays.map((stray) => ({ instanceId: stray.id, action: actionFor(stray) })),
    change: { straysSince, ...(doomed.length > 0 && { straysRemovedAt: now }) },
  };
}

import type { ClusterConfig } from '../../config/schema.ts';
import { isInService } from '../../model/group.ts';
import type { Instance } from '../../model/instance.ts';
import { type Action, hold } from '../../model/plan.ts';
import { LEASE_DURATION, type StateChange } from '../../model/pool-state.ts';
import { MINUTE } from '../../model/time.ts';
import type { PoolDecision } from './decision.ts';
import type { Machine } from './machines.ts';
import type { Pool } from './pools.ts';

/** Keeps the stored state from growing with the pool. The others have their turn when these are gone. */
const MAX_WATCHED = 10;

export interface StrayTerms {
  /** The desired size once the pass's other changes are made. */
  size: number;
  /** Why nothing is to be removed now. */
  objection: string | undefined;
}

/** Why it cannot be told that an instance has no Node. */
export function doubtAboutNodes(machines: Machine[]): string | undefined {
  const unidentified = machines.find(({ node }) => node.compute === 'other');
  return unidentified && `it could be ${unidentified.node.name}, which names no instance`;
}

/** Each instance without a Node is reported by one pass and removed by a later one, so no single reading ends any. */
export function decideStrays(
  { strays, state, group, min }: Pool,
  { size, objection }: StrayTerms,
  { name, scaling: { launchTimeout } }: ClusterConfig,
  now: number,
): { strays: PoolDecision['strays']; change: StateChange } {
  const objectionTo = ({ clusters }: Instance): string | undefined =>
    clusters.length > 0 && !clusters.includes(name) ? `its tags name ${clusters.join(', ')}` : objection;
  const watched = strays
    .filter((stray) => isInService(group, stray.id) && !objectionTo(stray))
    .map((stray) => ({ stray, since: state.strays?.find(({ id }) => id === stray.id)?.since ?? now }))
    .sort((a, b) => a.since - b.since)
    .slice(0, MAX_WATCHED);
  const isDue = ({ stray, since }: (typeof watched)[number]): boolean => {
    // One that was missed long after its launch has lost its Node, and gets the whole time to register again.
    const hadJoined = since > stray.launchedAt + 2 * launchTimeout;
    return now >= since + (hadJoined ? launchTimeout : Math.min(MINUTE, launchTimeout));
  };
  const mayCall = now >= (state.straysRemovedAt ?? 0) + LEASE_DURATION;
  const doomed = watched.filter((each) => mayCall && isDue(each)).map(({ stray }) => stray);

  const actionFor = (stray: Instance): Action => {
    const turn = doomed.indexOf(stray);
    if (turn === -1) return hold('never-joined', objectionTo(stray));
    const keepsSize = size - turn <= min;
    const detail = keepsSize ? 'the pool is at its minimum, so another is launched' : undefined;
    return { type: 'remove', reason: 'never-joined', group: group.name, keepsSize, detail };
  };
  return {
    strays: strays.map((stray) => ({ instanceId: stray.id, action: actionFor(stray) })),
    change: {
      strays: watched.length > 0 ? watched.map(({ stray: { id }, since }) => ({ id, since })) : undefined,
      ...(doomed.length > 0 && { straysRemovedAt: now }),
    },
  };
}

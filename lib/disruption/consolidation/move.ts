// What a move must keep to, whatever it saves.

import { listCountedMembers } from '../../cluster/group.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import { weighNodes } from '../../cluster/state-node.ts';
import type { PoolOffering } from '../../packing/node-options.ts';
import type { SpotShares } from '../../packing/spot-diversity.ts';
import { isSingleSpot } from '../../packing/spot-diversity.ts';
import { sumPrices } from '../../packing/vary-nodes.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { groupBy, sumBy } from '../../primitives/collections.ts';
import { rebalancesUndrained } from '../zones.ts';
import { describeLaunch, findDestinationBlocker } from './destinations.ts';
import type { Scope, Source } from './scope.ts';

/** Some nodes are launched, and then some others are drained in turn. */
export interface Move {
  removed: Source[];
  launches: PoolOffering[];
}

/** The most that they may cost. */
export function sumLaunches({ launches }: Pick<Move, 'launches'>): number {
  const weighted = launches.filter(({ offering }) => offering.overshoot);
  const overshoots = new Map(weighted.map(({ pool, offering }) => [pool, offering.overshoot ?? 0]));
  return sumBy(launches, ({ offering }) => offering.price ?? 0) + sumBy(overshoots.values(), (each) => each);
}

export function measureSavings(move: Move): number {
  return sumPrices(move.removed) - sumLaunches(move);
}

export function findMoveBlocker(move: Move, scope: Scope, spot: SpotShares): Blocker | undefined {
  for (const [pool, own] of groupBy(move.removed, (source) => source.pool)) {
    const blocker = findPoolBlocker(
      pool,
      own,
      move.launches.filter((launch) => launch.pool === pool),
      scope,
    );
    if (blocker) return blocker;
  }
  return findLaunchBlocker(move, scope, spot);
}

function findPoolBlocker(
  pool: ScalablePool,
  removed: Source[],
  launches: PoolOffering[],
  { surplus, state }: Scope,
): Blocker | undefined {
  const { group, scaling } = pool;
  const spare = (surplus.get(pool) ?? 0) + launches.length * scaling.weight;
  if (weighNodes(removed.map(({ stateNode }) => stateNode)) > spare) return hold('at-minimum');
  if (!rebalancesUndrained(group, state.config.interruptions)) return undefined;

  const lost = removed.map(({ stateNode }) => stateNode.member?.zone);
  const zones = [...listCountedMembers(group), ...launches.map(({ offering }) => offering)].map(({ zone }) => zone);
  const countLeft = (zone: string): number =>
    zones.filter((each) => each === zone).length - lost.filter((each) => each === zone).length;
  const most = Math.max(...group.zones.map(countLeft));
  return group.zones.some((zone) => lost.includes(zone) && countLeft(zone) < most - 1)
    ? hold('zones-uneven')
    : undefined;
}

function findLaunchBlocker({ removed, launches }: Move, { state }: Scope, spot: SpotShares): Blocker | undefined {
  if (launches.length === 0) return undefined;
  if (removed.some(({ drainsInWindow }) => drainsInWindow < removed.length))
    return hold('waiting-for-window', 'this one closes too soon');
  const priority = Math.max(...removed.map(({ pool }) => pool.scaling.priority));
  const lower = launches.find(({ pool }) => pool.scaling.priority < priority);
  if (lower) return hold('cheaper-not-taken', `${lower.pool.name} has a lower priority`);

  const [nodes, offerings] = [removed.map(({ stateNode }) => stateNode), launches.map(({ offering }) => offering)];
  for (const destination of launches.map(describeLaunch)) {
    for (const source of nodes) {
      const blocker = findDestinationBlocker(source, destination, state);
      if (blocker) return blocker;
    }
  }
  const crowds = offerings.some(isSingleSpot) && spot.isCrowdedBy(nodes, offerings);
  return crowds ? hold('cheaper-not-taken', 'too much of spot would be of one type in one zone') : undefined;
}

// What scale-down and consolidation share: how much of a pool may go, and when.

import { computeSizeAfterRemovals } from '../cluster/cluster-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { findFloor } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { findRemovalReason, weighNodes } from '../cluster/state-node.ts';
import { listRetractable } from '../drain/removal-record.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { sumBy } from '../primitives/collections.ts';
import { findLatest, formatTime, isAhead } from '../primitives/time.ts';
import { measureReady } from '../provisioning/siblings.ts';
import { findSetAside } from './blockers.ts';
import type { Candidate, DisruptionRules, PoolTerms } from './candidate.ts';
import type { DisruptionContext } from './method.ts';

export function drawUpTerms(
  context: DisruptionContext,
  pool: ScalablePool,
  nodes: StateNode[],
  rules: DisruptionRules,
): PoolTerms {
  const blocker = hold('at-minimum', `it keeps ${findFloor(context.bounds, pool)}`);
  const surplus = { size: measureSurplus(context, pool, nodes), blocker };
  return { rules, pool: pool.name, floor: pool.scaling.min, surplus, needsRoom: true };
}

/** Nodes that have yet to come do not count, since they may never. Nor do those that are set aside. */
export function measureSurplus({ bounds, state }: DisruptionContext, pool: ScalablePool, nodes: StateNode[]): number {
  const staying = nodes.filter(
    ({ condition, node, record, shift }) => condition !== 'leaving' && !shift && !findSetAside(node, record),
  );
  const own = Math.min(computeSizeAfterRemovals({ nodes }, pool), weighNodes(staying)) - findFloor(bounds, pool);
  const { shared } = bounds.get(pool) ?? {};
  if (!shared) return own;
  return Math.min(own, sumBy(shared.pools, (each) => measureReady(each, state)) - shared.floor);
}

/** The removals that are under way. If the pool has to keep some of their nodes after all, those with the most pods stay. */
export function listGoing(
  { state, bounds }: DisruptionContext,
  pool: ScalablePool,
  nodes: StateNode[],
  terms: PoolTerms,
): Candidate[] {
  const short = findFloor(bounds, pool) - computeSizeAfterRemovals({ nodes }, pool);
  const going = nodes.filter((each) => findRemovalReason(each) === terms.rules.reason);
  return listRetractable(going, state.now).map((stateNode, index, all) => ({
    stateNode,
    terms,
    blocker: findStop(pool) ?? (weighNodes(all.slice(0, index)) < short ? hold('at-minimum') : undefined),
  }));
}

export function findStop({ scaling: { blocker, scaleDown } }: ScalablePool): Blocker | undefined {
  return blocker ?? (scaleDown.enabled ? undefined : hold('node-needed', 'its pool is not to be scaled down'));
}

export function isRemovable({ condition, node, record, instance, member }: StateNode): boolean {
  const isKnown = instance && member?.lifecycle === 'InService' && (node.drain === undefined || record);
  return !!isKnown && node.compute === 'ec2' && (condition === 'usable' || condition === 'unready');
}

/** As in Cluster Autoscaler, a change in one pool holds them all. */
export function findCooldown(
  { state: { scalablePools, config, now }, isScalingUp }: DisruptionContext,
  { afterScaleUp } = { afterScaleUp: true },
): Blocker | undefined {
  const { delayAfterScaleUp, delayAfterScaleDown, delayAfterFailure } = config.scaling.scaleDown;
  // A wrong time in one pool's state must not hold them all for good.
  const addDelay = (moment: number | undefined, delay: number): number | undefined =>
    moment && !isAhead(moment, now) ? moment + delay : undefined;
  const until = findLatest([
    isScalingUp && afterScaleUp ? now + delayAfterScaleUp : undefined,
    ...scalablePools.flatMap(({ scaling: { state } }) => [
      afterScaleUp ? addDelay(state.scaledUpAt, delayAfterScaleUp) : undefined,
      addDelay(state.scaledDownAt, delayAfterScaleDown),
      addDelay(state.undoneAt, delayAfterFailure),
    ]),
  ]);
  return until !== undefined && now < until ? hold('waiting-for-cooldown', `until ${formatTime(until)}`) : undefined;
}

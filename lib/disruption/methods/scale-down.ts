// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/FAQ.md#how-does-scale-down-work

import { computeSizeAfterRemovals } from '../../cluster/cluster-state.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import { findFloor } from '../../cluster/node-pool.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { findRemovalReason, weighNodes } from '../../cluster/state-node.ts';
import { findUnneededSince } from '../../cluster/taints.ts';
import type { ScaleDown } from '../../config/schema.ts';
import { findListedPool, isSteered } from '../../config/settings.ts';
import { listRetractable } from '../../drain/removal-record.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { groupBy, sumBy } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { findLatest, formatTime, isAhead } from '../../primitives/time.ts';
import { measureReady } from '../../provisioning/siblings.ts';
import { findUpcomingNode } from '../../provisioning/upcoming-nodes.ts';
import { findSetAside } from '../blockers.ts';
import type { Candidate, DisruptionRules, PoolTerms } from '../candidate.ts';
import type { DisruptionContext, Method } from '../method.ts';

export const SCALE_DOWN_RULES: DisruptionRules = {
  reason: 'scale-down',
  class: 'graceful',
  isExplicit: false,
  heedsWindows: false,
  findWithdrawal: (_view, record, config) => {
    const { scaling } = config;
    const listed = findListedPool(config, record.pool);
    const isSized = (scaling.enabled && listed?.scaling !== false) || isSteered(listed ?? {});
    const isOff = [isSized, scaling.scaleDown.enabled, listed?.scaleDown?.enabled].includes(false);
    return isOff ? hold('node-needed', 'scaling down has been switched off') : undefined;
  },
};

/** A method whose nodes go once they have been unneeded for a while, with nothing launched in their place. */
export function defineScaleDownMethod(name: string, covers: (stateNode: StateNode) => boolean): Method {
  return {
    name,
    rules: SCALE_DOWN_RULES,
    findCandidates: (context) => {
      const byGroup = groupBy(context.state.nodes, ({ group }) => group);
      const wait = findCooldown(context);
      return context.state.scalablePools.flatMap((pool) =>
        findInPool(context, pool, byGroup.get(pool.group) ?? [], covers, wait),
      );
    },
  };
}

function findInPool(
  context: DisruptionContext,
  pool: ScalablePool,
  nodes: StateNode[],
  covers: (stateNode: StateNode) => boolean,
  wait: Blocker | undefined,
): Candidate[] {
  const { state, surges, consolidation } = context;
  const { scaleDown } = pool.scaling;
  const terms = { ...drawUpTerms(context, pool, nodes, SCALE_DOWN_RULES), wait };
  // Consolidation plans for all of its nodes together, and a removal beside that would send pods where they cannot stay.
  const isConsolidated = ({ node }: StateNode): boolean => {
    const standing = consolidation?.nodes.get(node.name);
    return standing !== undefined && !standing.isPassedOver;
  };
  const isFree = (each: StateNode): boolean =>
    covers(each) && isRemovable(each) && !isConsolidated(each) && !findUpcomingNode(each, state);
  const free = findStop(pool) || surges.get(pool)?.terms.isMarked ? [] : nodes.filter(isFree);
  return [
    ...listGoing(context, pool, nodes, terms).filter(({ stateNode }) => covers(stateNode)),
    ...free.map((stateNode) => ({
      stateNode,
      terms,
      blocker: findUse(stateNode, scaleDown),
      notBefore: findRemovalTime(stateNode, scaleDown, state.now),
    })),
  ];
}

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

function findStop({ scaling: { blocker, scaleDown } }: ScalablePool): Blocker | undefined {
  return blocker ?? (scaleDown.enabled ? undefined : hold('node-needed', 'its pool is not to be scaled down'));
}

export function isRemovable({ condition, node, record, instance, member }: StateNode): boolean {
  const isKnown = instance && member?.lifecycle === 'InService' && (node.drain === undefined || record);
  return !!isKnown && node.compute === 'ec2' && (condition === 'usable' || condition === 'unready');
}

function findUse({ utilization }: StateNode, settings: ScaleDown): Blocker | undefined {
  const { resource, share } = settings.ignoreDaemonSets ? utilization.withoutDaemons : utilization.overall;
  const threshold = resource === 'gpu' ? settings.gpuUtilization : settings.utilization;
  return share >= threshold
    ? hold('node-in-use', `${formatPercent(share)} of its ${resource}, and it may go below ${formatPercent(threshold)}`)
    : undefined;
}

function findRemovalTime({ node, condition }: StateNode, { after, unreadyAfter }: ScaleDown, now: number): number {
  return findUnneededSince(node, now) + (condition === 'unready' ? unreadyAfter : after);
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

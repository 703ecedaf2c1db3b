// A pattern or tags can give one pool several groups, as while Terraform replaces one. Each is scaled by itself, and
// the pool's limits, signals and spare nodes are for their sum.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { computeSizeAfterRemovals } from '../cluster/cluster-state.ts';
import { findSize } from '../cluster/group.ts';
import type { NodePool, PoolBounds, ScalablePool, SizeBounds } from '../cluster/node-pool.ts';
import { canLaunch, findFloor } from '../cluster/node-pool.ts';
import type { PoolScaling } from '../cluster/pool-scaling.ts';
import { weighNodes } from '../cluster/state-node.ts';
import type { PoolConfig } from '../config/schema.ts';
import { compareBy, groupBy, sumBy } from '../primitives/collections.ts';
import { findNamePrefix } from '../primitives/pattern.ts';
import { findCeiling } from '../signals/ceiling.ts';
import { findPin, narrowLimits, yieldToPause } from './pool-settings.ts';

/** Puts a group behind all others of its priority, and ahead of the next, since priorities are whole numbers. */
const REPLACED_PENALTY = 0.5;

/** The groups of one pool that are not being decommissioned. Most pools have one. */
export interface Siblings {
  /** The newest first. */
  pools: [ScalablePool, ...ScalablePool[]];
  /** The size of those that cannot be scaled now, and how much of it is Ready. */
  fixed: number;
  fixedReady: number;
}

export function listSiblings(state: ClusterState): Siblings[] {
  const { pools, scalablePools } = state;
  const newestFirst = compareBy<ScalablePool>(
    ({ group }) => -(group.createdAt ?? 0),
    ({ group }) => group.name,
  );
  const byConfig = groupBy(scalablePools, (pool) => (pool.scaling.hasSiblings && pool.config) || pool);
  return [...byConfig].flatMap(([config, own]) => {
    const [first, ...others] = own.sort(newestFirst);
    const failed = first?.scaling.hasSiblings
      ? pools.filter((each) => each.config === config && each.scalingFailure)
      : [];
    const fixed = sumBy(failed, ({ group }) => (group ? findSize(group) : 0));
    const fixedReady = sumBy(failed, (pool) => measureReady(pool, state));
    return first ? { pools: [first, ...others], fixed, fixedReady } : [];
  });
}

/** A new group has its size long before it has nodes, and may never get any. So only Ready ones let another's go. */
export function measureReady({ group }: NodePool, { nodes }: ClusterState): number {
  const ready = nodes.filter((each) => each.group === group && each.condition === 'usable' && !each.shift);
  return group ? Math.min(findSize(group), weighNodes(ready)) : 0;
}

/** The cluster with each such group given its part of its pool's limits. */
export function shareLimits(state: ClusterState): ClusterState {
  const shared = new Map<unknown, ScalablePool>(
    listSiblings(state)
      .filter(({ pools: [{ scaling }] }) => scaling.hasSiblings && scaling.isAutoscaled && !scaling.sleep)
      .flatMap((siblings) => {
        const limited = { ...siblings, pools: shareMaximum(siblings, state) };
        const { config } = siblings.pools[0];
        const floors = shareFloor(limited, findPin(config ?? {}) ?? config?.min ?? 0, state);
        return limited.pools.map((pool, index) => {
          const min = Math.min(pool.scaling.max, Math.max(pool.scaling.min, floors.get(pool) ?? 0));
          return [siblings.pools[index], changeScaling(pool, { min, priority: findPriority(pool, siblings) })] as const;
        });
      }),
  );
  if (shared.size === 0) return state;
  return {
    ...state,
    pools: state.pools.map((pool) => shared.get(pool) ?? pool),
    scalablePools: state.scalablePools.map((pool) => shared.get(pool) ?? pool),
  };
}

/**
 * The size that each has to keep for their sum to reach a floor. What is lacking goes to the newest that can launch. What
 * is to spare may go from any.
 */
export function shareFloor(
  { pools, fixed, fixedReady }: Omit<Siblings, 'pools'> & { pools: ScalablePool[] },
  floor: number,
  state: ClusterState,
): Map<ScalablePool, number> {
  // One that is waking is on its way back to its own size.
  const measure = (pool: ScalablePool): number =>
    Math.max(computeSizeAfterRemovals(state, pool), Math.min(pool.scaling.awake?.desired ?? 0, pool.scaling.max));
  const { headroom = Number.POSITIVE_INFINITY } = pools[0]?.scaling.total ?? {};
  let lack = Math.min(floor - fixed - sumBy(pools, measure), Math.max(0, headroom));
  const spare = Math.max(0, fixedReady + sumBy(pools, (pool) => measureReady(pool, state)) - floor);
  return new Map(
    pools.map((pool) => {
      const size = measure(pool);
      if (lack < 0) return [pool, Math.max(0, size + lack, measureReady(pool, state) - spare)];
      const added = canLaunch(pool) ? Math.min(lack, Math.max(0, pool.scaling.max - size)) : 0;
      lack -= added;
      return [pool, size + added];
    }),
  );
}

/** What the groups keep together. Each one's floor leaves it all that the pool has to spare, and that can go only once. */
export function sumFloors(pools: ScalablePool[], bounds: PoolBounds, state: ClusterState): SizeBounds['shared'] {
  const measure = (pool: ScalablePool): number => measureReady(pool, state);
  const spare = Math.max(...pools.map((pool) => measure(pool) - findFloor(bounds, pool)));
  return { pools, floor: sumBy(pools, measure) - spare };
}

/** The pool as its signals and its spare nodes see it: the newest group, with the nodes and the limits of them all. */
export function mergeSiblings({ pools, fixed }: Siblings): ScalablePool {
  const [newest] = pools;
  if (!newest.scaling.hasSiblings) return newest;
  const sumLimits = (key: 'min' | 'max'): number => fixed + sumBy(pools, ({ group }) => group[key]);
  const configured = narrowLimits({ min: sumLimits('min'), max: sumLimits('max') }, newest.config ?? {});
  const max = Math.min(configured.max, newest.scaling.total?.max ?? configured.max);
  return { ...changeScaling(newest, { configured, min: 0, max }), nodes: pools.flatMap(({ nodes }) => nodes) };
}

/** Under a ceiling or a pin the newest keep their nodes, and the oldest are drained first. */
function shareMaximum({ pools, fixed, fixedReady }: Siblings, state: ClusterState): ScalablePool[] {
  const listed: Partial<PoolConfig> = pools[0].config ?? {};
  const { max: configured = Number.POSITIVE_INFINITY } = listed;
  const size = fixed + sumBy(pools, ({ scaling }) => scaling.size);
  const ceiling = yieldToPause(findCeiling(listed, state.now), size, state.findDisruptionPause(pools[0].name));
  const pin = findPin(listed);
  const most = pin ?? Math.min(configured, ceiling ?? configured);
  const total = { max: most, headroom: most - size };
  let left = (pin ?? ceiling ?? 0) - fixedReady;
  return pools.map((pool, index) => {
    const { group, scaling } = pool;
    const clamp = (max: number): number => narrowLimits(group, { max }).max;
    if (pin === undefined && ceiling === undefined)
      return changeScaling(pool, { total, max: clamp(scaling.size + total.headroom) });
    // A pin leaves the groups' own minimums as they are, and a ceiling lowers them.
    const kept = pin === undefined ? 0 : sumBy(pools.slice(index + 1), (older) => older.group.min);
    const part = Math.max(0, left - kept);
    const max = pin === undefined ? Math.min(part, group.max) : clamp(part);
    left -= Math.min(max, measureReady(pool, state));
    return changeScaling(pool, { total, max, ceiling: pin === undefined ? part : undefined });
  });
}

/** A group that Terraform has replaced still scales up, but only for what the new one cannot take. */
function findPriority({ id, scaling }: ScalablePool, { pools }: Siblings): number {
  const prefix = findNamePrefix(id.name);
  const latest = pools.find((each) => prefix !== undefined && findNamePrefix(each.id.name) === prefix);
  return latest && latest.id.name !== id.name ? scaling.priority - REPLACED_PENALTY : scaling.priority;
}

function changeScaling(pool: ScalablePool, change: Partial<PoolScaling>): ScalablePool {
  return { ...pool, scaling: { ...pool.scaling, ...change } };
}

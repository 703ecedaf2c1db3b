import type { ClusterState } from '../cluster/cluster-state.ts';
import { computeSizeAfterRemovals } from '../cluster/cluster-state.ts';
import type { StateChange } from '../cluster/formats/pool-state.ts';
import type { ScalablePool, SizeBounds } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { weighNodes } from '../cluster/state-node.ts';
import type { Steering } from '../config/signals.ts';
import type { Decision, ResizeAction, ScalingAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { sumBy } from '../primitives/collections.ts';
import { couldTake } from '../provisioning/pool-fit.ts';
import { mergeSiblings, type Siblings, shareFloor } from '../provisioning/siblings.ts';
import { hasOnlyCeilings } from './ceiling.ts';
import { decideMinimum } from './minimum.ts';
import type { DesiredSize } from './recommender.ts';
import { recommend } from './recommender.ts';
import { collectRecommendations } from './sources/registry.ts';

/** What signals make of a pool. They set a floor that pending pods add to, and a ceiling that nothing passes. */
export interface SignalBounds extends SizeBounds {
  desired: DesiredSize | undefined;
  /** A change to the group's own minimum. */
  minimum: Decision<ResizeAction> | undefined;
  lines: Decision<ScalingAction>[];
  loads: DesiredSize['loads'];
  change: StateChange;
}

/** For each group of one pool. The signals are read once for them all, and the newest keeps their history. */
export function computeSignalBounds(siblings: Siblings, state: ClusterState): Map<ScalablePool, SignalBounds> {
  const [newest] = siblings.pools;
  const { steering, hasSiblings } = newest.scaling;
  const current = siblings.fixed + sumBy(siblings.pools, (pool) => computeSizeAfterRemovals(state, pool));
  const recommended = steering && recommendForPool(siblings, steering, current, state);
  const isPreview = steering?.mode === 'observe';
  const desired = isPreview ? undefined : recommended;
  const floors = desired && hasSiblings ? shareFloor(siblings, desired.size, state) : undefined;
  const lines = recommended ? [...recommended.lines, ...describeVerdict(recommended, current, isPreview)] : [];

  const bound = (pool: ScalablePool): SignalBounds => {
    const { awake, blocker, max } = pool.scaling;
    const { action: minimum, sleep } = decideMinimum(pool, state.config.owner);
    const groupMinimum = minimum?.type === 'lower-minimum' ? minimum.min : pool.group.min;
    const hasCeiling = desired?.ceiling !== undefined || pool.scaling.sleep !== undefined;
    return {
      floor: Math.min(max, Math.max(floors?.get(pool) ?? desired?.size ?? 0, awake?.desired ?? 0)),
      ceiling: hasCeiling && !blocker ? Math.max(max, groupMinimum) : undefined,
      desired,
      minimum,
      lines: pool === newest ? lines : [],
      loads: recommended?.loads ?? [],
      change: { signals: pool === newest ? recommended?.history : undefined, sleep },
    };
  };
  return new Map(siblings.pools.map((pool) => [pool, bound(pool)]));
}

function recommendForPool(siblings: Siblings, steering: Steering, current: number, state: ClusterState): DesiredSize {
  const pool = mergeSiblings(siblings);
  const { configured, isSized, state: stored } = pool.scaling;
  const { scalablePools, pendingPods, emptySimulator, scalingData, now } = state;
  const observed = weighNodes(pool.nodes.filter(({ condition }) => condition === 'usable'));
  const rivals = scalablePools.filter(
    (other) => !siblings.pools.includes(other) && (other.scaling.isSized || other.scaling.steering),
  );
  const isOursAlone = (pod: Pod): boolean =>
    couldTake(emptySimulator, pool, pod) && !rivals.some((other) => couldTake(emptySimulator, other, pod));
  const recommendations = collectRecommendations(steering.signals, {
    readings: scalingData.readings ?? [],
    forecasts: scalingData.forecasts,
    extent: { size: current, observed, tolerance: steering.behavior.tolerance },
    now,
    pool: { pool, listPendingPods: () => pendingPods.filter(isOursAlone) },
  });
  // With nothing that would ever scale it up again, it is not scaled down either.
  const resting = !isSized && hasOnlyCeilings(steering) ? current : configured.min;
  return recommend(recommendations, { current, ...configured, resting, history: stored.signals }, steering, now);
}

function describeVerdict(
  { size, reason, detail }: DesiredSize,
  current: number,
  isPreview: boolean,
): Decision<ScalingAction>[] {
  if (isPreview && size !== current) return [{ type: 'recommend', reason, detail, size: { from: current, to: size } }];
  // A scale-up, or what stands in its way, has a line of its own.
  if (size > current) return [];
  return [hold(reason, [`it keeps at least ${size}`, detail].filter(Boolean).join(', as '))];
}

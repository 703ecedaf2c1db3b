import type { ClusterState } from '../cluster/cluster-state.ts';
import type { PoolBounds, ScalablePool } from '../cluster/node-pool.ts';
import { planReplacements } from '../disruption/methods/registry.ts';
import type { SurgePlan } from '../disruption/surge-plan.ts';
import { listSiblings, sumFloors } from '../provisioning/siblings.ts';
import { computeSpareFloors } from '../provisioning/spare-nodes.ts';
import type { SignalBounds } from '../signals/pools.ts';
import { computeSignalBounds } from '../signals/pools.ts';

/** The size that each pool is to keep, and how that came about. */
export interface Sizing {
  bounds: PoolBounds;
  signals: ReadonlyMap<ScalablePool, SignalBounds>;
  surges: ReadonlyMap<ScalablePool, SurgePlan>;
}

/** Spare nodes, signals and replacements each ask for a size, and the highest holds. */
export function computeSizeBounds(state: ClusterState): Sizing {
  const all = listSiblings(state);
  const spares = new Map(all.flatMap((siblings) => [...computeSpareFloors(siblings, state)]));
  const bySignals = all.flatMap((siblings) => [...computeSignalBounds(siblings, state)]);
  const sized = bySignals.map(([pool, signals]) => {
    const surge = planReplacements(pool, state);
    const floor = Math.max(pool.scaling.min, spares.get(pool) ?? 0, signals.floor, surge?.size ?? 0);
    return {
      pool,
      signals,
      surge,
      bounds: { floor, ceiling: signals.ceiling, offerings: surge?.size ? surge.offerings : undefined },
    };
  });
  const own = new Map(sized.map(({ pool, bounds }) => [pool, bounds]));
  const shared = new Map(
    all.flatMap(({ pools }) =>
      pools.length > 1 ? pools.map((pool) => [pool, sumFloors(pools, own, state)] as const) : [],
    ),
  );
  return {
    bounds: new Map(sized.map(({ pool, bounds }) => [pool, { ...bounds, shared: shared.get(pool) }])),
    signals: new Map(sized.map(({ pool, signals }) => [pool, signals])),
    surges: new Map(sized.flatMap(({ pool, surge }) => (surge ? [[pool, surge]] : []))),
  };
}

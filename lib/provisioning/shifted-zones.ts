// How a pool launches while some of its zones are shifted away.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { StateChange } from '../cluster/formats/pool-state.ts';
import type { ZonalShift } from '../cluster/formats/zonal-shift.ts';
import type { Group } from '../cluster/group.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import { findShift } from '../cluster/zonal-shifts.ts';
import type { Decision, ScalingAction } from '../planner/actions.ts';
import { hold, markBlocked } from '../planner/blocker.ts';
import { DAY } from '../primitives/time.ts';
import { findRules, identifyGroup } from '../providers/kinds.ts';

/** Puts a pool behind every other, whatever their priorities. */
export const LAST_RESORT_PENALTY = 2 ** 40;

/** A node that comes up there all the same is no room for any pod. */
export function closeShifted(offerings: Offering[], shifts: ZonalShift[]): Offering[] {
  return offerings.map((offering) =>
    findShift(shifts, offering.zone)
      ? { ...offering, isAvailable: false, sample: { ...offering.sample, unschedulable: true } }
      : offering,
  );
}

/** The shifted zones in which the group goes on launching when its size is raised, if it has other zones too. */
export function listUnavoided(group: Group, shifts: ZonalShift[], launchesDirectly: boolean): ZonalShift[] {
  if (launchesDirectly || shifts.length === group.zones.length) return [];
  const { followsZonalShifts = false } = findRules(identifyGroup(group));
  return shifts.filter(({ source }) => source === 'pause' || !followsZonalShifts);
}

/**
 * AZRebalance would answer launches in the other zones by ending nodes there, and launching in the shifted one. So it is
 * suspended first, as EKS does for its own groups, and resumed once that costs no node its drain.
 */
export function planRebalancing(
  { group, scaling }: ScalablePool,
  isScalingUp: boolean,
  { zonalShifts, now }: ClusterState,
): { actions: Decision<ScalingAction>[]; change: StateChange } {
  const { rebalancingSuspendedAt: since } = scaling.state;
  const about = { reason: 'zonal-shift', group: group.name } as const;
  const nothing = { actions: [], change: {} };
  if (scaling.blocker) return nothing;
  if (scaling.shifts.length > 0) {
    const isNeeded = group.rebalancesZones && (since !== undefined || (isScalingUp && scaling.launchesDirectly));
    return isNeeded
      ? { actions: [{ type: 'suspend-rebalancing', ...about }], change: { rebalancingSuspendedAt: since ?? now } }
      : nothing;
  }
  if (since === undefined) return nothing;
  const forgotten = { rebalancingSuspendedAt: undefined };
  if (group.rebalancesZones) return { actions: [], change: forgotten };
  if (group.zones.some((zone) => findShift(zonalShifts.ended, zone))) return nothing;

  const sizes = scaling.zones.map(({ size }) => size);
  if (Math.max(...sizes) - Math.min(...sizes) > 1 && !findRules(identifyGroup(group)).drainsItself) {
    const detail = scaling.zones.map(({ name, size }) => `${name} has ${size}`).join(', ');
    return { actions: [markBlocked(hold('rebalancing-suspended', detail), now >= since + DAY)], change: {} };
  }
  // A group of one zone does not show whether the process is suspended.
  const change = group.zones.length > 1 ? {} : forgotten;
  return { actions: [{ type: 'resume-rebalancing', ...about, reason: 'group-settled' }], change };
}

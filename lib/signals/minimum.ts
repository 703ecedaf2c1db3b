import type { PoolState } from '../cluster/formats/pool-state.ts';
import { MAX_REVERTS } from '../cluster/formats/pool-state.ts';
import type { Awake } from '../cluster/formats/signals.ts';
import { type Group, listCountedMembers, sumWeights } from '../cluster/group.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Decision, ResizeAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';

/**
 * A group cannot fall below its own minimum, so that follows a ceiling down and back up. What it was is kept on the
 * group until the pool has its size again, since the launches that wake it can fail.
 */
export function decideMinimum(
  { group, scaling }: ScalablePool,
  owner: string,
): { action?: Decision<ResizeAction> | undefined; sleep: PoolState['sleep'] } {
  const { awake, ceiling = Number.POSITIVE_INFINITY, state, blocker, max } = scaling;
  if (blocker) return { sleep: state.sleep };
  if (!awake && Math.max(group.min, group.desired) <= ceiling) return { sleep: undefined };

  // The nodes that a roll has surged by are not part of its size.
  const desired = Math.min(group.desired, state.roll?.base ?? group.desired);
  // A minimum that another writer has raised meanwhile is the one to come back to.
  const saved: Awake = { version: 1, owner, desired, ...awake, min: Math.max(awake?.min ?? 0, group.min) };
  const due = Math.min(saved.min, ceiling, group.max);
  // A minimum above its size would have Auto Scaling launch, in any of its zones.
  const min = scaling.shifts.length > 0 ? Math.min(due, Math.max(group.min, group.desired)) : due;
  const isLowered = !awake || group.min > ceiling;
  const isReverted = isLowered && group.min > (state.sleep?.min ?? group.min);
  const reverts = Math.min(MAX_REVERTS, (state.sleep?.reverts ?? 0) + (isReverted ? 1 : 0));
  const isAsleep = scaling.sleep !== undefined || state.sleep?.isAsleep;
  const sleep = { min, reverts, isAsleep, awake: saved, createdAt: group.createdAt };
  if (isLowered && reverts >= MAX_REVERTS)
    return { action: hold('reverted', `the minimum of ${group.name} is ${group.min} again`), sleep };
  if (isLowered) {
    const detail = `its size of ${saved.desired} is saved${min < group.min ? `, and its minimum goes from ${group.min} to ${min}` : ''}`;
    const change = { before: { min: group.min }, after: { min } };
    return {
      action: {
        type: 'lower-minimum',
        reason: scaling.sleep ? 'sleep' : 'window',
        group: group.name,
        awake: saved,
        min,
        detail,
        change,
      },
      // The new minimum is stored once it is set. After a run that died in between, the old one would look like a revert.
      sleep: { ...sleep, min: group.min },
    };
  }
  const isBack =
    min === due &&
    Math.max(saved.min, saved.desired) <= ceiling &&
    sumWeights(listCountedMembers(group)) >= Math.min(saved.desired, max);
  return {
    action: isBack || group.min < min ? planWake(group, min, isBack, isAsleep ? 'awake' : 'window-closed') : undefined,
    sleep: isBack ? { ...sleep, awake: undefined } : sleep,
  };
}

export function planWake(group: Group, wanted: Awake['min'], isBack: boolean, reason: Reason): ResizeAction {
  const min = Math.max(group.min, Math.min(wanted, group.max));
  return {
    type: 'wake',
    reason,
    group: group.name,
    min,
    isBack,
    change: { before: { min: group.min }, after: { min } },
  };
}

import { formatTarget } from '../cluster/workload.ts';
import type { WorkloadConfig } from '../config/schema.ts';
import type { WorkloadAction } from '../planner/actions.ts';
import { hasOnlyCeilings } from '../signals/ceiling.ts';
import { listRecommenders } from '../signals/sources/registry.ts';
import type { Sizing, Steer } from './workload-plan.ts';

/** For a workload whose replicas Poolkeeper sets itself. */
export function scaleDirectly(
  workload: WorkloadConfig,
  current: number,
  steer: Steer,
  before: number | undefined,
  isSilent: boolean,
): Sizing {
  const { target, signals = [], min = chooseMinimum(workload), max = min } = workload;
  const isUnled = hasOnlyCeilings({ signals });
  // With no replicas a source may have no data, so until one speaks the size from before a ceiling counts.
  const floor = Math.max(min, isUnled || isSilent ? (before ?? 0) : 0);
  const steered = steer({ current, min: floor, max, resting: isUnled ? current : min });
  const { size, ceiling, detail, history } = steered;
  const reason = steered.reason === 'minimum' && floor > min ? 'window-closed' : steered.reason;
  const isLowered = ceiling !== undefined && size < current;
  const isBack = ceiling === undefined && size <= current;
  const desired = {
    ...steered,
    reason,
    history: { ...history, before: isBack ? undefined : (before ?? (isLowered ? current : undefined)) },
  };
  if (size === current) return { desired };
  const action: WorkloadAction = {
    type: 'scale',
    reason,
    detail,
    target: formatTarget(target),
    size: { from: current, to: size },
  };
  return { desired, write: { action, intent: { scale: target, replicas: size } } };
}

/** Zero only where a signal can bring it back from there, or none takes it there. */
function chooseMinimum({ signals = [] }: WorkloadConfig): number {
  return hasOnlyCeilings({ signals }) || listRecommenders(signals).some(({ scalesFromZero }) => scalesFromZero) ? 0 : 1;
}

import type { Pod } from './pod.ts';
import { addTo, less, type Resources, sizesOf, total } from './resources.ts';

/** The larger of the requested shares of cpu and memory or, on a node that has GPUs, the share of those. */
interface Share {
  resource: 'cpu' | 'memory' | 'gpu';
  share: number;
}

export interface Utilization {
  overall: Share;
  /** As if the node were smaller by what its DaemonSets request. */
  withoutDaemons: Share;
}

export function utilizationOf(allocatable: Resources, pods: Pod[]): Utilization {
  const [daemons, others]: [Resources, Resources] = [{}, {}];
  for (const { kind, requirements, goneBy } of pods) {
    if (goneBy === undefined) addTo(kind === 'daemon' ? daemons : others, requirements.requests);
  }
  return {
    overall: shareOf(total([daemons, others]), allocatable),
    withoutDaemons: shareOf(others, less(allocatable, daemons)),
  };
}

function shareOf(requested: Resources, allocatable: Resources): Share {
  const [used, whole] = [sizesOf(requested), sizesOf(allocatable)];
  const of = (resource: Share['resource']): Share => ({
    resource,
    share: used[resource] / Math.max(1, whole[resource]),
  });
  if (whole.gpu > 0) return of('gpu');
  return of('cpu').share >= of('memory').share ? of('cpu') : of('memory');
}

import type { Pod } from './pod.ts';
import { addTo, type Resources, subtractResources, sumResources, toSizes } from './resources.ts';

// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/simulator/utilization/info.go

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

export function computeUtilization(allocatable: Resources, pods: Pod[]): Utilization {
  const [daemons, others]: [Resources, Resources] = [{}, {}];
  for (const { kind, requirements, goneBy } of pods) {
    if (goneBy === undefined) addTo(kind === 'daemon' ? daemons : others, requirements.requests);
  }
  return {
    overall: computeShare(sumResources([daemons, others]), allocatable),
    withoutDaemons: computeShare(others, subtractResources(allocatable, daemons)),
  };
}

function computeShare(requested: Resources, allocatable: Resources): Share {
  const [used, whole] = [toSizes(requested), toSizes(allocatable)];
  const measure = (resource: Share['resource']): Share => ({
    resource,
    share: used[resource] / Math.max(1, whole[resource]),
  });
  if (whole.gpu > 0) return measure('gpu');
  return measure('cpu').share >= measure('memory').share ? measure('cpu') : measure('memory');
}

import { PASS_INTERVAL, type PassWork } from '../cluster/formats/work.ts';
import type { ClusterSettings } from '../config/schema.ts';

/** One minute's passes: a full one now and, where pools are sized, quick ones until the next. */
export function listPasses(time: number, settings: ClusterSettings): PassWork[] {
  const { id: cluster, scaling } = settings;
  const count = scaling.enabled && !('selector' in settings) ? Math.ceil(PASS_INTERVAL / scaling.interval) : 1;
  return Array.from({ length: count }, (_, index) => ({
    version: 1,
    type: 'pass',
    cluster,
    time: time + index * scaling.interval,
    since: index === 0 ? undefined : time + (index - 1) * scaling.interval,
  }));
}

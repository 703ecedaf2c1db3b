import { previewCleanup } from '../cleanup/cleanup.ts';
import { needsRepair } from '../cluster/conditions.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { toJobSettings, withAllJobs } from '../config/jobs.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { plansRetirement, sizesPools } from '../config/settings.ts';
import { previewWorkloads } from '../workloads/workloads.ts';
import { hold } from './blocker.ts';
import { previewPass } from './drain-preview.ts';
import { listObservedEntries, planObservedJobs } from './observed-jobs.ts';
import type { Entry } from './plan.ts';
import { toEntry, toPreviewStatus } from './plan.ts';
import { planPools } from './planner.ts';
import { listEntries } from './pools-plan.ts';
import { listZoneEntries } from './zones.ts';

/** All that a pass would do, as lines to print. */
export function previewAll(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): Entry[] {
  const drains = previewPass(snapshot, config, now);
  const observesEvents = config.allJobs && config.modes.interruptions === 'observe';
  return [
    ...listZoneEntries(snapshot, config, now),
    ...drains,
    ...(observesEvents ? listObservedEntries(previewPass(snapshot, withAllJobs(config), now), drains) : []),
    ...previewPools(snapshot, config, now),
    ...previewWorkloads(snapshot, toJobSettings(config, 'workloads'), now),
    ...previewCleanup(snapshot, config, now),
  ];
}

function previewPools(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): Entry[] {
  const { scalingData } = snapshot;
  const isLacking =
    (sizesPools(config) && !scalingData) ||
    ((plansRetirement(config) || snapshot.nodes.some((node) => needsRepair(node, config))) &&
      config.modes.retirement === config.mode &&
      !scalingData?.listing);
  if (isLacking) return [toEntry({ cluster: config.id }, hold('not-in-snapshot'), 'blocked')];
  const [plan, observed] = [planPools(snapshot, config, now), planObservedJobs(snapshot, config, now)];
  const entries = plan ? listEntries(plan, toPreviewStatus(config)) : [];
  return observed ? [...entries, ...listObservedEntries(listEntries(observed, 'observed'), entries)] : entries;
}

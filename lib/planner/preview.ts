import { previewCleanup } from '../cleanup/cleanup.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { plansRetirement, sizesPools } from '../config/settings.ts';
import { previewWorkloads } from '../workloads/workloads.ts';
import { hold } from './blocker.ts';
import { previewPass } from './drain-preview.ts';
import type { Entry } from './plan.ts';
import { toEntry, toPreviewStatus } from './plan.ts';
import { planPools } from './planner.ts';
import { listEntries } from './pools-plan.ts';

/** All that a pass would do, as lines to print. */
export function previewAll(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): Entry[] {
  return [previewPass, previewPools, previewWorkloads, previewCleanup].flatMap((preview) =>
    preview(snapshot, config, now),
  );
}

function previewPools(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): Entry[] {
  const { scalingData } = snapshot;
  const isLacking = (sizesPools(config) && !scalingData) || (plansRetirement(config) && !scalingData?.listing);
  if (isLacking) return [toEntry({ cluster: config.id }, hold('not-in-snapshot'), 'blocked')];
  const plan = planPools(snapshot, config, now);
  return plan ? listEntries(plan, toPreviewStatus(config)) : [];
}

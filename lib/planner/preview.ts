import { previewCleanup } from '../cleanup/cleanup.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { previewWorkloads } from '../workloads/workloads.ts';
import { previewPass } from './drain-preview.ts';
import type { Entry } from './plan.ts';
import { previewScaling } from './planner.ts';

/** All that a pass would do. */
export function previewAll(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Entry[] {
  return [previewPass, previewScaling, previewWorkloads, previewCleanup].flatMap((preview) =>
    preview(snapshot, cluster, now),
  );
}

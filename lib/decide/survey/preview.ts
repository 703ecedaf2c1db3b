import type { ClusterConfig } from '../../config/schema.ts';
import type { Entry } from '../../model/plan.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { previewCleanup } from '../cleanup/cleanup.ts';
import { previewPass } from '../drain/preview.ts';
import { previewScaling } from '../scale/scale.ts';
import { previewWorkloads } from '../signals/workloads.ts';

/** All that a pass would do. */
export function previewAll(snapshot: Snapshot, cluster: ClusterConfig, now: number): Entry[] {
  return [previewPass, previewScaling, previewWorkloads, previewCleanup].flatMap((preview) =>
    preview(snapshot, cluster, now),
  );
}

import { isChained } from '../decide/drain/pace.ts';
import { stanceOf } from '../decide/drain/stance.ts';
import type { DrainRecord } from '../model/drain.ts';
import type { Cluster } from '../observe/fleet.ts';
import type { Followup, Run } from './run.ts';

/** Queues the step that the record waits for. A second copy does no harm: whichever runs first makes the other stale. */
export async function queueStep(
  run: Run,
  cluster: Cluster,
  node: string,
  record: DrainRecord,
  kind: Followup['kind'],
): Promise<void> {
  const now = run.now();
  if (!isChained(record, now)) return;
  const { step, due } = record;
  const { deadline } = stanceOf(record, now);
  await run.schedule({
    work: { version: 1, type: 'step', cluster: cluster.config.id, node, step, deadline },
    due,
    kind,
  });
}

import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import type { InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import type { Node } from '../cluster/node.ts';
import { findWarning } from '../drain/causes.ts';
import { isChained } from '../drain/pace.ts';
import { findOpenReason } from '../drain/report.ts';
import { findDrainStatus } from '../drain/status.ts';
import type { Cluster } from './client-cache.ts';
import type { Followup, Run } from './run.ts';

/** Queues the step that the record waits for. A second copy does no harm: whichever runs first makes the other stale. */
export async function queueStep(
  run: Run,
  cluster: Cluster,
  { name: node, uid }: Node,
  record: DrainRecord,
  kind: Followup['kind'],
  decidedAt: number,
  isStorm?: boolean,
): Promise<void> {
  const { step, due, replacement, instanceId } = record;
  const { deadline } = findDrainStatus(record, decidedAt);
  const detached = replacement?.method === 'detach' ? instanceId : undefined;
  const reason = findOpenReason(record, decidedAt);
  const open = reason && { reason, pool: record.pool };
  const warning = open && findWarning(record, decidedAt);
  await run.schedule({
    work: {
      version: 1,
      type: 'step',
      cluster: cluster.config.id,
      node,
      uid,
      step,
      deadline,
      detached,
      open,
      warning,
      isStorm: isStorm || undefined,
    },
    due,
    kind,
    unchained: !isChained(record, decidedAt),
  });
}

/** Queues an event that has no Node to be stored on. */
export function queueNotice(run: Run, cluster: string, event: InterruptionEvent, delay: number): Promise<void> {
  return run.schedule({ work: { version: 1, type: 'notice', cluster, event }, due: run.now() + delay, kind: 'next' });
}

export function queuePass(
  run: Run,
  { config }: Cluster,
  delay: number,
  kind: Followup['kind'],
  retries?: number,
): Promise<void> {
  const time = run.now() + delay;
  return run.schedule({ work: { version: 1, type: 'pass', cluster: config.id, time, retries }, due: time, kind });
}

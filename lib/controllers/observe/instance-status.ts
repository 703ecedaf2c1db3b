import { limitTime } from '../../aws/account.ts';
import { listFailedChecks, listScheduledEvents } from '../../aws/instance-status.ts';
import type { InstanceStatus } from '../../cluster/instance-status.ts';
import type { Node } from '../../cluster/node.ts';
import { polls } from '../../config/features.ts';
import type { Cluster } from '../client-cache.ts';

import { OPTIONAL_READ_PATIENCE, toReadFailure } from './optional-reads.ts';

export async function observeInstanceStatus(
  { config, aws }: Cluster,
  nodes: Node[],
): Promise<InstanceStatus | undefined> {
  const ids = new Set(nodes.map(({ instanceId }) => instanceId));
  const [readsChecks, readsEvents] = [polls(config, 'status-check'), polls(config, 'scheduled-maintenance')];
  if (!nodes.some(({ compute }) => compute === 'ec2') || !(readsChecks || readsEvents)) return undefined;
  const impatient = limitTime(aws, OPTIONAL_READ_PATIENCE);
  const isOurs = ({ instanceId }: { instanceId: string }): boolean => ids.has(instanceId);
  try {
    const [checks, events] = await Promise.all([
      readsChecks ? listFailedChecks(impatient) : undefined,
      readsEvents ? listScheduledEvents(impatient) : undefined,
    ]);
    return { failedChecks: checks?.filter(isOurs), scheduledEvents: events?.filter(isOurs) };
  } catch (error) {
    return { failure: toReadFailure(error) };
  }
}

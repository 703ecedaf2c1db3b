// What AWS knows of a cluster's machines and zones. A pass goes on without either.

import { limitTime } from '../../aws/account.ts';
import { isAccessDenied } from '../../aws/call.ts';
import type { ClusterDescription } from '../../aws/eks.ts';
import { listFailedChecks, listScheduledEvents } from '../../aws/instance-status.ts';
import { listZonalShifts } from '../../aws/zonal-shifts.ts';
import type { InstanceStatus } from '../../cluster/instance-status.ts';
import type { Node } from '../../cluster/node.ts';
import type { ReadFailure } from '../../cluster/read-failure.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { heedsZonalShifts, polls } from '../../config/features.ts';
import { toMessage } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import type { Cluster } from '../client-cache.ts';

/** These calls are at their slowest while a zone fails, which is when pools most need their pass. */
const PATIENCE = 4 * SECOND;

export async function observeInstanceStatus(
  { config, aws }: Cluster,
  nodes: Node[],
): Promise<InstanceStatus | undefined> {
  const ids = new Set(nodes.map(({ instanceId }) => instanceId));
  const [readsChecks, readsEvents] = [polls(config, 'status-check'), polls(config, 'scheduled-maintenance')];
  if (!nodes.some(({ compute }) => compute === 'ec2') || !(readsChecks || readsEvents)) return undefined;
  const impatient = limitTime(aws, PATIENCE);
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

/** ARC is asked only about a cluster that has zonal shift enabled. */
export async function observeZonalShifts(
  { config, aws }: Cluster,
  describe: () => Promise<ClusterDescription>,
): Promise<ClusterSnapshot['zonalShifts']> {
  if (!heedsZonalShifts(config)) return undefined;
  try {
    const { arn, hasZonalShift } = await describe();
    return hasZonalShift ? { shifts: await listZonalShifts(limitTime(aws, PATIENCE), arn) } : undefined;
  } catch (error) {
    return { failure: toReadFailure(error) };
  }
}

function toReadFailure(error: unknown): ReadFailure {
  return { message: toMessage(error), isDenied: isAccessDenied(error) };
}

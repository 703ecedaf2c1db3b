import {
  type InstanceStatus as Ec2InstanceStatus,
  type Filter,
  type InstanceStatusSummary,
  paginateDescribeInstanceStatus,
} from '@aws-sdk/client-ec2';
import type { FailedCheck, ScheduledEvent } from '../cluster/instance-status.ts';
import type { Aws } from './account.ts';
import { collectPages } from './call.ts';

const PAGE_SIZE = 1000;
const CHECKS = ['system', 'instance'] as const;
const EVENT_CODES = ['instance-reboot', 'system-reboot', 'system-maintenance', 'instance-retirement', 'instance-stop'];

/** EC2 lists an event for up to a week after it is over, and only its description says so. */
const CLOSED = /^\s*\[(Completed|Cancell?ed)\]/i;

/**
 * Those of the whole region. Filters of different names must all hold, so each check takes a call. That of attached
 * volumes is left out, since the volume may be a pod's.
 */
export async function listFailedChecks(aws: Aws): Promise<FailedCheck[]> {
  const found = await Promise.all(
    CHECKS.map(async (check) =>
      (await queryStatuses(aws, { Name: `${check}-status.status`, Values: ['impaired'] })).flatMap((status) => {
        const since = findFailure(check === 'system' ? status.SystemStatus : status.InstanceStatus);
        return since === undefined ? [] : { instanceId: status.InstanceId ?? '', check, since };
      }),
    ),
  );
  return found.flat();
}

export async function listScheduledEvents(aws: Aws): Promise<ScheduledEvent[]> {
  const statuses = await queryStatuses(aws, { Name: 'event.code', Values: EVENT_CODES });
  return statuses.flatMap(({ InstanceId: instanceId = '', Events = [] }) =>
    Events.flatMap(({ InstanceEventId, Code: code = '', NotBefore, NotAfter, Description = '' }) =>
      NotBefore && EVENT_CODES.includes(code)
        ? {
            instanceId,
            id: InstanceEventId ?? code,
            code,
            start: NotBefore.getTime(),
            end: NotAfter?.getTime(),
            closed: CLOSED.test(Description),
          }
        : [],
    ),
  );
}

/** Since when the check has failed. A filter's match is not taken on trust. */
function findFailure({ Status, Details = [] }: InstanceStatusSummary = {}): number | undefined {
  const failed = Status === 'impaired' ? Details.find((detail) => detail.Status === 'failed') : undefined;
  return failed?.ImpairedSince?.getTime();
}

async function queryStatuses({ ec2, options }: Aws, filter: Filter): Promise<Ec2InstanceStatus[]> {
  const paginator = paginateDescribeInstanceStatus(
    { client: ec2, pageSize: PAGE_SIZE },
    { Filters: [filter] },
    options,
  );
  const pages = await collectPages('ec2:DescribeInstanceStatus', paginator);
  return pages.flatMap(({ InstanceStatuses = [] }) => InstanceStatuses);
}

import { DescribeInstanceRefreshesCommand, DescribeScalingActivitiesCommand } from '@aws-sdk/client-auto-scaling';
import type { ObservedPool } from '../cluster/scaling-data.ts';
import { shorten } from '../text/printable.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';

// What a group has been doing. Both lists come newest first.

const REFRESHING = ['Pending', 'InProgress', 'Baking', 'Cancelling', 'RollbackInProgress'];
const MAX_MESSAGE = 300;

/** The failure among the group's latest launches, unless one has been begun since that did not fail. */
export async function findLaunchFailure(
  { autoScaling, options }: Aws,
  AutoScalingGroupName: string,
): Promise<ObservedPool['failure']> {
  const command = new DescribeScalingActivitiesCommand({ AutoScalingGroupName, MaxRecords: 20 });
  const { Activities = [] } = await call('autoscaling:DescribeScalingActivities', autoScaling.send(command, options));
  const launch = Activities.find(
    ({ Description = '' }) => !/^(Terminating|Detaching|Attaching|Moving)/.test(Description),
  );
  if (launch?.StatusCode !== 'Failed' || !launch.StartTime) return undefined;
  return { at: launch.StartTime.getTime(), message: shorten(launch.StatusMessage ?? 'the launch failed', MAX_MESSAGE) };
}

export async function findRefresh(
  { autoScaling, options }: Aws,
  AutoScalingGroupName: string,
): Promise<string | undefined> {
  const command = new DescribeInstanceRefreshesCommand({ AutoScalingGroupName, MaxRecords: 1 });
  const [refresh] =
    (await call('autoscaling:DescribeInstanceRefreshes', autoScaling.send(command, options))).InstanceRefreshes ?? [];
  return refresh?.Status && REFRESHING.includes(refresh.Status)
    ? `the instance refresh ${refresh.InstanceRefreshId} is ${refresh.Status}`
    : undefined;
}

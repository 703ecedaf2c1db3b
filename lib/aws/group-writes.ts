import {
  CreateOrUpdateTagsCommand,
  DeleteAutoScalingGroupCommand,
  DeleteTagsCommand,
  ResumeProcessesCommand,
  SetDesiredCapacityCommand,
  SetInstanceProtectionCommand,
  SuspendProcessesCommand,
  TerminateInstanceInAutoScalingGroupCommand,
  UpdateAutoScalingGroupCommand,
} from '@aws-sdk/client-auto-scaling';
import { MAX_PROTECTED_IDS } from '../cluster/group.ts';
import type { GroupRemoval } from '../planner/actions.ts';
import { toChunks } from '../primitives/collections.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';

// The calls that change a group. They are made only under the Lease.

export async function setDesiredSize(
  { autoScaling, options }: Aws,
  AutoScalingGroupName: string,
  DesiredCapacity: number,
): Promise<void> {
  const command = new SetDesiredCapacityCommand({ AutoScalingGroupName, DesiredCapacity, HonorCooldown: false });
  await call('autoscaling:SetDesiredCapacity', autoScaling.send(command, options));
}

export async function setProtection(
  { autoScaling, options }: Aws,
  AutoScalingGroupName: string,
  ids: string[],
  ProtectedFromScaleIn: boolean,
): Promise<void> {
  for (const InstanceIds of toChunks(ids, MAX_PROTECTED_IDS)) {
    const command = new SetInstanceProtectionCommand({ AutoScalingGroupName, InstanceIds, ProtectedFromScaleIn });
    await call('autoscaling:SetInstanceProtection', autoScaling.send(command, options));
  }
}

/** The call has no token, and a repeat may lower the size again, so it is sent once. */
export async function removeInstance(
  aws: Aws,
  InstanceId: string,
  { group, keepsSize = false, raiseTo }: GroupRemoval,
): Promise<void> {
  const { autoScalingOnce, options } = aws;
  if (raiseTo !== undefined) await setDesiredSize(aws, group, raiseTo);
  const command = new TerminateInstanceInAutoScalingGroupCommand({
    InstanceId,
    ShouldDecrementDesiredCapacity: !keepsSize,
  });
  await call('autoscaling:TerminateInstanceInAutoScalingGroup', autoScalingOnce.send(command, options));
}

export async function setMinimum(
  { autoScaling, options }: Aws,
  AutoScalingGroupName: string,
  MinSize: number,
): Promise<void> {
  const command = new UpdateAutoScalingGroupCommand({ AutoScalingGroupName, MinSize });
  await call('autoscaling:UpdateAutoScalingGroup', autoScaling.send(command, options));
}

export async function setRebalancing(
  { autoScaling, options }: Aws,
  AutoScalingGroupName: string,
  isOn: boolean,
): Promise<void> {
  const input = { AutoScalingGroupName, ScalingProcesses: ['AZRebalance'] };
  await (isOn
    ? call('autoscaling:ResumeProcesses', autoScaling.send(new ResumeProcessesCommand(input), options))
    : call('autoscaling:SuspendProcesses', autoScaling.send(new SuspendProcessesCommand(input), options)));
}

export async function setTag(
  { autoScaling, options }: Aws,
  group: string,
  Key: string,
  { value, propagates }: { value: string; propagates: boolean },
): Promise<void> {
  const Tags = [{ ...toResource(group), Key, Value: value, PropagateAtLaunch: propagates }];
  await call('autoscaling:CreateOrUpdateTags', autoScaling.send(new CreateOrUpdateTagsCommand({ Tags }), options));
}

export async function removeTag({ autoScaling, options }: Aws, group: string, Key: string): Promise<void> {
  const command = new DeleteTagsCommand({ Tags: [{ ...toResource(group), Key }] });
  await call('autoscaling:DeleteTags', autoScaling.send(command, options));
}

/** Never forced, so Auto Scaling itself refuses while the group has an instance. */
export async function deleteGroup({ autoScaling, options }: Aws, AutoScalingGroupName: string): Promise<void> {
  const command = new DeleteAutoScalingGroupCommand({ AutoScalingGroupName });
  await call('autoscaling:DeleteAutoScalingGroup', autoScaling.send(command, options));
}

function toResource(group: string): { ResourceId: string; ResourceType: string } {
  return { ResourceId: group, ResourceType: 'auto-scaling-group' };
}

import {
  SetDesiredCapacityCommand,
  SetInstanceProtectionCommand,
  TerminateInstanceInAutoScalingGroupCommand,
} from '@aws-sdk/client-auto-scaling';
import { chunks } from '../model/collections.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';

// The calls that change a group's size. They are made only under the Lease.

const MAX_PROTECTED_IDS = 50;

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
  for (const InstanceIds of chunks(ids, MAX_PROTECTED_IDS)) {
    const command = new SetInstanceProtectionCommand({ AutoScalingGroupName, InstanceIds, ProtectedFromScaleIn });
    await call('autoscaling:SetInstanceProtection', autoScaling.send(command, options));
  }
}

/** The call has no token, and a repeat may lower the size again, so it is sent once. */
export async function removeInstance(
  { autoScalingOnce, options }: Aws,
  InstanceId: string,
  keepsSize = false,
): Promise<void> {
  const command = new TerminateInstanceInAutoScalingGroupCommand({
    InstanceId,
    ShouldDecrementDesiredCapacity: !keepsSize,
  });
  await call('autoscaling:TerminateInstanceInAutoScalingGroup', autoScalingOnce.send(command, options));
}

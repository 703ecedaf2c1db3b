import { AttachInstancesCommand, LaunchInstancesCommand } from '@aws-sdk/client-auto-scaling';
import { type _InstanceType, CreateFleetCommand, type CreateFleetRequest } from '@aws-sdk/client-ec2';
import * as z from 'zod';
import type { LaunchIntent } from '../cluster/formats/launches.ts';
import { SECOND } from '../primitives/time.ts';
import type { LaunchAnswer } from '../provisioning/launch-errors.ts';
import { isShortage } from '../provisioning/launch-errors.ts';
import type { Aws } from './account.ts';
import { AwsError, call, isRefusal } from './call.ts';

// The calls that add instances to a group. They are made only under the Lease.

/** The most instances that one call launches, and attaches. */
export const MAX_LAUNCHED = 100;
export const MAX_ATTACHED_IDS = 20;

/** These calls answer only once EC2 has found the capacity. */
const requestTimeout = 12 * SECOND;

/** Refusals that say nothing of the request, or that say that an earlier one with its token got through. */
const PASSING =
  /^(Throttling|RequestLimitExceeded|RequestExpired|ExpiredToken|Idempotent|ScalingActivityInProgress|ResourceContention)/;

const firstAttempt = z.object({ $metadata: z.object({ attempts: z.literal(1) }) });

/** EC2 has new types before the SDK knows their names. */
const instanceType = z.custom<_InstanceType>((name) => typeof name === 'string');

/** Raises the desired size by what it launches, and leaves nothing for the group to try later. */
export function launchInstances(
  { autoScaling, options }: Aws,
  { group, zone, capacity, token }: { group: string; zone: string; capacity: number; token: string },
): Promise<LaunchAnswer> {
  const command = new LaunchInstancesCommand({
    AutoScalingGroupName: group,
    AvailabilityZones: [zone],
    RequestedCapacity: capacity,
    ClientToken: token,
    RetryStrategy: 'none',
  });
  return readAnswer('autoscaling:LaunchInstances', autoScaling.send(command, { ...options, requestTimeout }));
}

/** The same intent, tags and price give the same request, which EC2 carries out once. */
export function createFleet(
  { ec2, options }: Aws,
  intent: LaunchIntent,
  tags: Record<string, string>,
  MaxPrice: string | undefined,
): Promise<LaunchAnswer> {
  const { token, source, subnet, zone, count, capacityType } = intent;
  const [LaunchTemplateId, Version] = source.split(':');
  const place = subnet ? { SubnetId: subnet } : { AvailabilityZone: zone };
  const Tags = Object.keys(tags)
    .sort()
    .map((Key) => ({ Key, Value: tags[Key] }));
  const request: CreateFleetRequest = {
    Type: 'instant',
    ClientToken: token,
    LaunchTemplateConfigs: [
      {
        LaunchTemplateSpecification: { LaunchTemplateId, Version },
        Overrides: [{ InstanceType: instanceType.parse(intent.instanceType), ...place, MaxPrice }],
      },
    ],
    TargetCapacitySpecification: { TotalTargetCapacity: count, DefaultTargetCapacityType: capacityType },
    TagSpecifications: (['instance', 'volume', 'fleet'] as const).map((ResourceType) => ({ ResourceType, Tags })),
  };
  return readAnswer('ec2:CreateFleet', ec2.send(new CreateFleetCommand(request), { ...options, requestTimeout }));
}

/** Raises the desired size by their number. The call has no token, so it is sent once. */
export async function attachInstances(
  { autoScalingOnce, options }: Aws,
  AutoScalingGroupName: string,
  InstanceIds: string[],
): Promise<void> {
  const command = new AttachInstancesCommand({ AutoScalingGroupName, InstanceIds });
  await call('autoscaling:AttachInstances', autoScalingOnce.send(command, options));
}

/** Whether nothing was done, and asking again would not help. The refusal of a retry says nothing of the attempt before. */
export function isLastingRefusal(error: unknown): boolean {
  return (
    error instanceof AwsError &&
    isRefusal(error) &&
    !PASSING.test(error.code) &&
    firstAttempt.safeParse(error.cause).success
  );
}

interface LaunchOutput {
  Instances?: { InstanceIds?: string[] | undefined; InstanceType?: string | undefined }[] | undefined;
  Errors?: { ErrorCode?: string | undefined; ErrorMessage?: string | undefined }[] | undefined;
}

/** Throws unless it is known what has been launched. */
async function readAnswer(action: string, pending: Promise<LaunchOutput>): Promise<LaunchAnswer> {
  try {
    const { Instances = [], Errors = [] } = await pending;
    const instances = Instances.flatMap(({ InstanceIds = [], InstanceType: type = '' }) =>
      InstanceIds.map((id) => ({ id, type })),
    );
    if (instances.length + Errors.length === 0) throw new Error('its answer names neither an instance nor an error');
    const errors = Errors.map(({ ErrorCode: code = 'Error', ErrorMessage = 'the launch failed' }) => ({
      code,
      message: `${code}: ${ErrorMessage}`,
    }));
    return { instances, errors };
  } catch (cause) {
    const error = new AwsError(action, cause);
    const { code, message } = error;
    const isRefused = isLastingRefusal(error);
    if (!isRefused && !isShortage(code)) throw error;
    return { instances: [], errors: [{ code, message }], isRefused };
  }
}

import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';
import { findGroup, listPropagatedTags } from './definitions.ts';
import type { Launches } from './launches.ts';
import { awsError } from './lifecycle.ts';
import type { Moto } from './moto.ts';
import { autoScalingAnswer, parseQuery, toTagRecord } from './query.ts';

// https://docs.aws.amazon.com/autoscaling/ec2/userguide/ec2-auto-scaling-detach-attach-instances.html

const MOST_INSTANCES = 20;

/** moto attaches anything, even twice. One instance that cannot be attached has the whole call refused. */
export async function attachInstances(
  moto: Moto,
  launches: Launches,
  { action, input }: AwsCall,
  findState: (id: string) => string | undefined,
): Promise<Answer> {
  const { AutoScalingGroupName: name, InstanceIds: ids = [] } = parseQuery(input);
  const group = await findGroup(moto, name);
  if (!group) return awsError('ValidationError', `AutoScalingGroup name not found - ${name}`);
  const { Reservations } = await moto.ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values: ids }] });
  const instances = Reservations.flatMap(({ Instances }) => Instances);

  const findObstacle = (id: string) => {
    const { State, Placement, Tags } = instances.find(({ InstanceId }) => InstanceId === id) ?? {};
    if (!State) return `Invalid Instance ID(s): [${id}]`;
    const owner = toTagRecord(Tags)['aws:autoscaling:groupName'];
    return (
      ((findState(id) ?? State.Name) !== 'running' &&
        `Instance ${id} is not in correct state. Instance(s) must be in 'running' state.`) ||
      (owner && `The instance ${id} is already part of AutoScalingGroup:${owner}.`) ||
      (!group.AvailabilityZones.includes(Placement.AvailabilityZone) &&
        `The instance ${id} is not in one of the Availability Zones of the group.`)
    );
  };
  const refusal =
    ((ids.length === 0 || ids.length > MOST_INSTANCES) && `From 1 to ${MOST_INSTANCES} instances can be attached.`) ||
    (new Set(ids).size < ids.length && 'An instance is named twice.') ||
    ids.map(findObstacle).find(Boolean) ||
    refuseAboveMaximum(launches, group, ids.length);
  if (refusal) return awsError('ValidationError', refusal);

  const Tags = listPropagatedTags(group);
  if (Tags.length > 0) await moto.ec2.createTags({ Resources: ids, Tags });
  await addMembers(moto, launches, group, ids, ids.length);
  for (const id of ids) launches.attached.add(id);
  return autoScalingAnswer(action);
}

export function refuseAboveMaximum(launches: Launches, group, added: number) {
  const desired = (launches.desiredOf(group.AutoScalingGroupName) ?? group.DesiredCapacity) + added;
  return desired > group.MaxSize && `New desired capacity ${desired} is above the max-size:${group.MaxSize}.`;
}

/** Raises the desired size by `added`, where moto makes it the number of members. */
export async function addMembers({ autoScaling }: Moto, launches: Launches, group, ids: string[], added: number) {
  const { AutoScalingGroupName } = group;
  if (ids.length === 0) return;
  await autoScaling.attachInstances({ AutoScalingGroupName, InstanceIds: ids });
  const unmet = launches.desiredOf(AutoScalingGroupName);
  const DesiredCapacity = group.DesiredCapacity + added;
  if (unmet !== undefined) launches.leaveUnmet(AutoScalingGroupName, unmet + added);
  if (DesiredCapacity !== group.Instances.length + ids.length)
    await autoScaling.setDesiredCapacity({ AutoScalingGroupName, DesiredCapacity });
}

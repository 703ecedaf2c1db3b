import type { Answer } from '../front.ts';
import { addMembers, refuseAboveMaximum } from './attach.ts';
import type { AwsCall } from './call.ts';
import type { Capacity } from './capacity.ts';
import { findCapacityType, findGroup, findGroupTemplate, listPropagatedTags, listSubnets } from './definitions.ts';
import type { Launches } from './launches.ts';
import { awsError } from './lifecycle.ts';
import type { Moto } from './moto.ts';
import type { Delivery, Order } from './orders.ts';
import { autoScalingAnswer, parseQuery, toTagRecord } from './query.ts';

// https://docs.aws.amazon.com/autoscaling/ec2/userguide/launch-instances-synchronously.html

const MISMATCH = awsError('IdempotentParameterMismatch', 'The client token was used with other parameters.');
const MOST_INSTANCES = 100;
const LONGEST_TOKEN = 64;

/** moto lacks this call. Like moto's own launches, it weighs every type as it does the group's first. */
export function launchInstances(moto: Moto, launches: Launches, capacity: Capacity, call: AwsCall): Promise<Answer> {
  return capacity.answerOnce(call, MISMATCH, async () => {
    const request = parseQuery(call.input);
    const { AutoScalingGroupName, ClientToken, RetryStrategy } = request;
    const group = await findGroup(moto, AutoScalingGroupName);
    if (!group) return awsError('ValidationError', `AutoScalingGroup name not found - ${AutoScalingGroupName}`);
    if (group.WarmPoolConfiguration) return awsError('UnsupportedOperation', 'Warm pools are not supported.');

    const template = await findGroupTemplate(moto, group);
    const capacityType = findCapacityType(group, template);
    const overrides = group.MixedInstancesPolicy?.LaunchTemplate.Overrides ?? [];
    const weight = Number(overrides[0]?.WeightedCapacity ?? 1);
    const count = Math.ceil(request.RequestedCapacity / weight);
    const place = await findPlace(moto, group, request);
    const refusal =
      (!template && 'The group has to use a launch template.') ||
      (capacityType === 'mixed' && 'A group that combines On-Demand and Spot Instances is not supported.') ||
      (!(count >= 1 && count <= MOST_INSTANCES) && `From 1 to ${MOST_INSTANCES} instances can be launched.`) ||
      (!(ClientToken?.length <= LONGEST_TOKEN) && `A client token has at most ${LONGEST_TOKEN} characters.`) ||
      (!place && "One of the group's Availability Zones or subnets has to be specified.") ||
      refuseAboveMaximum(launches, group, Number(request.RequestedCapacity));
    if (refusal) return awsError('ValidationError', refusal);

    const orders = (overrides.length > 0 ? overrides : [{}]).map(
      ({ InstanceType: type = template.LaunchTemplateData.InstanceType }): Order => ({
        ...place,
        template,
        type,
        isSpot: capacityType === 'spot',
        tags: { instance: toTagRecord(listPropagatedTags(group)) },
        token: ClientToken,
      }),
    );
    const message = launches.failing.get(AutoScalingGroupName);
    const error = { code: 'InsufficientInstanceCapacity', message };
    const { deliveries, ids } = message
      ? { deliveries: orders.map((order) => ({ order, ids: [], error })), ids: [] }
      : await capacity.fulfil(moto, orders, count);
    const desired = launches.desiredOf(AutoScalingGroupName) ?? group.DesiredCapacity;
    await addMembers(moto, launches, group, ids, ids.length * weight);
    if (ids.length < count && RetryStrategy === 'retry-with-group-configuration')
      launches.leaveUnmet(AutoScalingGroupName, desired + count * weight);
    for (const id of ids) launches.versions.set(id, template.VersionNumber);
    return autoScalingAnswer(call.action, { AutoScalingGroupName, ClientToken, ...describeDeliveries(deliveries) });
  });
}

/** The one zone of the group's that the request comes to. */
async function findPlace(moto: Moto, group, { AvailabilityZones, SubnetIds }) {
  const subnets = await listSubnets(moto, group.VPCZoneIdentifier ? group.VPCZoneIdentifier.split(',') : []);
  const places = group.AvailabilityZones.flatMap((zone) => {
    const local = subnets.filter(({ AvailabilityZone }) => AvailabilityZone === zone);
    return (local.length > 0 ? local : [{}]).map(({ SubnetId: subnet }) => ({ zone, subnet }));
  }).filter(
    ({ zone, subnet }) => (AvailabilityZones ?? [zone]).includes(zone) && (SubnetIds ?? [subnet]).includes(subnet),
  );
  const isOne = new Set([...places.map(({ zone }) => zone), ...(AvailabilityZones ?? [])]).size === 1;
  return isOne ? places[0] : undefined;
}

function describeDeliveries(deliveries: Delivery[]) {
  const describe = ({ type, zone, subnet, isSpot }: Order) => ({
    InstanceType: type,
    MarketType: isSpot ? 'Spot' : 'OnDemand',
    SubnetId: subnet,
    AvailabilityZone: zone,
  });
  return {
    Instances: deliveries.flatMap(({ order, ids }) => (ids.length > 0 ? { ...describe(order), InstanceIds: ids } : [])),
    Errors: deliveries.flatMap(({ order, error }) =>
      error ? { ...describe(order), ErrorCode: error.code, ErrorMessage: error.message } : [],
    ),
  };
}

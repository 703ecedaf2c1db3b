import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';
import type { Capacity } from './capacity.ts';
import { findTemplate, listSubnets } from './definitions.ts';
import type { Moto } from './moto.ts';
import type { Delivery, Order } from './orders.ts';
import type { Prices } from './prices.ts';
import { ec2Answer, ec2Error, parseQuery, toTagRecord } from './query.ts';

// https://docs.aws.amazon.com/AWSEC2/latest/APIReference/API_CreateFleet.html

const MISMATCH = ec2Error('IdempotentParameterMismatch', 'The client token was used with other parameters.');
const TAGGABLE = ['fleet', 'instance', 'volume'];
const MOST_TAGS = 50;
const LONGEST_TOKEN = 64;

/** An instant fleet. moto's own ignores the token, the template's version and all overrides but the first. */
export function createFleet(moto: Moto, capacity: Capacity, prices: Prices, call: AwsCall): Promise<Answer> {
  return capacity.answerOnce(call, MISMATCH, async () => {
    const request = parseQuery(call.input);
    const refusal = findRefusal(request);
    if (refusal) return ec2Error('InvalidParameterValue', refusal);
    const orders = await listOrders(moto, request).catch((error) => error);
    if (orders instanceof Error) return ec2Error(orders.name, orders.message);

    const { AllocationStrategy = '' } = (orders[0].isSpot ? request.SpotOptions : request.OnDemandOptions) ?? {};
    const rank = ({ priority, type, zone, isSpot }) =>
      AllocationStrategy.endsWith('prioritized')
        ? priority
        : ((isSpot ? prices.findSpot(type, zone) : prices.onDemand.get(type)) ?? Number.MAX_VALUE);
    const { fleetId, deliveries } = await capacity.fulfil(
      moto,
      orders.sort((one, other) => rank(one) - rank(other)),
      Number(request.TargetCapacitySpecification.TotalTargetCapacity),
    );
    return ec2Answer(call.action, {
      fleetId,
      errorSet: deliveries
        .filter(({ error }) => error)
        .map((each) => ({ ...describeOrder(each), errorCode: each.error.code, errorMessage: each.error.message })),
      fleetInstanceSet: deliveries
        .filter(({ ids }) => ids.length > 0)
        .map((each) => ({ ...describeOrder(each), instanceIds: each.ids, instanceType: each.order.type })),
    });
  });
}

function findRefusal({ Type, ClientToken = '', LaunchTemplateConfigs = [], TagSpecification = [], ...request }) {
  const { TotalTargetCapacity, DefaultTargetCapacityType } = request.TargetCapacitySpecification ?? {};
  const keys = TagSpecification.map(({ Tag = [] }) => Tag.map(({ Key }) => Key));
  return (
    (Type !== 'instant' && 'The sandbox has only fleets of the type instant.') ||
    (ClientToken.length > LONGEST_TOKEN && `A client token has at most ${LONGEST_TOKEN} characters.`) ||
    (!(TotalTargetCapacity > 0 && DefaultTargetCapacityType) && 'The target capacity and its type are required.') ||
    (LaunchTemplateConfigs.length === 0 && 'A launch template is required.') ||
    (LaunchTemplateConfigs.some(({ LaunchTemplateSpecification: given }) => !given?.Version) &&
      "The launch template's version is required.") ||
    (LaunchTemplateConfigs.some(
      ({ LaunchTemplateSpecification: given }) => given.LaunchTemplateId && given.LaunchTemplateName,
    ) &&
      'A launch template is given by its id or by its name, and not by both.') ||
    (TagSpecification.some(({ ResourceType }) => !TAGGABLE.includes(ResourceType)) &&
      'That is not a taggable resource type for this operation.') ||
    (keys.flat().some((key) => key.startsWith('aws:')) && "Tag keys starting with 'aws:' are reserved.") ||
    (keys.some((own) => new Set(own).size < own.length) && 'Duplicate tag key specified.') ||
    (keys.some((own) => own.length > MOST_TAGS) && `A resource has at most ${MOST_TAGS} tags.`)
  );
}

async function listOrders(moto: Moto, { LaunchTemplateConfigs, TagSpecification = [], ...request }) {
  const shared = {
    isSpot: request.TargetCapacitySpecification.DefaultTargetCapacityType === 'spot',
    tags: Object.fromEntries(TagSpecification.map(({ ResourceType, Tag }) => [ResourceType, toTagRecord(Tag)])),
    token: request.ClientToken,
  };
  const orders: (Order & { priority: number })[] = [];
  for (const { LaunchTemplateSpecification, Overrides = [{}] } of LaunchTemplateConfigs) {
    const template = await findTemplate(moto, LaunchTemplateSpecification);
    if (!template)
      throw Object.assign(new Error('The launch template or its version does not exist.'), {
        name: 'InvalidLaunchTemplateId.NotFound',
      });
    for (const { InstanceType, SubnetId, AvailabilityZone, ImageId, Priority } of Overrides) {
      const [subnet] = await listSubnets(moto, SubnetId ? [SubnetId] : []);
      orders.push({
        ...shared,
        template,
        type: InstanceType ?? template.LaunchTemplateData.InstanceType,
        zone: subnet?.AvailabilityZone ?? AvailabilityZone ?? `${moto.region}a`,
        subnet: SubnetId,
        image: ImageId,
        priority: Number(Priority ?? Number.MAX_VALUE),
      });
    }
  }
  return orders;
}

/** An override that named a subnet is reported without its zone. */
function describeOrder({ order: { template, type, zone, subnet, isSpot } }: Delivery) {
  return {
    launchTemplateAndOverrides: {
      launchTemplateSpecification: { launchTemplateId: template.LaunchTemplateId, version: template.VersionNumber },
      overrides: { instanceType: type, ...(subnet ? { subnetId: subnet } : { availabilityZone: zone }) },
    },
    lifecycle: isSpot ? 'spot' : 'on-demand',
  };
}

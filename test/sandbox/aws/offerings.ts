import { remember } from '../../../lib/primitives/collections.ts';
import type { AwsCall } from './call.ts';
import type { Moto } from './moto.ts';
import { ec2Answer, parseQuery } from './query.ts';

const typesByRegion = new Map<string, Promise<string[]>>();

/** EC2's filters take wildcards, and moto's filter of offerings does not. */
export async function describeOfferings({ ec2, region }: Moto, { action, input }: AwsCall) {
  const { LocationType, Filter = [] } = parseQuery(input);
  const types = await remember(typesByRegion, region, async () =>
    (await ec2.describeInstanceTypeOfferings({})).InstanceTypeOfferings.map(({ InstanceType }) => InstanceType),
  );
  const expand = (pattern: string) => {
    const form = new RegExp(`^${pattern.replace(/[^\w*-]/g, '\\$&').replaceAll('*', '.*')}$`);
    return [pattern, ...types.filter((type) => form.test(type))];
  };
  const Filters = Filter.map(({ Name, Value }) => ({
    Name,
    Values: Name === 'instance-type' ? Value.flatMap(expand) : Value,
  }));
  const { InstanceTypeOfferings = [] } = await ec2.describeInstanceTypeOfferings({ LocationType, Filters });
  return ec2Answer(action, {
    instanceTypeOfferingSet: InstanceTypeOfferings.map(({ InstanceType, Location }) => ({
      instanceType: InstanceType,
      locationType: LocationType,
      location: Location,
    })),
  });
}

import {
  DescribeAvailabilityZonesCommand,
  paginateDescribeInstanceTypeOfferings,
  paginateDescribeSubnets,
} from '@aws-sdk/client-ec2';
import { compareBy, groupBy } from '../primitives/collections.ts';
import type { Aws } from './account.ts';
import { call, collectPages } from './call.ts';
import { LastingFacts } from './lasting-facts.ts';

const PAGE_SIZE = 1000;

type ZonesByType = Map<string | undefined, string[]>;
type ZoneNames = Map<string | undefined, string | undefined>;

const offered = new LastingFacts<ZonesByType>();

const named = new LastingFacts<ZoneNames>();

/** The names of the region's zones, by their ids. An id is the same in every account, and a name is not. */
export async function nameZones(aws: Aws): Promise<ZoneNames> {
  const [names = new Map()] = await named.find(aws, ['all'], async () => {
    const answer = aws.ec2.send(new DescribeAvailabilityZonesCommand({}), aws.options);
    const { AvailabilityZones = [] } = await call('ec2:DescribeAvailabilityZones', answer);
    return new Map([['all', new Map(AvailabilityZones.map(({ ZoneId, ZoneName }) => [ZoneId, ZoneName]))]]);
  });
  return names;
}

/** The zones that offer each of the types that match some patterns. */
export async function listOfferedZones(aws: Aws, patterns: string[]): Promise<ZonesByType> {
  const key = patterns.join();
  const [zones = new Map()] = await offered.find(aws, [key], async () => {
    const paginator = paginateDescribeInstanceTypeOfferings(
      { client: aws.ec2, pageSize: PAGE_SIZE },
      { LocationType: 'availability-zone', Filters: [{ Name: 'instance-type', Values: patterns }] },
      aws.options,
    );
    const pages = await collectPages('ec2:DescribeInstanceTypeOfferings', paginator);
    const all = pages.flatMap(({ InstanceTypeOfferings = [] }) => InstanceTypeOfferings);
    const byType = [...groupBy(all, ({ InstanceType }) => InstanceType)];
    return new Map([
      [key, new Map(byType.map(([type, own]) => [type, own.flatMap(({ Location }) => Location ?? [])]))],
    ]);
  });
  return zones;
}

/** For each zone, the one of these subnets that has the most addresses left. */
export async function chooseSubnets(
  { ec2, options }: Aws,
  ids: string[],
): Promise<Map<string | undefined, string | undefined>> {
  if (ids.length === 0) return new Map();
  const paginator = paginateDescribeSubnets(
    { client: ec2 },
    { Filters: [{ Name: 'subnet-id', Values: ids }] },
    options,
  );
  const subnets = (await collectPages('ec2:DescribeSubnets', paginator)).flatMap(({ Subnets = [] }) => Subnets);
  const fullestFirst = subnets.sort(compareBy(({ AvailableIpAddressCount = 0 }) => AvailableIpAddressCount));
  return new Map(fullestFirst.map(({ AvailabilityZone, SubnetId }) => [AvailabilityZone, SubnetId]));
}

import type { Cluster } from '../../sandbox/cluster.ts';
import type { GroupOptions } from '../../sandbox/machines.ts';
import { pool } from '../../sandbox/pools.ts';
import { getSpotPrice, INSTANCE_TYPES, type InstanceType } from './instance-types.ts';
import type { Workload } from './workloads.ts';

const NAMES = INSTANCE_TYPES.map(({ name }) => name);

/** The groups of each layout, by the type that their template names. */
export const LAYOUTS = {
  groups: NAMES.map((type) => ({ type, settings: {} })),
  flexible: [{ type: 'm6i.large', settings: { instanceTypes: NAMES } }],
};
export type Layout = keyof typeof LAYOUTS;

const WITHOUT_WAITS = {
  interruptions: { loadBalancerDelay: '0s' },
  scaling: {
    scaleDown: { after: '0s', delayAfterScaleUp: '0s', delayAfterFailure: '0s' },
    consolidation: { after: '0s' },
  },
};

export const getPrice = ({ capacityType }: Workload, type: InstanceType, zone: string) =>
  capacityType === 'spot' ? getSpotPrice(type, zone) : type.price;

export function setPrices({ aws: { prices } }: Cluster, zones: string[]) {
  for (const type of INSTANCE_TYPES) {
    prices.onDemand.set(type.name, type.price);
    for (const zone of zones) prices.setSpot(type.name, getSpotPrice(type, zone), zone);
  }
}

/** A group of one type, with a template of its own, over some zones. */
export async function createGroup(
  cluster: Cluster,
  { zones, capacityType }: Pick<Workload, 'zones' | 'capacityType'>,
  { name, type, size = 0, input: more = {}, ...options }: GroupOptions & { type: string; size?: number },
) {
  const { ec2, autoScaling, inTurn } = cluster.sandbox.moto;
  const Filters = [
    { Name: 'availability-zone', Values: zones },
    { Name: 'default-for-az', Values: ['true'] },
  ];
  const { Subnets } = await inTurn(() => ec2.describeSubnets({ Filters }));
  const LaunchTemplateName = `${cluster.name}-${name}`;
  const market = capacityType === 'spot' && { InstanceMarketOptions: { MarketType: 'spot' } };
  const LaunchTemplateData = { ImageId: 'ami-0123456789abcdef0', InstanceType: type, ...market };
  await inTurn(() => ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData }));
  const input = {
    LaunchTemplate: { LaunchTemplateName, Version: '1' },
    AvailabilityZones: zones,
    VPCZoneIdentifier: Subnets.map(({ SubnetId }) => SubnetId).join(),
    ...more,
  };
  const made = await pool(cluster, name, size, { ...options, input });
  // A group that evens out its zones leaves Poolkeeper no choice of zone.
  await inTurn(() =>
    autoScaling.suspendProcesses({ AutoScalingGroupName: made.group, ScalingProcesses: ['AZRebalance'] }),
  );
  return made;
}

/** Makes the layout's groups, empty and over all the workload's zones, and has Poolkeeper scale them. */
export async function createPools(cluster: Cluster, workload: Workload, layout: Layout) {
  setPrices(cluster, workload.zones);
  const pools = [];
  for (const { type, settings } of LAYOUTS[layout]) {
    const { config } = await createGroup(cluster, workload, { name: layout === 'flexible' ? layout : type, type });
    pools.push({ ...config, ...settings });
  }
  cluster.configure({ ...WITHOUT_WAITS, pools });
}

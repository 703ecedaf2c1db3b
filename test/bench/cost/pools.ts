import { pool } from '../../integration/pools.ts';
import type { Cluster } from '../../sandbox/cluster.ts';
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

function setPrices({ aws: { prices } }: Cluster, zones: string[]) {
  for (const type of INSTANCE_TYPES) {
    prices.onDemand.set(type.name, type.price);
    for (const zone of zones) prices.setSpot(type.name, getSpotPrice(type, zone), zone);
  }
}

/** Makes the layout's groups, empty and over all the workload's zones, and has Poolkeeper scale them. */
export async function createPools(cluster: Cluster, { zones, capacityType }: Workload, layout: Layout) {
  setPrices(cluster, zones);
  const { ec2, autoScaling } = cluster.sandbox.moto;
  const { Subnets } = await ec2.describeSubnets({ Filters: [{ Name: 'availability-zone', Values: zones }] });
  const pools = [];
  for (const { type, settings } of LAYOUTS[layout]) {
    const LaunchTemplateName = `${cluster.name}-${type}`;
    const market = capacityType === 'spot' && { InstanceMarketOptions: { MarketType: 'spot' } };
    await ec2.createLaunchTemplate({
      LaunchTemplateName,
      LaunchTemplateData: { ImageId: 'ami-0123456789abcdef0', InstanceType: type, ...market },
    });
    const input = {
      LaunchTemplate: { LaunchTemplateName, Version: '1' },
      AvailabilityZones: zones,
      VPCZoneIdentifier: Subnets.map(({ SubnetId }) => SubnetId).join(),
    };
    const { config, group } = await pool(cluster, layout === 'flexible' ? layout : type, 0, { input });
    // A group that evens out its zones leaves Poolkeeper no choice of zone.
    await autoScaling.suspendProcesses({ AutoScalingGroupName: group, ScalingProcesses: ['AZRebalance'] });
    pools.push({ ...config, ...settings });
  }
  cluster.configure({ ...WITHOUT_WAITS, pools });
}

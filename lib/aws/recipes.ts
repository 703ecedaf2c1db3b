import type { AutoScalingGroup, Instance, InstancesDistribution } from '@aws-sdk/client-auto-scaling';
import type { Group, Recipe } from '../cluster/group.ts';
import { listDistinct } from '../primitives/collections.ts';
import { toLeastType } from './instance-requirements.ts';

// What a group's description says about the instances that it launches.

export function toRecipe(group: AutoScalingGroup): Recipe {
  const { LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy, VPCZoneIdentifier, PlacementGroup } = group;
  const { LaunchTemplateSpecification = LaunchTemplate, Overrides = [] } = MixedInstancesPolicy?.LaunchTemplate ?? {};
  const templates = listDistinct([
    LaunchTemplateSpecification,
    ...Overrides.map((each) => each.LaunchTemplateSpecification),
  ]);
  const images = Overrides.map(({ ImageId = '' }) => ImageId);
  return {
    configuration: LaunchConfigurationName || undefined,
    templates: templates.map(({ LaunchTemplateId: id, LaunchTemplateName: name, Version }) => ({
      id,
      name,
      version: Version || '$Default',
    })),
    types: listDistinct(
      Overrides.map(({ InstanceType, InstanceRequirements: least }) => InstanceType ?? (least && toLeastType(least))),
    ),
    images: images.some(Boolean) ? listDistinct(images) : undefined,
    capacityType: MixedInstancesPolicy && findCapacityType(MixedInstancesPolicy.InstancesDistribution),
    spotMaxPrice: MixedInstancesPolicy?.InstancesDistribution?.SpotMaxPrice || undefined,
    subnets: VPCZoneIdentifier?.match(/[^\s,]+/g) ?? undefined,
    placementGroup: PlacementGroup || undefined,
  };
}

function findCapacityType(distribution: InstancesDistribution = {}): Recipe['capacityType'] {
  const { OnDemandBaseCapacity: base = 0, OnDemandPercentageAboveBaseCapacity: percentage = 100 } = distribution;
  if (percentage === 100) return 'on-demand';
  return percentage === 0 && base === 0 ? 'spot' : 'mixed';
}

export function toTemplateSource(id: string | undefined, version: string | number | undefined): string {
  return `${id}:${version}`;
}

export function findSource({ LaunchConfigurationName, LaunchTemplate }: Instance): string | undefined {
  const { LaunchTemplateId, Version = '' } = LaunchTemplate ?? {};
  return /^\d+$/.test(Version) ? toTemplateSource(LaunchTemplateId, Version) : LaunchConfigurationName || undefined;
}

/** https://docs.aws.amazon.com/autoscaling/ec2/userguide/ec2-auto-scaling-mixed-instances-groups-instance-weighting.html */
export function findWeighting({
  DesiredCapacityType: unit,
  MixedInstancesPolicy,
}: AutoScalingGroup): Group['weighting'] {
  if (unit === 'vcpu' || unit === 'memory-mib') return unit;
  const weights = (MixedInstancesPolicy?.LaunchTemplate?.Overrides ?? []).map(
    ({ InstanceType = '', WeightedCapacity }) => [InstanceType, Number(WeightedCapacity) || 1] as const,
  );
  return weights.some(([, weight]) => weight !== 1) ? Object.fromEntries(weights) : undefined;
}

export function findWeight({ WeightedCapacity, InstanceType = '' }: Instance, weighting: Group['weighting']): number {
  return Number(WeightedCapacity) || (typeof weighting === 'object' && weighting[InstanceType]) || 1;
}

export function explainUnsizable(group: AutoScalingGroup): string | undefined {
  const { Status, DesiredCapacityType = 'units', SuspendedProcesses = [], Instances = [] } = group;
  if (Status) return `its status is "${Status}"`;
  const unweighed = DesiredCapacityType !== 'units' && Instances.find(({ WeightedCapacity }) => !WeightedCapacity);
  if (unweighed) return `it is counted in ${DesiredCapacityType}, and ${unweighed.InstanceId} has no weight`;
  const suspended = SuspendedProcesses.find(
    ({ ProcessName }) => ProcessName === 'Launch' || ProcessName === 'Terminate',
  );
  return suspended && `its process ${suspended.ProcessName} is suspended`;
}

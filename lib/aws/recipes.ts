import type { AutoScalingGroup, Instance, InstanceRequirements } from '@aws-sdk/client-auto-scaling';
import type { Recipe } from '../cluster/group.ts';
import { ANY_TYPE, type InstanceType } from '../cluster/launch.ts';
import { MEBIBYTE } from '../cluster/quantity.ts';
import { listDistinct } from '../primitives/collections.ts';

// What a group's description says about the instances that it launches.

/** The pod limit of a t3.medium, for an instance of which only the least size is known. */
const MODEST_POD_LIMIT = 17;

export function toRecipe({ LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy }: AutoScalingGroup): Recipe {
  const { LaunchTemplateSpecification = LaunchTemplate, Overrides = [] } = MixedInstancesPolicy?.LaunchTemplate ?? {};
  const templates = listDistinct([
    LaunchTemplateSpecification,
    ...Overrides.map((each) => each.LaunchTemplateSpecification),
  ]);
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
  };
}

type Requirements = Pick<InstanceRequirements, 'VCpuCount' | 'MemoryMiB'> & { CpuManufacturers?: string[] | undefined };

export function toLeastType({ VCpuCount, MemoryMiB, CpuManufacturers }: Requirements): InstanceType {
  return {
    name: ANY_TYPE,
    architecture: CpuManufacturers?.join() === 'amazon-web-services' ? 'arm64' : 'amd64',
    hardware: { cpu: 1000 * (VCpuCount?.Min ?? 0), memory: MEBIBYTE * (MemoryMiB?.Min ?? 0) },
    podLimit: MODEST_POD_LIMIT,
  };
}

export function toTemplateSource(id: string | undefined, version: string | number | undefined): string {
  return `${id}:${version}`;
}

export function findSource({ LaunchConfigurationName, LaunchTemplate }: Instance): string | undefined {
  const { LaunchTemplateId, Version = '' } = LaunchTemplate ?? {};
  return /^\d+$/.test(Version) ? toTemplateSource(LaunchTemplateId, Version) : LaunchConfigurationName || undefined;
}

export function explainUnsizable(group: AutoScalingGroup): string | undefined {
  const { Status, DesiredCapacityType = 'units', SuspendedProcesses = [], MixedInstancesPolicy } = group;
  if (Status) return `its status is "${Status}"`;
  if (DesiredCapacityType !== 'units') return `its capacity is counted in ${DesiredCapacityType}, not in instances`;
  const weighted = MixedInstancesPolicy?.LaunchTemplate?.Overrides?.find(
    ({ WeightedCapacity }) => Number(WeightedCapacity || 1) !== 1,
  );
  if (weighted) return `its capacity is weighted (${weighted.InstanceType} counts as ${weighted.WeightedCapacity})`;
  const suspended = SuspendedProcesses.find(
    ({ ProcessName }) => ProcessName === 'Launch' || ProcessName === 'Terminate',
  );
  return suspended && `its process ${suspended.ProcessName} is suspended`;
}

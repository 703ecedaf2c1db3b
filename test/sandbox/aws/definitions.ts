import type { AutoScaling } from '@aws-sdk/client-auto-scaling';
import type { EC2 } from '@aws-sdk/client-ec2';

// What moto holds of a group and of what it launches from. These take no turn of their own.

export async function findGroup({ autoScaling }: { autoScaling: AutoScaling }, name: string) {
  return (await autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups[0];
}

export async function findTemplate({ ec2 }: { ec2: EC2 }, specification) {
  const { LaunchTemplateId, LaunchTemplateName, Version = '$Default' } = specification;
  const named = LaunchTemplateId ? { LaunchTemplateId } : { LaunchTemplateName };
  const described = await ec2.describeLaunchTemplateVersions({ ...named, Versions: [Version] }).catch(() => undefined);
  return described?.LaunchTemplateVersions[0];
}

export function findGroupTemplate(moto: { ec2: EC2 }, { LaunchTemplate, MixedInstancesPolicy }) {
  const specification = MixedInstancesPolicy?.LaunchTemplate.LaunchTemplateSpecification ?? LaunchTemplate;
  return specification && findTemplate(moto, specification);
}

export function findCapacityType({ MixedInstancesPolicy }, template) {
  if (!MixedInstancesPolicy) return template?.LaunchTemplateData.InstanceMarketOptions?.MarketType ?? 'on-demand';
  const { OnDemandBaseCapacity: base = 0, OnDemandPercentageAboveBaseCapacity: share = 100 } =
    MixedInstancesPolicy.InstancesDistribution ?? {};
  if (share === 100) return 'on-demand';
  return base === 0 && share === 0 ? 'spot' : 'mixed';
}

export function listPropagatedTags({ Tags }) {
  return Tags.filter(({ PropagateAtLaunch }) => PropagateAtLaunch).map(({ Key, Value }) => ({ Key, Value }));
}

export async function listSubnets({ ec2 }: { ec2: EC2 }, SubnetIds: string[]) {
  return SubnetIds.length > 0 ? (await ec2.describeSubnets({ SubnetIds })).Subnets : [];
}

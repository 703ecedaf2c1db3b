import type { AwsCall } from '../call.ts';
import { parseQuery, toTagRecord } from '../query.ts';
import { type Request, toRequestTagKeys } from './evaluate.ts';
import type { TaggedResources } from './tagged.ts';

const OF_FLEET = ['fleet', 'instance', 'volume', 'launch-template', 'image', 'subnet'];
const OF_INSTANCE = [...OF_FLEET.slice(1), 'network-interface', 'security-group'];

const toArn = ({ region }: AwsCall, account: string, type: string) =>
  `arn:aws:ec2:${region}:${type === 'image' ? '' : account}:${type}/any`;

/** An instant fleet runs its instances, tags them and passes their role, all with its caller's rights. */
export async function listFleetRequests(call: AwsCall, account: string, tagged: TaggedResources): Promise<Request[]> {
  const { LaunchTemplateConfigs, TagSpecification = [], TargetCapacitySpecification } = parseQuery(call.input);
  const { data, roles } = await tagged.readTemplate(call, LaunchTemplateConfigs[0].LaunchTemplateSpecification);
  const tags = new Map<string, Record<string, string>>();
  for (const { ResourceType, Tags, Tag } of [...(data.TagSpecifications ?? []), ...TagSpecification])
    tags.set(ResourceType, { ...tags.get(ResourceType), ...toTagRecord(Tags ?? Tag) });
  const ask = (action: string, type: string, more = {}) => ({
    action,
    resource: toArn(call, account, type),
    context: { ...toRequestTagKeys(tags.get(type) ?? {}), ...more },
  });
  const optional = [
    ...(data.KeyName ? ['key-pair'] : []),
    ...(TargetCapacitySpecification?.DefaultTargetCapacityType === 'spot' ? ['spot-instances-request'] : []),
  ];
  return [
    ...OF_FLEET.map((type) => ask('ec2:CreateFleet', type)),
    ...[...OF_INSTANCE, ...optional].map((type) => ask('ec2:RunInstances', type)),
    ...[...tags.keys()].map((type) =>
      ask('ec2:CreateTags', type, { 'ec2:CreateAction': type === 'fleet' ? 'CreateFleet' : 'RunInstances' }),
    ),
    ...roles.map((resource) => ({
      action: 'iam:PassRole',
      resource,
      context: { 'iam:PassedToService': 'ec2.amazonaws.com' },
    })),
  ];
}

/**
 * What LaunchInstances needs besides itself. AWS does not say how it asks, so a forward access session is assumed.
 * https://docs.aws.amazon.com/autoscaling/ec2/userguide/launching-instances-synchronous-provisioning.html
 */
export function listForwardedRequests(call: AwsCall, account: string): Request[] {
  const context = { 'aws:ViaAWSService': 'true' };
  return [
    { action: 'ec2:DescribeLaunchTemplateVersions', resource: '*', context },
    ...OF_FLEET.map((type) => ({ action: 'ec2:CreateFleet', resource: toArn(call, account, type), context })),
  ];
}

import {
  CreateTagsCommand,
  DeleteTagsCommand,
  type Instance as Ec2Instance,
  type Filter,
  paginateDescribeInstances,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import type { Instance } from '../cluster/instance.ts';
import { DETACHED_NODE_TAG, DETACHED_TAG, LAUNCH_TAGS } from '../cluster/instance.ts';
import { toChunks } from '../primitives/collections.ts';
import { findKarpenterPool } from '../providers/karpenter/generations.ts';
import type { Aws } from './account.ts';
import { call, collectPages } from './call.ts';
import { toTemplateSource } from './recipes.ts';
import { GROUP_TAG, listTaggedClusters, NODE_GROUP_TAG, toClusterTag, toTagRecord, toTags } from './tags.ts';

const MAX_FILTER_VALUES = 200;
/** Without one, EC2 tries to answer in one piece, and may time out in a large account. */
const PAGE_SIZE = 1000;

const STATES: Record<string, Instance['state']> = {
  stopping: 'going-down',
  'shutting-down': 'going-down',
  stopped: 'stopped',
  terminated: 'terminated',
};

/** The instances that EC2 knows of. It asks by filter, because one unknown id in a list of ids fails the whole call. */
export async function describeInstances(aws: Aws, ids: string[]): Promise<Instance[]> {
  const instances: Instance[] = [];
  for (const Values of toChunks(ids, MAX_FILTER_VALUES)) {
    instances.push(...(await queryInstances(aws, [{ Name: 'instance-id', Values }])));
  }
  return instances;
}

/** The instances that a cluster owns and that have one of the tags. */
export function findOwnedInstances(aws: Aws, cluster: string, tagKeys: string[]): Promise<Instance[]> {
  return queryInstances(aws, [
    { Name: 'tag-key', Values: tagKeys },
    { Name: `tag:${toClusterTag(cluster)}`, Values: ['owned'] },
  ]);
}

/** The instances that are tagged as detached with this value, and are not yet on their way out. */
export function findDetachedInstances(aws: Aws, by: string): Promise<Instance[]> {
  return queryInstances(aws, [
    { Name: `tag:${DETACHED_TAG}`, Values: [by] },
    { Name: 'instance-state-name', Values: ['pending', 'running', 'stopped'] },
  ]);
}

/** The instances that are tagged as launched with this value, in whatever state. */
export function findLaunchedInstances(aws: Aws, by: string): Promise<Instance[]> {
  return queryInstances(aws, [{ Name: `tag:${LAUNCH_TAGS.by}`, Values: [by] }]);
}

export async function tagAsDetached({ ec2, options }: Aws, ids: string[], by: string, node?: string): Promise<void> {
  const Tags = [{ Key: DETACHED_TAG, Value: by }, ...(node ? [{ Key: DETACHED_NODE_TAG, Value: node }] : [])];
  await call('ec2:CreateTags', ec2.send(new CreateTagsCommand({ Resources: ids, Tags }), options));
}

export async function untagAsDetached({ ec2, options }: Aws, id: string): Promise<void> {
  const Tags = [{ Key: DETACHED_TAG }, { Key: DETACHED_NODE_TAG }];
  await call('ec2:DeleteTags', ec2.send(new DeleteTagsCommand({ Resources: [id], Tags }), options));
}

async function queryInstances({ ec2, options }: Aws, Filters: Filter[]): Promise<Instance[]> {
  const paginator = paginateDescribeInstances({ client: ec2, pageSize: PAGE_SIZE }, { Filters }, options);
  const reservations = (await collectPages('ec2:DescribeInstances', paginator)).flatMap(
    ({ Reservations = [] }) => Reservations,
  );
  return reservations.flatMap(({ Instances = [] }) => Instances.map(toInstance));
}

export async function terminateInstance({ ec2, options }: Aws, id: string): Promise<void> {
  await call('ec2:TerminateInstances', ec2.send(new TerminateInstancesCommand({ InstanceIds: [id] }), options));
}

function toInstance(instance: Ec2Instance): Instance {
  const { InstanceId = '', State, LaunchTime, PrivateDnsName, ImageId, IamInstanceProfile, Tags } = instance;
  const tags = toTags(Tags);
  const dnsName = PrivateDnsName || undefined;
  const [detachedBy, launchedBy] = [tags.get(DETACHED_TAG), tags.get(LAUNCH_TAGS.by)];
  const [template, version] = [tags.get('aws:ec2launchtemplate:id'), tags.get('aws:ec2launchtemplate:version')];
  return {
    id: InstanceId,
    state: STATES[State?.Name ?? ''] ?? 'running',
    isPending: State?.Name === 'pending' || undefined,
    launchedAt: LaunchTime?.getTime() ?? 0,
    dnsName,
    type: instance.InstanceType,
    zone: instance.Placement?.AvailabilityZone,
    capacityType: instance.InstanceLifecycle === 'spot' ? 'spot' : 'on-demand',
    clusters: listTaggedClusters(tags),
    group: tags.get(GROUP_TAG),
    nodeGroup: tags.get(NODE_GROUP_TAG),
    karpenter: findKarpenterPool(toTagRecord(tags)),
    image: ImageId,
    source: template && version && toTemplateSource(template, version),
    profile: IamInstanceProfile?.Arn,
    detached: detachedBy === undefined ? undefined : { by: detachedBy, node: tags.get(DETACHED_NODE_TAG) ?? dnsName },
    launched:
      launchedBy === undefined
        ? undefined
        : { by: launchedBy, group: tags.get(LAUNCH_TAGS.group), token: tags.get(LAUNCH_TAGS.token) },
  };
}

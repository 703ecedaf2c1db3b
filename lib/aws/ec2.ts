import {
  type Instance as Ec2Instance,
  paginateDescribeInstances,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { chunks } from '../model/collections.ts';
import type { Instance } from '../model/instance.ts';
import type { Aws } from './account.ts';
import { allPages, call } from './call.ts';
import { clustersNamedBy, GROUP_TAG, NODE_GROUP_TAG, tagsOf } from './tags.ts';

const MAX_FILTER_VALUES = 200;

const STATES: Record<string, Instance['state']> = {
  stopping: 'going-down',
  'shutting-down': 'going-down',
  stopped: 'stopped',
  terminated: 'terminated',
};

/** The instances that EC2 knows of. It asks by filter, because one unknown id in a list of ids fails the whole call. */
export async function describeInstances({ ec2, options }: Aws, ids: string[]): Promise<Instance[]> {
  const instances: Instance[] = [];
  for (const Values of chunks(ids, MAX_FILTER_VALUES)) {
    const input = { Filters: [{ Name: 'instance-id', Values }] };
    const pages = await allPages('ec2:DescribeInstances', paginateDescribeInstances({ client: ec2 }, input, options));
    const reservations = pages.flatMap(({ Reservations = [] }) => Reservations);
    instances.push(...reservations.flatMap(({ Instances = [] }) => Instances.map(toInstance)));
  }
  return instances;
}

export async function terminateInstance({ ec2, options }: Aws, id: string): Promise<void> {
  await call('ec2:TerminateInstances', ec2.send(new TerminateInstancesCommand({ InstanceIds: [id] }), options));
}

function toInstance({ InstanceId = '', State, LaunchTime, PrivateDnsName, Tags }: Ec2Instance): Instance {
  const tags = tagsOf(Tags);
  return {
    id: InstanceId,
    state: STATES[State?.Name ?? ''] ?? 'running',
    launchedAt: LaunchTime?.getTime() ?? 0,
    dnsName: PrivateDnsName || undefined,
    clusters: clustersNamedBy(tags),
    group: tags.get(GROUP_TAG),
    nodeGroup: tags.get(NODE_GROUP_TAG),
  };
}

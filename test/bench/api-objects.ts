import type { Group } from '../../lib/cluster/group.ts';
import type { Node } from '../../lib/cluster/node.ts';
import type { Pod } from '../../lib/cluster/pod.ts';
import { formatTime } from '../../lib/primitives/time.ts';
import { queryAnswer } from '../sandbox/aws/launches.ts';

// A cluster in memory as the APIs would send it, with the bulk that real objects have and no decision uses.

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
const managedFields = [
  {
    manager: 'kubelet',
    fieldsV1: Object.fromEntries(times(80, (index) => [`f:field-number-${index}`, { '.': {}, 'f:name': {} }])),
  },
];
const env = times(25, (index) => ({
  name: `SETTING_NUMBER_${index}`,
  value: `https://service-${index}.shop.svc.cluster.local`,
}));
const images = times(50, (index) => ({
  names: [`example.com/shop/image-${index}@sha256:${'0'.repeat(64)}`],
  sizeBytes: 1e8,
}));

const quantities = ({ cpu, ...others }) => ({
  cpu: `${cpu}m`,
  ...Object.fromEntries(Object.entries(others).map(([name, amount]) => [name, String(amount)])),
});

export function apiPodOf({ namespace, name, uid, node, labels, createdAt, requirements }: Pod) {
  const { pods: _, ...requests } = requirements.requests;
  const termOf = ({ topologyKey, selector }) => ({ topologyKey, labelSelector: { matchExpressions: selector } });
  const resources = { requests: quantities(requests) };
  const scheduled = node ? { status: 'True' } : { status: 'False', reason: 'Unschedulable' };
  const lastTransitionTime = formatTime(createdAt);
  return {
    metadata: {
      namespace,
      name,
      uid,
      labels,
      managedFields,
      creationTimestamp: lastTransitionTime,
      ownerReferences: [{ kind: 'ReplicaSet', controller: true }],
    },
    spec: {
      nodeName: node,
      containers: [{ name: 'app', image: 'example.com/shop/app:1', env, resources, ports: [{ containerPort: 8080 }] }],
      tolerations: ['not-ready', 'unreachable'].map((key) => ({
        key: `node.kubernetes.io/${key}`,
        operator: 'Exists',
        effect: 'NoExecute',
      })),
      volumes: [{ name: 'kube-api-access', projected: {} }],
      affinity: {
        podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: requirements.antiAffinity.map(termOf) },
      },
      topologySpreadConstraints: requirements.spread.map(({ term, maxSkew }) => ({
        ...termOf(term),
        maxSkew,
        whenUnsatisfiable: 'DoNotSchedule',
      })),
    },
    status: {
      phase: node ? 'Running' : 'Pending',
      conditions: ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'].map((type) => ({
        type,
        lastTransitionTime,
        ...scheduled,
      })),
      containerStatuses: node ? [{ name: 'app', resources, allocatedResources: resources.requests }] : [],
    },
  };
}

export function apiNodeOf({ name, uid, instanceId, labels, taints, createdAt, allocatable }: Node) {
  const size = quantities(allocatable);
  return {
    metadata: { name, uid, labels, managedFields, resourceVersion: '1', creationTimestamp: formatTime(createdAt) },
    spec: { providerID: `aws:///zone/${instanceId}`, taints },
    status: { capacity: size, allocatable: size, images, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export const xml = (fields: object) =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('');
export const members = (items: object[]) => items.map((member) => xml({ member: xml(member) })).join('');

export function groupsAnswer(groups: Group[]) {
  const described = groups.map((group) => ({
    AutoScalingGroupName: group.name,
    DesiredCapacity: group.desired,
    MinSize: group.min,
    MaxSize: group.max,
    LaunchTemplate: xml({ LaunchTemplateName: 'node', Version: '1' }),
    AvailabilityZones: xml({ member: group.zones[0] }),
    Instances: members(
      group.members.map(({ id, zone }) => ({ InstanceId: id, LifecycleState: 'InService', AvailabilityZone: zone })),
    ),
  }));
  return queryAnswer('DescribeAutoScalingGroups', xml({ AutoScalingGroups: members(described) }));
}

export function instancesAnswer(ids: string[]) {
  const tagSet = times(15, (index) => xml({ item: xml({ key: `tag-${index}`, value: 'x'.repeat(200) }) })).join('');
  const items = ids.map((instanceId) => xml({ item: xml({ instanceId, launchTime: formatTime(0), tagSet }) }));
  const reservationSet = xml({ item: xml({ instancesSet: items.join('') }) });
  return { status: 200, body: xml({ DescribeInstancesResponse: xml({ reservationSet }) }) };
}

import { listDistinct } from '../primitives/collections.ts';
import type { Member } from './group.ts';
import type { Instance } from './instance.ts';
import type { Launch } from './launch.ts';
import type { Node } from './node.ts';
import { type CapacityType, type Priced, type Product, toProductKey } from './prices.ts';
import type { ObservedPool } from './scaling-data.ts';
import { TYPE_LABEL, ZONE_LABEL } from './selector.ts';
import type { ClusterSnapshot } from './snapshot.ts';

const CAPACITY_TYPE_LABELS = ['karpenter.sh/capacity-type', 'eks.amazonaws.com/capacityType'];

/** A label can hold anything, and a group that selects by attributes names no type. */
const TYPE_NAME = /^[a-z0-9-]{1,15}\.[a-z0-9-]{1,15}$/;

/** By their keys. */
export type WantedProducts = Record<CapacityType, Map<string, Product>>;

interface Machine {
  node: Node;
  instance: Instance | undefined;
  member: Member | undefined;
}

/** What a node's machine is billed as. Its labels count only where EC2 was not asked. */
export function identifyMachine({ node: { compute, labels }, instance, member }: Machine): Priced | undefined {
  const instanceType = instance?.type ?? member?.type ?? labels[TYPE_LABEL];
  if (compute !== 'ec2' || instanceType === undefined) return undefined;
  const isSpot = CAPACITY_TYPE_LABELS.some((label) => labels[label]?.toLowerCase() === 'spot');
  return {
    instanceType,
    os: labels['kubernetes.io/os'] === 'windows' ? 'windows' : 'linux',
    zone: instance?.zone ?? member?.zone ?? labels[ZONE_LABEL] ?? '',
    capacityType: instance?.capacityType ?? (isSpot ? 'spot' : 'on-demand'),
  };
}

/** What the cluster's pools can launch, and what its nodes are. */
export function listWantedProducts(
  { nodes, instances, groups }: Pick<ClusterSnapshot, 'nodes' | 'instances' | 'groups'>,
  pools: ObservedPool[],
): WantedProducts {
  const byId = new Map(instances.map((instance) => [instance.id, instance]));
  const members = new Map(groups.flatMap((group) => group.members.map((member) => [member.id, member])));
  const machines = nodes.map((node) =>
    identifyMachine({ node, instance: byId.get(node.instanceId ?? ''), member: members.get(node.instanceId ?? '') }),
  );
  const all = [...pools.flatMap(({ launch }) => (launch ? listLaunchable(launch) : [])), ...listDistinct(machines)];
  const wanted: WantedProducts = { 'on-demand': new Map(), spot: new Map() };
  for (const { capacityType, instanceType, os } of all)
    if (TYPE_NAME.test(instanceType))
      wanted[capacityType].set(toProductKey({ instanceType, os }), { instanceType, os });
  return wanted;
}

function listLaunchable({ types, flexibleTypes = [], os, capacityType = 'on-demand' }: Launch): Omit<Priced, 'zone'>[] {
  const capacityTypes: CapacityType[] = capacityType === 'mixed' ? ['on-demand', 'spot'] : [capacityType];
  return [...types, ...flexibleTypes].flatMap(({ name }) =>
    capacityTypes.map((each) => ({ instanceType: name, os, capacityType: each })),
  );
}

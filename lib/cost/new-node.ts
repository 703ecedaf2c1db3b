import type { Member } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import type { FindPrice } from '../cluster/prices.ts';
import { toCapacityType } from '../cluster/prices.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import { compareBy } from '../primitives/collections.ts';

export interface NewNode {
  node: Node;
  instance: Instance;
  member: Member;
  /** Those of its DaemonSets. */
  pods: Pod[];
}

/** An offering that has been launched and is Ready. */
export function createNode(
  { group, scaling }: ScalablePool,
  offering: Offering,
  { name, now, findPrice }: { name: string; now: number; findPrice: FindPrice },
): NewNode {
  const { zone, sample, capacity, daemons } = offering;
  const { types, sources, os } = scaling.launch;
  const capacityType = toCapacityType(offering.capacityType);
  // A group that chooses is planned for by its lightest type, at the price of the dearest such.
  const [chosen] = types.toSorted(
    compareBy(
      (each) => (typeof group.weighting === 'object' ? (group.weighting[each.name] ?? 1) : 1),
      (each) => -(findPrice({ instanceType: each.name, os, zone, capacityType }) ?? Number.POSITIVE_INFINITY),
    ),
  );
  const type = offering.instanceType ?? chosen?.name;
  const { nodeGroup } = group;
  return {
    member: { id: name, lifecycle: 'InService', weight: scaling.weight, zone, type, source: sources[0] },
    instance: {
      id: name,
      state: 'running',
      launchedAt: now,
      type,
      zone,
      capacityType,
      clusters: [],
      group: group.name,
      nodeGroup,
    },
    node: {
      name,
      uid: name,
      resourceVersion: '1',
      instanceId: name,
      compute: 'ec2',
      kubelet: 'ready',
      unschedulable: false,
      labels: { ...sample.labels, [HOSTNAME_LABEL]: name },
      taints: sample.taints,
      createdAt: now,
      kubeletSince: now,
      capacity,
      allocatable: sample.allocatable,
    },
    pods: daemons.map((daemon, index) => ({
      ...daemon,
      name: `${name}-${index}`,
      uid: `${name}-${index}`,
      node: name,
      kind: 'daemon',
      controller: 'DaemonSet',
      finished: false,
      priority: 0,
      graceSeconds: 0,
      createdAt: now,
      finalizers: [],
      toleratesCordon: true,
      volumeClaims: [],
    })),
  };
}

import { groupBy, listDistinct } from '../primitives/collections.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { findEarliest } from '../primitives/time.ts';
import { readPoolState } from './formats/pool-state.ts';
import type { Group } from './group.ts';
import { readDeclared } from './group-tags.ts';
import { listHardware } from './launch.ts';
import type { Node } from './node.ts';
import { isWorkload } from './pod.ts';
import { isAccelerator, listExtendedResources, NVIDIA_GPU, pickSmallest } from './resources.ts';
import type { ClusterSnapshot } from './snapshot.ts';

/** Tells Cluster Autoscaler to wait for a GPU. */
const ACCELERATOR_LABEL = 'k8s.amazonaws.com/accelerator';

/**
 * Gives the function that lists the extended resources that a node is expected to offer: those that its claim or its pool's
 * hardware, tags or other nodes tell of, and that some pod asks for. That a node lacks any other matters to no one.
 * Each comes with the time since which some pod has waited for it.
 */
export function indexExpectedResources(snapshot: ClusterSnapshot): (node: Node) => Map<string, number | undefined> {
  const requirements = new Set(snapshot.pods.filter(isWorkload).map((pod) => pod.requirements));
  const requested = new Set([...requirements].flatMap(({ requests }) => listExtendedResources(requests)));
  if (requested.size === 0) return () => new Map();
  const unbound = snapshot.pods.filter(({ node, finished }) => !node && !finished);
  const findWait = (name: string): number | undefined =>
    findEarliest(unbound.map(({ requirements, createdAt }) => (requirements.requests[name] ? createdAt : undefined)));
  const waits = new Map([...requested].map((name) => [name, findWait(name)]));

  const offered = new Map(snapshot.nodes.map((node) => [node.instanceId, listExtendedResources(node.allocatable)]));
  const byInstance = new Map<string | undefined, string[]>();
  for (const group of snapshot.groups) {
    const ofGroup = listPromised(group, snapshot);
    for (const alike of groupBy(group.members, ({ type, source }) => `${type} ${source}`).values()) {
      const expected = listDistinct([...ofGroup, ...alike.flatMap(({ id }) => offered.get(id) ?? [])]);
      for (const { id } of alike) byInstance.set(id, expected);
    }
  }
  for (const { instanceId, allocatable } of snapshot.scalingData?.claimedNodes ?? [])
    if (instanceId) byInstance.set(instanceId, listExtendedResources(allocatable));
  return ({ instanceId, labels }) => {
    const expected = byInstance.get(instanceId) ?? [];
    const labelled = ACCELERATOR_LABEL in labels && !expected.some(isAccelerator) ? [NVIDIA_GPU] : [];
    const asked = [...expected, ...labelled].filter((name) => waits.has(name));
    return new Map(asked.map((name) => [name, waits.get(name)]));
  };
}

function listPromised(group: Group, { scalingData }: ClusterSnapshot): string[] {
  const { launch, state: text } = scalingData?.pools.find((pool) => pool.group === group.name) ?? {};
  const learned = ignoreUnreadable(readPoolState(text, group.name))?.learned;
  return [
    pickSmallest(launch?.types.map((type) => listHardware(type, launch)) ?? []),
    readDeclared(group).resources,
    learned && learned.definition === launch?.definition ? learned.template.allocatable : {},
  ].flatMap(listExtendedResources);
}

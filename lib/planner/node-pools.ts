import { recordOf } from '../cluster/formats/drain-record.ts';
import { type Group, isGroupOf } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { poolOf } from '../interruption/policy.ts';
import { by, remember } from '../primitives/collections.ts';

export const NO_POOL = '(no pool)';

export interface Census {
  name: string;
  group: Group | undefined;
  nodes: Node[];
}

/** Every pool that is listed, has a group or has nodes, under the name that plans give it. */
export function poolsIn({ nodes, groups, instances, scalingData }: ClusterSnapshot, cluster: ClusterConfig): Census[] {
  const pools = new Map<string, Census>();
  const pool = (name: string): Census => remember(pools, name, () => ({ name, group: undefined, nodes: [] }));
  for (const { name } of cluster.pools) pool(name);
  const byMember = new Map<string | undefined, Census>();
  for (const group of groups) {
    const listed =
      cluster.pools.find((each) => isGroupOf(each, group)) ??
      scalingData?.pools.find((each) => each.group === group.name);
    const own = Object.assign(pool(listed?.name ?? group.nodeGroup ?? group.name), { group });
    for (const { id } of group.members) byMember.set(id, own);
  }
  const byId = new Map(instances.map((instance) => [instance.id, instance]));
  for (const node of nodes) {
    const named = (): string =>
      recordOf(node)?.pool ?? poolOf(cluster, byId.get(node.instanceId ?? '') ?? {}, node) ?? NO_POOL;
    (byMember.get(node.instanceId) ?? pool(named())).nodes.push(node);
  }
  return [...pools.values()].sort(by(({ name }) => name));
}

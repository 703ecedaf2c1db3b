import type { NodePool } from '../cluster/node-pool.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { buildStateNodes } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { buildNodePools } from '../planner/node-pools.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';

export const NO_POOL = '(no pool)';

export type ShownPool = Pick<NodePool, 'name' | 'config' | 'group' | 'nodes' | 'offerings'>;

/** Every pool that is listed, has a group or has nodes, once for each name that plans give them. */
export function listShownPools(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): ShownPool[] {
  const nodes = buildStateNodes(snapshot, config, now);
  const pools = buildNodePools(snapshot, nodes, config, now);
  const placed = new Set(pools.flatMap((pool) => pool.nodes));
  const unplaced = {
    name: NO_POOL,
    config: undefined,
    group: undefined,
    offerings: [],
    nodes: nodes.filter((each) => !placed.has(each)),
  };
  const shown = [...pools, unplaced].filter((pool) => pool.config ?? pool.group ?? pool.nodes.length > 0);
  return [...groupBy<ShownPool, string>(shown, ({ name }) => name)]
    .map(([name, namesakes]) => ({
      name,
      config: namesakes.find((pool) => pool.config)?.config,
      group: namesakes.find((pool) => pool.group)?.group,
      nodes: namesakes.flatMap((pool) => pool.nodes),
      offerings: namesakes.flatMap((pool) => pool.offerings),
    }))
    .sort(compareBy(({ name }) => name));
}

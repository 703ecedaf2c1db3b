import type { NodePool } from '../cluster/node-pool.ts';
import type { ClusterSettings, PoolConfig } from '../config/schema.ts';
import type { Sleep } from './schedule.ts';

/** Keeps a misspelt name from putting to sleep the very pool that was to stay awake. */
export function spareUnlisted(sleep: Sleep | undefined, pools: NodePool[], config: ClusterSettings): Sleep | undefined {
  const isFound = (listed: PoolConfig): boolean =>
    pools.some(({ config: own, group, lifecycle }) => own === listed && (group ?? lifecycle?.resource.identity));
  const isMissed = (listed: PoolConfig): boolean => listed.sleep === false && !listed.decommission && !isFound(listed);
  return sleep && { ...sleep, sparesUnlisted: config.pools.some(isMissed) };
}

import { findAutoscaler } from '../../cluster/group-tags.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { observePools } from '../../controllers/observe/pools.ts';
import { rebalancesUndrained } from '../../disruption/zones.ts';
import { listAutoscalers } from '../../kube/autoscalers.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { addHooks, observeGroups } from '../../providers/groups/find.ts';
import { type Finding, fail, pass, toSuspendCommand, warn } from './check.ts';

export async function judgePools(cluster: Cluster): Promise<Finding[]> {
  const { pools, groups: found } = await observePools(cluster, await observeGroups(cluster), {}, Date.now());
  const groups = await addHooks(cluster.aws, found);
  if (pools.length === 0 && !cluster.config.scaling.enabled) return [pass('none is sized now')];
  if (pools.length === 0) return [warn('there is none to size', 'List them under pools, or set scaling.discover.')];
  const autoscalers = await listAutoscalers(cluster.kube);
  const findings = pools.flatMap(({ name, group: groupName, problem, error, unsized }) => {
    const group = groups.find((each) => each.name === groupName);
    if (!group || error || problem)
      return fail(`${name}: ${problem ?? error}`, 'Mend the pool, or list it with "scaling: false".');
    const autoscaler = findAutoscaler(group, cluster.config.name, autoscalers);
    if (autoscaler && !unsized) {
      return warn(
        `${name} is left to Cluster Autoscaler (${autoscaler.name})`,
        'To hand it over, take it from that one by its tags or flags.',
      );
    }
    if (!rebalancesUndrained(group, cluster.config.interruptions)) return [];
    return warn(
      `${name} evens out its zones with no hook to drain what it ends, so only nodes of its fullest zones can be removed`,
      `List it under provision.terminateHooks, or run: ${toSuspendCommand(group)}`,
    );
  });
  return findings.length > 0 ? findings : [pass(listDistinct(pools.map(({ name }) => name)).join(', '))];
}

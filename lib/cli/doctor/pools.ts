import { autoscalerOf } from '../../decide/scale/tags.ts';
import { listAutoscalers } from '../../kube/autoscalers.ts';
import type { Cluster } from '../../observe/fleet.ts';
import { observeGroups } from '../../observe/groups.ts';
import { observePools } from '../../observe/pools.ts';
import { type Finding, failed, ok, warning } from './check.ts';

export async function judgePools(cluster: Cluster): Promise<Finding[]> {
  const { pools, groups } = await observePools(cluster, await observeGroups(cluster));
  if (pools.length === 0) return [warning('there is none to size', 'List them under pools, or set scaling.discover.')];
  const autoscalers = await listAutoscalers(cluster.kube);
  const findings = pools.flatMap(({ name, group: groupName, problem, error }) => {
    const group = groups.find((each) => each.name === groupName);
    if (!group) return failed(`${name}: ${problem ?? error}`, 'Mend the pool, or list it with "scaling: false".');
    const autoscaler = autoscalerOf(group, cluster.config.name, autoscalers);
    return autoscaler
      ? warning(
          `${name} is left to Cluster Autoscaler (${autoscaler.name})`,
          'To hand it over, take it from that one by its tags or flags.',
        )
      : [];
  });
  return findings.length > 0 ? findings : [ok(pools.map(({ name }) => name).join(', '))];
}

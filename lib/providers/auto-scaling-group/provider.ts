import { deleteGroup } from '../../aws/group-writes.ts';
import { deleteIfEmpty, groupLifecycle } from '../groups/lifecycle.ts';
import { listGroupPools } from '../groups/listing.ts';
import { groupScaler } from '../groups/scaling.ts';
import type { Provider } from '../provider.ts';
import { autoScalingGroupRules } from './rules.ts';

export const autoScalingGroupProvider: Provider = {
  ...groupLifecycle,
  rules: autoScalingGroupRules,
  scaler: groupScaler,
  list: (cluster, known) => {
    const names = known.groups.filter(({ nodeGroup }) => !nodeGroup).map(({ name }) => name);
    return listGroupPools(cluster, 'AutoScalingGroup', names, known);
  },
  delete: (cluster, lease, { id, group }) => deleteIfEmpty(cluster, lease, group, (aws) => deleteGroup(aws, id.name)),
};

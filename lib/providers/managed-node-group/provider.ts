import { deleteNodeGroup } from '../../aws/node-groups.ts';
import { selectsGroups } from '../../config/settings.ts';
import { deleteIfEmpty, groupLifecycle } from '../groups/lifecycle.ts';
import { listGroupPools } from '../groups/listing.ts';
import { groupScaler } from '../groups/scaling.ts';
import type { Provider } from '../provider.ts';
import { observeRoleUsers } from './roles.ts';
import { managedNodeGroupRules } from './rules.ts';

export const managedNodeGroupProvider: Provider = {
  ...groupLifecycle,
  rules: managedNodeGroupRules,
  scaler: groupScaler,
  list: (cluster, known) => {
    const names = [...cluster.config.pools.filter((pool) => !selectsGroups(pool)), ...known.groups].map(
      ({ nodeGroup }) => nodeGroup,
    );
    return listGroupPools(cluster, 'NodeGroup', names, known);
  },
  inspect: observeRoleUsers,
  delete: (cluster, lease, { id, group }) =>
    deleteIfEmpty(cluster, lease, group, (aws) => deleteNodeGroup(aws, cluster.config.name, id.name)),
};

import { matchesPattern } from '../../primitives/pattern.ts';
import { chooseGroupReplacement, groupFreezing } from '../groups/rules.ts';
import type { PoolRules } from '../pool-rules.ts';

export const managedNodeGroupRules: PoolRules = {
  ...groupFreezing,
  configKey: 'nodeGroup',
  // https://docs.aws.amazon.com/eks/latest/userguide/managed-node-groups.html
  drainsItself: true,
  identify: ({ nodeGroup }) => (nodeGroup ? { kind: 'NodeGroup', name: nodeGroup } : undefined),
  isMeantBy: ({ nodeGroup, autoScalingGroup }, { name, group }) =>
    (nodeGroup !== undefined && matchesPattern(nodeGroup, name)) ||
    (autoScalingGroup !== undefined && group !== undefined && matchesPattern(autoScalingGroup, group)),
  // It keeps its name when it is made again, and its group does not.
  toStateName: ({ name }) => `nodegroup/${name}`,
  followsZonalShifts: true,
  // EKS does nothing about scheduled maintenance, and a check that still fails is one that Auto Scaling has let pass.
  chooseReplacement: (interrupted) =>
    chooseGroupReplacement(interrupted, !['scheduled-maintenance', 'status-check'].includes(interrupted.reason)),
};

import { matchesPattern } from '../../primitives/pattern.ts';
import { chooseGroupReplacement, groupFreezing } from '../groups/rules.ts';
import type { PoolRules } from '../pool-rules.ts';

export const autoScalingGroupRules: PoolRules = {
  ...groupFreezing,
  configKey: 'autoScalingGroup',
  drainsItself: false,
  identify: ({ group }) => (group ? { kind: 'AutoScalingGroup', name: group } : undefined),
  isMeantBy: ({ autoScalingGroup }, { name }) =>
    autoScalingGroup !== undefined && matchesPattern(autoScalingGroup, name),
  toStateName: ({ name }) => name,
  chooseReplacement: chooseGroupReplacement,
};

import * as z from 'zod';
import { poolRetiring } from './retirement.ts';
import { poolSizing } from './scaling.ts';
import { steering } from './signals.ts';
import { anyName, groupName, requireMatch, requireOneOf } from './values.ts';

export const pool = z
  .strictObject({
    name: anyName,
    autoScalingGroup: groupName.optional(),
    nodeGroup: anyName.optional(),
    karpenter: requireMatch(
      /^((nodepool|provisioner)\/)?[^/]+$/,
      'the name of a Karpenter pool, which may begin with "nodepool/" or "provisioner/"',
    ).optional(),
    ...poolSizing,
    ...poolRetiring,
    ...steering,
  })
  .check(requireOneOf('autoScalingGroup', 'nodeGroup', 'karpenter'))
  .refine(({ min = 0, max = min }) => min <= max, { error: 'must not be more than max', path: ['min'] })
  .superRefine((each, context) => {
    const keys =
      each.karpenter === undefined
        ? []
        : Object.keys(each).filter((key) => key in poolSizing || key === 'signals' || key === 'pin');
    const message = 'does not apply to a Karpenter pool, which Karpenter sizes itself';
    for (const key of keys) context.addIssue({ code: 'custom', path: [key], message });
  })
  .refine(({ karpenter, roll }) => karpenter === undefined || !roll?.enabled, {
    error: 'does not apply to a Karpenter pool, since Karpenter replaces drifted nodes itself',
    path: ['roll'],
  });

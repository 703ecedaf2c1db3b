import * as z from 'zod';
import { groupPattern, someTags } from './aws-values.ts';
import { requireMatch, requireOneOf } from './checks.ts';
import { poolRetiring } from './retirement.ts';
import { poolSizing } from './scaling.ts';
import { steering } from './signals.ts';
import { anyName } from './values.ts';

/** With one, the entry would list no pool that exists, and the pool that it means could be retired as an orphan. */
const noPastedSpace = z.refine<string>((name) => !name.includes('\u00a0'), {
  error: 'must not have a no-break space (U+00A0)',
});

export const pool = z
  .strictObject({
    name: anyName,
    autoScalingGroup: groupPattern.check(noPastedSpace).optional(),
    nodeGroup: anyName.check(noPastedSpace).optional(),
    karpenter: requireMatch(
      /^((nodepool|provisioner)\/)?[^/]+$/,
      'the name of a Karpenter pool, which may begin with "nodepool/" or "provisioner/"',
    )
      .check(noPastedSpace)
      .optional(),
    tags: someTags.optional(),
    sleep: z.boolean().optional(),
    repair: z.literal(false).optional(),
    nodeRole: requireMatch(
      /^(arn:aws[a-z-]*:iam::\d{12}:role\/([\w+=,.@-]+\/)*)?[\w+=,.@-]{1,64}$/,
      'the name or the ARN of an IAM role',
    ).optional(),
    ...poolSizing,
    ...poolRetiring,
    ...steering,
  })
  .check(requireOneOf('autoScalingGroup', 'nodeGroup', 'karpenter', 'tags'))
  .refine(({ min = 0, max = min }) => min <= max, { error: 'must not be more than max', path: ['min'] })
  .refine(({ instanceTypes }) => instanceTypes?.length !== 0, {
    error: 'must name at least one type',
    path: ['instanceTypes'],
  })
  .refine(({ instanceTypes, nodeGroup }) => instanceTypes === undefined || nodeGroup === undefined, {
    error: 'applies only to an autoScalingGroup, since EKS decides what a managed node group launches',
    path: ['instanceTypes'],
  })
  .refine(({ nodeRole, instanceTypes }) => nodeRole === undefined || instanceTypes !== undefined, {
    error: 'applies only with instanceTypes',
    path: ['nodeRole'],
  })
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

import * as z from 'zod';
import { karpenterPoolSchema } from './karpenter.ts';
import { instant } from './time.ts';

export const instanceSchema = z.object({
  id: z.string(),
  /** EC2's six states, as far as a drain tells them apart. */
  state: z.enum(['running', 'going-down', 'stopped', 'terminated']),
  /** The latest start: it moves when a stopped instance is started again. */
  launchedAt: instant,
  dnsName: z.string().optional(),
  /** The clusters that its tags name. */
  clusters: z.array(z.string()),
  group: z.string().optional(),
  nodeGroup: z.string().optional(),
  karpenter: karpenterPoolSchema.optional(),
  image: z.string().optional(),
  /** The launch template and version that its tags name. */
  source: z.string().optional(),
});
export type Instance = z.output<typeof instanceSchema>;

export function isOff(instance: Instance | undefined): boolean {
  return instance?.state === 'stopped' || instance?.state === 'terminated';
}

import * as z from 'zod';
import { instant } from '../primitives/time.ts';
import { karpenterPoolSchema } from '../providers/karpenter/generations.ts';
import { capacityTypeSchema } from './prices.ts';

/** The tags that an instance gets before it is detached: which deployment did that for which cluster, and its Node. */
export const DETACHED_TAG = 'poolkeeper.dev/detached';
export const DETACHED_NODE_TAG = 'poolkeeper.dev/node';

/** The tags of an instance that is launched outside its group: by which deployment and cluster, for which group, and in which call. */
export const LAUNCH_TAGS = {
  by: 'poolkeeper.dev/launched',
  group: 'poolkeeper.dev/group',
  token: 'poolkeeper.dev/token',
};

export function toDetachedTag({ owner, name }: { owner: string; name: string }): string {
  return `${owner}/${name}`;
}

export const instanceSchema = z.object({
  id: z.string(),
  /** EC2's six states, as far as a drain tells them apart. */
  state: z.enum(['running', 'going-down', 'stopped', 'terminated']),
  /** It counts as running, and is not yet. */
  isPending: z.boolean().optional(),
  /** The latest start: it moves when a stopped instance is started again. */
  launchedAt: instant,
  dnsName: z.string().optional(),
  type: z.string().optional(),
  zone: z.string().optional(),
  capacityType: capacityTypeSchema.optional(),
  /** The clusters that its tags name. */
  clusters: z.array(z.string()),
  group: z.string().optional(),
  nodeGroup: z.string().optional(),
  karpenter: karpenterPoolSchema.optional(),
  image: z.string().optional(),
  /** The launch template and version that its tags name. */
  source: z.string().optional(),
  /** The ARN of its instance profile. */
  profile: z.string().optional(),
  /** What its tags say, if Poolkeeper has set out to detach it. */
  detached: z.object({ by: z.string(), node: z.string().optional() }).optional(),
  /** What they say if Poolkeeper has launched it outside its group. */
  launched: z.object({ by: z.string(), group: z.string().optional(), token: z.string().optional() }).optional(),
});
export type Instance = z.output<typeof instanceSchema>;

export function isOff(instance: Instance | undefined): boolean {
  return instance?.state === 'stopped' || instance?.state === 'terminated';
}

/** Whether it is there, and neither starting nor on its way down. */
export function isTerminable(instance: Instance | undefined): boolean {
  return instance?.state === 'running' || instance?.state === 'stopped';
}

export function isAttachable({ state, isPending }: Instance): boolean {
  return state === 'running' && !isPending;
}

/** Whether the tags of an instance or group name clusters, and this one is not among them. */
export function namesOtherClusters(named: string[], cluster: string): boolean {
  return named.length > 0 && !named.includes(cluster);
}

// What a fleet is asked for.

import { randomUUID } from 'node:crypto';
import { toClusterTag } from '../../aws/tags.ts';
import { chooseSubnets } from '../../aws/zones.ts';
import type { LaunchIntent } from '../../cluster/formats/launches.ts';
import type { Group } from '../../cluster/group.ts';
import { LAUNCH_TAGS, toDetachedTag } from '../../cluster/instance.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import { toCapacityType } from '../../cluster/prices.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { LaunchRequest } from '../../planner/actions.ts';
import { InputError } from '../../primitives/errors.ts';
import { splitRequest } from './direct-launch.ts';

const MAX_INTENTS = 100;

export async function draftIntents(
  { aws }: Cluster,
  { group, scaling: { launch, state } }: ScalablePool,
  requests: LaunchRequest[],
  at: number,
): Promise<LaunchIntent[]> {
  const room = MAX_INTENTS - (state.intents?.length ?? 0);
  if (room <= 0) throw new InputError(`${MAX_INTENTS} launches are still unfinished`);
  const { subnets: ids = [] } = group.recipe ?? {};
  const subnets = await chooseSubnets(aws, ids);
  const [source = ''] = launch.sources;
  const capacityType = toCapacityType(launch.capacityType);
  return requests
    .flatMap(splitRequest)
    .slice(0, room)
    .map(({ instanceType = '', zone, count }) => {
      const subnet = subnets.get(zone);
      // EC2 would launch in the default VPC.
      if (!subnet && ids.length > 0) throw new InputError(`${group.name} has no subnet in ${zone}`);
      return { token: randomUUID(), at, group: group.name, instanceType, zone, count, source, subnet, capacityType };
    });
}

/** The group passes its tags on only when an instance is attached, which is after its boot may have read them. */
export function listTags(
  config: ClusterConfig,
  { name, tags, propagated = [] }: Group,
  { token }: LaunchIntent,
): Record<string, string> {
  const inherited = Object.entries(tags).filter(([key]) => propagated.includes(key) && !key.startsWith('aws:'));
  return {
    ...Object.fromEntries(inherited),
    [toClusterTag(config.name)]: 'owned',
    [LAUNCH_TAGS.by]: toDetachedTag(config),
    [LAUNCH_TAGS.group]: name,
    [LAUNCH_TAGS.token]: token,
  };
}

import { findLaunchedInstances } from '../../aws/ec2.ts';
import { describeGroups } from '../../aws/groups.ts';
import type { Group } from '../../cluster/group.ts';
import { findMember } from '../../cluster/group.ts';
import type { Instance } from '../../cluster/instance.ts';
import { isTerminable, toDetachedTag } from '../../cluster/instance.ts';
import type { Stored } from '../../cluster/snapshot.ts';
import { listDistinct } from '../../primitives/collections.ts';
import type { Cluster } from '../client-cache.ts';

export interface LaunchedReads {
  instances: Instance[];
  /** Those that they are for, and that no longer belong to the cluster by their tags or its settings. */
  groups: Group[];
}

/** The instances that we launched outside their groups. Undefined where there can be none, which spares the call. */
export async function observeLaunched(
  { config, aws }: Cluster,
  known: Group[],
  { intents = [] }: Stored,
): Promise<LaunchedReads | undefined> {
  if (intents.length === 0 && !config.pools.some(({ instanceTypes }) => instanceTypes)) return undefined;
  const instances = await findLaunchedInstances(aws, toDetachedTag(config));
  const outside = instances.filter((each) => isTerminable(each) && !known.some((group) => findMember(group, each.id)));
  const names = listDistinct([...outside.map(({ launched }) => launched?.group), ...intents.map(({ group }) => group)]);
  const unknown = names.filter((name) => !known.some((group) => group.name === name));
  return { instances, groups: await describeGroups(aws, unknown) };
}

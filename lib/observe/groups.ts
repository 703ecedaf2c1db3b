import { findGroups } from '../aws/groups.ts';
import { namedGroups } from '../config/schema.ts';
import { discoveryTag } from '../decide/scale/tags.ts';
import type { Group } from '../model/group.ts';
import type { Cluster } from './fleet.ts';

/** The groups that are tagged for the cluster or named in its settings. */
export function observeGroups({ config, aws }: Cluster): Promise<Group[]> {
  const { name, scaling } = config;
  return findGroups(aws, name, namedGroups(config), scaling.enabled && scaling.discover ? [discoveryTag(name)] : []);
}

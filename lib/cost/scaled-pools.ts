import { encodePoolState, readPoolState } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import { isDiscoverable, isTaggedFor } from '../cluster/group-tags.ts';
import type { ObservedPool } from '../cluster/scaling-data.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { selectsGroups } from '../config/settings.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { matchesPattern } from '../primitives/pattern.ts';
import { findOverlaps, isGroupOf } from '../providers/kinds.ts';

/** The groups that were read one by one, as a pass would have read them under these settings. */
export function toScaledPools(read: ObservedPool[], groups: Group[], config: ClusterConfig): ObservedPool[] {
  const overlaps = findOverlaps(config.pools, groups);
  return read.flatMap(({ launch, problem, error, ...observed }) => {
    const group = groups.find(({ name }) => name === (observed.group ?? observed.name));
    const pool = group && config.pools.find((each) => isGroupOf(each, group));
    if (!pool || pool.scaling === false) return [];
    const isUnseen = selectsGroups(pool) && !isTaggedFor(group, config.name) && !isDiscoverable(group, config.name);
    const flexibleTypes = launch?.flexibleTypes?.filter(({ name }) =>
      pool.instanceTypes?.some((pattern) => matchesPattern(pattern, name)),
    );
    return {
      name: pool.name,
      group: group.name,
      problem: overlaps.get(pool) ?? (isUnseen ? `${group.name} has no tag for the cluster` : problem),
      error,
      doubts: [],
      launch: launch && { ...launch, flexibleTypes: flexibleTypes?.length ? flexibleTypes : undefined },
      state: keepLearned(observed.state),
    };
  });
}

/** Of a pool's state, only what it has learned of its nodes. The rest is timers, and work that is under way. */
function keepLearned(text: string | undefined): string {
  const { learned, learnedTypes } = ignoreUnreadable(readPoolState(text, '')) ?? {};
  return encodePoolState({ version: 1, learned, learnedTypes });
}

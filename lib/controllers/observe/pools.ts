import pMap from 'p-map';
import { findLaunchFailure, findRefresh } from '../../aws/activities.ts';
import { type PoolState, readPoolState } from '../../cluster/formats/pool-state.ts';
import { countUnfilled, type Group } from '../../cluster/group.ts';
import { isDiscoverable } from '../../cluster/group-tags.ts';
import type { ObservedPool } from '../../cluster/scaling-data.ts';
import type { ClusterConfig, PoolConfig } from '../../config/schema.ts';
import { isSteered } from '../../config/settings.ts';
import { type StateData, toStateKey } from '../../kube/state.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import { POOLS_AT_ONCE } from '../../providers/groups/find.ts';
import { preloadLaunches, resolveImages } from '../../providers/groups/launch.ts';
import { findConfiguredRules, identifyGroup, isGroupOf } from '../../providers/kinds.ts';
import type { PoolReference } from '../../providers/pool-rules.ts';
import { findScaler } from '../../providers/registry.ts';
import type { Cluster } from '../client-cache.ts';

/** Auto Scaling's default quota of groups in a region. */
const MAX_POOLS = 500;

type Wanted = PoolReference & Pick<PoolConfig, 'name' | 'roll' | 'scaling' | 'instanceTypes'>;

interface Surroundings {
  known: Group[];
  state: StateData;
  isInspected(group: Group): boolean;
}

interface Found {
  observed: ObservedPool;
  group?: Group | undefined;
}

/** The pools to size or roll, each read by itself so that one that cannot be stops no other, and the groups behind them. */
export async function observePools(
  cluster: Cluster,
  known: Group[],
  state: StateData,
  isInspected: (group: Group) => boolean = () => true,
): Promise<{ pools: ObservedPool[]; groups: Group[] }> {
  const wanted = listWantedPools(cluster, known, state);
  if (wanted.length > MAX_POOLS)
    throw new Error(`It has ${wanted.length} pools to size, and ${MAX_POOLS} is the most that a pass reads`);
  // Whatever this fails to read is read pool by pool.
  await preloadLaunches(
    cluster.aws,
    known.filter((group) => wanted.some((pool) => isGroupOf(pool, group))),
  ).catch(() => undefined);
  const found = await pMap(wanted, (pool) => observePool(cluster, pool, { known, state, isInspected }), {
    concurrency: POOLS_AT_ONCE,
  });
  const groups = new Map(known.map((group) => [group.name, group]));
  const pools = found.map(({ observed, group }): ObservedPool => {
    if (!group) return observed;
    const first = found.find((each) => each.group?.name === group.name)?.observed ?? observed;
    if (first !== observed)
      return { name: observed.name, doubts: [], problem: `${group.name} is already the pool ${first.name}` };
    groups.set(group.name, group);
    return { ...observed, state: state[toStateKey(group.name)] };
  });
  return { pools, groups: [...groups.values()] };
}

function listWantedPools({ config }: Cluster, groups: Group[], state: StateData): Wanted[] {
  const { pools, scaling } = config;
  const isAmong = (some: Wanted[], group: Group): boolean => some.some((pool) => isGroupOf(pool, group));
  const toUnlisted = (group: Group): Wanted => {
    const { name } = identifyGroup(group);
    return {
      name: pools.some((pool) => pool.name === name) ? `${name} (discovered)` : name,
      autoScalingGroup: group.name,
    };
  };
  const isWanted = (pool: PoolConfig): boolean =>
    !findConfiguredRules(pool)?.sizedBy &&
    ((scaling.enabled && pool.scaling !== false) || !!pool.roll?.enabled || isSteered(pool));
  const discovered = groups.filter(
    (group) => scaling.enabled && scaling.discover && isDiscoverable(group, config.name) && !isAmong(pools, group),
  );
  const wanted = [...pools.filter(isWanted), ...discovered.map(toUnlisted)];
  // Settings that are taken away midway leave a roll to forget, a pool to wake, or protection to lift.
  const abandoned = groups.filter(
    (group) => isUnfinished(state[toStateKey(group.name)], config) && !isAmong(wanted, group),
  );
  return [...wanted, ...abandoned.map((group) => ({ ...toUnlisted(group), scaling: false }))];
}

async function observePool(
  cluster: Cluster,
  wanted: Wanted,
  { known, state, isInspected }: Surroundings,
): Promise<Found> {
  const { aws } = cluster;
  const unsized = !cluster.config.scaling.enabled || wanted.scaling === false || undefined;
  const observed: ObservedPool = { name: wanted.name, unsized, doubts: [] };
  const noteDoubt = (error: unknown): undefined => void observed.doubts.push(toMessage(error));
  const noteRefreshError = (error: unknown): undefined => {
    observed.refreshError = toMessage(error);
  };
  try {
    const described = await findScaler(findConfiguredRules(wanted)).describe(cluster, wanted, known);
    const { group } = described;
    observed.isUninspected = !isInspected(group) || undefined;
    const [launch, busy, failure] = await Promise.all([
      described.observeLaunch(wanted.instanceTypes),
      described.busy ?? (isInspected(group) ? findRefresh(aws, group.name).catch(noteRefreshError) : undefined),
      isLaunching(group, state) ? findLaunchFailure(aws, group.name).catch(noteDoubt) : undefined,
    ]);
    const isAliased = wanted.roll?.enabled && !launch.images;
    const images = isAliased ? await resolveImages(aws, group).catch(noteDoubt) : launch.images;
    return { observed: { ...observed, group: group.name, launch: { ...launch, images }, busy, failure }, group };
  } catch (error) {
    if (error instanceof InputError) return { observed: { ...observed, problem: error.message } };
    const group = known.find((each) => isGroupOf(wanted, each));
    return { observed: { ...observed, group: group?.name, error: toMessage(error) }, group };
  }
}

function isLaunching(group: Group, data: StateData): boolean {
  const wasShort = findState(group, data)?.shortSince !== undefined;
  return wasShort || countUnfilled(group) > 0 || group.members.some(({ lifecycle }) => lifecycle === 'Pending');
}

export function isRolling(group: Group, data: StateData): boolean {
  return findState(group, data)?.roll !== undefined;
}

function findState({ name }: Group, data: StateData): PoolState | undefined {
  const state = readPoolState(data[toStateKey(name)], name);
  return state instanceof InputError ? undefined : state;
}

/** Whether its state is that of our roll, of a pool that we hold under a ceiling, or of instances that we have protected. */
export function isUnfinished(text: string | undefined, { owner }: ClusterConfig): boolean {
  const state = readPoolState(text, '');
  if (state instanceof InputError || (state.owner ?? owner) !== owner) return false;
  return (state.roll ?? state.sleep ?? state.scaleInProtection) !== undefined;
}

import pMap from 'p-map';
import { findLaunchFailure, findRefresh } from '../../aws/activities.ts';
import { type PoolState, readPoolState } from '../../cluster/formats/pool-state.ts';
import { countUnfilled, type Group } from '../../cluster/group.ts';
import type { ObservedPool } from '../../cluster/scaling-data.ts';
import { type StateData, toStateKey } from '../../kube/state.ts';
import { InputError, ignoreUnreadable, toMessage } from '../../primitives/errors.ts';
import { POOLS_AT_ONCE } from '../../providers/groups/find.ts';
import { preloadLaunches, resolveImages } from '../../providers/groups/launch.ts';
import { BeingDeletedError } from '../../providers/groups/scaling.ts';
import { findConfiguredRules, isGroupOf } from '../../providers/kinds.ts';
import { findScaler } from '../../providers/registry.ts';
import type { Cluster } from '../client-cache.ts';
import { listWantedPools, type WantedPool } from './wanted-pools.ts';

/** Auto Scaling's default quota of groups in a region. */
const MAX_POOLS = 500;

interface Surroundings {
  known: Group[];
  state: StateData;
  isInspected(group: Group): boolean;
}

interface Found {
  observed: ObservedPool;
  group?: Group | undefined;
  isBeingDeleted?: boolean;
}

/** The pools to size or roll, each read by itself so that one that cannot be stops no other, and the groups behind them. */
export async function observePools(
  cluster: Cluster,
  known: Group[],
  state: StateData,
  now: number,
  {
    isInspected = () => true,
    isUnhealthy = () => false,
  }: Partial<Record<'isInspected' | 'isUnhealthy', (group: Group) => boolean>> = {},
): Promise<{ pools: ObservedPool[]; groups: Group[] }> {
  const { wanted, refused } = listWantedPools(cluster.config, known, state, now, isUnhealthy);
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
  // One that is on its way out is no longer part of a pool that has another.
  const isReplaced = ({ observed, isBeingDeleted }: Found): boolean =>
    isBeingDeleted === true && found.some((each) => each.observed.name === observed.name && !each.isBeingDeleted);
  const pools = found
    .filter((each) => !isReplaced(each))
    .map(({ observed, group }): ObservedPool => {
      if (!group) return observed;
      const first = found.find((each) => each.group?.name === group.name)?.observed ?? observed;
      if (first !== observed)
        return { name: observed.name, doubts: [], problem: `${group.name} is already the pool ${first.name}` };
      groups.set(group.name, group);
      return { ...observed, state: state[toStateKey(group.name)] };
    });
  return { pools: [...pools, ...refused], groups: [...groups.values()] };
}

async function observePool(
  cluster: Cluster,
  wanted: WantedPool,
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
    observed.repairedBy = described.repairedBy;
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
    if (error instanceof InputError) {
      const group = wanted.isMatched ? wanted.autoScalingGroup : undefined;
      return {
        observed: { ...observed, group, problem: error.message },
        isBeingDeleted: error instanceof BeingDeletedError,
      };
    }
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
  return ignoreUnreadable(readPoolState(data[toStateKey(name)], name));
}

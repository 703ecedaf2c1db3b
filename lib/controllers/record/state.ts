import {
  assumePaused,
  type DeploymentChange,
  type DeploymentState,
  encodeDeploymentState,
  readDeploymentState,
} from '../../cluster/formats/deployment-state.ts';
import { type LaunchIntent, replaceIntent } from '../../cluster/formats/launches.ts';
import { isReleased } from '../../cluster/formats/pause.ts';
import {
  encodePoolState,
  listPoolStates,
  type PoolState,
  readPoolState,
  type StateChange,
} from '../../cluster/formats/pool-state.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { noteRemovals } from '../../decommission/reverts.ts';
import type { Kube } from '../../kube/client.ts';
import { type StateData, toStateKey, updateState } from '../../kube/state.ts';
import { fitState } from '../../kube/state-size.ts';
import { groupBy } from '../../primitives/collections.ts';
import { InputError, ignoreUnreadable, NewerFormatError } from '../../primitives/errors.ts';
import { DAY } from '../../primitives/time.ts';

const KEPT_FOR = 30 * DAY;

/**
 * Merges changes into the state of some pools. Given all the pools that there are, it also drops the state of those
 * that are long gone.
 */
export async function saveState(
  kube: Kube,
  changes: (readonly [string, StateChange | ((state: PoolState) => StateChange)])[],
  now: number,
  allGroups?: string[],
): Promise<void> {
  const unstored = changes.filter(([, change]) => typeof change === 'function' || Object.keys(change).length > 0);
  if (unstored.length === 0) return;
  await updateState(kube, (data) => {
    const written = [...groupBy(unstored, ([group]) => group)].map(([group, own]) => {
      const key = toStateKey(group);
      const state = readPoolState(data[key], group);
      if (state instanceof InputError) throw new Error(state.message);
      const changed = own.reduce(
        (sum, [, change]) => Object.assign(sum, typeof change === 'function' ? change(sum) : change),
        state,
      );
      return [key, encodePoolState({ ...changed, writtenAt: now })];
    });
    const existing = allGroups && new Set(allGroups.map(toStateKey));
    const dropped = existing ? listForgotten(data, existing, now) : [];
    return fitState(data, Object.fromEntries([...dropped.map((key) => [key, null]), ...written]), existing);
  });
}

/** Stores each in place of the one of its token, and leaves those that another run has stored meanwhile. */
export function saveIntents(kube: Kube, intents: LaunchIntent[], now: number): Promise<void> {
  const toChange = (intent: LaunchIntent) => (state: PoolState) => ({ intents: replaceIntent(state.intents, intent) });
  return saveState(
    kube,
    intents.map((intent) => [intent.group, toChange(intent)]),
    now,
  );
}

/** Tells the decommission of a group, if there is one, the size that a removal has left it with. */
export function saveSizeAfterRemoval(kube: Kube, group: string, size: number): Promise<void> {
  return updateState(kube, (data) =>
    Object.fromEntries(
      listPoolStates(data).flatMap(({ key, state }) => {
        if (state.retirement?.group !== group) return [];
        return [[key, encodePoolState({ ...state, retirement: noteRemovals(state.retirement, size) })]];
      }),
    ),
  );
}

export function saveDeploymentState(
  kube: Kube,
  key: string,
  change: DeploymentChange | ((state: DeploymentState) => DeploymentChange),
): Promise<void> {
  return updateState(kube, (data) => {
    const found = readDeploymentState(data[key], key);
    if (found instanceof NewerFormatError) throw new Error(found.message);
    // Junk is replaced by the pause that it has counted as, which `resume` can lift.
    const state = found instanceof InputError ? assumePaused(found) : found;
    const changed = { ...state, ...(typeof change === 'function' ? change(state) : change) };
    return fitState(data, { [key]: encodeDeploymentState(changed) });
  });
}

function listForgotten(data: StateData, kept: Set<string>, now: number): string[] {
  return listPoolStates(data)
    .filter(({ state }) => !state.retirement && state.signals?.before === undefined)
    .filter(({ key, state }) => !kept.has(key) && now > (state.writtenAt ?? now) + KEPT_FOR)
    .map(({ key }) => key);
}

/** Undefined where it is unknown, or is not to be written. */
export function findWritableState({ stored, pauses }: ClusterSnapshot): DeploymentState | undefined {
  return stored && !isReleased(pauses) ? ignoreUnreadable(readDeploymentState(stored.state)) : undefined;
}

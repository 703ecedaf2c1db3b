import { readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import { isReleased } from '../../cluster/formats/pause.ts';
import { isOwnedBy, listPoolStates } from '../../cluster/formats/pool-state.ts';
import type { Group } from '../../cluster/group.ts';
import type { Stored } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import type { StateData } from '../../kube/state.ts';
import { isClusterKey, PAUSES_KEY, recoverName, toDeploymentKey, toRaisedKey, toStateKey } from '../../kube/state.ts';
import { hasOpenWork, isOverLimit } from '../../kube/state-size.ts';
import { InputError, ignoreUnreadable } from '../../primitives/errors.ts';

/** What the state ConfigMap says of the cluster as a whole, and of whatever a pass does not decide on. */
export function summarizeState(data: StateData, groups: Group[], { owner }: ClusterConfig): Stored {
  const own = toDeploymentKey(owner);
  const isAtWork = (key: string): boolean => {
    const state = readDeploymentState(data[key]);
    return !(state instanceof InputError) && state.configuration !== undefined && !isReleased(state.pauses);
  };
  const groupNames = new Map(groups.map(({ name }) => [toStateKey(name), name]));
  const pools = listPoolStates(data);
  const raised = ignoreUnreadable(readDeploymentState(data[toRaisedKey(owner)]))?.raised ?? [];
  const intents = pools.flatMap(({ state }) => ((state.owner ?? owner) === owner && state.intents) || []);
  return {
    state: data[own],
    isShared:
      Object.keys(data).some((key) => key !== own && isClusterKey(key) && isAtWork(key)) ||
      pools.some(({ state }) => !isOwnedBy(state, owner)),
    ownGroups: pools.flatMap(({ key, state }) => (state.owner === owner && groupNames.get(key)) || []),
    isFull: isOverLimit(data, new Set(groupNames.keys())),
    unreadable: [own, PAUSES_KEY].flatMap((key) => {
      const state = readDeploymentState(data[key], key);
      return state instanceof InputError ? state.message : [];
    }),
    unfinished: pools
      .filter(({ state }) => hasOpenWork(state))
      .map(({ key, text }) => ({ key, name: groupNames.get(key) ?? recoverName(key), state: text })),
    intents: intents.length > 0 ? intents : undefined,
    raised: { key: toRaisedKey(owner), hpas: raised },
  };
}

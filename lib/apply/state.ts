import { isDeepStrictEqual } from 'node:util';
import type { Kube } from '../kube/client.ts';
import { type StateData, stateKeyOf, updateState } from '../kube/state.ts';
import { InputError } from '../model/errors.ts';
import { encodePoolState, type PoolState, readPoolState, type StateChange } from '../model/pool-state.ts';
import { DAY } from '../model/time.ts';

const KEPT_FOR = 30 * DAY;

/** The part of a change that the state does not have yet. Writing no more than that keeps what others wrote since. */
export function newsIn(change: StateChange, state: PoolState): StateChange {
  const stored = new Map(Object.entries(state));
  // Through JSON, as stored: a key that is undefined is then the same as none.
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return Object.fromEntries(
    Object.entries(change).filter(([key, value]) => !isDeepStrictEqual(plain(value), plain(stored.get(key)))),
  );
}

/**
 * Merges changes into the state of some groups. Given all the groups that there are, it also drops the state of those
 * that are long gone.
 */
export async function saveState(
  kube: Kube,
  changes: Map<string, StateChange>,
  now: number,
  allGroups?: string[],
): Promise<void> {
  const news = [...changes].filter(([, change]) => Object.keys(change).length > 0);
  if (news.length === 0) return;
  await updateState(kube, (data) => {
    const written = news.map(([group, change]) => {
      const key = stateKeyOf(group);
      const state = readPoolState(data[key], group);
      if (state instanceof InputError) throw new Error(state.message);
      return [key, encodePoolState({ ...state, ...change, writtenAt: now })];
    });
    const dropped = allGroups ? forgottenIn(data, new Set(allGroups.map(stateKeyOf)), now) : [];
    return Object.fromEntries([...dropped.map((key) => [key, null]), ...written]);
  });
}

function forgottenIn(data: StateData, kept: Set<string>, now: number): string[] {
  return Object.keys(data).filter((key) => {
    const state = readPoolState(data[key], key);
    return !kept.has(key) && !(state instanceof InputError) && now > (state.writtenAt ?? now) + KEPT_FOR;
  });
}

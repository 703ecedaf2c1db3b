import { type InputError, ignoreUnreadable } from '../primitives/errors.ts';
import type { PoolState } from './formats/pool-state.ts';
import { type Awake, readAwake } from './formats/signals.ts';
import type { Group } from './group.ts';

/** What a group is to come back to after a ceiling or a sleep: by its tag or, if that is gone, by the copy in its state. */
export function findAwake(group: Group, state: PoolState | InputError): Awake | InputError | undefined {
  const stored = ignoreUnreadable(state)?.sleep;
  return readAwake(group) ?? (stored?.createdAt === group.createdAt ? stored?.awake : undefined);
}

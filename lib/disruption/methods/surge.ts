import type { Method } from '../method.ts';
import { ROLL_RULES } from '../roll.ts';

/** What a roll or a repair has left over: the nodes beyond the pool's size, and the drains that it has begun. */
export const surge: Method = {
  name: 'surge',
  rules: ROLL_RULES,
  findCandidates: ({ surges }) => [...surges.values()].flatMap(({ leftOver }) => leftOver),
};

import type { Method } from '../method.ts';
import { ROLL_RULES } from '../roll.ts';

/** What a roll has left over: the nodes beyond the pool's size, and the drains that it has begun. */
export const surge: Method = {
  name: 'surge',
  rules: ROLL_RULES,
  findCandidates: ({ rolls }) =>
    [...rolls.values()].flatMap(({ surplus, going, terms, blocker }) => [
      ...surplus.map((stateNode) => ({ stateNode, terms, detail: 'the pool returns to its size' })),
      ...going.map((stateNode) => ({ stateNode, terms, blocker })),
    ]),
};

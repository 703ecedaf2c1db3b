import type { Method } from '../method.ts';
import type { ReplacingMethod } from '../roll.ts';
import { ROLL_RULES } from '../roll.ts';

/** A method whose nodes are rolled: the pool scales up first, and each goes once its replacement is Ready. */
export function defineReplacingMethod(
  name: string,
  findReplacementCause: ReplacingMethod['findReplacementCause'],
): Method {
  return {
    name,
    rules: ROLL_RULES,
    findReplacementCause,
    findCandidates: ({ rolls }) =>
      [...rolls.values()].flatMap(({ replaced, terms }) =>
        replaced
          .filter(({ method }) => method === name)
          .map(({ stateNode, cause }) => ({ stateNode, terms, detail: cause })),
      ),
  };
}

import type { Candidate } from '../candidate.ts';
import type { DisruptionContext, Method } from '../method.ts';
import { type ReplacingMethod, ROLL_RULES } from '../roll.ts';

/** A method whose nodes are rolled: the pool scales up first, and each goes once its replacement is Ready. */
export function defineReplacingMethod(
  name: string,
  findReplacementCause: ReplacingMethod['findReplacementCause'],
): Method {
  return { name, rules: ROLL_RULES, findReplacementCause, findCandidates: (context) => listReplaced(context, name) };
}

export function listReplaced({ surges }: DisruptionContext, name: string): Candidate[] {
  return [...surges.values()].flatMap(({ replaced }) => replaced.filter(({ method }) => method === name));
}

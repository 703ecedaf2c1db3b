import type { Pod } from '../cluster/pod.ts';
import type { PodDisruptionBudget } from '../cluster/scaling-data.ts';
import type { Labels } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { SelectorIndex } from './selector-index.ts';

/** Gives the function that finds the PodDisruptionBudgets of a pod. */
export function indexPodDisruptionBudgets(budgets: PodDisruptionBudget[]): (pod: Pod) => PodDisruptionBudget[] {
  const index = new SelectorIndex<PodDisruptionBudget>();
  for (const budget of budgets) index.add(budget.selector, budget);
  const known = new Map<Labels, PodDisruptionBudget[]>();
  return ({ labels, namespace }) =>
    remember(known, labels, () => index.findMatching(labels)).filter((budget) => budget.namespace === namespace);
}

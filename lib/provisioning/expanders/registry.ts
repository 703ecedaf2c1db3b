import { compareBy, groupBy } from '../../primitives/collections.ts';
import type { Expander, ExpansionOption } from './expander.ts';
import { scoreFailure } from './least-recently-failed.ts';
import { scoreWaste } from './least-waste.ts';
import { scorePriority } from './priority.ts';

/** Each decides among the options that those before it have left tied. Then the first name wins. */
const EXPANDERS: Expander[] = [scoreFailure, scorePriority, scoreWaste];

/** The best option that helps some pod. One that an earlier expander ranks lower is not simulated until it has to be. */
export function chooseOption(
  options: ExpansionOption[],
  [expander, ...later] = EXPANDERS,
): ExpansionOption | undefined {
  if (!expander) return options.find((option) => option.estimate().length > 0);
  for (const [, tied] of [...groupBy(options, expander)].sort(compareBy(([score]) => score))) {
    const best = chooseOption(tied, later);
    if (best) return best;
  }
  return undefined;
}

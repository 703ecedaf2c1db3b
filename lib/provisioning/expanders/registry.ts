import type { Scaling } from '../../config/schema.ts';
import { compareBy, groupBy } from '../../primitives/collections.ts';
import type { Expander, ExpansionOption } from './expander.ts';
import { scoreFailure } from './least-recently-failed.ts';
import { scoreWaste } from './least-waste.ts';
import { scorePrice } from './price.ts';
import { scorePriority } from './priority.ts';

/** Each decides among the options that those before it have left tied. Then the first name wins. */
const EXPANDERS: Record<Scaling['expander'], Expander[]> = {
  price: [scoreFailure, scorePriority, scorePrice, scoreWaste],
  'least-waste': [scoreFailure, scorePriority, scoreWaste],
};

/** The best option that helps some pod. */
export function chooseOption(options: ExpansionOption[], name: Scaling['expander']): ExpansionOption | undefined {
  return chooseBy(EXPANDERS[name], options);
}

/** An option that an earlier expander ranks lower is not simulated until it has to be. */
function chooseBy([expander, ...later]: Expander[], options: ExpansionOption[]): ExpansionOption | undefined {
  if (!expander) return options.find((option) => option.estimate().length > 0);
  for (const [, tied] of [...groupBy(options, expander)].sort(compareBy(([score]) => score))) {
    const best = chooseBy(later, tied);
    if (best) return best;
  }
  return undefined;
}

// Finds the set of some options that costs least, once the scheduler has placed the pods on it.

import type { Pod } from '../cluster/pod.ts';
import { anneal } from '../packing/anneal.ts';
import { estimateValues } from '../packing/node-options.ts';
import { sumPrices, varyNodes } from '../packing/vary-nodes.ts';
import { compareBy, listDistinct, sumBy } from '../primitives/collections.ts';
import { Random } from '../primitives/random.ts';
import { Allowance } from '../scheduling/search-budget.ts';
import type { NodeSet } from './launch-options.ts';
import type { NodeSets } from './node-sets.ts';

/** Of the search budget. */
const PACKING_SHARE = 1 / 64;
const ANNEALING_SHARE = 1 / 16;
const ROUNDS = 24;
/** The plan has to hold every pod, and a set that costs less than this share of the tightest packing will not. */
const LEAST_SHARE = 0.98;
/** As a share of a node's mean price. */
export const TEMPERATURE = 0.08;

export interface FoundSet {
  set: NodeSet;
  /** The pods that the limits leave no node for. */
  left: Pod[];
  hadChoice?: boolean;
}

export function findCheapestSet(sets: NodeSets, budget: number): FoundSet {
  const { groups, options } = sets;
  const values = estimateValues(groups.all, options);
  const [best, ...others] = sets.pack(ROUNDS, new Allowance(budget * PACKING_SHARE)).sort(
    compareBy(
      ({ left }) => sumBy(left.entries(), ([index, count]) => count * (values[index] ?? 0)),
      (set) => sets.measureCost(set),
    ),
  );
  if (!best) return { set: sets.launch([]), left: groups.all.flatMap(({ pods }) => pods) };
  const left = groups.all.flatMap(({ index, pods }) => pods.slice(pods.length - (best.left[index] ?? 0)));
  // With one kind of node there is nothing to choose, and with too few there is nothing to save.
  const hasChoice = listDistinct(options.map(({ room }) => room.join())).length > 1 && left.length === 0;
  if (!hasChoice) return { set: best, left };
  return { set: refine(sets, [best, ...others], new Allowance(budget * ANNEALING_SHARE)), left, hadChoice: true };
}

function refine(sets: NodeSets, starts: [NodeSet, ...NodeSet[]], allowance: Allowance): NodeSet {
  const random = new Random();
  const [{ nodes }] = starts;
  const least = LEAST_SHARE * sumPrices(nodes);
  const vary = (set: NodeSet): NodeSet | undefined => {
    allowance.spend(40 * set.nodes.length);
    const varied = sets.launch(varyNodes(set.nodes, sets.options, random));
    return sumPrices(varied.nodes) >= least && sets.hasRoom(varied.nodes) ? varied : undefined;
  };
  const score = sets.createScorer(sets.createTrials(allowance, random));
  const temperature = (TEMPERATURE * sumPrices(nodes)) / nodes.length;
  return anneal(starts, { vary, score, temperature, maxTries: 300 * nodes.length }, allowance, random);
}

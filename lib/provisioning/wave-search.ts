// The scheduler spreads every workload over all the nodes that come together, so pods that are heavy in memory fill nodes
// that are short of it, and small pods take the room of large ones. Nodes that come first are filled before the others
// are there, which sorts the pods.

import { anneal } from '../packing/anneal.ts';
import type { BurstTrials } from '../packing/burst-trials.ts';
import type { NodeOption } from '../packing/node-options.ts';
import { sumPrices, varyNodes } from '../packing/vary-nodes.ts';
import { measureShare } from '../packing/vectors.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { Random } from '../primitives/random.ts';
import { Allowance } from '../scheduling/search-budget.ts';
import type { NodeSet } from './launch-options.ts';
import { TEMPERATURE } from './node-search.ts';
import type { NodeSets } from './node-sets.ts';

/** Of the search budget. */
const SEARCH_SHARE = 1 / 10;
/** A smaller scale-up is over too soon to be worth holding back. */
const LEAST_NODES = 6;
/** The share of its cost that two waves have to save. */
const LEAST_SAVINGS = 0.02;
/** The search begins with first waves of one type, of these shares of the cost. */
const FIRST_SHARES = [0.25, 0.45, 0.65];
const FIRST_TYPES = 9;

interface Waves {
  first: NodeOption[];
  second: NodeOption[];
}

/** Undefined unless two waves cost less than the set does as one. */
export function findWaves(sets: NodeSets, whole: NodeSet, budget: number): Waves | undefined {
  if (whole.nodes.length < LEAST_NODES) return undefined;
  const [allowance, random] = [new Allowance(budget * SEARCH_SHARE), new Random()];
  const trials = sets.createTrials(allowance, random);
  const starts = listStarts(sets, trials, sumPrices(whole.nodes));
  const found = anneal(
    [{ first: whole.nodes, second: [] }, ...starts],
    {
      vary: (waves) => {
        allowance.spend(40 * whole.nodes.length);
        const varied = varyWaves(waves, sets.options, random);
        return sets.hasRoom([...varied.first, ...varied.second]) ? varied : undefined;
      },
      score: createScorer(sets, trials),
      temperature: (TEMPERATURE * sumPrices(whole.nodes)) / whole.nodes.length,
      maxTries: 300 * whole.nodes.length,
    },
    allowance,
    random,
  );

  // A search favours what was lucky in its own trials.
  const score = createScorer(sets, sets.createTrials(allowance, random));
  const limit = (1 - LEAST_SAVINGS) * score({ first: whole.nodes, second: [] }, Number.POSITIVE_INFINITY);
  const best = hastenUnrelated(found);
  const { first, second } = best;
  // A first wave that is filled badly needs more of a second, which the limits have to allow.
  const withMargin = [...first, ...second, ...second];
  const isAllowed = first.length > 0 && second.length > 0 && sets.launch(withMargin).nodes.length === withMargin.length;
  return isAllowed && score(best, limit) < limit ? best : undefined;
}

/** A pod that may not run on any node of the first wave gains nothing by waiting for the second. */
function hastenUnrelated({ first, second }: Waves): Waves {
  const isUnrelated = ({ takes }: NodeOption): boolean =>
    takes.some((does, index) => does && !first.some(({ suits }) => suits[index]));
  return { first: [...first, ...second.filter(isUnrelated)], second: second.filter((each) => !isUnrelated(each)) };
}

function createScorer(sets: NodeSets, trials: BurstTrials): (waves: Waves, limit: number) => number {
  const score = sets.createScorer(trials);
  return ({ first, second }, limit) => score(sets.launch([...first, ...second]), limit, first.length);
}

/** Each wave is of one large type: any of them, and then the one that suits the pods that are left. */
function listStarts(sets: NodeSets, trials: BurstTrials, cost: number): Waves[] {
  const affordable = sets.options.filter(({ price }) => price <= cost / LEAST_NODES);
  affordable.sort(compareBy(({ room: [cpu = 0] }) => -cpu));
  const types = [...groupBy(affordable, ({ room }) => room.join()).values()].slice(0, FIRST_TYPES);
  return types.flatMap((type) =>
    FIRST_SHARES.flatMap((share) => {
      const first = repeat(type, Math.round((share * cost * type.length) / sumPrices(type)));
      const left = trials.listLeft(first);
      const requests = sets.groups.sumRequests(left);
      const [second] = types
        .flatMap((each) => {
          const [option] = each;
          const takesAll = option && left.every(({ group }) => option.takes[group.index]);
          return takesAll ? [repeat(each, Math.ceil(measureShare(requests, option.room)))] : [];
        })
        .sort(compareBy(sumPrices));
      return second ? { first, second } : [];
    }),
  );
}

function varyWaves({ first, second }: Waves, options: NodeOption[], random: Random): Waves {
  const isFirst = random.next() < 0.5;
  const [own, other] = isFirst ? [[...first], second] : [[...second], first];
  const moved = random.next() < 0.2 ? own.splice(random.below(own.length), 1) : [];
  // A node that changes waves may become one of those that are there.
  const added = moved.map((option) => (random.next() < 0.5 && random.pick(other)) || option);
  const [varied, rest] = [moved.length > 0 ? own : varyNodes(own, options, random), [...other, ...added]];
  return isFirst ? { first: varied, second: rest } : { first: rest, second: varied };
}

/** The type's zones take turns. */
function repeat(type: NodeOption[], count: number): NodeOption[] {
  return Array.from({ length: count }).flatMap((_, index) => type[index % type.length] ?? []);
}

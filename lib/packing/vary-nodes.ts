import { sumBy } from '../primitives/collections.ts';
import type { Random } from '../primitives/random.ts';
import type { NodeOption } from './node-options.ts';

const BULK_CHANCE = 0.25;

/** Takes up to three nodes out of the set, and puts up to three others in. Those mostly cost about as much. */
export function varyNodes(nodes: NodeOption[], options: NodeOption[], random: Random, freed = 0): NodeOption[] {
  if (freed === 0 && nodes.length > 3 && random.next() < BULK_CHANCE) return swapMany(nodes, options, random);
  const kept = [...nodes];
  const dropped = Array.from({ length: random.pick([0, 1, 1, 1, 2, 2, 3]) ?? 0 }).flatMap(() =>
    kept.splice(random.below(kept.length), 1),
  );
  let released = freed + sumPrices(dropped);
  while (released < 0 && kept.length > 0) released += sumPrices(kept.splice(random.below(kept.length), 1));
  if (released < 0) return kept;
  let funds = released > 0 && random.next() < 0.85 ? released * (0.6 + 0.6 * random.next()) : Number.POSITIVE_INFINITY;
  for (let count = random.pick(released > 0 ? [0, 1, 1, 1, 1, 2, 2, 3] : [1]) ?? 0; count > 0; count -= 1) {
    const affordable = options.filter(({ price }) => price <= funds);
    const fitting = affordable.filter(({ price }) => count > 1 || price >= funds / 2);
    const option = random.pick(fitting.length > 0 ? fitting : affordable);
    if (!option) break;
    kept.push(option);
    funds -= option.price;
  }
  return kept;
}

/** Swaps many nodes of one kind for about as much of another, which one at a time would pass through dearer sets. */
function swapMany(nodes: NodeOption[], options: NodeOption[], random: Random): NodeOption[] {
  const [old, option, share] = [
    random.pick(nodes),
    random.pick(random.next() < 0.5 ? nodes : options),
    0.3 + random.next(),
  ];
  if (!old || !option) return nodes;
  const kept = nodes.filter((each) => each !== old || random.next() > share);
  const resource = random.below(2);
  const count = Math.round(((nodes.length - kept.length) * (old.room[resource] ?? 0)) / (option.room[resource] || 1));
  return count > 2 * nodes.length ? nodes : [...kept, ...Array.from({ length: count }, () => option)];
}

export function sumPrices(priced: { price: number }[]): number {
  return sumBy(priced, ({ price }) => price);
}

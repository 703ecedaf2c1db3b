import { sumBy } from '../primitives/collections.ts';
import type { Random } from '../primitives/random.ts';
import type { NodeOption } from './node-options.ts';

/** Takes up to three nodes out of the set, and puts up to three others in. Those mostly cost about as much. */
export function varyNodes(nodes: NodeOption[], options: NodeOption[], random: Random, freed = 0): NodeOption[] {
  const kept = [...nodes];
  const dropped = Array.from({ length: random.pick([0, 1, 1, 1, 2, 2, 3]) ?? 0 }).flatMap(() =>
    kept.splice(random.below(kept.length), 1),
  );
  const released = freed + sumPrices(dropped);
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

export function sumPrices(priced: { price: number }[]): number {
  return sumBy(priced, ({ price }) => price);
}

import { sizesOf, total } from '../../cluster/resources.ts';
import { sumOf } from '../../primitives/collections.ts';
import type { Expander } from './expander.ts';

/**
 * The unused shares of cpu, memory and GPUs, added up. Rounded, so that a tie goes by name and not by noise.
 * https://github.com/kubernetes/autoscaler/blob/master/cluster-autoscaler/expander/waste/waste.go
 */
export const scoreWaste: Expander = (option) => {
  const nodes = option.estimate();
  const free = Object.values(sizesOf(total(nodes.map((node) => node.free))));
  const whole = Object.values(sizesOf(total(nodes.map(({ allocatable }) => allocatable))));
  return Math.round(1e6 * sumOf(free.entries(), ([index, amount]) => amount / Math.max(1, whole[index] ?? 0)));
};
